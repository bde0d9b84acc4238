//! What passes, and what is recorded of it.

use std::io::Write;

use flate2::write::GzEncoder;
use sealtrail_evidence::Hash;

use super::*;

const PRICES: &str = "[gateway.prices]\nsmall = { input = 2, output = 10, cache_read = 1 }";

#[test]
fn each_api_passes_unchanged_and_is_signed_with_its_cost() {
    let scene = Scene::new(PRICES);
    for (path, name, provider, stop_reason) in [
        (CHAT, "chat", "openai", "tool_calls"),
        ("/v1/responses", "responses", "openai", "completed"),
        ("/v1/messages?beta=true", "messages", "anthropic", "tool_use"),
    ] {
        for streamed in [false, true] {
            let mut open = scene.open(path, IN_JOB, QUESTION);
            assert_eq!((open.request.subject(), &*open.request.body), (path, QUESTION.as_bytes()));
            assert_has(&scene.models("job").pop().unwrap(), json!({ "model": "small", "answered": false }));
            if streamed {
                open.stream(&format!("{name}.sse"), usize::MAX);
            } else {
                let body = sample(&format!("{name}.json"));
                assert_eq!(open.answer(OK, &body).body, body.as_bytes());
            }
            let model = scene.last_model();
            let expected = json!({
                "provider": provider, "model": "small-2027", "operation": "chat", "response_id": "answer_1",
                "input_tokens": 30, "cache_read_tokens": 70, "output_tokens": 9, "cost_usd": 0.00022,
                "stop_reason": stop_reason, "status": 200, "aborted": false, "error": null,
                "artifacts": { "model": "small", "prompt": Hash::of(b"Be brief.") },
            });
            assert_has(&model, expected);
            assert_has(&model["tool_uses"][1], json!({ "id": "call_2", "name": "notify" }));
            assert!(model["first_byte_ms"].is_u64());
        }
    }
    scene.open("/v1/embeddings", IN_JOB, r#"{"model": "small", "input": [[1]]}"#).answer(OK, sample("embeddings.json"));
    assert_has(&scene.last_model(), json!({ "operation": "embeddings", "input_tokens": 30, "cost_usd": 0.00006 }));

    scene.sandbox.json(&["export", "job", "-o", "job.tkb"]);
    scene.sandbox.json(&["trust", "-o", "trust.json"]);
    let verdict = scene.sandbox.run(&["verify", "job.tkb", "--trust", "trust.json"]);
    assert_eq!(verdict.code, Some(0), "{verdict:?}");
}

#[test]
fn another_model_that_answers_does_not_take_the_price_of_the_one_that_was_asked() {
    let scene = Scene::new(PRICES);
    scene.open(CHAT, IN_JOB, QUESTION).answer(OK, sample("chat.json").replace("small-2027", "large"));
    assert_has(&scene.last_model(), json!({ "model": "large", "cost_usd": null }));
}

#[test]
fn errors_and_rate_limit_headers_pass_unchanged() {
    let scene = Scene::new("");
    let error = r#"{"error": {"message": "Slow down", "code": "rate_limit_exceeded"}}"#;
    let start = "HTTP/1.1 429 Too Many Requests\nretry-after: 7\nx-ratelimit-remaining-tokens: 0";
    let response = scene.open(CHAT, IN_JOB, QUESTION).answer(start, error);
    assert_eq!((response.subject(), &*response.body), ("429", error.as_bytes()));
    assert_eq!(
        ["retry-after", "x-ratelimit-remaining-tokens"].map(|name| response.header(name)),
        [Some("7"), Some("0")]
    );
    let expected = json!({ "error": "HTTP 429: the provider reported rate_limit_exceeded", "input_tokens": null });
    assert_has(&scene.last_model(), expected);
}

#[test]
fn compressed_bodies_pass_compressed_and_are_read() {
    let gzip = |text: &str| {
        let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(text.as_bytes()).and_then(|()| encoder.finish()).unwrap()
    };
    let scene = Scene::new("");
    for (start, name) in [(OK, "chat.json"), (STREAM, "chat.sse")] {
        let headers = format!("{IN_JOB}\ncontent-encoding: gzip\naccept-encoding: zstd, gzip;q=0.8, br");
        let mut open = scene.open(CHAT, &headers, gzip(QUESTION));
        assert_eq!((open.request.header("accept-encoding"), &open.request.body), (Some("gzip;q=0.8"), &gzip(QUESTION)));
        let response = open.answer(&format!("{start}\ncontent-encoding: gzip"), gzip(&sample(name)));
        assert_eq!((response.header("content-encoding"), &response.body), (Some("gzip"), &gzip(&sample(name))));
        let model = scene.last_model();
        assert_has(&model, json!({ "output_tokens": 9, "error": null }));
        assert_eq!(model["artifacts"]["model"], "small");
    }
}

#[test]
fn other_paths_are_relayed_and_recorded_as_not_understood() {
    let scene = Scene::new("");
    for (path, provider) in [("/v1/files", "openai"), ("/v1/messages/count_tokens", "anthropic")] {
        let mut open = scene.open(&format!("{path}?purpose=batch"), IN_JOB, b"\xff\x00");
        assert_eq!((open.request.header("content-length"), &*open.request.body), (Some("2"), &b"\xff\x00"[..]));
        assert_eq!(open.answer(OK, b"\x00\xfe").body, b"\x00\xfe");
        let operation = format!("not understood: POST {path}");
        assert_has(&scene.last_model(), json!({ "provider": provider, "operation": operation, "error": null }));
    }
}

#[test]
fn a_changed_prompt_or_tool_is_a_new_version() {
    let scene = Scene::new("");
    let ask = |run: &str, system: &str, tools: &str| {
        let request = format!(r#"{{"model": "small", "system": "{system}", "tools": {tools}}}"#);
        scene.open(MESSAGES, &format!("x-sealtrail-run: {run}"), request).answer(OK, sample("messages.json"));
        scene.sandbox.json(&["explain", run])["runs"][0]["artifacts"].clone()
    };
    let first = ask("one", "Be brief.", r#"[{"name": "pay", "description": "Pays"}]"#);
    let second = ask("two", "Be kind.", r#"[{"description":"Pays","name":"pay"}]"#);
    let third = ask("three", "Be kind.", r#"[{"name": "pay", "description": "Pays twice"}]"#);
    assert!(first["prompt"] != second["prompt"] && second["prompt"] == third["prompt"]);
    assert!(first["tools"] == second["tools"] && second["tools"] != third["tools"]);
    assert_mentions(&scene.sandbox.json(&["compare", "prompt"]), &Hash::of(b"Be kind.").to_string());
}

#[test]
fn more_calls_than_one_record_holds_are_all_recorded_and_paid_for_once() {
    let scene = Scene::new("");
    let calls: Vec<_> = (0..130).map(|n| json!({ "type": "tool_use", "id": format!("c{n}"), "name": "pay" })).collect();
    let answer = json!({ "content": calls, "usage": { "input_tokens": 5, "output_tokens": 6 } });
    scene.open(MESSAGES, IN_JOB, QUESTION).answer(OK, answer.to_string());
    let models = scene.models("job");
    assert_eq!(models.iter().map(|model| model["tool_uses"].as_array().unwrap().len()).sum::<usize>(), 130);
    assert_eq!(models.iter().filter_map(|model| model["output_tokens"].as_u64()).sum::<u64>(), 6);
}
