//! Requests and answers as providers, and the servers that imitate them, really send them.

use std::io::Write;

use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use sealtrail_evidence::Hash;
use sealtrail_protocol::Request;
use sealtrail_protocol::messages::ModelEvent;
use serde_json::{Value, json};

use super::{Answer, Api, Prompt, Reader};

/// Each says "Good day" and asks for the same two calls.
const SAMPLES: [(Api, &str); 6] = [
    (Api::Chat, include_str!("samples/chat.sse")),
    (Api::Responses, include_str!("samples/responses.sse")),
    (Api::Messages, include_str!("samples/messages.sse")),
    (Api::Chat, include_str!("samples/chat.json")),
    (Api::Responses, include_str!("samples/responses.json")),
    (Api::Messages, include_str!("samples/messages.json")),
];

fn read<'a>(api: Api, is_stream: bool, encoding: &str, chunks: impl IntoIterator<Item = &'a [u8]>) -> Answer {
    let head = hyper::Response::builder().header("content-encoding", encoding).body(()).unwrap().into_parts().0;
    let mut reader = Reader::new(Some(api), &head, is_stream);
    chunks.into_iter().for_each(|chunk| reader.push(chunk));
    reader.finish()
}

fn read_events(api: Api, events: impl IntoIterator<Item = Value>) -> Answer {
    let stream: String = events.into_iter().map(|event| format!("data: {event}\n\n")).collect();
    read(api, true, "", [stream.as_bytes()])
}

fn calls(answer: &Answer) -> Value {
    json!(answer.calls.iter().map(|call| call.assemble(!answer.is_cut_short).1).collect::<Vec<_>>())
}

fn is_stream(sample: &str) -> bool {
    !sample.starts_with('{')
}

#[test]
fn every_api_gives_the_same_answer_wherever_it_is_cut() {
    for (api, sample) in SAMPLES {
        let whole = read(api, is_stream(sample), "", [sample.as_bytes()]);
        let expected = json!([
            { "id": "call_1", "name": "refund", "args": { "eur": 12, "order": "A-1" } },
            { "id": "call_2", "name": "notify", "args": { "text": "Grüße 🍎" } },
        ]);
        assert_eq!((calls(&whole), &*whole.text, &whole.problem), (expected, "Good day", &None), "{sample}");
        let usage = whole.usage.unwrap();
        assert_eq!((usage.input_tokens, usage.cache_read_tokens, usage.output_tokens), (30, Some(70), 9));
        assert_eq!(usage.reasoning_tokens, (api != Api::Messages).then_some(4));

        let sample = if is_stream(sample) { sample.replace('\n', "\r\n") } else { sample.to_owned() };
        for at in 0..sample.len() {
            let cut = read(api, is_stream(&sample), "", <[_; 2]>::from(sample.as_bytes().split_at(at)));
            assert_eq!(format!("{cut:?}"), format!("{whole:?}"), "cut at {at}");
        }
    }
}

#[test]
fn compression_changes_no_answer_and_an_unknown_one_is_owned_up_to() {
    for (api, sample) in SAMPLES {
        let (mut gzip, mut deflate) =
            (GzEncoder::new(Vec::new(), Compression::fast()), ZlibEncoder::new(Vec::new(), Compression::fast()));
        gzip.write_all(sample.as_bytes()).and_then(|()| deflate.write_all(sample.as_bytes())).unwrap();
        let plain = format!("{:?}", read(api, is_stream(sample), "", [sample.as_bytes()]));
        for (encoding, bytes) in [("gzip", gzip.finish().unwrap()), ("deflate", deflate.finish().unwrap())] {
            for size in [1, 7, bytes.len()] {
                assert_eq!(format!("{:?}", read(api, is_stream(sample), encoding, bytes.chunks(size))), plain);
            }
        }
        assert!(read(api, is_stream(sample), "br", [&b"?"[..]]).problem.unwrap().contains("encoding"));
    }
}

