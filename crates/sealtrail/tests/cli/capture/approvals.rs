//! Calls that wait for a person.

use sealtrail_sandbox::Sandbox;
use serde_json::json;

use super::rig::*;
use crate::sandbox;

/// A proxy that holds call 1, and the approval that its progress names.
fn holding(sandbox: &Sandbox) -> (Wrapped, String) {
    write_rule(sandbox, "ask");
    let mut shop = Wrapped::new(sandbox, &["--hold", "600"]);
    let mut request = post(1, json!({ "text": "stop" }));
    request["params"]["_meta"] = json!({ "progressToken": "p" });
    shop.client.say(request);
    let progress = shop.client.hear()["params"].take();
    assert_eq!(progress["progressToken"], "p");
    (shop, progress["message"].as_str().unwrap().rsplit(' ').next().unwrap().to_owned())
}

fn next_response(shop: &Wrapped) -> serde_json::Value {
    std::iter::repeat_with(|| shop.client.hear()).find(|message| message.get("id").is_some()).unwrap()
}

#[test]
fn a_held_call_waits_alone_and_runs_once_approved() {
    let sandbox = sandbox();
    let (mut shop, approval) = holding(&sandbox);
    shop.client.say(call(2, "search", json!({})));
    assert_eq!(shop.server.answer("result", text("found"))["id"], 2);
    assert_eq!(next_response(&shop)["id"], 2);
    sandbox.run(&["approvals", "approve", &approval]).exits(0);
    assert_eq!(shop.server.answer("result", text("sent"))["params"]["arguments"], json!({ "text": "stop" }));
    assert_eq!(next_response(&shop)["result"], text("sent"));
    assert_eq!(actions(&sandbox), ["acknowledged", "posted"]);
    assert!(entries(&sandbox)[0]["details"]["acknowledged_by"].is_string());
}

#[test]
fn a_rejection_is_logged_as_the_persons_answer() {
    let sandbox = sandbox();
    let (mut shop, approval) = holding(&sandbox);
    sandbox.run(&["approvals", "reject", &approval]).exits(0);
    assert!(next_response(&shop).to_string().contains("TK-APPROVAL-REJECTED"));
    shop.assert_server_heard_nothing();
    assert_eq!(
        (actions(&sandbox), &entries(&sandbox)[0]["details"]["decision"]),
        (vec!["acknowledged".to_owned()], &json!("reject"))
    );
}

#[test]
fn after_a_cancellation_a_late_approval_runs_nothing() {
    let sandbox = sandbox();
    let (mut shop, approval) = holding(&sandbox);
    shop.client.say(cancellation(1));
    shop.assert_server_heard_nothing();
    let late = sandbox.run(&["approvals", "approve", &approval]);
    assert!(late.code != Some(0) && (late.stderr + &late.stdout).contains("cancelled"));
    shop.assert_server_heard_nothing();
}

#[test]
fn when_the_time_is_up_the_same_call_runs_once_after_approval() {
    let sandbox = sandbox();
    write_rule(&sandbox, "ask");
    let mut shop = Wrapped::new(&sandbox, &["--hold", "0.05"]);
    let request = |id, chat| post(id, json!({ "text": "stop", "chat": chat }));
    let words = shop.refused(request(1, 12));
    let approval = sandbox.json(&["approvals", "list"])["approvals"][0]["approval_id"].take();
    assert!(words.contains(approval.as_str().unwrap()) && words.contains("call again"), "{words}");
    sandbox.run(&["approvals", "approve", approval.as_str().unwrap()]).exits(0);
    shop.refused(request(2, 120));
    shop.exchange(request(3, 12), text("sent"));
    shop.refused(request(4, 12));
}

#[test]
fn an_approval_that_nobody_answers_expires_and_a_retry_asks_again() {
    let sandbox = sandbox();
    sandbox.write("sealtrail/config.toml", "[signer]\napprovals_expire_after = '1s'");
    let (mut shop, approval) = holding(&sandbox);
    assert!(next_response(&shop).to_string().contains("TK-APPROVAL-EXPIRED"));
    assert_eq!(sandbox.json(&["approvals", "show", &approval])["state"], "expired");
    shop.client.say(post(2, json!({ "text": "stop" })));
    let second = next_response(&shop).to_string();
    assert!(second.contains("TK-APPROVAL-EXPIRED") && !second.contains(&approval), "{second}");
    assert_eq!(sandbox.json(&["approvals", "list", "--all"])["approvals"].as_array().unwrap().len(), 2);
    shop.assert_server_heard_nothing();
}
