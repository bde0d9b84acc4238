//! What a call leaves in the TRAIL log.

use serde_json::json;

use super::rig::*;
use crate::sandbox;

#[test]
fn every_way_of_giving_the_context_is_logged_and_hidden_from_the_server() {
    let sandbox = sandbox();
    let mut shop = Wrapped::new(&sandbox, &[]);
    let context = json!({ "content_id": ITEM, "requester": "daily" });
    let mut in_meta = call(1, "send", json!({}));
    in_meta["params"]["_meta"] = json!({ "_trail": context });
    let requests = [
        in_meta,
        call(1, "send", context.clone()),
        call(1, "send", json!({ "_trail": context.to_string() })),
        call(1, "send", json!({ "_trail": { "content_id": ITEM, "requester": "daily", "action": "", "tags": null } })),
        call(
            1,
            "send",
            json!({ "content_id": "other:post:1", "requester": "daily", "_trail": { "content_id": ITEM } }),
        ),
        call(1, "send", json!({ "_trail": null })),
        call(1, "send", json!({ "_trail": { "content_id": null, "requester": "", "tags": [] } })),
    ];
    for request in requests {
        let (got, _) = shop.exchange(request, text("sent"));
        assert!(got["params"]["arguments"] == json!({}) && !got.to_string().contains("_trail"), "{got}");
    }
    assert_eq!(actions(&sandbox), ["posted"; 5]);
    assert!(entries(&sandbox).iter().all(|entry| entry["content_id"] == ITEM && entry["server"] == "shop"));
}

#[test]
fn a_tool_keeps_a_content_id_of_its_own() {
    let sandbox = sandbox();
    let mut shop = Wrapped::unlisted(&sandbox, &[]);
    shop.list(json!({ "tools": [{ "name": "edit", "inputSchema": { "properties": { "content_id": {}, "requester": {} } } }] }));
    let request = call(1, "edit", json!({ "content_id": ITEM, "requester": "daily" }));
    assert_eq!(shop.exchange(request.clone(), text("done")).0, request);
    assert!(entries(&sandbox).is_empty());
}

#[test]
fn a_context_that_cannot_be_logged_is_refused_with_what_to_change() {
    let sandbox = sandbox();
    let mut shop = Wrapped::new(&sandbox, &[]);
    for (context, advice) in [
        (json!({ "content_id": ITEM }), "`requester` is missing"),
        (json!({ "content_id": "12345", "requester": "daily" }), "source:type:id"),
        (json!({ "content_id": ITEM, "requester": "daily", "action": "Sent It" }), "sent-it"),
        (json!({ "idempotencyKey": "k-41" }), "`idempotency_key`"),
        (json!(7), "must be an object"),
    ] {
        let words = shop.refused(call(1, "send", json!({ "_trail": context })));
        assert!(words.contains(advice), "{words}");
    }
}

#[test]
fn a_download_is_not_a_post_even_if_the_client_never_listed_the_tools() {
    let sandbox = sandbox();
    sandbox.write("sealtrail/config.toml", "[servers.shop.tools.resize]\naction = 'transformed'");
    let mut shop = Wrapped::unlisted(&sandbox, &[]);
    let context = |action| json!({ "_trail": { "content_id": ITEM, "requester": "daily", "action": action } });
    shop.client.say(stateless(call(1, "search", context(None))));
    shop.server.answer("result", json!({ "tools": [], "nextCursor": "2" }));
    let listing = shop.server.answer("result", json!({ "tools": tools() }));
    assert_eq!(listing["params"], stateless(request(0, "", json!({ "cursor": "2" })))["params"]);
    shop.server.answer("result", text("found"));
    assert_eq!(shop.client.hear()["id"], 1);
    shop.exchange(call(2, "resize", context(None)), text("done"));
    shop.exchange(call(3, "send", context(Some("delegated"))), text("done"));
    assert_eq!(actions(&sandbox), ["fetched", "transformed", "delegated"]);
}

