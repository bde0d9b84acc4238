//! `export --disclose`, and `verify` of what it writes.

use std::fs;

use sealtrail_evidence::json::to_canonical;
use sealtrail_evidence::verify::{Options, open};
use sealtrail_evidence::{Commitment, args_digest};

use super::*;
use crate::sandbox;

fn disclosed(sandbox: &Sandbox) -> String {
    fs::read_to_string(sandbox.path("project/shown.json")).unwrap()
}

#[test]
fn only_the_chosen_call_is_disclosed_and_a_change_to_it_fails() {
    let sandbox = sandbox();
    let run = begin(&sandbox);
    call(&run, "c1", &json!({"order": 9_007_199_254_740_995_u64}), Vec::new());
    call(&run, "c2", &json!({"customer": "private"}), Vec::new());
    assert_eq!(export(&sandbox, &[&end(&run), "--disclose", "shown.json", "--call", "c1"])["disclosed"], 2);
    let shown = disclosed(&sandbox);
    assert!(shown.contains("9007199254740995") && shown.contains("answer to c1") && !shown.contains("private"));
    assert!(verify(&sandbox, &["--disclosure", "shown.json"]).exits(0).stdout.contains("[PASS] disclosure: 2 items"));

    sandbox.write("project/shown.json", shown.replace("9007199254740995", "9007199254740997"));
    assert!(verify(&sandbox, &["--disclosure", "shown.json"]).exits(1).stdout.contains("(policy.decision, run_seq 1"));
}

#[test]
fn a_disclosure_gives_no_way_to_test_a_guess_at_a_redacted_secret() {
    let sandbox = sandbox();
    let (run, args) = (begin(&sandbox), json!({"password": "hunter2-hunter2"}));
    call(&run, "c1", &args, Vec::new());
    export(&sandbox, &[&end(&run), "--disclose", "shown.json"]);
    verify(&sandbox, &["--disclosure", "shown.json"]).exits(0);
    assert!(disclosed(&sandbox).contains("answer to c1") && !disclosed(&sandbox).contains("hunter2"));

    let events =
        open(fs::File::open(sandbox.path("project/run.tkb")).unwrap(), Options::default()).ok().unwrap().events;
    let guess = args_digest("lookup", &to_canonical(&args).unwrap());
    for item in serde_json::from_str::<Value>(&disclosed(&sandbox)).unwrap()["items"].as_array().unwrap() {
        let salt: sealtrail_evidence::Hash = format!("sha256:{}", item["salt"].as_str().unwrap()).parse().unwrap();
        assert_ne!(events[1].args_commitment.unwrap(), Commitment::new(&salt.0, &guess));
    }
}

#[test]
fn erased_content_is_missed_aloud_and_the_bundle_still_verifies() {
    let sandbox = sandbox();
    let run = finished_run(&sandbox);
    sandbox.json(&["erase", &run]);
    let exported = export(&sandbox, &[&run, "--disclose", "shown.json"]);
    assert_eq!(exported["disclosed"], 0);
    assert!(exported["warnings"][0].as_str().unwrap().contains("lacks 2"));
    verify(&sandbox, &["--disclosure", "shown.json"]).exits(0);
}
