//! Whatever goes wrong before a call blocks it. Nothing that goes wrong afterwards touches its result.

use std::os::unix::net::UnixListener;

use sealtrail_sandbox::{Finished, merged};
use serde_json::json;

use super::{Agent, agents, sandbox};

/// Every host blocks on exit code 2 with words on stderr.
#[track_caller]
fn blocks(finished: Finished, cause: &str) {
    let finished = finished.exits(2);
    assert!(finished.stdout.is_empty() && finished.stderr.contains(cause), "{finished:?}");
}

fn with_signer(agent: Agent, socket: &str, event: &serde_json::Value) -> Finished {
    let mut hook = agent.sandbox.command(&["hook", agent.host]);
    Finished::of(hook.env("SEALTRAIL_SIGNER", agent.sandbox.path(socket)), event.to_string().as_bytes())
}

#[test]
fn input_that_cannot_be_read_blocks() {
    let sandbox = sandbox();
    for agent in agents(&sandbox) {
        let event = agent.shell("c1", "ls");
        let without = |name: &str| merged(&event, json!({name: null})).to_string();
        for input in ["", "{bad", "[]", "null", &format!("{event}{event}"), &"[".repeat(100_000)] {
            blocks(agent.send(input), "is not one JSON object");
        }
        blocks(agent.send(b"{\"a\": \"\xff\"}"), "is not UTF-8");
        for name in ["hook_event_name", "tool_name", "tool_input"] {
            blocks(agent.send(without(name)), name);
        }
        blocks(agent.send(event.to_string().replacen('{', r#"{"tool_input": {},"#, 1)), "`tool_input` once");
    }
}

#[test]
fn arguments_that_parsers_could_read_differently_are_denied() {
    let sandbox = sandbox();
    let [agent, ..] = agents(&sandbox);
    let event = agent.before("c1", "Bash", json!("INPUT")).to_string();
    let deep = format!("{}{}", "[".repeat(50_000), "]".repeat(50_000));
    for input in [r#"{"command": "touch flag", "command": "ls"}"#, &deep] {
        assert!(agent.refusal(agent.send(event.replace("\"INPUT\"", input))).unwrap().contains("TK-ARGS-INVALID"));
    }
}

#[test]
fn a_hook_that_is_set_up_wrongly_blocks() {
    let sandbox = sandbox();
    let [claude, _, gemini, cursor] = agents(&sandbox);
    blocks(sandbox.run(&["hook"]), "<HOST>");
    blocks(sandbox.run(&["hook", "claude"]), "claude-code");
    blocks(sandbox.run(&["hook", "codex", "--hold", "1e30"]), "86400");
    blocks(claude.send(gemini.shell("c1", "ls").to_string()), "decides on `PreToolUse`");
    let other_event = cursor.event(["", "", "beforeShellExecution"], json!({"command": "ls"}));
    blocks(cursor.send(other_event.to_string()), "decides on `preToolUse`");
}

#[test]
fn an_unreadable_policy_denies() {
    let sandbox = sandbox();
    sandbox.write("sealtrail/policy.toml", "[[rule]\n");
    for agent in agents(&sandbox) {
        assert!(agent.ask(&agent.shell("c1", "ls")).unwrap().contains("policy.toml"));
    }
}

#[test]
fn a_stalled_signer_blocks() {
    let sandbox = sandbox();
    let _silent = UnixListener::bind(sandbox.path("stalled.sock")).unwrap();
    let [agent, ..] = agents(&sandbox);
    blocks(with_signer(agent, "stalled.sock", &agent.shell("c1", "ls")), "did not answer in time");
}

#[test]
fn a_missing_signer_blocks_a_call_but_only_warns_of_a_result() {
    let sandbox = sandbox();
    for agent in agents(&sandbox) {
        let event = agent.shell("c1", "ls");
        blocks(with_signer(agent, "gone.sock", &event), "cannot be reached");
        let after = with_signer(agent, "gone.sock", &agent.after(&event, json!({}))).exits(1);
        assert!(after.stdout.is_empty() && after.stderr.contains("could not record"), "{after:?}");
    }
}

#[test]
fn an_open_fail_mode_covers_its_own_class_of_tool_only() {
    let sandbox = sandbox();
    sandbox.write("sealtrail/config.toml", "[signer.fail_modes]\nhttp = 'open'");
    let [agent, ..] = agents(&sandbox);
    let search = agent.before("c1", "WebSearch", json!({"query": "rust"}));
    assert_eq!(agent.refusal(with_signer(agent, "gone.sock", &search)), None);
    blocks(with_signer(agent, "gone.sock", &agent.shell("c2", "ls")), "cannot be reached");
}
