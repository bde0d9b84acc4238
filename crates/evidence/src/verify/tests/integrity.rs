//! Signatures, chains, keys, witnesses, run-sets and disclosures.

use std::io::Cursor;

use serde_json::json;

use super::forge::{check, key, trust};
use super::*;
use crate::disclosure::Disclosure;
use crate::note::{Role, VerifierKey};
use crate::trust::{Trust, Witness, WitnessClass};
use crate::verify::{Integrity, Level, Options, open, verify};

#[test]
fn an_honest_run_verifies_whole_or_in_parts_and_gives_its_events() {
    let mut forge = Forge::honest(70);
    assert_clean(&forge.report());
    forge.part_bytes = 30_000;
    let intact = open(Cursor::new(forge.bundle()), Options { trust: Some(&trust()), ..Options::default() });
    let intact = intact.unwrap_or_else(|report| panic!("{report}"));
    assert!(intact.report.checks.iter().any(|line| line.check == Topic::Parts));
    assert_eq!(intact.events.len(), 142);
}

#[test]
fn the_first_failure_names_the_changed_record() {
    let mut forge = Forge::honest(70);
    forge.records[100].line = forge.records[100].line.replace("allow", "deny");
    assert_fails(
        &forge.report(),
        Topic::Signatures,
        "record seq 100 (policy.decision, run_seq 99 of run run-1): it was changed",
    );

    let mut forge = Forge::honest(70);
    let signature = |line: &str| line[line.len() - 97..].to_owned();
    forge.records[9].line =
        forge.records[9].line.replace(&signature(&forge.records[9].line), &signature(&forge.records[8].line));
    assert_fails(&forge.report(), Topic::Signatures, "run_seq 8 of run run-1): its signature does not hold");
}

#[test]
fn dropped_swapped_and_appended_records_break_the_chain() {
    let edits: [fn(&mut Forge); 3] = [
        |forge| _ = forge.records.remove(3),
        |forge| forge.records.swap(2, 3),
        |forge| _ = forge.decide("late", "deny"),
    ];
    for edit in edits {
        let mut forge = Forge::honest(2);
        edit(&mut forge);
        assert_fails(&forge.report(), Topic::RunChain, "record seq");
    }
}

#[test]
fn a_signed_record_must_name_its_true_head_and_neighbour() {
    let wrong_head = json!({"head_run_seq": 0, "head_hash": Hash::ZERO});
    assert_fails(&Forge::new().add("run.final", wrong_head).report(), Topic::RunChain, "the head that it names");
    let report = Forge::new().decide_with("c", "deny", json!({"prev_hash": Hash::of(b"")})).end().report();
    assert_fails(&report, Topic::LogChain, "record seq 2");
}

#[test]
fn a_signed_record_must_have_the_shape_of_its_type() {
    for (kind, data, words) in [
        ("run.closing", json!({"reason": "bored"}), "`data.reason` must be one of"),
        ("run.closing", json!({"reason": "close_run", "extra": 1}), "`data.extra` is not a known field"),
        ("run.closing", json!({}), "`data.reason` is missing"),
        ("run.paused", json!({}), "`type` is not a known type"),
    ] {
        assert_fails(&Forge::new().add(kind, data).end().report(), Topic::Signatures, words);
    }
}

#[test]
fn without_a_trust_file_a_bundle_can_fail_but_not_verify() {
    let mut forge = Forge::honest(1);
    assert_eq!(verify(Cursor::new(forge.bundle()), Options::default()).exit_code, 2);
    forge.records[2].line = forge.records[2].line.replace("pay", "say");
    assert_eq!(verify(Cursor::new(forge.bundle()), Options::default()).exit_code, 1);

    let stranger = Trust::new(VerifierKey::new(forge::ORIGIN, Role::Log, key(9).public()), Vec::new(), 0);
    assert_fails(&check(&Forge::honest(1).bundle(), &stranger), Topic::Checkpoint, "pins no key");
}

#[test]
fn what_is_not_checked_is_never_verified() {
    let mut file = trust().to_json();
    let typed_key = [&[0xff][..], b"tracekit/slh-dsa-sha2-128s", &[0; 32]].concat();
    let id = &Hash::of_parts(&[forge::ORIGIN.as_bytes(), b"\n", &typed_key]).hex()[..8];
    let encoded = base64::Engine::encode(&base64::prelude::BASE64_STANDARD, typed_key);
    file["logs"].as_array_mut().unwrap().push(format!("{}+{id}+{encoded}", forge::ORIGIN).into());
    let hybrid = check(&Forge::honest(1).bundle(), &Trust::parse(file.to_string().as_bytes()).unwrap());
    let finding = Forge::new().add("why.finding", json!({})).end().report();
    for report in [hybrid, finding] {
        assert!(matches!(report.integrity, Integrity::Unverifiable(_)) && report.exit_code == 2, "{report}");
    }
}

