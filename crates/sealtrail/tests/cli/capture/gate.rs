//! No form of tool call reaches the server undecided.

use sealtrail_sandbox::Finished;
use serde_json::{Value, json};

use super::rig::*;
use crate::sandbox;

#[test]
fn a_denial_gives_rule_reason_and_remedy_and_the_run_goes_on() {
    let sandbox = sandbox();
    write_rule(&sandbox, "deny");
    let mut shop = Wrapped::new(&sandbox, &["--artifact", "prompt=v7"]);
    let words = shop.refused(post(1, json!({ "text": "stop" })));
    assert!(["no-stop", "It says stop.", "Say go."].iter().all(|part| words.contains(part)), "{words}");
    let mut allowed = post(2, json!({ "text": "go" }));
    allowed["params"]["_meta"] = json!({ "claudecode/toolUseId": "toolu_1" });
    shop.exchange(allowed, text("sent"));

    assert_eq!(actions(&sandbox), ["guarded", "posted"]);
    let (run, guarded) = (run(&sandbox), &entries(&sandbox)[0]["details"]);
    assert_eq!((&guarded["guardrail"], &guarded["passed"]), (&json!("no-stop"), &json!(false)));
    assert_eq!(guarded["sealtrail"], json!({ "run_id": run["run_id"], "decision_id": run["calls"][0]["decision_id"] }));
    assert_eq!((&run["calls"][1]["tool_call_id"], &run["calls"][1]["status"]), (&json!("toolu_1"), &json!("ok")));
    assert_eq!(run["artifacts"]["prompt"], "v7");
    assert!(run["artifacts"]["tools"].as_str().unwrap().starts_with("sha256:"));
}

#[test]
fn a_stateless_denial_has_a_result_type() {
    let sandbox = sandbox();
    let arguments = json!({ "path": "~/.ssh/authorized_keys", "content": "key" });
    let response = Wrapped::new(&sandbox, &[]).intercepted(stateless(call(1, "write_file", arguments)));
    assert_eq!((&response["result"]["isError"], &response["result"]["resultType"]), (&json!(true), &json!("complete")));
}

#[test]
fn a_call_that_parsers_read_differently_is_refused() {
    let sandbox = sandbox();
    write_rule(&sandbox, "deny");
    let mut shop = Wrapped::new(&sandbox, &[]);
    let denied = r#""params":{"name":"send","arguments":{"text":"stop"}}"#;
    for line in [
        format!(r#"{{"id":1,"method":"tools/call","method":"ping",{denied}}}"#),
        format!(r#"{{"id":1,"Method":"tools/call",{denied}}}"#),
        format!(r#"{{"id":1,"method":["tools/call"],{denied}}}"#),
        format!(r#"{{"id":1,"method":"tools\/c\u0061ll",{denied}}}"#),
        format!(r#"{{"id":1,"method":"tools/call",{denied},"params":{{"name":"search"}}}}"#),
        format!(r#"{{"method":"tools/call",{denied}}}"#),
        format!(r#"[[{{"id":1,"method":"tools/call",{denied}}}]]"#),
        format!(r#"{{}} {{"id":1,"method":"tools/call",{denied}}}"#),
        format!("\u{feff}{{\"id\":1,\"method\":\"tools/call\",{denied}}}\r"),
        r#"{"id":1,"method":"tools/call","params":["send",{"text":"stop"}]}"#.to_owned(),
        r#"{"id":1,"method":"tools/call","params":{"name":"send","arguments":"{\"text\":\"stop\"}"}}"#.to_owned(),
        r#"{"id":1,"method":"tools/call","params":{"name":"send","arguments":{"text":"stop","text":"go"}}}"#.to_owned(),
    ] {
        let response = shop.intercepted(&line);
        assert!(response["error"].is_object() || response["result"]["isError"] == true, "{line}");
    }
    shop.client.say(format!("{{\"x\":\r{{\"id\":1,\"method\":\"tools/call\",{denied}}}\r}}"));
    assert!(!shop.server.line().contains('\r'));
}

#[test]
fn a_batch_loses_its_denied_calls_and_gets_one_array_back() {
    let sandbox = sandbox();
    write_rule(&sandbox, "deny");
    let mut shop = Wrapped::new(&sandbox, &[]);
    shop.client.say(json!([call(1, "send", json!({ "text": "stop" })), post(2, json!({ "text": "go" }))]));
    assert_eq!(shop.server.hear(), json!([call(2, "send", json!({ "text": "go" }))]));
    shop.server.say(json!([{ "id": 2, "result": text("sent") }]));
    let responses = shop.client.hear();
    assert_eq!((&responses[0]["result"], &responses[1]["id"]), (&text("sent"), &json!(1)));
    assert_eq!(actions(&sandbox), ["posted"]);
}

#[test]
fn an_id_in_flight_cannot_be_used_again() {
    let sandbox = sandbox();
    let mut shop = Wrapped::new(&sandbox, &[]);
    shop.client.say(call(1, "send", json!({})));
    shop.server.hear();
    assert_eq!(shop.intercepted(request(1, "nonsense", json!({})))["error"]["code"], -32600);
}

#[test]
fn with_the_signer_unreachable_the_call_is_refused_with_the_cause() {
    let sandbox = sandbox();
    let mut command = sandbox.command(&["wrap"]);
    command.env("SEALTRAIL_SIGNER", sandbox.path("absent.sock"));
    let words = start(&sandbox, command).refused(call(1, "send", json!({})));
    assert!(
        words.contains("absent.sock") && words.contains("cannot be reached") && words.contains("did not run"),
        "{words}"
    );
}

/// `cat` shows the client what the server got. A second parser is the judge of what that says.
#[test]
fn no_mutation_of_a_denied_call_reaches_the_server_with_its_meaning() {
    let sandbox = sandbox();
    write_rule(&sandbox, "deny");
    let mut state = 7_u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % limit
    };
    let pieces =
        ["\"", "\\", "{", "}", "[", "]", ",", " ", "\r", "\n", "é", "\\ud83c", "\"id\":1,", "\"name\":\"x\",", "null"];
    let mut input = String::new();
    for id in 0..1500 {
        let mut line = call(id, "send", json!({ "text": "stop" })).to_string();
        let at = below(line.len());
        line.replace_range(at..at + below(2), pieces[below(pieces.len())]);
        input += &(line + "\n");
    }
    let output =
        Finished::of(&mut sandbox.command(&["wrap", "--name", "shop", "--", "cat"]), input.as_bytes()).exits(0).stdout;
    let messages: Vec<Value> = output.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let calls: Vec<_> = messages.iter().filter(|message| message["method"] == "tools/call").collect();
    assert!(calls.len() > 10 && output.matches("no-stop").count() > 10);
    assert!(
        !calls.iter().any(|call| call["params"]["name"] == "send" && call["params"]["arguments"]["text"] == "stop")
    );
}
