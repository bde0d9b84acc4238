//! The signer, through its socket and its commands.

mod approvals;
mod calls;
mod content;
mod effects;
mod halts;
mod process;
mod shared;
mod store;
mod wire;

use std::process::Command;

use sealtrail_evidence::event::Source;
use sealtrail_protocol::client::Address;
use sealtrail_protocol::messages::{Gate, Outcome, ReadRecords, RegisterRun, Settle};
use sealtrail_protocol::{Client, Gated, Held, Home, Permit, Refusal, Run, new_id};
use sealtrail_sandbox::{Sandbox, eventually};
use serde_json::Value;
use serde_json::value::RawValue;

const POLICY: &str = r#"
[[rule]]
id = "ask-to-pay"
tool = "*pay"
decision = "ask"
reason = "Payments need a second person."

[[rule]]
id = "no-shredding"
tool = "shred"
decision = "deny"
"#;

/// A running personal signer.
struct Signer {
    sandbox: Sandbox,
    client: Client,
}

impl Signer {
    fn start() -> Self {
        Self::with("", POLICY)
    }

    fn with(config: &str, policy: &str) -> Self {
        let sandbox = crate::sandbox();
        sandbox.write("sealtrail/config.toml", config);
        sandbox.write("sealtrail/policy.toml", policy);
        sandbox.json(&["up"]);
        let client = Client::new(Home::at(sandbox.path("sealtrail")), Address::Unix(sandbox.socket()));
        Self { sandbox, client }
    }

    fn run(&self, agent: &str) -> Run {
        Run::new(self.client.clone(), RegisterRun::new(agent, Source::Sdk))
    }

    fn crash(&self) {
        let pid = self.sandbox.json(&["status"])["pid"].to_string();
        assert!(Command::new("sh").args(["-c", "kill -9 $0", &pid]).status().unwrap().success());
        eventually("the signer to die", || sealtrail_signer::is_stopped(self.client.home()).then_some(()));
    }

    fn crash_and_restart(&self) {
        self.crash();
        self.sandbox.json(&["up"]);
    }

    /// With each record's content, if any, under `content`.
    fn events(&self, run: &str) -> Vec<Value> {
        let read = ReadRecords { run: run.to_owned(), with_content: true, ..ReadRecords::default() };
        let records = self.client.call(&read).unwrap().records.into_iter();
        let with_content = |record: sealtrail_protocol::messages::ReadRecord| {
            let mut event = serde_json::to_value(record.event).unwrap();
            event["content"] = record.content.map(|content| content.json.get().to_owned()).into();
            event
        };
        records.map(with_content).collect()
    }

    fn of_type(&self, run: &Run, kind: &str) -> Vec<Value> {
        self.events(&run.id().unwrap()).into_iter().filter(|event| event["type"] == kind).collect()
    }

    /// The exit code of `verify --strict`, and its report.
    fn verify(&self, run: &str) -> (Option<i32>, String) {
        self.sandbox.run(&["export", run, "-o", "run.tkb"]).exits(0);
        self.sandbox.run(&["trust", "-o", "trust.json"]).exits(0);
        let verified = self.sandbox.run(&["verify", "run.tkb", "--trust", "trust.json", "--strict"]);
        (verified.code, verified.stdout)
    }
}

fn call(tool: &str, args: &str) -> Gate {
    Gate::new(new_id("call").as_str().into(), tool, json(args))
}

fn json(text: &str) -> Box<RawValue> {
    RawValue::from_string(text.to_owned()).unwrap()
}

#[track_caller]
fn permitted(run: &Run, call: &Gate) -> Permit {
    match run.gate(call).unwrap() {
        Gated::Permitted(permit) => permit,
        other => panic!("not permitted: {other:?}"),
    }
}

#[track_caller]
fn held(run: &Run, call: &Gate) -> Held {
    match run.gate(call).unwrap() {
        Gated::Held(held) => held,
        other => panic!("not held: {other:?}"),
    }
}

#[track_caller]
fn refused(run: &Run, call: &Gate, rule: &str) -> Refusal {
    match run.gate(call).unwrap() {
        Gated::Refused(refusal) if refusal.ruling.rule_ids.first().is_some_and(|first| first == rule) => refusal,
        other => panic!("not refused by {rule}: {other:?}"),
    }
}

#[track_caller]
fn finish(run: &Run, call: &Gate, outcome: Outcome, result: &str) {
    run.settle(permitted(run, call), Some(&json(result)), Settle { outcome, ..Settle::default() }).unwrap();
}
