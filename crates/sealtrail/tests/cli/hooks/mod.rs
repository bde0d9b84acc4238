//! `hook`, `install` and `uninstall`, with events in the shapes that each host sends or documents.

mod approvals;
mod decisions;
mod failures;
mod handover;
mod install;
mod records;

use std::io::Write;
use std::process::{Child, Stdio};

use sealtrail_sandbox::{Finished, Sandbox, eventually, merged};
use serde_json::{Value, json};

const HOSTS: [&str; 4] = ["claude-code", "codex", "gemini", "cursor"];
const POLICY: &str = r#"
[[rule]]
id = "no-touch"
runs = "touch"
decision = "deny"
reason = "Flags are set by hand."

[[rule]]
id = "deploy"
runs = "deploy"
decision = "ask"

[[rule]]
id = "refund"
tool = "mcp:shop/refund*"
decision = "ask"
"#;

fn sandbox() -> Sandbox {
    let sandbox = crate::sandbox();
    sandbox.write("sealtrail/policy.toml", POLICY);
    sandbox
}

/// One conversation with a host.
#[derive(Clone, Copy)]
struct Agent<'a> {
    sandbox: &'a Sandbox,
    host: &'a str,
}

impl Agent<'_> {
    fn event(self, names: [&str; 3], more: Value) -> Value {
        let project = self.sandbox.path("project");
        let common = match self.host {
            "cursor" => json!({
                "hook_event_name": names[2], "conversation_id": "talk-1", "generation_id": "turn-1",
                "cursor_version": "3.1.0", "workspace_roots": [project], "transcript_path": null,
            }),
            "gemini" => json!({"hook_event_name": names[1], "session_id": "talk-1", "cwd": project}),
            _ => json!({"hook_event_name": names[0], "session_id": "talk-1", "cwd": project}),
        };
        merged(&common, more)
    }

    fn before(self, id: &str, tool: &str, input: Value) -> Value {
        let id = if self.host == "gemini" { json!({}) } else { json!({"tool_use_id": id}) };
        self.event(
            ["PreToolUse", "BeforeTool", "preToolUse"],
            merged(&id, json!({"tool_name": tool, "tool_input": input})),
        )
    }

    fn shell(self, id: &str, command: &str) -> Value {
        let tool = match self.host {
            "gemini" => "run_shell_command",
            "cursor" => "Shell",
            _ => "Bash",
        };
        self.before(id, tool, json!({"command": command}))
    }

    fn after(self, before: &Value, result: Value) -> Value {
        let result = match self.host {
            "cursor" => json!({"tool_output": result.to_string(), "duration": 12.5}),
            _ => json!({"tool_response": result}),
        };
        merged(before, self.event(["PostToolUse", "AfterTool", "postToolUse"], result))
    }

    fn end(self) -> Value {
        self.event(["SessionEnd", "SessionEnd", "sessionEnd"], json!({"reason": "other"}))
    }

    fn send(self, input: impl AsRef<[u8]>) -> Finished {
        Finished::of(&mut self.sandbox.command(&["hook", self.host, "--hold", "0"]), input.as_ref())
    }

    /// The words that stop the call, or `None` if the host is left to run it.
    #[track_caller]
    fn ask(self, event: &Value) -> Option<String> {
        self.refusal(self.send(event.to_string()))
    }

    #[track_caller]
    fn tell(self, event: &Value) {
        let finished = self.send(event.to_string()).exits(0);
        assert_eq!(finished.stdout + &finished.stderr, "");
    }

    #[track_caller]
    fn refusal(self, finished: Finished) -> Option<String> {
        let finished = finished.exits(0);
        let permits = if self.host == "cursor" { "{\"permission\":\"allow\"}\n" } else { "" };
        if finished.stdout == permits {
            return None;
        }
        let [decision, words] = match self.host {
            "cursor" => ["/permission", "/agent_message"],
            "gemini" => ["/decision", "/reason"],
            _ => ["/hookSpecificOutput/permissionDecision", "/hookSpecificOutput/permissionDecisionReason"],
        };
        let reply = finished.json();
        assert_eq!(reply.pointer(decision).unwrap(), "deny");
        Some(reply.pointer(words).unwrap().as_str().unwrap().to_owned())
    }

    /// A hook that waits as long as it takes.
    fn hold(self, event: &Value) -> Child {
        let mut command = self.sandbox.command(&["hook", self.host, "--hold", "300"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(event.to_string().as_bytes()).unwrap();
        child
    }

    #[track_caller]
    fn outcome(self, held: Child) -> Option<String> {
        let output = held.wait_with_output().unwrap();
        let stdout = String::from_utf8(output.stdout).unwrap();
        self.refusal(Finished { code: output.status.code(), stdout, stderr: String::new() })
    }

    fn runs(self) -> Vec<Value> {
        let runs = self.sandbox.json(&["runs"])["runs"].as_array().unwrap().clone();
        runs.into_iter().filter(|run| run["agent"] == self.host).collect()
    }

    /// Of its one run.
    #[track_caller]
    fn calls(self) -> Vec<Value> {
        let [run] = &self.runs()[..] else { unreachable!("one conversation is one run") };
        let story = self.sandbox.json(&["explain", run["run_id"].as_str().unwrap()]);
        let told = story["runs"].as_array().unwrap().iter().find(|told| told["run_id"] == run["run_id"]);
        told.unwrap()["calls"].as_array().unwrap().clone()
    }

    #[track_caller]
    fn statuses(self) -> Vec<String> {
        self.calls().iter().map(|call| call["status"].as_str().unwrap().to_owned()).collect()
    }
}

fn agents(sandbox: &Sandbox) -> [Agent<'_>; 4] {
    HOSTS.map(|host| Agent { sandbox, host })
}

fn waiting(sandbox: &Sandbox) -> String {
    eventually("an approval", || {
        sandbox.json(&["approvals", "list"])["approvals"][0]["approval_id"].as_str().map(str::to_owned)
    })
}

fn all_approvals(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.json(&["approvals", "list", "--all"])["approvals"].as_array().unwrap().clone()
}
