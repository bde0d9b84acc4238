//! What `check` reports, and what it lets be.

use serde_json::{Value, json};

use crate::{Server, line};

/// The problems in a log of these entries, each about `a:b:ID` and a second after the last.
fn problems(entries: &[(u32, Value)]) -> Vec<String> {
    let log: String = entries.iter().zip(1..).map(|((id, more), second)| line(*id, second, more.clone())).collect();
    let problems = Server::holding(log).reader().check().unwrap();
    problems.iter().map(|problem| format!("{} {}: {}", problem.line, problem.kind, problem.message)).collect()
}

fn step(id: u32, action: &str) -> (u32, Value) {
    (id, json!({"action": action, "trace_id": "t"}))
}

#[test]
fn each_bad_field_is_named() {
    for (field, more) in [
        ("version", json!({"version": 1})),
        ("timestamp", json!({"timestamp": "yesterday"})),
        ("timestamp", json!({"timestamp": "2026-04-05 14:07:00"})),
        ("content_id", json!({"content_id": "repo:owner/name"})),
        ("action", json!({"action": "Posted"})),
        ("requester", json!({"requester": null})),
        ("server", json!({"server": "My Server"})),
        ("tags", json!({"tags": "x"})),
        ("details", json!({"details": []})),
        ("details.score", json!({"details": {"score": 87}})),
    ] {
        let found = problems(&[(1, more)]);
        assert!(found.len() == 1 && found[0].starts_with(&format!("1 bad-field: `{field}`")), "{found:?}");
    }
}

#[test]
fn a_secret_is_reported_without_being_repeated() {
    let found = problems(&[(1, json!({"details": {"password": "hunter2"}}))]);
    assert_eq!(found, ["1 secret: `details` holds a secret (password); revoke it"]);
}

#[test]
fn only_a_second_post_to_the_same_place_is_a_duplicate() {
    let to = |platform, chat: Value| (1, json!({"details": {"platform": platform, "chat_id": chat}}));
    let found = problems(&[to("tg", json!("-1")), to("tg", json!("-2")), to("vk", json!("-1")), to("tg", json!(-1))]);
    assert_eq!(found, ["4 duplicate-post: `a:b:1` was posted to tg, chat_id -1 again; the first post is line 1"]);
}

#[test]
fn causes_must_exist_and_entry_ids_differ() {
    let found = problems(&[
        (1, json!({"entry_id": "e", "caused_by": "gone"})),
        (2, json!({"entry_id": "e", "caused_by": "e"})),
    ]);
    assert_eq!(
        found,
        [
            "1 dangling-cause: `caused_by` names `gone`, which is in none of these logs",
            "2 duplicate-entry-id: `entry_id` `e` is also that of line 1",
        ]
    );
}

#[test]
fn a_stopped_trace_names_the_step_to_resume_at() {
    let chosen = [step(1, "fetched"), step(2, "fetched"), step(3, "fetched"), step(1, "selected"), step(2, "skipped")];
    assert_eq!(
        problems(&chosen),
        ["4 stopped-trace: trace `t` stopped after `selected` of `a:b:1` at 2026-04-05T00:00:04.000Z; resume it there"]
    );
    let stops = |more: &[(u32, Value)]| problems(&[&chosen, more].concat()).len();
    assert_eq!(stops(&[step(1, "failed"), step(1, "retrying"), step(1, "posted"), step(1, "evaluated")]), 0);
    assert_eq!(stops(&[step(1, "posted"), step(1, "failed")]), 1);
    assert_eq!(stops(&[(1, json!({"action": "guarded", "trace_id": "t", "details": {"passed": false}}))]), 0);
    assert_eq!(problems(&chosen[..3]).len(), 1);
}

#[test]
fn a_trace_that_carries_on_under_a_new_content_id_has_not_stopped() {
    let resized = (1, json!({"action": "transformed", "trace_id": "t", "entry_id": "e"}));
    assert_eq!(problems(&[resized, (2, json!({"trace_id": "t", "caused_by": "e"}))]), [""; 0]);
}
