//! Idempotency keys.

use sealtrail_protocol::messages::{Once, rules};

use super::*;

fn send(text: &str) -> Gate {
    let once = Once { key: "k-41".to_owned(), same_args: true, ..Once::default() };
    Gate { once: Some(once), ..call("send_note", &format!(r#"{{"text": "{text}"}}"#)) }
}

#[test]
fn a_repeat_gets_the_first_result_across_runs_and_crashes() {
    let signer = Signer::start();
    finish(&signer.run("first"), &send("hi"), Outcome::Ok, r#"{"id":7}"#);
    signer.crash_and_restart();
    let run = signer.run("second");
    let earlier = refused(&run, &send("hi"), rules::EFFECT_DONE).ruling.earlier.unwrap();
    assert_eq!(earlier.result.unwrap().get(), r#"{"id":7}"#);
    assert!(refused(&run, &send("bye"), rules::EFFECT_KEY_REUSED).ruling.earlier.unwrap().result.is_none());

    signer.sandbox.json(&["effects", "release", "k-41", "--reason", "a deliberate repost"]);
    permitted(&run, &send("hi"));
}

#[test]
fn only_proof_or_a_person_frees_a_key() {
    let signer = Signer::start();
    let run = signer.run("agent");
    finish(&run, &send("hi"), Outcome::NotDone, r#""invalid params""#);
    finish(&run, &send("hi"), Outcome::Error, r#""502""#);
    refused(&run, &send("hi"), rules::EFFECT_UNKNOWN);
    signer.sandbox.run(&["effects", "release", "k-41"]).exits(2);

    signer.sandbox.json(&["effects", "resolve", "k-41", "--not-done"]);
    permitted(&run, &send("hi"));
    assert_eq!(signer.sandbox.json(&["effects", "list", "--unknown"])["effects"][0]["idempotency_key"], "k-41");
    signer.sandbox.json(&["effects", "resolve", "k-41", "--done"]);
    refused(&run, &send("hi"), rules::EFFECT_DONE);
    signer.sandbox.run(&["effects", "resolve", "k-42", "--done"]).exits(1);
}

#[test]
fn of_many_callers_at_once_one_takes_the_key() {
    let signer = Signer::start();
    let permits = std::thread::scope(|scope| {
        let callers: Vec<_> = (0..16).map(|_| scope.spawn(|| signer.run("agent").gate(&send("hi")).unwrap())).collect();
        callers
            .into_iter()
            .map(|caller| caller.join().unwrap())
            .filter(|gated| matches!(gated, Gated::Permitted(_)))
            .count()
    });
    assert_eq!(permits, 1);
}

#[test]
fn a_post_that_only_a_log_knows_counts_until_it_is_released() {
    let signer = Signer::start();
    let run = signer.run("agent");
    let repost =
        || Gate { once: Some(Once { key: "k-41".to_owned(), done_elsewhere: true, ..Once::default() }), ..send("hi") };
    refused(&run, &repost(), rules::EFFECT_DONE);
    signer.sandbox.json(&["effects", "release", "k-41"]);
    finish(&run, &repost(), Outcome::Ok, "{}");
    refused(&run, &repost(), rules::EFFECT_DONE);
}