#[test]
fn a_new_id_starts_a_new_call_however_a_server_numbers_them() {
    let piece = |index: Value, id: Option<&str>, name: Option<&str>, arguments: &str| {
        let call = json!({ "index": index, "id": id, "function": { "name": name, "arguments": arguments } });
        json!({ "choices": [{ "delta": { "tool_calls": [call] } }] })
    };
    let expected =
        json!([{ "id": "a", "name": "pay", "args": { "n": 1 } }, { "id": "b", "name": "pay", "args": { "n": 2 } }]);
    for (first, second) in
        [(json!(0), json!(0)), (json!(null), json!(null)), (json!(1), json!(0)), (json!(-1), json!(-1))]
    {
        for repeats in [false, true] {
            let again = |id| (repeats.then_some(id), repeats.then_some("pay"));
            let events = [
                piece(first.clone(), Some("a"), Some("pay"), r#"{"n":"#),
                piece(first.clone(), again("a").0, again("a").1, "1}"),
                piece(second.clone(), Some("b"), Some("pay"), r#"{"n":"#),
                piece(second.clone(), again("b").0, again("b").1, "2}"),
            ];
            assert_eq!(calls(&read_events(Api::Chat, events)), expected, "{first} {second} {repeats}");
        }
    }
    let unnumbered = read_events(Api::Chat, ["{}", "{}"].map(|args| piece(json!(0), None, Some("pay"), args)));
    assert_eq!(unnumbered.calls.iter().filter(|call| call.assemble(true).0.id_synthetic).count(), 2);
}

#[test]
fn a_stream_that_ends_early_is_never_taken_for_whole() {
    for (api, sample) in SAMPLES.into_iter().filter(|(_, sample)| is_stream(sample)) {
        let answer = read(api, true, "", [&sample.as_bytes()[..sample.find("eur").unwrap()]]);
        assert!(answer.is_cut_short && answer.problem.is_some());
        assert_eq!(calls(&answer)[0]["unparseable_args"], r#"{"order":"A-1","#);
    }
}

#[test]
fn an_error_within_a_stream_is_named_by_its_kind_alone() {
    let error = json!({ "type": "error", "error": { "type": "overloaded_error", "message": "about your text" } });
    for api in [Api::Chat, Api::Responses, Api::Messages] {
        let answer = read_events(api, [error.clone()]);
        assert_eq!(answer.problem.unwrap(), "the provider reported overloaded_error");
        assert_eq!(answer.error_message.unwrap(), "about your text");
    }
}

#[test]
fn a_providers_own_tools_are_told_from_the_clients() {
    let output = json!([
        { "type": "web_search_call", "id": "ws_1", "action": { "query": "q" } },
        { "type": "custom_tool_call", "call_id": "call_1", "name": "patch", "input": "any text" },
    ]);
    let content = json!([
        { "type": "server_tool_use", "id": "srv_1", "name": "web_search", "input": { "query": "q" } },
        { "type": "tool_use", "id": "call_1", "name": "now", "input": {} },
    ]);
    for (api, json) in [(Api::Responses, json!({ "output": output })), (Api::Messages, json!({ "content": content }))] {
        let answer = read(api, false, "", [json.to_string().as_bytes()]);
        let asked = json!(answer.calls.iter().map(|call| call.assemble(true).0).collect::<Vec<_>>());
        assert_eq!([&asked[0]["executed_by"], &asked[1]["executed_by"]], ["provider", "client"]);
        assert!(asked[1]["args_digest"].is_string());
    }
}

#[test]
fn a_prompt_has_one_digest_in_every_api_and_only_new_results_count() {
    let result = |id| json!({ "role": "tool", "tool_call_id": id, "content": "done" });
    let system = json!({ "role": "system", "content": "Be brief." });
    let chat = json!({ "messages": [system, result("old"), { "role": "assistant" }, result("new")] });
    let input =
        json!([{ "type": "function_call", "call_id": "new" }, { "type": "function_call_output", "call_id": "new" }]);
    let responses = json!({ "instructions": "Be brief.", "input": input });
    let messages = json!({
        "system": [{ "type": "text", "text": "Be brief.", "cache_control": { "type": "ephemeral" } }],
        "messages": [{ "role": "user", "content": [{ "type": "tool_result", "tool_use_id": "new" }] }],
    });
    for (api, request) in [(Api::Chat, chat), (Api::Responses, responses), (Api::Messages, messages)] {
        let prompt = Prompt::read(api, request.to_string().as_bytes()).unwrap();
        assert_eq!(json!(prompt.artifacts), json!({ "prompt": Hash::of(b"Be brief.") }));
        assert_eq!(json!(prompt.results_sent), json!(["new"]));
    }
}

#[test]
fn mutated_answers_read_the_same_in_any_chunks_and_the_signer_would_take_their_calls() {
    let scraps =
        ["\n\n", "\r", "\"", "\\ud83d", "{", "]", "null", "-1", "1e99", "data: ", "[DONE]", "é", ",\"id\":\"\""];
    let mut state = 10u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % limit
    };
    for _ in 0..std::env::var("FUZZ_ROUNDS").map_or(3000, |rounds| rounds.parse().unwrap()) {
        let (api, sample) = SAMPLES[below(SAMPLES.len())];
        let mut bytes = sample.as_bytes().to_vec();
        for _ in 0..=below(4) {
            let (at, from) = (below(bytes.len()), below(sample.len()));
            let scrap = match below(3) {
                0 => vec![below(256) as u8],
                1 => scraps[below(scraps.len())].into(),
                _ => sample.as_bytes()[from..sample.len().min(from + below(400))].into(),
            };
            bytes.splice(at..bytes.len().min(at + below(6)), scrap);
        }
        let [whole, cut] =
            [bytes.len(), 1 + below(90)].map(|size| read(api, is_stream(sample), "", bytes.chunks(size)));
        let shown = String::from_utf8_lossy(&bytes);
        assert_eq!(format!("{cut:?}"), format!("{whole:?}"), "{shown}");
        let tool_uses = whole.calls.iter().map(|call| call.assemble(!whole.is_cut_short).0).collect();
        let event = ModelEvent {
            provider: "p".into(),
            model: "m".into(),
            usage: whole.usage,
            tool_uses,
            ..ModelEvent::default()
        };
        assert!(event.check().is_ok(), "{shown}");
        Prompt::read(api, &bytes);
    }
}
