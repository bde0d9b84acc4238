//! `export`, `trust`, `verify` and `last`.

use std::fs;

use sealtrail_evidence::verify::Topic;

use super::*;
use crate::sandbox;

#[test]
fn a_stranger_verifies_a_finished_run_with_no_signer_and_no_home() {
    let (owner, stranger) = (sandbox(), crate::embedded_sandbox());
    let run = finished_run(&owner);
    export(&owner, &[&run[..12]]);
    for name in ["project/run.tkb", "project/trust.json"] {
        stranger.write(name, fs::read(owner.path(name)).unwrap());
    }
    let report = verify(&stranger, &["--json"]).exits(0).json();
    assert_eq!((&report["integrity"], &report["warnings"]), (&json!("VERIFIED"), &json!([])));
    assert!(verify(&stranger, &[]).stdout.contains("[PASS] policy snapshot"));
    assert!(stranger.run(&["verify", "run.tkb"]).exits(2).stdout.contains("UNVERIFIABLE (no trust file"));
    assert!(!stranger.path("sealtrail").exists());

    stranger.json(&["trust", "-o", "trust.json"]);
    assert!(verify(&stranger, &[]).exits(1).stdout.contains("pins no key"));
}

#[test]
fn an_open_run_verifies_to_its_head_and_fails_strict() {
    let sandbox = sandbox();
    let run = begin(&sandbox);
    (0..700).for_each(|number| call(&run, &format!("c{number}"), &json!({}), Vec::new()));
    finished_run(&sandbox);
    export(&sandbox, &[&run.id().unwrap()]);
    assert!(verify(&sandbox, &[]).exits(3).stdout.contains("VERIFIED TO HEAD 1400 (open)"));
    sandbox.run(&["verify", "run.tkb", "--trust", "trust.json"]).exits(0);
}

#[test]
fn last_verifies_the_newest_run_and_leaves_its_files() {
    let sandbox = sandbox();
    assert!(sandbox.run(&["last"]).exits(2).stderr.contains("no run yet"));
    finished_run(&sandbox);
    let newest = finished_run(&sandbox);
    let last = sandbox.json(&["last", "--strict"]);
    assert_eq!((&last["run_id"], &last["integrity"]), (&json!(newest), &json!("VERIFIED")));
    sandbox.run(&["verify", last["bundle"].as_str().unwrap(), "--trust", last["trust"].as_str().unwrap()]).exits(0);
}

#[test]
fn a_run_set_holds_every_run_of_its_period_across_a_key_rotation() {
    let sandbox = sandbox();
    let first = finished_run(&sandbox);
    export(&sandbox, &[&first]);
    let between = jiff::Timestamp::now().to_string();
    sandbox.json(&["signer", "rotate-key"]);
    let second = finished_run(&sandbox);
    sandbox.json(&["trust", "-o", "trust.json"]);
    verify(&sandbox, &[]).exits(0);

    let selections: [(&[&str], &[&str]); 4] = [
        (&["--run-set"], &[&first, &second]),
        (&["--since", &between], &[&second]),
        (&["--until", &between], &[&first]),
        (&[&second], &[&second]),
    ];
    for (selection, expected) in selections {
        assert_eq!(run_ids(&export(&sandbox, selection)), expected);
        assert!(verify(&sandbox, &[]).exits(0).stdout.contains("2 keys declared in the log, 1 retired"));
    }
    assert!(
        sandbox.run(&["export", "--until", "2020-01-01", "-o", "none.tkb"]).exits(2).stderr.contains("in that period")
    );
}

#[test]
fn a_failed_export_names_its_cause_and_leaves_an_older_file_alone() {
    let sandbox = sandbox();
    let (run, older) = (finished_run(&sandbox), sandbox.write("project/run.tkb", "older"));
    for (args, cause) in [
        (&["run-none", "-o", "run.tkb"][..], "no run `run-none`"),
        (&[&run, "-o", "missing/run.tkb"], "cannot write `missing/run.tkb`"),
        (&[&run, "-o", "."], "not a regular file"),
        (&[&run, "-o", "run.tkb", "--disclose", "./run.tkb"], "a file of its own"),
        (&[&run, "-o", "run.tkb", "--disclose", "shown.json", "--call", "c9"], "no call `c9`"),
    ] {
        let stderr = sandbox.run(&[&["export"], args].concat()).exits(2).stderr;
        assert!(stderr.contains(cause), "{stderr}");
    }
    assert_eq!(fs::read_to_string(older).unwrap(), "older");
    assert_eq!(fs::read_dir(sandbox.path("project")).unwrap().count(), 1);
}

#[test]
fn an_edited_trust_file_is_read_or_its_fault_is_named() {
    let sandbox = sandbox();
    export(&sandbox, &[&finished_run(&sandbox)]);
    let clean = fs::read_to_string(sandbox.path("project/trust.json")).unwrap();
    sandbox.write("project/trust.json", format!("\u{feff}{}", clean.replace('\n', "\r\n")));
    verify(&sandbox, &[]).exits(0);

    sandbox.write("project/trust.json", clean.replace("witnesses_required", "witness_required"));
    let report = verify(&sandbox, &["--json"]).exits(2).json();
    assert!(report["first_failure"]["message"].as_str().unwrap().contains("`witness_required` is not a known field"));
    assert!(sandbox.run(&["verify", "trust.json"]).exits(2).stdout.contains("not a zip file"));
}

#[test]
fn the_manual_lists_every_line_that_a_report_can_have() {
    let manual = include_str!("../../../../../docs/evidence.md");
    let unlisted: Vec<_> =
        Topic::ALL.iter().filter(|topic| !manual.contains(&format!("| `{}` |", topic.name()))).collect();
    assert!(unlisted.is_empty(), "{unlisted:?}");
}
