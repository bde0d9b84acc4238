//! Side effects that happen at most once.

use serde_json::json;

use super::rig::*;
use crate::sandbox;

#[test]
fn a_repeat_gets_the_first_result_marked_as_a_replay_even_after_a_restart() {
    let sandbox = sandbox();
    Wrapped::new(&sandbox, &[]).exchange(keyed(1, "k-41", "hi"), text("sent"));
    sandbox.run(&["down"]).exits(0);
    let mut shop = Wrapped::new(&sandbox, &[]);
    let replay = shop.intercepted(keyed(1, "k-41", "hi"))["result"].take();
    assert_eq!(replay["content"][0]["text"], "sent");
    assert!(
        replay["content"][1]["text"].as_str().unwrap().contains("replay")
            && replay["_meta"]["sealtrail/replay"].is_object()
    );
    assert!(shop.refused(keyed(2, "k-41", "other")).contains("ST-EFFECT-KEY-REUSED"));
}

#[test]
fn the_operators_key_is_the_content_and_the_named_arguments() {
    let sandbox = sandbox();
    let mut shop = Wrapped::new(&sandbox, &["--once", "send:chat"]);
    shop.exchange(post(1, json!({ "chat": 1, "text": "hi" })), text("sent"));
    shop.exchange(post(2, json!({ "chat": 2, "text": "hi" })), text("sent"));
    let mut reworded = post(3, json!({ "chat": "1", "text": "hello" }));
    reworded["params"]["arguments"]["_trail"]["idempotency_key"] = json!("fresh");
    shop.intercepted(reworded);
    assert_eq!(actions(&sandbox), ["posted", "posted", "skipped"]);

    let key = entries(&sandbox)[0]["details"]["idempotency_key"].take();
    sandbox.run(&["effects", "release", key.as_str().unwrap()]).exits(0);
    shop.exchange(post(4, json!({ "chat": 1 })), text("sent again"));
}

#[test]
fn with_no_content_id_the_key_is_all_the_arguments() {
    let sandbox = sandbox();
    let mut shop = Wrapped::new(&sandbox, &["--once", "send:chat"]);
    shop.exchange(call(1, "send", json!({ "chat": 1, "text": "a" })), text("sent"));
    shop.exchange(call(2, "send", json!({ "chat": 1, "text": "b" })), text("sent"));
    assert_eq!(
        shop.intercepted(call(3, "send", json!({ "text": "a", "chat": 1 })))["result"]["content"][0]["text"],
        "sent"
    );
}

#[test]
fn a_post_that_is_already_in_the_log_counts() {
    let sandbox = sandbox();
    let entry = json!({ "version": 2, "timestamp": "2026-04-05T14:07:05Z", "content_id": ITEM, "action": "posted",
        "requester": "old", "server": "shop-mcp", "details": { "chat": "1" } });
    sandbox.write("sealtrail/servers/shop/data/trail.2026-04.jsonl", format!("{entry}\r\n"));
    let mut shop = Wrapped::new(&sandbox, &["--once", "send:chat"]);
    assert!(shop.refused(post(1, json!({ "chat": 1 }))).contains("already"));
    shop.exchange(post(2, json!({ "chat": 2 })), text("sent"));
}

#[test]
fn only_proof_that_nothing_happened_frees_a_key() {
    let sandbox = sandbox();
    sandbox.write("sealtrail/config.toml", "[servers.shop]\nnot_done = ['Too Many Requests']");
    let mut shop = Wrapped::new(&sandbox, &[]);
    let endings = [
        ("error", json!({ "code": -32602, "message": "Invalid arguments" }), true),
        ("result", failure("429: Too Many Requests"), true),
        ("result", failure("the upload broke off"), false),
        ("error", json!({ "code": -32603, "message": "Internal error" }), false),
        ("error", json!({ "code": -32602, "message": "Invalid structured content for tool send" }), false),
    ];
    for (index, (member, ending, is_free)) in endings.into_iter().enumerate() {
        let request = keyed(1, &format!("k-{index}"), "hi");
        shop.client.say(&request);
        shop.server.answer(member, ending.clone());
        assert_eq!(shop.client.hear()[member], ending);
        match is_free {
            true => assert_eq!(shop.exchange(request, text("sent")).1, text("sent")),
            false => assert!(shop.refused(request).contains("ST-EFFECT-UNKNOWN")),
        }
    }
}

#[test]
fn a_lost_reply_is_unknown_until_someone_resolves_it() {
    let sandbox = sandbox();
    let mut shop = Wrapped::new(&sandbox, &[]);
    shop.client.say(keyed(1, "k-41", "hi"));
    shop.server.hear();
    shop.server.close();
    assert!(shop.client.hear()["error"]["message"].as_str().unwrap().contains("unknown"));

    let mut shop = Wrapped::new(&sandbox, &[]);
    assert!(shop.refused(keyed(1, "k-41", "hi")).contains("effects resolve"));
    sandbox.run(&["effects", "resolve", "k-41", "--not-done"]).exits(0);
    shop.exchange(keyed(2, "k-41", "hi"), text("sent"));
}

#[test]
fn the_callers_key_holds_beside_the_operators_and_is_freed_with_it() {
    let sandbox = sandbox();
    let mut shop = Wrapped::new(&sandbox, &["--once", "send"]);
    let with_both = |content_id: &str, words: &str| {
        let context = json!({ "content_id": content_id, "requester": "daily", "idempotency_key": "k-41" });
        call(1, "send", json!({ "text": words, "_trail": context }))
    };
    shop.exchange(with_both(ITEM, "hi"), failure("the upload broke off"));
    assert!(shop.refused(keyed(1, "k-41", "hi")).contains("ST-EFFECT-UNKNOWN"));
    sandbox.run(&["effects", "resolve", "k-41", "--not-done"]).exits(0);

    shop.exchange(with_both(ITEM, "hi"), text("sent"));
    assert!(shop.refused(with_both("blog:post:8", "other")).contains("ST-EFFECT-KEY-REUSED"));
    assert_eq!(shop.intercepted(keyed(1, "k-41", "hi"))["result"]["content"][0]["text"], "sent");
    sandbox.run(&["effects", "release", &format!("shop/send/{ITEM}")]).exits(0);
    shop.exchange(with_both(ITEM, "hi"), text("sent again"));
}
