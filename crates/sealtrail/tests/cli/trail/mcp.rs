//! `sealtrail mcp`

use sealtrail_sandbox::{Finished, Sandbox};
use serde_json::{Value, json};

use super::{Running, numbered, words};
use crate::sandbox;

fn request(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })
}

pub fn call(name: &str, arguments: Value) -> Value {
    request("tools/call", json!({ "name": name, "arguments": arguments }))
}

fn results<const N: usize>(sandbox: &Sandbox, line: &str, requests: [Value; N]) -> [Value; N] {
    let input = requests.map(|request| format!("{request}\n")).concat();
    let output = Finished::of(&mut sandbox.command(&words(line)), input.as_bytes()).exits(0).stdout;
    let results: Vec<_> = output.lines().map(|line| line.parse::<Value>().unwrap()["result"].take()).collect();
    results.try_into().unwrap()
}

/// A tool's answer, which must be the same as text.
fn answer(result: &Value) -> &Value {
    assert_eq!(text(result).parse::<Value>().unwrap(), result["structuredContent"]);
    &result["structuredContent"]
}

fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap()
}

#[test]
fn the_capability_is_in_three_places_in_both_eras_and_asking_creates_nothing() {
    let sandbox = sandbox();
    sandbox.write("sealtrail/config.toml", "[trail]\nretention_days = 90\n");
    let meta = json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {} });
    let openings = [
        request("initialize", json!({ "protocolVersion": "2025-06-18" })),
        request("server/discover", json!({ "_meta": meta })),
    ];
    for result in results(&sandbox, "mcp --name Shop_MCP", openings) {
        let (all, trail) = (&result["capabilities"], &result["capabilities"]["trail"]);
        assert_eq!([&all["experimental"]["trail"], &all["extensions"]["io.github.timoncool/trail"]], [trail, trail]);
        let declared = ["version", "server", "conformance", "retention_days"].map(|name| &trail[name]);
        assert_eq!(json!(declared), json!([2, "shop-mcp", "full", 90]));
        assert_eq!(trail["actions"].as_array().unwrap().len(), 15);
    }
    assert!(!sandbox.path("sealtrail/servers").exists());
}

#[test]
fn every_reading_tool_answers_from_its_own_log_and_those_it_reads() {
    let sandbox = sandbox();
    sandbox.write("project/others/trail.jsonl", numbered(2));
    let [marked, got, stats, unused] = results(
        &sandbox,
        "mcp --name vk --read others",
        [
            call(
                "mark_trail",
                json!({ "content_id": "a:b:9", "action": "failed", "requester": "r", "details": "{\"attempt\":1}", "tags": null }),
            ),
            call("get_trail", json!({ "action": ["posted", "failed"], "limit": 1, "trace_id": "", "since": null })),
            call("get_trail_stats", json!({})),
            call("get_unused_ids", json!({ "content_ids": ["a:b:9", "a:b:1", "a:b:5"] })),
        ],
    );
    assert_eq!([&answer(&marked)["server"], &answer(&marked)["details"]], [&json!("vk"), &json!({ "attempt": 1 })]);
    assert_eq!(*answer(&got), json!({ "entries": [answer(&marked)], "total": 3 }));
    assert_eq!(answer(&stats)["by_action"], json!({ "failed": 1, "posted": 2 }));
    assert_eq!(*answer(&unused), json!({ "unused": ["a:b:9", "a:b:5"] }));
}

#[test]
fn a_bad_parameter_is_an_error_that_names_it() {
    for (tool, arguments, named) in [
        ("get_trail", json!({ "since": "yesterday-ish" }), "`since`: `yesterday-ish` is not a time"),
        ("get_trail", json!({ "contentId": "a:b:1" }), "`contentId` is not a parameter"),
        ("get_trail", json!({ "limit": -1 }), "`limit` must be a whole number"),
        ("get_trail_stats", json!({ "requester": 5 }), "`requester` must be a string"),
        ("mark_trail", json!({ "content_id": "a:b:1", "action": "posted" }), "`requester` must be"),
    ] {
        let [result] = results(&sandbox(), "mcp", [call(tool, arguments)]);
        assert!(result["isError"] == true && text(&result).starts_with(named), "{result}");
    }
}

#[test]
fn an_answer_too_large_for_a_model_says_how_to_page() {
    let sandbox = sandbox();
    sandbox.write("project/trail.jsonl", numbered(1200));
    let page = |offset: &Value| {
        let [result] =
            results(&sandbox, "mcp --trail trail.jsonl", [call("get_trail", json!({ "limit": 0, "offset": offset }))]);
        answer(&result).clone()
    };
    let first = page(&json!(0));
    assert!(first["note"].as_str().unwrap().contains(&format!("offset={}", first["next_offset"])));
    let second = page(&first["next_offset"]);
    assert_eq!((first["entries"].as_array().unwrap().len() + second["entries"].as_array().unwrap().len()), 1200);
    assert_eq!((second.get("note"), &second["total"]), (None, &json!(1200)));
}

#[test]
fn queries_can_be_limited_in_rate() {
    let sandbox = sandbox();
    sandbox.write("sealtrail/config.toml", "[trail]\nqueries_per_minute = 1\n");
    let [first, second] = results(&sandbox, "mcp", [call("get_trail", json!({})), call("get_trail", json!({}))]);
    assert_eq!(answer(&first)["total"], 0);
    assert!(text(&second).contains("try again in"));
}

#[test]
fn http_serves_this_machine_and_no_web_page() {
    let sandbox = sandbox();
    let mut server = Running::start(sandbox.command(&words("mcp --listen 127.0.0.1:0 --json")));
    let url = server.line()["url"].as_str().unwrap().to_owned();
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    let post = |origin| {
        let request = agent.post(&url).content_type("application/json").header("origin", origin);
        request.send(call("get_trail", json!({})).to_string())
    };
    let response: Value = post("http://localhost").unwrap().body_mut().read_to_string().unwrap().parse().unwrap();
    assert_eq!(*answer(&response["result"]), json!({ "entries": [], "total": 0 }));
    assert!(matches!(post("https://example.com"), Err(ureq::Error::StatusCode(403))));
}