#[test]
fn a_retired_key_signs_nothing_later() {
    let rotated = |next_key| {
        let mut forge = Forge::new();
        forge.key = key(2);
        forge.declare(&key(2));
        forge.as_signer("key.retire", json!({"kid": key(1).kid(), "last_seq": 1}));
        forge.key = key(next_key);
        forge.end().report()
    };
    assert_clean(&rotated(2));
    assert_fails(&rotated(1), Topic::Signatures, "its key had been retired");
    assert_fails(&rotated(3), Topic::Signatures, "had not declared its key");
}

#[test]
fn the_trust_file_sets_the_quorum_and_says_who_is_independent() {
    let mut forge = Forge::honest(1);
    forge.witnesses = vec![("w1", key(11)), ("unpinned", key(13))];
    let report = |class, required| {
        let pin = |(name, seed)| Witness { vkey: VerifierKey::new(name, Role::Witness, key(seed).public()), class };
        let witnesses = [("w1", 11), ("w2", 12)].map(pin).into();
        check(&forge.bundle(), &Trust { witnesses, witnesses_required: required, ..trust() })
    };
    assert_eq!(report(WitnessClass::Public, 1).assurance.level, Level::Witnessed);
    assert_eq!(report(WitnessClass::Operator, 1).assurance.level, Level::Local);
    assert_fails(&report(WitnessClass::Public, 2), Topic::Quorum, "1 pinned cosignature, 2 required");
    assert_eq!(forge.report().assurance.level, Level::Dev);
}

#[test]
fn one_witness_cannot_count_twice_under_two_names() {
    let pin =
        |name| Witness { vkey: VerifierKey::new(name, Role::Witness, key(11).public()), class: WitnessClass::Public };
    let file = Trust { witnesses: vec![pin("w1"), pin("w2")], ..trust() }.to_json().to_string();
    assert!(Trust::parse(file.as_bytes()).unwrap_err().to_string().contains("listed twice"));
}

#[test]
fn a_run_set_shows_a_withheld_run() {
    let mut forge = Forge::honest(1);
    forge.begin("run-2").end().begin("run-3").end();
    let report =
        |from, runs: &[&str], edit: fn(&mut crate::bundle::RunSet)| check(&forge.run_set(from, runs, edit), &trust());
    assert_clean(&report(0, &["run-1", "run-2", "run-3"], |_| ()));
    assert_clean(&report(2, &["run-2", "run-3"], |_| ()));
    assert_fails(&report(0, &["run-1", "run-3"], |_| ()), Topic::RunSet, "run run-2 is in the registry");
    assert_fails(
        &report(0, &["run-1", "run-3"], |set| _ = set.leaves.drain(2..4)),
        Topic::RunSet,
        "does not have 4 leaves",
    );
    assert_fails(&report(2, &["run-2", "run-3"], |set| set.leaves.swap(0, 1)), Topic::RunSet, "leaf 2 is not in");
    assert_fails(&report(2, &["run-2", "run-3"], |set| set.consistency.clear()), Topic::RunSet, "does not continue");
}

#[test]
fn disclosed_content_must_open_its_commitment() {
    let report = |seq: u64, content: &str| {
        let item = json!({"seq": seq, "field": "output", "salt": hex::encode([9; 32]), "content": content});
        let file = json!({"format": "sealtrail.disclosure.v1", "items": [item]}).to_string();
        let (trust, disclosure) = (trust(), Disclosure::parse(file.as_bytes()).unwrap());
        verify(
            Cursor::new(Forge::honest(1).bundle()),
            Options { trust: Some(&trust), disclosure: Some(&disclosure), strict: true },
        )
    };
    assert_clean(&report(3, "paid"));
    assert_fails(&report(3, "unpaid"), Topic::Disclosure, "record seq 3");
    assert_fails(&report(2, "paid"), Topic::Disclosure, "record seq 2");
    assert_fails(&report(77, "paid"), Topic::Disclosure, "no record seq 77");
}
