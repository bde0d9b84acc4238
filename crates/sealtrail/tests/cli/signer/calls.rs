//! Deciding calls, and what is recorded when they go wrong.

use sealtrail_protocol::messages::rules;
use sealtrail_protocol::{ClientError, Gated};

use super::*;

#[test]
fn an_honest_run_verifies_strictly() {
    let signer = Signer::start();
    let run = signer.run("agent");
    finish(&run, &call("lookup", r#"{"id": 9007199254740995, "half": "\ud83c"}"#), Outcome::Ok, "{}");
    finish(&run, &call("lookup", "{}"), Outcome::Error, r#"{"twice": 1, "twice": 2}"#);
    refused(&run, &call("shred", "{}"), "no-shredding");
    let id = run.id().unwrap();
    run.close().unwrap();
    let (code, report) = signer.verify(&id);
    assert_eq!(code, Some(0), "{report}");
}

#[test]
fn arguments_with_a_key_twice_are_denied() {
    let signer = Signer::start();
    refused(&signer.run("agent"), &call("lookup", r#"{"path": "a", "path": "b"}"#), rules::ARGS_INVALID);
}

#[test]
fn a_permitted_call_with_no_result_is_a_signed_gap() {
    let signer = Signer::start();
    let run = signer.run("agent");
    permitted(&run, &call("lookup", "{}"));
    let id = run.id().unwrap();
    run.close().unwrap();
    assert_eq!(signer.verify(&id).0, Some(3));
    assert!(signer.events(&id).iter().any(|event| event["data"]["kind"] == "decided_not_completed"));
}

#[test]
fn an_idle_run_is_closed_and_goes_on_in_a_linked_one() {
    let signer = Signer::with("[signer]\nclose_idle_runs_after = '1s'", POLICY);
    let run = signer.run("agent");
    let first = run.key().unwrap().run_id;
    eventually("the run to close", || signer.of_type(&run, "run.closing").pop());
    permitted(&run, &call("lookup", "{}"));
    assert_eq!(signer.events(&run.id().unwrap())[0]["ext"]["sealtrail"]["continues"], *first);
}

#[test]
fn a_saved_policy_holds_for_the_next_call_and_a_broken_one_denies_all() {
    let signer = Signer::start();
    let run = signer.run("agent");
    permitted(&run, &call("lookup", "{}"));
    signer.sandbox.write("sealtrail/policy.toml", POLICY.replace("shred\"", "lookup\""));
    refused(&run, &call("lookup", "{}"), "no-shredding");
    signer.sandbox.write("sealtrail/policy.toml", "\n[[rule]\n");
    assert!(refused(&run, &call("other", "{}"), rules::POLICY_UNREADABLE).to_string().contains("policy.toml"));
    signer.sandbox.run(&["doctor"]).exits(1);
    signer.sandbox.write("sealtrail/policy.toml", "");
    permitted(&run, &call("lookup", "{}"));
}

#[test]
fn a_limit_counts_across_runs_and_restarts() {
    let policy = "[[rule]]\nid = 'budget'\ntool = 'refund'\ndecision = 'deny'\nlimit = { sum = 'args.eur', max = 100, window = '1h', per = 'agent' }";
    let signer = Signer::with("", policy);
    permitted(&signer.run("agent"), &call("refund", r#"{"eur": 60}"#));
    signer.crash_and_restart();
    let run = signer.run("agent");
    refused(&run, &call("refund", r#"{"eur": 41}"#), "budget");
    permitted(&run, &call("refund", r#"{"eur": 40}"#));
}

#[test]
fn only_a_class_that_is_set_to_fail_open_runs_without_the_signer_and_leaves_a_gap() {
    let signer = Signer::with("[signer.fail_modes]\nhttp = 'open'", POLICY);
    let run = signer.run("agent");
    let of_class = |class: &str| Gate { tool_class_hint: Some(class.to_owned()), ..call("fetch", "{}") };
    signer.sandbox.json(&["down"]);
    assert!(matches!(run.gate(&of_class("shell")), Err(ClientError::Unreachable { .. })));
    assert!(matches!(run.gate(&of_class("http")), Ok(Gated::Permitted(permit)) if permit.decision().is_none()));

    signer.sandbox.json(&["up"]);
    refused(&run, &Gate { tool: "shred".to_owned(), ..of_class("http") }, "no-shredding");
    permitted(&run, &of_class("http"));
    let gaps = signer.of_type(&run, "capture.gap");
    assert_eq!(
        (gaps.len(), &gaps[0]["data"]["kind"], &gaps[0]["data"]["missed_events"]),
        (1, &"signer_unavailable".into(), &1.into())
    );
}