#[test]
fn a_failure_and_its_retry_carry_the_standard_details_and_no_secret() {
    let sandbox = sandbox();
    let token = format!("123456789:AA{}", "Hq7x_Zk2".repeat(4));
    let error = format!("429 from https://api.example/bot{token}/send: retry after 30");
    Wrapped::new(&sandbox, &[]).exchange(post(1, json!({})), failure(&error));
    let mut retry = post(1, json!({}));
    retry["params"]["_meta"] = json!({ "traceparent": "00-5be1c0de5be1c0de5be1c0de5be1c0de-00000000000000a1-01" });
    Wrapped::new(&sandbox, &[])
        .exchange(retry, text(r#"{"result": {"message_id": 42, "url": "https://chat.example/42"}}"#));

    let entries = entries(&sandbox);
    let (failed, posted) = (&entries[0]["details"], &entries[1]["details"]);
    assert_eq!(
        json!([failed["error"]["type"], failed["error"]["retry_after"], failed["attempt"]]),
        json!(["rate_limit", 30, 1])
    );
    assert_eq!(
        json!([posted["platform_id"], posted["url"], posted["attempt"]]),
        json!(["42", "https://chat.example/42", 2])
    );
    assert!(posted["duration_ms"].is_u64() && entries[1]["trace_id"] == "5be1c0de5be1c0de5be1c0de5be1c0de");
    assert_eq!(sandbox.files_holding(&token), Vec::<std::path::PathBuf>::new());
}

#[test]
fn settings_point_at_details_and_leave_used_items_out() {
    let sandbox = sandbox();
    let settings = "[servers.shop.tools]\nsend.platform_id = '/sent/0/ts'\n\
                    search.exclude_used = { items = '/hits', id = '/n', prefix = 'blog:post:' }";
    sandbox.write("sealtrail/config.toml", settings);
    sandbox
        .run(&[
            "trail",
            "mark",
            "blog:post:8",
            "posted",
            "--requester",
            "daily",
            "--trail",
            "../sealtrail/servers/chat/data/trail.jsonl",
        ])
        .exits(0);
    let mut shop = Wrapped::new(&sandbox, &[]);
    shop.exchange(
        post(1, json!({})),
        json!({ "content": [], "structuredContent": { "id": "no", "sent": [{ "ts": "17.5" }] } }),
    );
    assert_eq!(entries(&sandbox)[0]["details"]["platform_id"], "17.5");

    let found = |numbers: &[u64]| {
        let hits = json!({ "hits": numbers.iter().map(|n| json!({ "n": n })).collect::<Vec<_>>() });
        json!({ "content": text(&hits.to_string())["content"], "structuredContent": hits })
    };
    assert_eq!(
        shop.exchange(call(2, "search", json!({})), found(&[7, 8, 9_007_199_254_740_995])).1,
        found(&[9_007_199_254_740_995])
    );
}

#[test]
fn the_trail_tools_are_served_and_recorded_by_the_proxy() {
    let sandbox = sandbox();
    let mut shop = Wrapped::new(&sandbox, &[]);
    shop.intercepted(call(1, "mark_trail", json!({ "content_id": ITEM, "action": "selected", "requester": "daily" })));
    let page = shop.intercepted(call(2, "get_trail", json!({ "content_id": "blog:" })));
    assert_eq!(page["result"]["structuredContent"], json!({ "entries": entries(&sandbox), "total": 1 }));
    assert_eq!(run(&sandbox)["calls"][0]["tool"], "mcp:shop/mark_trail");
}

#[test]
fn a_log_that_cannot_be_written_does_not_change_the_result() {
    let sandbox = sandbox();
    let file = sandbox.write("file", "");
    let mut shop = Wrapped::new(&sandbox, &["--trail", file.join("trail.jsonl").to_str().unwrap()]);
    assert_eq!(shop.exchange(post(1, json!({})), text("sent")).1, text("sent"));
}
