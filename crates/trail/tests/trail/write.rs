//! What is stored, and what is refused.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use sealtrail_trail::{ACTIONS, BufferedWriter, Draft, Error, MAX_LINE_BYTES, Settings};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::{Server, plain, post};

fn with_json(json: &str) -> Draft {
    Draft { details: Some(RawValue::from_string(json.to_owned()).unwrap()), ..post(1) }
}

#[test]
fn an_entry_is_one_private_line_with_every_field() {
    let server = Server::new();
    let writer = server.writer(Settings::default());
    assert!(!server.file("").exists());
    let draft =
        Draft { trace_id: Some("t-1".into()), caused_by: Some("e-0".into()), tags: vec!["nsfw".into()], ..post(1) };
    let entry = writer.append(draft.with_details(&json!({"custom": {"kept": [1]}}))).unwrap().entry;

    let file = server.file("trail.jsonl");
    assert_eq!(fs::read(&file).unwrap(), [entry.line(), b"\n"].concat());
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    let expected = json!({
        "version": 2, "timestamp": format!("{:.3}", entry.time.unwrap()), "content_id": "a:b:1", "action": "posted",
        "requester": "daily", "server": "test-mcp", "trace_id": "t-1", "entry_id": entry.entry_id, "caused_by": "e-0",
        "tags": ["nsfw"], "details": {"custom": {"kept": [1]}},
    });
    assert_eq!(serde_json::from_slice::<Value>(entry.line()).unwrap(), expected);
    assert_eq!(entry.entry_id.unwrap().parse::<uuid::Uuid>().unwrap().get_version_num(), 7);
}

#[test]
fn standard_and_custom_actions_are_taken() {
    for action in ACTIONS.into_iter().chain(["drafted", "peer-reviewed"]) {
        assert_eq!(Draft::new("a:b:1", action, "daily").validate(), Ok(Vec::new()));
    }
}

