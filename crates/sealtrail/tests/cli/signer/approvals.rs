//! Approvals: bound to their arguments, used once, expiring, and durable.

use std::time::Duration;

use sealtrail_protocol::messages::rules;

use super::*;

fn pay(eur: &str) -> Gate {
    call("pay", &format!(r#"{{"eur": {eur}}}"#))
}

fn held_for(held: &Held, call: Gate) -> Gate {
    Gate { approval_id: Some(held.approval_id.clone()), ..call }
}

#[test]
fn an_approval_survives_crashes_and_runs_its_call_once() {
    let signer = Signer::start();
    let run = signer.run("agent");
    let asked = held(&run, &pay("12"));
    signer.crash_and_restart();
    assert_eq!(held(&run, &pay("12")).approval_id, asked.approval_id);
    signer.sandbox.json(&["approvals", "approve", &asked.approval_id[..9]]);
    signer.crash_and_restart();
    finish(&run, &pay("12"), Outcome::Ok, "{}");

    let answer = &signer.of_type(&run, "approval")[0]["data"];
    assert_eq!((&answer["self_approved"], &answer["channel"]), (&true.into(), &"cli".into()));
    refused(&run, &held_for(&asked, pay("12")), rules::APPROVAL_CONSUMED);
    assert_ne!(held(&run, &pay("12")).approval_id, asked.approval_id);
}

#[test]
fn other_arguments_are_refused_even_where_a_double_cannot_tell_them_apart() {
    let signer = Signer::start();
    let run = signer.run("agent");
    let asked = held(&run, &pay("9007199254740995"));
    signer.sandbox.json(&["approvals", "approve", &asked.approval_id]);
    refused(&run, &held_for(&asked, pay("9007199254740997")), rules::APPROVAL_MISMATCH);
    assert_eq!(signer.of_type(&run, "approval.binding_mismatch").len(), 1);
    finish(&run, &pay("9007199254740995"), Outcome::Ok, "{}");
    let id = run.id().unwrap();
    run.close().unwrap();
    assert_ne!(signer.verify(&id).0, Some(1));
}

#[test]
fn of_many_callers_at_once_one_spends_the_approval() {
    let signer = Signer::start();
    let run = signer.run("agent");
    let asked = held(&run, &pay("12"));
    let permits = std::thread::scope(|scope| {
        let waiters: Vec<_> =
            (0..8).map(|_| scope.spawn(|| run.wait(&asked, &pay("12"), Duration::from_secs(60)).unwrap())).collect();
        signer.sandbox.json(&["approvals", "approve", &asked.approval_id]);
        waiters
            .into_iter()
            .map(|waiter| waiter.join().unwrap())
            .filter(|gated| matches!(gated, Gated::Permitted(_)))
            .count()
    });
    assert_eq!(permits, 1);
}

#[test]
fn a_rejection_is_told_once_with_its_reason() {
    let signer = Signer::start();
    let run = signer.run("agent");
    signer.sandbox.json(&["approvals", "reject", &held(&run, &pay("12")).approval_id, "--reason", "wrong account"]);
    assert!(refused(&run, &pay("12"), rules::APPROVAL_REJECTED).to_string().contains("wrong account"));
    held(&run, &pay("12"));
}

#[test]
fn a_late_approver_is_told_that_the_call_was_cancelled() {
    let signer = Signer::start();
    let run = signer.run("agent");
    let asked = held(&run, &pay("12"));
    asked.cancel(run.client(), "the user pressed stop").unwrap();
    assert!(signer.sandbox.run(&["approvals", "approve", &asked.approval_id]).exits(1).stderr.contains("cancelled"));
    assert_eq!(signer.sandbox.json(&["approvals", "list"])["approvals"], serde_json::json!([]));
}

#[test]
fn an_unanswered_approval_expires_and_may_be_asked_again() {
    let signer = Signer::with("[signer]\napprovals_expire_after = '100ms'", POLICY);
    let run = signer.run("agent");
    let asked = held(&run, &pay("12"));
    let waited = run.wait(&asked, &pay("12"), Duration::from_secs(60)).unwrap();
    assert!(matches!(waited, Gated::Refused(refusal) if refusal.ruling.rule_ids[0] == rules::APPROVAL_EXPIRED));
    assert_eq!(signer.of_type(&run, "approval.expired").len(), 1);
    assert_ne!(held(&run, &pay("12")).approval_id, asked.approval_id);
}

#[test]
fn the_approver_sees_the_whole_call_as_text_even_with_content_off() {
    let signer = Signer::with("[signer.content]\nkeep = false\nmax_item_bytes = 4", POLICY);
    let asking = Gate { reason: Some("trust me \u{1b}[2J".to_owned()), ..call("pay", r#"{"to": "acct\u202e24"}"#) };
    let shown =
        signer.sandbox.run(&["approvals", "show", &held(&signer.run("agent"), &asking).approval_id]).exits(0).stdout;
    for expected in [
        r#"{"to":"acct\u{202e}24"}"#,
        "ask-to-pay",
        "Payments need a second person.",
        r"(unverified) trust me \u{1b}[2J",
    ] {
        assert!(shown.contains(expected), "{expected} is not in:\n{shown}");
    }
}

#[test]
fn the_notify_command_hears_of_a_waiting_call() {
    let signer = Signer::with(r#"signer.notify.command = ["sh", "-c", "cat > \"$HOME/told\""]"#, POLICY);
    let asked = held(&signer.run("agent"), &pay("12"));
    let told: Value = eventually("the notification", || {
        serde_json::from_slice(&std::fs::read(signer.sandbox.path("told")).ok()?).ok()
    });
    assert_eq!(told["approval"]["approval_id"], *asked.approval_id);
}

#[test]
fn the_notify_webhook_hears_of_a_waiting_call() {
    use std::io::BufRead;
    let hook = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let signer =
        Signer::with(&format!("signer.notify.webhook = 'http://{}/asked'", hook.local_addr().unwrap()), POLICY);
    let asked = held(&signer.run("agent"), &pay("12"));
    let mut request = Vec::new();
    std::io::BufReader::new(hook.accept().unwrap().0).read_until(b'}', &mut request).unwrap();
    let request = String::from_utf8(request).unwrap();
    assert!(request.starts_with("POST /asked") && request.contains(&*asked.approval_id), "{request}");
}

#[test]
fn the_proxy_adopts_once_what_was_approved_at_the_hook() {
    let signer = Signer::start();
    let [hook, proxy] =
        [Source::Hook, Source::Proxy].map(|source| Run::new(signer.client.clone(), RegisterRun::new("agent", source)));
    let at_hook = call("mcp:my-shop/pay", r#"{"eur": 12, "_trail": {"content_id": "a:b:c"}}"#);
    signer.sandbox.json(&["approvals", "approve", &held(&hook, &at_hook).approval_id]);
    permitted(&hook, &at_hook);
    held(&proxy, &call("mcp:shop/pay", r#"{"eur": 13}"#));
    permitted(&proxy, &call("mcp:shop/pay", r#"{"eur": 12}"#));
    held(&proxy, &call("mcp:shop/pay", r#"{"eur": 12}"#));
}
