//! Feeds the parsers damaged messages and arbitrary streams, with `serde_json` and the SSE standard as judges.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{Frame, Lines, Message, Object, as_line, lenient};
use crate::http::sse::{Event, Splitter};

const MESSAGES: &[&str] = &[
    r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"send","arguments":{"a":[1,{}],"_trail":"é"}}}"#,
    r#" [ {"id":"a\n","method":"ping"} , {"method":"notifications/cancelled","params":{"requestId":1.0}} ] "#,
    r#"{ "id" : 7 , "result" : { "a" : "\ud83c" } , "a" : 9007199254740995 }"#,
];
const PIECES: &[&[u8]] = &[
    b"\"",
    b"\\",
    b"{",
    b"}",
    b"[",
    b"]",
    b",",
    b" ",
    b"\r",
    b"\n",
    b"\xff",
    b"\xef\xbb\xbf",
    b"\\ud83c",
    b"null",
    br#""a":0,"#,
    br#""method":"tools/call","#,
    br#""n\u0061me":"x","#,
];
const STREAM: &[&str] = &["data", "data:", "data: ", "id: ", ":", " ", "é", "{}", "\r", "\n", "\n", "\r\n"];

fn damaged() -> impl Strategy<Value = Vec<u8>> {
    (select(MESSAGES), vec((any::<Index>(), 0..3usize, select(PIECES)), 0..4)).prop_map(|(message, edits)| {
        let mut bytes = message.as_bytes().to_vec();
        for (at, removed, piece) in edits {
            let at = at.index(bytes.len());
            bytes.splice(at..bytes.len().min(at + removed), piece.iter().copied());
        }
        bytes
    })
}

fn check_reading(message: &Message) {
    let Some(judged) = lenient::<Value>(message.text()) else { return };
    assert_eq!(message.method.as_deref(), judged["method"].as_str());
    assert_eq!(message.params.string("name").as_deref(), judged["params"]["name"].as_str());
    assert_eq!(message.request_id().or(message.answers()).is_some(), !judged["id"].is_null());
}

fn check_edits(object: &Object) {
    let Some(mut judged) = lenient::<Value>(object.text()) else { return };
    judged["a"] = json!([]);
    assert_eq!(lenient(&object.with("a", "[]")).as_ref(), Some(&judged));
    judged.as_object_mut().unwrap().retain(|name, _| name != "a" && name != "id");
    assert_eq!(lenient(&object.without(&["a", "id"])), Some(judged));
}

/// The data of each event that has any, as the standard's algorithm reads a whole stream.
fn standard_data(stream: &str) -> Vec<String> {
    let (stream, mut events, mut data) = (stream.replace("\r\n", "\n").replace('\r', "\n"), Vec::new(), Vec::new());
    for line in stream.split_inclusive('\n').filter_map(|line| line.strip_suffix('\n')) {
        match line.split_once(':').unwrap_or((line, "")) {
            _ if line.is_empty() => events.push(std::mem::take(&mut data).join("\n")),
            ("data", value) => data.push(value.strip_prefix(' ').unwrap_or(value)),
            _ => {}
        }
    }
    events.retain(|data| !data.is_empty());
    events
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::with_cases(8000) })]

    #[test]
    fn a_damaged_message_is_refused_or_read_as_others_read_it(bytes in damaged()) {
        match Frame::from_client(&bytes) {
            Err(response) => prop_assert!(lenient::<Value>(&response).unwrap()["error"]["code"].is_i64()),
            Ok(frame) => {
                for message in &frame.messages {
                    check_reading(message);
                    check_edits(&message.object);
                    check_edits(&message.params);
                }
                let line = as_line(frame.text.as_bytes());
                prop_assert_eq!(memchr::memchr2(b'\r', b'\n', &line), Some(line.len() - 1));
                let mut lines = Lines::from_client(&*line);
                let relayed = str::from_utf8(lines.read().unwrap().unwrap()).unwrap();
                prop_assert_eq!(lenient::<Value>(relayed), lenient(frame.text));
            }
        }
    }

    #[test]
    fn any_stream_in_any_chunks_gives_the_standard_events(pieces in vec(select(STREAM), 0..24), size in 1..9usize) {
        let (stream, mut splitter, mut events) = (pieces.concat(), Splitter::default(), Vec::new());
        for chunk in stream.as_bytes().chunks(size) {
            splitter.push(chunk);
            events.extend(std::iter::from_fn(|| splitter.next_event()));
        }
        let data = |event: &Event| String::from_utf8(event.data().into_owned()).unwrap();
        prop_assert_eq!(events.iter().map(data).filter(|data| !data.is_empty()).collect::<Vec<_>>(), standard_data(&stream));
        for event in &events {
            let changed = event.with_data(b"new");
            prop_assert_eq!((data(&changed), changed.field("id")), ("new".to_owned(), event.field("id")));
        }
        let bytes: Vec<_> = events.into_iter().map(|event| event.0).chain([splitter.rest()]).collect();
        prop_assert_eq!(bytes.concat(), stream.as_bytes());
    }
}
