//! Exporting, pinning, verifying and witnessing, through the commands.

mod audit;
mod bundles;
mod disclosure;
mod witness;

use sealtrail_evidence::event::{EntryLink, Source};
use sealtrail_protocol::client::Address;
use sealtrail_protocol::messages::{Gate, Outcome, RegisterRun, Settle};
use sealtrail_protocol::{Client, Gated, Home, Run};
use sealtrail_sandbox::{Finished, Sandbox};
use serde_json::value::to_raw_value;
use serde_json::{Value, json};

fn client(sandbox: &Sandbox) -> Client {
    let socket = sandbox.json(&["up"])["signer"].as_str().unwrap().into();
    Client::new(Home::at(sandbox.path("sealtrail")), Address::Unix(socket))
}

fn begin(sandbox: &Sandbox) -> Run {
    Run::new(client(sandbox), RegisterRun::new("clerk", Source::Sdk))
}

fn call(run: &Run, id: &str, args: &Value, entries: Vec<EntryLink>) {
    let Gated::Permitted(permit) = run.gate(&Gate::new(id.into(), "lookup", to_raw_value(args).unwrap())).unwrap()
    else {
        unreachable!("no rule is about `lookup`")
    };
    let settle = Settle { outcome: Outcome::Ok, entries, ..Settle::default() };
    run.settle(permit, Some(&to_raw_value(&format!("answer to {id}")).unwrap()), settle).unwrap();
}

fn end(run: &Run) -> String {
    let id = run.id().unwrap().to_string();
    run.close().unwrap();
    id
}

/// The id of a closed run with one call.
fn finished_run(sandbox: &Sandbox) -> String {
    let run = begin(sandbox);
    call(&run, "c1", &json!({"order": 7}), Vec::new());
    end(&run)
}

/// Exports to `run.tkb`, and pins the signer in `trust.json`.
fn export(sandbox: &Sandbox, what: &[&str]) -> Value {
    sandbox.json(&["trust", "-o", "trust.json"]);
    sandbox.json(&[&["export", "-o", "run.tkb"], what].concat())
}

fn verify(sandbox: &Sandbox, more: &[&str]) -> Finished {
    sandbox.run(&[&["verify", "run.tkb", "--trust", "trust.json", "--strict"], more].concat())
}

/// Without the notes that stand for a fleet's logs that had no run in the period.
fn run_ids(exported: &Value) -> Vec<&str> {
    let ids = exported["runs"].as_array().unwrap().iter().map(|run| run["run_id"].as_str().unwrap());
    ids.filter(|id| crate::fleet_database().is_none() || !id.starts_with("note-")).collect()
}
