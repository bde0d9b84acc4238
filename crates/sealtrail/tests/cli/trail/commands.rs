//! `sealtrail trail …`

use std::fs;
use std::io::Write;
use std::process::Stdio;

use sealtrail_sandbox::Finished;
use serde_json::json;

use super::{Running, log, numbered, words};
use crate::sandbox;

#[test]
fn a_marked_entry_is_found_with_no_path_given() {
    let sandbox = sandbox();
    let unused = sandbox.run(&words("trail used a:b:1")).exits(1);
    assert!(unused.stderr.contains("there is no TRAIL log at"), "{unused:?}");
    let entry =
        sandbox.json(&words(r#"trail mark a:b:1 posted --requester r --server vk --tag x --details {"url":"u"}"#));
    assert!(sandbox.path("sealtrail/servers/vk/data/trail.jsonl").exists());
    assert_eq!(sandbox.json(&words("trail get --tag x --since 1h")), json!({ "entries": [entry], "total": 1 }));
    sandbox.run(&words("trail used a:b:1")).exits(0);
    sandbox.run(&words("trail used a:b:1 --requester other")).exits(1);
    assert_eq!(sandbox.run(&words("trail check")).exits(0).stdout, "No problems.\n");
}

#[test]
fn trail_path_names_the_log_for_writing_and_reading() {
    let sandbox = sandbox();
    sandbox.write("project/data/trail.jsonl", numbered(3));
    let run = |line| Finished::of(sandbox.command(&words(line)).env("TRAIL_PATH", "logs/mine.log"), b"").exits(0);
    run("trail mark a:b:1 posted --requester r");
    assert_eq!(run("trail stats --json").json()["total_entries"], 1);
    assert_eq!(sandbox.json(&words("trail stats"))["total_entries"], 3);
}

#[test]
fn a_real_servers_log_is_read_whole_and_its_double_post_found() {
    let sandbox = sandbox();
    sandbox.write("project/messenger/data/trail.jsonl", include_str!("messenger.jsonl"));
    let stats = sandbox.json(&words("trail stats messenger"));
    assert_eq!([&stats["total_entries"], &stats["unique_content_ids"]], [7, 5]);
    sandbox.run(&words("trail used news:https://example.com:8443/story?id=7 messenger")).exits(0);

    let report = sandbox.run(&words("trail check messenger --json")).exits(1).json();
    let problems = report["problems"].as_array().unwrap();
    let found: Vec<_> = problems.iter().map(|problem| json!([problem["line"], problem["kind"]])).collect();
    assert_eq!(json!(found), json!([[3, "duplicate-post"], [5, "bad-field"], [7, "bad-field"]]));
    assert!(problems[0]["message"].as_str().unwrap().contains("gallery:video:40021"));
}

#[test]
fn check_does_not_pass_when_the_signer_cannot_be_asked() {
    let sandbox = sandbox();
    sandbox.write("project/data/trail.jsonl", numbered(1));
    let mut check = sandbox.command(&words("trail check --json"));
    let report = Finished::of(check.env("SEALTRAIL_SIGNER", sandbox.path("absent.sock")), b"").exits(1).json();
    assert_eq!(report["problems"][0]["kind"], "not-compared");
}

#[test]
fn bad_input_is_an_error_that_names_it() {
    let sandbox = sandbox();
    for (line, named) in [
        ("trail get --since yesterday-ish", "`yesterday-ish` is not a time"),
        ("trail used a:b:1 missing.jsonl", "`missing.jsonl`"),
        ("trail stats --by colour", "must be requester, server, action, day or platform"),
        ("trail mark 12345 posted --requester r", "for example `custom:item:12345`"),
        ("trail mark a:b:1 posted --requester r --details {url}", "`details` is not JSON"),
    ] {
        let finished = sandbox.run(&words(line)).exits(2);
        assert!(finished.stderr.contains(named), "{finished:?}");
    }
}

#[test]
fn recorded_text_cannot_steer_the_terminal_and_a_later_version_is_noted() {
    let sandbox = sandbox();
    sandbox.write("project/data/trail.jsonl", log([json!({ "version": 3, "action": "\u{1b}[2J" })]));
    for command in ["get", "stats", "check"] {
        assert!(!sandbox.run(&["trail", command]).stdout.contains('\u{1b}'));
    }
    assert!(sandbox.run(&words("trail get")).exits(0).stderr.contains("TRAIL version 3"));
}

#[test]
fn a_skipped_line_is_mentioned_with_or_without_an_index() {
    let sandbox = sandbox();
    sandbox.write("project/data/trail.jsonl", format!("{{\"version\":2,\"tim\n\n{}", numbered(2000)));
    for _ in 0..3 {
        assert!(sandbox.run(&words("trail stats")).exits(0).stderr.contains("skipped a line"));
    }
}

#[test]
fn six_processes_write_across_rotations_and_each_entry_is_there_once() {
    let sandbox = sandbox();
    sandbox.write("sealtrail/config.toml", "[trail]\ngzip = true\n");
    let start = |process| {
        let mut command = sandbox.command(&words("mcp --trail data/trail.jsonl --rotate-bytes 20000"));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
        for id in 0..200 {
            let arguments = json!({ "content_id": format!("a:p{process}:{id}"), "action": "posted", "requester": "r" });
            writeln!(child.stdin.as_mut().unwrap(), "{}", super::mcp::call("mark_trail", arguments)).unwrap();
        }
        child
    };
    for mut child in [0, 1, 2, 3, 4, 5].map(start) {
        assert!(child.wait().unwrap().success());
    }
    let stats = sandbox.json(&words("trail stats"));
    assert_eq!([&stats["total_entries"], &stats["unique_content_ids"]], [1200, 1200]);
    assert!(fs::read_dir(sandbox.path("project/data")).unwrap().count() > 5);
    sandbox.run(&words("trail check")).exits(0);
}

#[test]
fn follow_goes_on_across_a_rotation() {
    let sandbox = sandbox();
    let mark = |rest: &str| sandbox.json(&words(&format!("trail mark {rest} --requester r --rotate-bytes 1")));
    let first = mark("a:b:1 posted");
    let mut following = Running::start(sandbox.command(&words("trail get --follow --action posted --json")));
    assert_eq!(following.line(), first);
    mark("a:b:2 fetched");
    let third = mark("a:b:3 posted");
    assert_eq!(following.line(), third);
}

#[test]
fn the_index_is_under_the_home_and_a_home_that_cannot_hold_it_changes_no_answer() {
    let sandbox = sandbox();
    sandbox.write("project/data/trail.jsonl", numbered(2000));
    assert_eq!(sandbox.json(&words("trail index"))["entries"], 2000);
    assert_eq!(fs::read_dir(sandbox.path("project/data")).unwrap().count(), 1);
    let indexed = sandbox.json(&words("trail get --content-id a:b:77"));
    assert_eq!(indexed["total"], 1);

    fs::remove_dir_all(sandbox.path("sealtrail/cache")).unwrap();
    sandbox.write("sealtrail/cache", "not a folder");
    assert_eq!(sandbox.json(&words("trail get --content-id a:b:77")), indexed);
    sandbox.run(&words("trail index")).exits(2);
}

#[test]
fn rows_line_up_and_a_filter_that_looks_like_a_slip_is_named() {
    let sandbox = sandbox();
    sandbox.write(
        "project/data/trail.jsonl",
        log([json!({ "content_id": "a:b:a-rather-long-name-for-an-item" }), json!({})]),
    );
    let listed = sandbox.run(&words("trail get")).stdout;
    let columns: Vec<_> = listed.lines().map(|row| row.find("daily").unwrap()).collect();
    assert_eq!(columns[0], columns[1]);
    assert!(sandbox.run(&words("trail get --content-id a")).stderr.contains("as in `a:`"));
    assert!(sandbox.run(&words("trail get --action postd")).stderr.contains("`postd` is none of the standard"));
}
