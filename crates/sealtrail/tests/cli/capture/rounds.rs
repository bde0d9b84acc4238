//! Calls that span several requests.

use serde_json::json;

use super::rig::*;
use crate::sandbox;

#[test]
fn rounds_of_input_are_one_call_with_one_key() {
    let sandbox = sandbox();
    let mut shop = Wrapped::new(&sandbox, &["--once", "send"]);
    let round = |id, state: Option<&str>| {
        let mut request = stateless(post(id, json!({ "text": "hi" })));
        request["params"]["requestState"] = json!(state);
        request
    };
    let asking = |state| json!({ "resultType": "input_required", "requestState": state });
    assert_eq!(shop.exchange(round(1, None), asking("a")).1, asking("a"));
    assert_eq!(shop.exchange(round(2, Some("a")), asking("b")).0["params"]["arguments"], json!({ "text": "hi" }));
    shop.exchange(round(3, Some("b")), text("sent"));
    assert_eq!((actions(&sandbox), run(&sandbox)["calls"].as_array().unwrap().len()), (vec!["posted".to_owned()], 1));
    shop.intercepted(round(4, Some("b")));
}

#[test]
fn a_round_with_other_arguments_is_decided_anew() {
    let sandbox = sandbox();
    write_rule(&sandbox, "deny");
    let mut shop = Wrapped::new(&sandbox, &[]);
    shop.exchange(
        stateless(call(1, "send", json!({ "text": "go" }))),
        json!({ "resultType": "input_required", "requestState": "a" }),
    );
    let mut changed = stateless(call(2, "send", json!({ "text": "stop" })));
    changed["params"]["requestState"] = json!("a");
    assert!(shop.refused(changed).contains("no-stop"));
}

#[test]
fn a_task_handle_is_not_yet_a_result() {
    let sandbox = sandbox();
    let mut shop = Wrapped::new(&sandbox, &[]);
    let about = |method, task| request(9, method, json!({ "taskId": task }));
    shop.exchange(stateless(post(1, json!({}))), json!({ "resultType": "task", "taskId": "new", "status": "working" }));
    shop.exchange(post(2, json!({})), json!({ "task": { "taskId": "old", "status": "working" } }));
    shop.exchange(about("tasks/get", "new"), json!({ "taskId": "new", "status": "working" }));
    shop.exchange(about("tasks/get", "old"), json!({ "taskId": "old", "status": "completed" }));
    assert!(entries(&sandbox).is_empty());

    shop.exchange(
        about("tasks/get", "new"),
        json!({ "taskId": "new", "status": "completed", "result": failure("no") }),
    );
    shop.exchange(about("tasks/result", "old"), text(r#"{"id": 5}"#));
    assert_eq!(actions(&sandbox), ["failed", "posted"]);
    assert_eq!(entries(&sandbox)[1]["details"]["platform_id"], "5");
}