#[test]
fn invalid_input_is_refused_with_the_field_and_a_corrected_example() {
    let (server, id) = (Server::new(), |id: &str| Draft::new(id, "posted", "daily"));
    for (draft, field, example) in [
        (id("12345"), "content_id", "custom:item:12345"),
        (id("Civitai:Image:7"), "content_id", "civitai:image:7"),
        (id("civitai:image:"), "content_id", "civitai:image:12345"),
        (id("civitai:image:1\n2"), "content_id", "civitai:image:12"),
        (id("web:https://e.com/?access_token=abc"), "content_id", "civitai:image:12345"),
        (Draft::new("a:b:1", "Peer Reviewed", "daily"), "action", "peer-reviewed"),
        (Draft::new("a:b:1", "posted", " "), "requester", "daily-post"),
        (Draft { server: Some("My_Server".into()), ..post(1) }, "server", "my-server"),
        (Draft { trace_id: Some("t".repeat(65)), ..post(1) }, "trace_id", "daily-2026-04-05-001"),
        (with_json("[1]"), "details", r#"{"platform": "telegram", "platform_id": "42"}"#),
    ] {
        let Err(Error::Invalid(invalid)) = server.writer(Settings::default()).append(draft) else {
            unreachable!("{field}")
        };
        assert_eq!((invalid.field, &*invalid.example), (field, example));
    }
    assert!(!server.file("").exists());
}

#[test]
fn a_stray_id_or_standard_detail_is_stored_as_given_with_a_warning() {
    let server = Server::new();
    let draft = Draft::new("repo:owner/name", "failed", "daily").with_details(&json!({"error": {"type": "oops"}}));
    let appended = server.writer(Settings::default()).append(draft).unwrap();
    assert_eq!(server.all_ids(), ["repo:owner/name"]);
    assert!(appended.warnings[0].contains("like `repo:item:owner/name`"));
    assert!(appended.warnings[1].starts_with("`details.error.type` should be one of rate_limit"));
}

#[test]
fn a_retried_write_is_stored_once_even_after_a_rotation() {
    let server = Server::new();
    let writer = || server.writer(Settings { rotate_bytes: 1.try_into().unwrap(), gzip: true, ..Settings::default() });
    let draft = |id| Draft { entry_id: Some("e-1".into()), ..post(id) };
    let first = writer().append(draft(1)).unwrap();
    writer().append(post(2)).unwrap();
    let again = writer().append(draft(1)).unwrap();
    assert_eq!((first.is_retry, again.is_retry, again.entry.line()), (false, true, first.entry.line()));
    assert!(
        writer().append(draft(3)).unwrap_err().to_string().starts_with("`entry_id` already names `posted` of `a:b:1`")
    );
    assert_eq!(server.all_ids(), ["a:b:1", "a:b:2"]);
}

#[test]
fn threads_that_race_with_the_same_ids_store_each_once() {
    let server = Server::new();
    let writers = [(); 2].map(|()| server.writer(Settings::default()));
    std::thread::scope(|scope| {
        for writer in writers.iter().cycle().take(8) {
            scope.spawn(move || {
                for id in 0..25 {
                    let entry = writer.append(Draft { entry_id: Some(format!("e-{id}")), ..post(id) }).unwrap().entry;
                    assert_eq!(entry.content_id, format!("a:b:{id}"));
                }
            });
        }
    });
    assert_eq!(server.all_ids(), (0..25).map(|id| format!("a:b:{id}")).collect::<Vec<_>>());
}

#[test]
fn the_entry_after_a_torn_tail_is_read() {
    let whole = plain(2);
    for (tail, ids) in [(&br#"{"version":2,"tim"#[..], 2), (b"{\"a\":\"\xd0", 2), (whole.trim_end().as_bytes(), 3)] {
        let server = Server::holding([plain(1).as_bytes(), tail].concat());
        server.append(post(3));
        assert_eq!((server.all_ids().len(), server.all_ids().pop().unwrap()), (ids, "a:b:3".into()));
        assert_eq!(server.reader().check().unwrap().len(), 3 - ids);
    }
}

#[test]
fn details_keep_their_numbers_and_lose_their_line_breaks() {
    let entry = Server::new().append(with_json("{\n \"n\": 90071992547409951234567,\r\n \"s\": \"ripe \\ud83c\" }"));
    assert!(entry.line().ends_with(br#""details":{"n":90071992547409951234567,"s":"ripe \ufffd"}}"#));
}

#[test]
fn secrets_and_listed_fields_are_not_stored() {
    let server = Server::new();
    let redact_fields = ["chat_id", "details.content.title", "run_id"].map(String::from).into();
    let url = format!("https://t.example/bot7012345678:{}/send", "AAb1".repeat(9));
    let details = json!({
        "error": {"message": url}, "api_key": "k", "chat_id": 5, "posts": [{"chat_id": 6}], "title": "kept",
        "content": {"title": "private"}, "sealtrail": {"run_id": "run_1"},
    });
    let writer = server.writer(Settings { redact_fields, ..Settings::default() });
    let expected = json!({
        "error": {"message": "https://t.example/bot[redacted]/send"}, "api_key": "[redacted]", "posts": [{}],
        "title": "kept", "content": {}, "sealtrail": {"run_id": "run_1"},
    });
    assert_eq!(json!(writer.append(post(1).with_details(&details)).unwrap().entry.details()), expected);
}

#[test]
fn large_details_shrink_visibly_and_keep_what_matters() {
    let server = Server::new();
    let many: serde_json::Map<_, _> = (0..20_000).map(|number| (format!("k{number}"), json!(number))).collect();
    for large in [json!("é\"\u{1}🍎".repeat(50_000)), json!(vec![[1, 2]; 30_000]), json!(many)] {
        let link = json!({"run_id": "run_1", "decision_id": "dec_1"});
        let mut details = json!({"error": {"type": "server", "more": large}, "platform_id": "42", "sealtrail": link});
        details.as_object_mut().unwrap().extend(large.as_object().cloned().unwrap_or_default());
        let crowded = Draft { tags: vec!["\"".repeat(192); 64], ..post("🍎".repeat(2000)) };
        let entry = server.append(crowded.with_details(&details));
        let kept = json!(entry.details());
        assert!((MAX_LINE_BYTES / 2..MAX_LINE_BYTES).contains(&entry.line().len()));
        assert_eq!(
            [&kept["_truncated"], &kept["platform_id"], &kept["sealtrail"]],
            [&json!(true), &json!("42"), &link]
        );
        assert_eq!(kept["error"]["type"], "server");
    }
}

#[test]
fn a_buffered_writer_writes_when_it_is_flushed_or_dropped() {
    let server = Server::new();
    let writer = BufferedWriter::new(server.writer(Settings::default()), Duration::from_secs(3600));
    writer.append(post(1)).unwrap();
    assert!(server.all_ids().is_empty());
    writer.flush().unwrap();
    writer.append(post(2)).unwrap();
    assert_eq!(server.all_ids(), ["a:b:1"]);
    drop(writer);
    assert_eq!(server.all_ids(), ["a:b:1", "a:b:2"]);
}

#[test]
fn a_buffered_writer_flushes_by_itself() {
    let server = Server::new();
    let writer = BufferedWriter::new(server.writer(Settings::default()), Duration::from_millis(1));
    writer.append(post(1)).unwrap();
    assert_eq!(sealtrail_sandbox::eventually("a timed flush", || server.all_ids().pop()), "a:b:1");
}
