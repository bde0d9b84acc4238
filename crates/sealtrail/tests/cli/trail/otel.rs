//! `sealtrail otel export`

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use sealtrail_sandbox::Finished;
use serde_json::{Value, json};

use super::{log, numbered, words};
use crate::sandbox;

/// The spans of these entries, with their attributes as an object.
fn spans<const N: usize>(entries: [Value; N]) -> [Value; N] {
    let sandbox = sandbox();
    sandbox.write("project/vk-mcp/data/trail.jsonl", log(entries));
    sandbox.run(&words("otel export vk-mcp -o spans.json")).exits(0);
    let request: Value = fs::read_to_string(sandbox.path("project/spans.json")).unwrap().parse().unwrap();
    let service = &request["resourceSpans"][0];
    assert_eq!(
        service["resource"]["attributes"],
        json!([{ "key": "service.name", "value": { "stringValue": "vk-mcp" } }])
    );
    std::array::from_fn(|place| readable(&service["scopeSpans"][0]["spans"][place]))
}

pub fn readable(span: &Value) -> Value {
    let pairs = span["attributes"].as_array().unwrap().iter();
    let mut span = span.clone();
    span["attributes"] = pairs.map(|pair| (pair["key"].as_str().unwrap(), pair["value"].clone())).collect();
    span
}

/// A backend that gives these statuses and bodies in turn, and passes on each request's head.
pub fn backend(answers: Vec<(u16, &'static [u8])>) -> (String, Receiver<String>) {
    let (listener, (sender, heads)) = (TcpListener::bind("127.0.0.1:0").unwrap(), channel());
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for (status, body) in answers {
            let mut stream = BufReader::new(listener.accept().unwrap().0);
            let lines = stream.by_ref().lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
            stream.read_exact(&mut vec![0; length.unwrap()]).unwrap();
            sender.send(head.join("\n")).unwrap();
            let head = format!(
                "HTTP/1.1 {status} X\r\nretry-after: 0\r\nconnection: close\r\ncontent-length: {}\r\n\r\n",
                body.len()
            );
            stream.get_mut().write_all(&[head.as_bytes(), body].concat()).unwrap();
        }
    });
    (url, heads)
}

#[test]
fn fields_map_as_the_specification_says() {
    let details = json!({ "duration_ms": 1500, "cost": { "usd": 0.5 }, "api_key": "k" });
    let [span] =
        spans([json!({ "trace_id": "d4c5f6a7-8b9c-4d0e-a1f2-b3c4d5e6f7a8", "tags": ["x"], "details": details })]);
    let fields = ["traceId", "name", "startTimeUnixNano", "endTimeUnixNano"].map(|name| &span[name]);
    assert_eq!(fields, ["d4c5f6a78b9c4d0ea1f2b3c4d5e6f7a8", "posted", "1775398020000000000", "1775398021500000000"]);
    assert_eq!(
        span["attributes"],
        json!({
            "trail.content_id": { "stringValue": "a:b:1" },
            "trail.requester": { "stringValue": "daily" },
            "trail.trace_id": { "stringValue": "d4c5f6a7-8b9c-4d0e-a1f2-b3c4d5e6f7a8" },
            "trail.tags": { "arrayValue": { "values": [{ "stringValue": "x" }] } },
            "trail.details.duration_ms": { "intValue": "1500" },
            "trail.details.cost.usd": { "doubleValue": 0.5 },
            "trail.details.api_key": { "stringValue": "[redacted]" },
        })
    );
}

#[test]
fn kinds_and_statuses_map_as_the_specification_says() {
    let details = json!({ "passed": false, "error": { "type": "auth" } });
    let actions = ["fetched", "delegated", "received", "skipped", "failed", "guarded"];
    let spans = spans(actions.map(|action| json!({ "action": action, "details": details })));
    let mapped = spans
        .map(|span| json!([span["kind"], span["status"]["code"], span["attributes"]["error.type"]["stringValue"]]));
    let expected =
        json!([[3, 1, null], [4, 1, null], [5, 1, null], [1, 1, null], [3, 2, "auth"], [1, 2, "guardrail_blocked"]]);
    assert_eq!(json!(mapped), expected);
}

#[test]
fn a_chain_of_causes_is_one_tree_even_without_trace_ids() {
    let [root, child, grandchild] = spans([
        json!({ "entry_id": "e-1" }),
        json!({ "entry_id": "e-2", "caused_by": "e-1", "content_id": "a:b:resized" }),
        json!({ "caused_by": "e-2", "content_id": "a:b:cropped" }),
    ]);
    assert_eq!([&child["parentSpanId"], &grandchild["parentSpanId"]], [&root["spanId"], &child["spanId"]]);
    assert_eq!([&child["traceId"], &grandchild["traceId"]], [&root["traceId"]; 2]);
    assert_eq!((root.get("parentSpanId"), root["spanId"].as_str().unwrap().len()), (None, 16));
}

#[test]
fn a_busy_backend_is_retried_a_refusal_is_not_and_nothing_is_sent_twice() {
    let sandbox = sandbox();
    sandbox.write("project/data/trail.jsonl", numbered(600));
    let (url, heads) = backend(vec![(503, b""), (429, b""), (200, b""), (400, b""), (200, b""), (200, b"")]);
    let export = || {
        let mut command = sandbox.command(&["otel", "export", "--json", "--endpoint", &url]);
        Finished::of(command.env("OTEL_EXPORTER_OTLP_HEADERS", "x-team=a%20b"), b"")
    };
    assert!(export().exits(2).stderr.contains("it answered 400"));
    let sent: Vec<_> = heads.try_iter().collect();
    assert_eq!(sent.len(), 4);
    assert!(["POST /v1/traces", "application/x-protobuf", "x-team: a b"].iter().all(|part| sent[0].contains(part)));

    assert_eq!(export().exits(0).json()["spans"], 600 - 512);
    sandbox.json(&words("trail mark a:b:new posted --requester r --trail data/trail.jsonl --rotate-bytes 1"));
    assert_eq!(export().exits(0).json()["spans"], 1);
    assert_eq!(export().exits(0).json()["spans"], 0);
    assert_eq!(heads.try_iter().count(), 2);
}

#[test]
fn spans_that_the_backend_rejects_are_reported_and_not_sent_again() {
    let sandbox = sandbox();
    sandbox.write("project/data/trail.jsonl", numbered(3));
    let (url, _heads) = backend(vec![(200, b"\x0a\x0b\x08\x02\x12\x07too old")]);
    let export = || sandbox.run(&["otel", "export", "--endpoint", &url]);
    assert!(export().exits(1).stderr.contains("the backend rejected 2 spans: too old"));
    assert_eq!(export().exits(0).stdout, "Nothing new to export.\n");
}

#[test]
fn an_export_never_overwrites_a_log() {
    let sandbox = sandbox();
    let path = sandbox.write("project/data/trail.jsonl", numbered(1));
    sandbox.run(&words("otel export -o data/trail.jsonl")).exits(2);
    assert_eq!(fs::read_to_string(path).unwrap(), numbered(1));
}
