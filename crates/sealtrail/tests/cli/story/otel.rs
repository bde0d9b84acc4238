//! `sealtrail otel export` of signed runs.

use std::collections::BTreeMap;
use std::fs;

use sealtrail_evidence::event::{Phase, Trust, Usage};
use sealtrail_protocol::messages::{CloseRun, Gate, ModelEvent, Observe, Outcome, Settle};
use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use super::{World, about, call};
use crate::trail::otel::{backend, readable};

const TRACE: &str = "d4c5f6a78b9c4d0ea1f2b3c4d5e6f7a8";

/// Each span by its path from the root of its trace.
fn tree(world: &World, options: &str) -> BTreeMap<String, Value> {
    world.json(&format!("otel export -o spans.json {options}"));
    let text = fs::read_to_string(world.sandbox.path("project/spans.json")).unwrap();
    let services = text.lines().flat_map(|line| line.parse::<Value>().unwrap()["resourceSpans"].as_array().cloned());
    let spans = services.flatten().flat_map(|service| service["scopeSpans"][0]["spans"].as_array().cloned());
    let spans: Vec<_> = spans.flatten().map(|span| readable(&span)).collect();
    let parent = |span: &&Value| {
        let is_parent = |other: &&Value| other["spanId"] == span["parentSpanId"] && other["traceId"] == span["traceId"];
        span.get("parentSpanId").map(|_| spans.iter().find(is_parent).expect("a parent in the same trace"))
    };
    let path = |span| {
        let names = std::iter::successors(Some(span), parent).map(|span| span["name"].as_str().unwrap().to_owned());
        names.reduce(|below, name| format!("{name} > {below}")).unwrap()
    };
    spans.iter().map(|span| (path(span), span.clone())).collect()
}

#[test]
fn a_run_is_one_tree_with_its_entries_children_and_evals() {
    let world = World::new();
    let run = world.begin("shop", |run| run.trace_id = Some(TRACE.into()));
    let usage = Some(Usage { input_tokens: 7, output_tokens: 2, cache_read_tokens: Some(90), ..Usage::default() });
    let (provider, model) = ("anthropic".into(), "m1".into());
    let answer = ModelEvent { provider, model, phase: Phase::Response, usage, ..ModelEvent::default() };
    world.client.call_in(&run, &answer).unwrap();
    let (query, value) = (Some("private question".into()), to_raw_value("private text").unwrap());
    let found = Observe { source: "wiki".into(), trust: Trust::Untrusted, value, query, documents: vec!["d1".into()] };
    world.client.call_in(&run, &found).unwrap();
    let args = to_raw_value(&json!({ "to": "private person" })).unwrap();
    world.make(&run, &Gate { args, ..call("refund") }, Outcome::Ok);
    world.make(&run, &Gate { trace_id: Some(TRACE.into()), ..about("vk", "a:b:1") }, Outcome::NotDone);
    let child = world.begin("helper", |child| (child.parent, child.trace_id) = (Some(run.clone()), Some(TRACE.into())));
    world.make(&child, &call("purge"), Outcome::Ok);
    world.make(&child, &call("mcp:mail/send"), Outcome::Ok);
    world.json(&format!("record eval --scenario refunds --run {} --score 0.5 --failed", run.run_id));

    let tree = tree(&world, "");
    assert!(tree.values().all(|span| span["traceId"] == TRACE) && !json!(tree).to_string().contains("private"));
    let expected = [
        ("", "gen_ai.agent.name", json!("shop")),
        (" > chat m1", "gen_ai.usage.input_tokens", json!("97")),
        (" > eval refunds", "gen_ai.evaluation.score.value", json!(0.5)),
        (" > execute_tool refund", "sealtrail.approval.state", json!("consumed")),
        (" > execute_tool vk", "error.type", json!("tool_error")),
        (" > execute_tool vk > failed", "trail.content_id", json!("a:b:1")),
        (" > invoke_agent helper", "sealtrail.parent_run_id", json!(run.run_id)),
        (" > invoke_agent helper > execute_tool purge", "error.type", json!("denied")),
        (" > invoke_agent helper > tools/call send", "mcp.method.name", json!("tools/call")),
        (" > retrieval wiki", "gen_ai.data_source.id", json!("wiki")),
    ];
    assert_eq!(tree.len(), expected.len(), "{:#?}", tree.keys());
    for (path, attribute, value) in expected {
        let typed = tree[&format!("invoke_agent shop{path}")]["attributes"][attribute].as_object().unwrap();
        assert_eq!(typed.values().next(), Some(&value), "{path}");
    }
}

#[test]
fn a_call_is_in_the_trace_of_its_entry_whether_or_not_that_has_an_id() {
    let world = World::new();
    let run = world.begin("proxy", |_| ());
    world.make(&run, &about("vk", "a:b:1"), Outcome::Ok);
    world.make(&run, &Gate { trace_id: Some(TRACE.into()), ..about("mail", "a:b:2") }, Outcome::Ok);

    let spans = tree(&world, "");
    let trace = |tool: &str| &spans[&format!("invoke_agent proxy > execute_tool {tool} > posted")]["traceId"];
    assert!(trace("mail") == TRACE && trace("vk") != TRACE);
    assert_eq!(tree(&world, "--no-runs").into_keys().collect::<Vec<_>>(), ["posted"]);
}

#[test]
fn each_span_of_a_run_is_sent_once_when_it_has_ended() {
    let world = World::new();
    let (url, _heads) = backend([vec![(200, &b""[..]), (400, b"")], vec![(200, b""); 4]].concat());
    let export = || world.sandbox.run(&["--json", "otel", "export", "--endpoint", &url]);
    let sent = || export().exits(0).json()["spans"].take();

    let run = world.begin("slow", |_| ());
    let decision_id = Some(world.client.call_in(&run, &call("render")).unwrap().decision_id);
    world.make(&run, &call("quick"), Outcome::Ok);
    assert_eq!([sent(), sent()], [1, 0]);
    world.client.call_in(&run, &Settle { outcome: Outcome::Ok, decision_id, ..Settle::default() }).unwrap();
    export().exits(2);
    assert_eq!([sent(), sent()], [1, 0]);
    world.client.call_in(&run, &CloseRun::default()).unwrap();
    assert_eq!([sent(), sent()], [1, 0]);
    world.json(&format!("record eval --scenario late --run {} --passed", run.run_id));
    assert_eq!([sent(), sent()], [1, 0]);

    // A fresh store has other runs at the places that the cursor remembers.
    world.json("down");
    fs::remove_dir_all(world.client.home().signer_dir()).unwrap();
    world.json("up");
    world.make(&world.begin("anew", |_| ()), &call("quick"), Outcome::Ok);
    assert_eq!([sent(), sent()], [1, 0]);
}
