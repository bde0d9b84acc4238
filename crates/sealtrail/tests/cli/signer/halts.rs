//! The kill switch.

use std::time::Duration;

use sealtrail_protocol::messages::{QuarantineRun, rules};

use super::*;

#[test]
fn a_halt_stops_the_next_call_and_a_waiting_one_and_still_takes_results() {
    let signer = Signer::start();
    let (run, other) = (signer.run("agent"), signer.run("agent"));
    let (running, asked) = (permitted(&run, &call("lookup", "{}")), held(&run, &call("pay", "{}")));
    let id = run.id().unwrap();
    signer.sandbox.json(&["halt", &id[..10], "--reason", "it is looping"]);

    assert!(matches!(run.wait(&asked, &call("pay", "{}"), Duration::from_secs(60)).unwrap(), Gated::Refused(_)));
    signer.sandbox.run(&["approvals", "approve", &asked.approval_id]).exits(1);
    assert!(refused(&run, &call("lookup", "{}"), rules::HALTED).to_string().contains("it is looping"));
    run.settle(running, None, Settle { outcome: Outcome::Ok, ..Settle::default() }).unwrap();
    permitted(&other, &call("lookup", "{}"));

    signer.sandbox.json(&["resume", &id]);
    finish(&run, &call("lookup", "{}"), Outcome::Ok, "{}");
    run.close().unwrap();
    assert_ne!(signer.verify(&id).0, Some(1));
}

#[test]
fn a_wider_halt_covers_later_runs_and_outlives_a_crash() {
    let signer = Signer::start();
    signer.sandbox.json(&["halt", "--agent", "payer", "--reason", "audit"]);
    signer.crash_and_restart();
    let (payer, reader) = (signer.run("payer"), signer.run("reader"));
    refused(&payer, &call("lookup", "{}"), rules::HALTED);
    permitted(&reader, &call("lookup", "{}"));

    signer.sandbox.json(&["halt", "--all", "--reason", "incident"]);
    refused(&reader, &call("lookup", "{}"), rules::HALTED);
    signer.sandbox.json(&["resume", "--all"]);
    signer.sandbox.run(&["resume", "--all"]).exits(1);
    permitted(&reader, &call("lookup", "{}"));
    refused(&payer, &call("lookup", "{}"), rules::HALTED);
}

#[test]
fn a_halt_carries_over_to_children_and_to_the_run_that_continues() {
    let signer = Signer::start();
    let run = signer.run("agent");
    let first = run.key().unwrap();
    let child = Run::new(
        signer.client.clone(),
        RegisterRun { parent: Some(first.clone()), ..RegisterRun::new("helper", Source::Sdk) },
    );
    child.key().unwrap();
    signer.sandbox.json(&["halt", &first.run_id, "--reason", "stop"]);
    refused(&child, &call("lookup", "{}"), rules::HALTED);

    signer.client.call_in(&first, &sealtrail_protocol::messages::CloseRun::default()).unwrap();
    assert_ne!(refused(&run, &call("lookup", "{}"), rules::HALTED).run, first);
    signer.sandbox.json(&["resume", &first.run_id]);
    permitted(&run, &call("lookup", "{}"));
}

#[test]
fn a_quarantine_cannot_be_lifted() {
    let signer = Signer::start();
    let run = signer.run("agent");
    let run_id = run.key().unwrap().run_id;
    signer.client.call(&QuarantineRun { run_id: run_id.clone(), reason: "compromised".to_owned() }).unwrap();
    signer.sandbox.run(&["resume", &run_id]).exits(1);
    refused(&run, &call("lookup", "{}"), rules::HALTED);
}
