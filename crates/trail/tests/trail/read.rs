//! Queries, on logs as other writers leave them.

use sealtrail_trail::{Filter, GroupBy, Id, Logs, Paging, Reader, time};
use serde_json::{Value, json};

use crate::{Server, line, plain};

fn text(text: &str) -> Option<String> {
    Some(text.to_owned())
}

#[test]
fn each_filter_selects_its_entries() {
    let more = json!({"action": "failed", "requester": "manual", "server": "vk", "trace_id": "t", "tags": ["x", "y"]});
    let server = Server::holding([line(1, 1, json!({"tags": ["x"]})), line(12, 2, more)].concat());
    let (all, first, second) = (&["a:b:1", "a:b:12"][..], &["a:b:1"][..], &["a:b:12"][..]);
    let any = Filter::default;
    for (filter, expected) in [
        (Filter { content_id: text("a:b:1"), ..any() }, first),
        (Filter { content_id: text("a:b:"), ..any() }, all),
        (Filter { content_id: text("a:b"), ..any() }, &[]),
        (Filter { actions: vec!["failed".into()], ..any() }, second),
        (Filter { actions: vec!["failed".into(), "posted".into()], ..any() }, all),
        (Filter { requester: text("daily"), ..any() }, first),
        (Filter { server: text("vk"), ..any() }, second),
        (Filter { trace_id: text("t"), ..any() }, second),
        (Filter { tags: vec!["y".into(), "x".into()], ..any() }, second),
    ] {
        assert_eq!(server.ids(filter.clone()), expected, "{filter:?}");
    }
}

#[test]
fn times_are_compared_as_instants_and_since_is_strictly_after() {
    let server =
        Server::holding([line(2, 0, json!({"timestamp": "2026-04-04T19:00:02-05:00"})), plain(1), plain(3)].concat());
    for at in ["2026-04-05T00:00:02Z", "2026-04-05T03:00:02+03:00", "2026-04-05T00:00:02.000000Z"] {
        assert_eq!(server.ids(Filter { since: time::parse(at).ok(), ..Filter::default() }), ["a:b:3"]);
        assert_eq!(server.ids(Filter { until: time::parse(at).ok(), ..Filter::default() }), ["a:b:1", "a:b:2"]);
    }
}

#[test]
fn pages_are_newest_first_across_logs_with_the_whole_total() {
    let server = Server::holding((0..60).step_by(2).map(plain).collect::<String>());
    server.put("other/trail.jsonl", (1..60).step_by(2).map(plain).collect::<String>());
    let page = |paging| server.reader().get(&Filter::default(), paging).unwrap();
    assert_eq!([page(Paging::default()).entries.len(), page(Paging::ALL).entries.len()], [50, 60]);
    let second = page(Paging { limit: 2, offset: 2 });
    assert_eq!(
        (&*second.entries[0].content_id, &*second.entries[1].content_id, second.total),
        ("a:b:57", "a:b:56", 60)
    );
    assert_eq!(json!(page(Paging { limit: 2, offset: 99 })), json!({"entries": [], "total": 60}));
}

#[test]
fn later_versions_and_unknown_fields_are_read_and_kept() {
    let later = line(1, 1, json!({"version": 3, "priority": {"of": [1]}, "details": {"new": null}}));
    let page = Server::holding(&later).reader().get(&Filter::default(), Paging::ALL).unwrap();
    assert_eq!(json!(page.entries), json!([later.parse::<Value>().unwrap()]));
}

#[test]
fn stray_lines_are_skipped_and_reported() {
    let giant = "x".repeat(17 << 20) + "\n";
    let server = Server::holding(
        [plain(1).as_bytes(), b"42\nnull\n[]\n\n\xff\n{}\n", giant.as_bytes(), plain(2).as_bytes()].concat(),
    );
    assert_eq!(server.all_ids(), ["a:b:1", "a:b:2"]);
    let problems: Vec<_> =
        server.reader().check().unwrap().iter().map(|problem| (problem.line, problem.kind)).collect();
    assert_eq!(problems, (2..=8).map(|line| (line, "bad-line")).collect::<Vec<_>>());
}

#[test]
fn a_windows_file_reads_like_a_clean_one() {
    let clean = plain(1) + &plain(2);
    let server = Server::holding(format!("\u{feff}{}", clean.replace('\n', "\r\n")));
    let entries = server.reader().get(&Filter::default(), Paging::ALL).unwrap().entries;
    assert_eq!(
        entries.iter().rev().flat_map(|entry| [entry.line(), b"\n"].concat()).collect::<Vec<_>>(),
        clean.as_bytes()
    );
    assert_eq!(server.reader().check().unwrap(), []);
    server.put("trail.jsonl", b"\xff\xfe{\0");
    assert!(
        server.reader().is_used("a:b:1", None).unwrap_err().to_string().ends_with("it is UTF-16; save it as UTF-8")
    );
}

