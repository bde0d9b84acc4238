//! Stories, comparisons and batches, over histories that a real signer recorded.

mod batches;
mod explain;
mod histories;
mod otel;
mod runner;
mod runs;

use sealtrail_evidence::Hash;
use sealtrail_evidence::event::{EntryLink, Source};
use sealtrail_protocol::client::Address;
use sealtrail_protocol::frame::RunKey;
use sealtrail_protocol::messages::{AnswerApproval, Choice, Gate, Outcome, RegisterRun, Ruling, Settle};
use sealtrail_protocol::{Client, Home, new_id};
use sealtrail_sandbox::Sandbox;
use sealtrail_trail::{Draft, Settings, Writer};
use serde_json::value::to_raw_value;
use serde_json::{Value, json};

const POLICY: &str = r#"
rule = [
    { id = "large-refund", tool = "refund", decision = "ask" },
    { id = "keep-archive", tool = "purge", decision = "deny", reason = "The archive stays." },
]
"#;

/// A home with a running signer, in which a test plays the agent.
struct World {
    sandbox: Sandbox,
    client: Client,
}

/// What a call left behind.
struct Made {
    ruling: Ruling,
    entry_id: Option<String>,
}

impl World {
    fn new() -> Self {
        let sandbox = crate::sandbox();
        sandbox.write("sealtrail/policy.toml", POLICY);
        let socket = sandbox.json(&["up"])["signer"].as_str().unwrap().into();
        Self { client: Client::new(Home::at(sandbox.path("sealtrail")), Address::Unix(socket)), sandbox }
    }

    fn begin(&self, agent: &str, change: impl FnOnce(&mut RegisterRun)) -> RunKey {
        let mut run = RegisterRun::new(agent, Source::Sdk);
        change(&mut run);
        self.client.call(&run).unwrap().key()
    }

    /// Takes a call as far as it may go: approved if it is held, and logged if it is about content.
    fn make(&self, run: &RunKey, call: &Gate, outcome: Outcome) -> Made {
        let mut ruling = self.client.call_in(run, call).unwrap();
        if let Some(held) = &ruling.approval {
            let approval_id = held.approval_id.clone();
            self.client
                .call(&AnswerApproval { approval_id, decision: Choice::Approve, reason: None, channel: None })
                .unwrap();
            ruling = self.client.call_in(run, call).unwrap();
        }
        if json!(ruling.decision) == "deny" {
            return Made { ruling, entry_id: None };
        }
        let entries: Vec<_> =
            call.content_id.iter().map(|content| self.log(run, &ruling, call, content, outcome)).collect();
        let entry_id = entries.first().map(|link| link.entry_id.clone());
        let settle = Settle { outcome, decision_id: Some(ruling.decision_id.clone()), entries, ..Settle::default() };
        self.client.call_in(run, &settle).unwrap();
        Made { ruling, entry_id }
    }

    fn log(&self, run: &RunKey, ruling: &Ruling, call: &Gate, content: &str, outcome: Outcome) -> EntryLink {
        let writer = Writer::new(self.client.home().trail_file(&call.tool), &call.tool, Settings::default()).unwrap();
        let details = json!({ "sealtrail": { "run_id": run.run_id, "decision_id": ruling.decision_id } });
        let draft = Draft::new(content, if outcome == Outcome::Ok { "posted" } else { "failed" }, "daily");
        let entry =
            writer.append(Draft { trace_id: call.trace_id.clone(), ..draft.with_details(&details) }).unwrap().entry;
        EntryLink { digest: Hash::of(entry.line()), entry_id: entry.entry_id.unwrap(), server: call.tool.clone() }
    }

    fn json(&self, line: &str) -> Value {
        self.sandbox.json(&words(line))
    }

    fn text(&self, line: &str) -> String {
        self.sandbox.run(&words(line)).exits(0).stdout
    }
}

fn call(tool: &str) -> Gate {
    let id = new_id("call");
    Gate::new(id.as_str().into(), tool, to_raw_value(&json!({ "for": id })).unwrap())
}

fn about(tool: &str, content: &str) -> Gate {
    Gate { content_id: Some(content.to_owned()), ..call(tool) }
}

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

/// One member of each object in an array.
fn each<'a>(array: &'a Value, member: &str) -> Vec<&'a str> {
    array.as_array().unwrap().iter().map(|object| object[member].as_str().unwrap()).collect()
}

#[track_caller]
fn assert_says(text: &str, phrases: &[&str]) {
    let text = words(text).join(" ");
    phrases.iter().for_each(|phrase| assert!(text.contains(phrase), "`{phrase}` is not in: {text}"));
}
