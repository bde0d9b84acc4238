//! Neither side can tell that the proxy is there, except by what it adds.

use serde_json::{Value, json};

use super::rig::*;
use crate::sandbox;

#[test]
fn unusual_messages_arrive_byte_for_byte() {
    let sandbox = sandbox();
    let mut shop = Wrapped::new(&sandbox, &[]);
    let arguments = r#"{ "n": 9007199254740995, "text": "ripe \ud83c", "f": 1.50"#;
    let request = |rest| {
        format!(
            r#"{{"x":1, "id":"\u0061","method":"tools/call","params":{{"name":"send","arguments":{arguments}{rest} }}}}}}"#
        )
    };
    let response =
        r#"{ "id":"a", "result":{"content":[{"type":"text","text":"ripe \ud83c"}],"isError":true,"y":1e400}}"#;
    for rest in ["", r#", "_trail":{"content_id":"blog:post:7","requester":"daily"}"#] {
        shop.client.say(request(rest));
        assert_eq!(shop.server.line(), request(""));
        for line in ["a banner, not JSON", response] {
            shop.server.say(line);
            assert_eq!(shop.client.line(), line);
        }
    }
    assert_eq!(entries(&sandbox)[0]["details"]["error"]["message"], "ripe \u{fffd}");
}

#[test]
fn traffic_during_a_call_passes_in_order_and_a_cancellation_at_once() {
    let sandbox = sandbox();
    let mut shop = Wrapped::new(&sandbox, &[]);
    shop.client.say(call(8, "send", json!({})));
    shop.server.hear();
    let progress =
        |step| json!({ "method": "notifications/progress", "params": { "progressToken": 8, "progress": step } });
    let during = [
        json!({ "method": "notifications/tools/list_changed" }),
        progress(1),
        progress(2),
        request(8, "elicitation/create", json!({})),
    ];
    during.iter().for_each(|message| shop.server.say(message));
    during.iter().for_each(|message| assert_eq!(shop.client.hear(), *message));
    for message in [json!({ "id": 8, "result": { "action": "decline" } }), cancellation(8)] {
        shop.client.say(&message);
        assert_eq!(shop.server.hear(), message);
    }
    shop.finish();
    assert_eq!(run(&sandbox)["calls"][0]["status"], "unknown");
}

#[test]
fn six_megabytes_pass_each_way_and_the_entry_stays_small() {
    let (sandbox, large) = (sandbox(), "long words ".repeat(600_000));
    let (got, result) = Wrapped::new(&sandbox, &[]).exchange(post(1, json!({ "text": large })), failure(&large));
    assert!(got["params"]["arguments"] == json!({ "text": large }) && result == failure(&large));
    assert!(entries(&sandbox)[0].to_string().len() < 4000);
}

#[test]
fn a_probe_learns_of_trail_and_leaves_nothing_behind() {
    let sandbox = sandbox();
    let mut shop = Wrapped::new(&sandbox, &[]);
    for greeting in [request(1, "initialize", json!({})), stateless(request(2, "server/discover", json!({})))] {
        let capabilities =
            shop.exchange(greeting, json!({ "capabilities": { "tools": {}, "own": 1 } })).1["capabilities"].take();
        assert_eq!((&capabilities["own"], &capabilities["trail"]["server"]), (&json!(1), &json!("shop")));
        assert_eq!(capabilities["experimental"]["trail"], capabilities["trail"]);
    }
    shop.finish();
    assert!(!sandbox.path("sealtrail").exists());
}

#[test]
fn each_tool_grows_by_at_most_400_bytes_and_our_tools_come_on_the_last_page() {
    let sandbox = sandbox();
    let mut shop = Wrapped::unlisted(&sandbox, &[]);
    let first = shop.list(json!({ "tools": tools(), "nextCursor": "2" }));
    assert_eq!(first.len(), 2);
    for (shown, own) in first.iter().zip(tools().as_array().unwrap()) {
        assert_eq!(shown["inputSchema"]["properties"]["_trail"]["type"], "object");
        assert!(shown.to_string().len() - own.to_string().len() <= 400);
    }
    let (_, last) = shop.exchange(request(1, "tools/list", json!({ "cursor": "2" })), json!({ "tools": [] }));
    assert_eq!(names(last["tools"].as_array().unwrap()), ["get_trail", "mark_trail", "get_trail_stats"]);
}

#[test]
fn the_additions_can_be_limited() {
    let sandbox = sandbox();
    sandbox.write("sealtrail/config.toml", "\u{feff}[servers.shop]\r\ntrail_parameter = ['sen*']\r\n");
    let shown = Wrapped::unlisted(&sandbox, &["--no-trail-tools"]).list(json!({ "tools": tools() }));
    assert_eq!(names(&shown), ["send", "search"]);
    assert!(shown[0] != tools()[0] && shown[1] == tools()[1]);
}

#[test]
fn a_server_that_speaks_trail_is_neither_listed_nor_logged_twice() {
    let sandbox = sandbox();
    let mut shop = Wrapped::unlisted(&sandbox, &[]);
    let own = [
        json!({ "name": "get_trail", "inputSchema": {} }),
        json!({ "name": "send", "inputSchema": { "properties": { "_trail": {} } } }),
    ];
    assert_eq!(shop.list(json!({ "tools": own })), own);
    for request in [post(1, json!({})), call(2, "get_trail", json!({ "content_id": ITEM }))] {
        assert_eq!(shop.exchange(request.clone(), text("own")), (request, text("own")));
    }
    assert!(entries(&sandbox).is_empty());
}

fn names(tools: &[Value]) -> Vec<&str> {
    tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}