#[test]
fn half_an_emoji_leaves_its_line_readable() {
    let server =
        Server::holding(line(1, 1, json!({"details": {"title": "HALF"}})).replace("HALF", r"ripe \ud83c") + &plain(2));
    let page = server.reader().get(&Filter::default(), Paging::ALL).unwrap();
    assert_eq!(json!(page)["entries"][1]["details"]["title"], "ripe \u{fffd}");
}

#[test]
fn spacing_and_escapes_change_no_result() {
    let server =
        Server::holding(r#"{ "cont\u0065nt_id" : "repo:\u0441\/x", "action" : "po\u0073ted", "requester": "r" }"#);
    assert!(server.reader().is_used("repo:с/x", Some("r")).unwrap());
}

#[test]
fn only_a_post_makes_content_used() {
    let server = Server::holding(
        [plain(1), line(2, 2, json!({"action": "failed"})), line(3, 3, json!({"requester": "manual"}))].concat(),
    );
    let reader = server.reader();
    assert_eq!(["a:b:1", "a:b:2", "a:b:"].map(|id| reader.is_used(id, None).unwrap()), [true, false, false]);
    assert_eq!(Vec::from_iter(reader.used_ids(None).unwrap()), ["a:b:1", "a:b:3"]);
    assert_eq!(
        reader.unused(["a:b:3", "a:b:1", "a:b:2"].map(String::from).into(), Some("daily")).unwrap(),
        ["a:b:3", "a:b:2"]
    );
}

#[test]
fn many_ids_are_found_in_one_pass_and_both_forms_of_a_uuid_are_one() {
    let dashed = json!({"trace_id": "d4c5f6a7-8b9c-4d0e-a1f2-b3c4d5e6f7a8"});
    let server = Server::holding([line(1, 1, dashed), line(2, 2, json!({"caused_by": "e"})), plain(3)].concat());
    let ids =
        vec![Id::Trace("d4c5f6a78b9c4d0ea1f2b3c4d5e6f7a8".into()), Id::CausedBy("e".into()), Id::Entry("".into())];
    assert_eq!(server.ids(Filter { ids, ..Filter::default() }), ["a:b:1", "a:b:2"]);
}

#[test]
fn stats_count_actions_content_failures_and_cost() {
    let costing =
        |usd, action| json!({"action": action, "details": {"platform": "vk", "cost": {"usd": usd, "tokens_in": 5}}});
    let server =
        Server::holding([line(1, 1, costing(0.1, "failed")), line(1, 2, costing(0.2, "posted")), plain(3)].concat());
    let expected = json!({
        "total_entries": 3, "by_action": {"failed": 1, "posted": 2}, "unique_content_ids": 2,
        "first_entry": "2026-04-05T00:00:01.000Z", "last_entry": "2026-04-05T00:00:03.000Z",
        "groups": [
            {"key": "vk", "entries": 2, "failures": 1, "cost": {"tokens_in": 10, "tokens_out": 0, "usd": 0.3, "credits": 0}},
            {"key": null, "entries": 1, "failures": 0, "cost": {"tokens_in": 0, "tokens_out": 0, "usd": 0, "credits": 0}},
        ],
    });
    assert_eq!(json!(server.reader().stats(&Filter::default(), Some(GroupBy::Platform)).unwrap()), expected);
}

#[test]
fn a_search_finds_each_log_once_and_leaves_other_files_alone() {
    let server = Server::holding(plain(2));
    server.put("trail.2026-03.jsonl", plain(1));
    server.put("deep/er/vk.jsonl", plain(3));
    server.put("post-log.jsonl", r#"{"ts":"2026-04-02T17:30:00.400Z","method":"sendVideo"}"#);
    let paths = ["", "trail.jsonl", "trail.2026-03.jsonl", "deep/../deep"].map(|name| server.file(name));
    let logs = Logs::at(&paths).unwrap();
    assert_eq!(logs.find().unwrap().len(), 2);
    assert_eq!(Reader::new(logs).stats(&Filter::default(), None).unwrap().total_entries, 3);
    assert!(Logs::at(&[server.file("trial.jsonl")]).unwrap_err().to_string().contains("trial.jsonl"));
}
