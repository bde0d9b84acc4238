//! `sealtrail explain`

use std::fs;

use sealtrail_evidence::args_digest;
use sealtrail_evidence::event::{ArgsSource, Source};
use sealtrail_protocol::messages::{AskedCall, Gate, ModelEvent, Once, Outcome};
use sealtrail_sandbox::Finished;
use serde_json::{Value, json};

use super::{World, about, assert_says, call, each, words};

#[test]
fn one_command_names_the_prompt_the_rule_and_the_eval_of_a_failed_run() {
    let world = World::new();
    let run = world.begin("shop", |run| run.artifacts = [("prompt".into(), "v7".into())].into());
    let refund = || Gate { once: Some(Once { key: "order 41".into(), ..Once::default() }), ..call("refund") };
    for call in [refund(), refund(), call("purge")] {
        world.make(&run, &call, Outcome::Ok);
    }
    world.make(&run, &about("vk", "feed:post:1"), Outcome::NotDone);
    let eval = world.json(&format!("record eval --scenario refunds --run {} --score 0.4 --failed", &run.run_id[..10]));
    world
        .json(&format!("record rollout --release r2 --decision hold --based-on {}", eval["eval_id"].as_str().unwrap()));

    assert_says(
        &world.text("explain feed:post:1"),
        &[
            "Not posted: it failed at vk. 4 calls: 1 ok, 1 failed, 1 denied, 1 stopped as a repeat. Prompt v7 Rules",
            "keep-archive denied purge Evals refunds failed, score 0.4 Rollouts hold release r2",
            "refund self-approved by",
            "order 41: done, 1 repeat stopped",
            "Resume Retry feed:post:1 at vk, where it failed.",
            "Never recorded No principal",
        ],
    );
    let told = &world.json("explain r2")["runs"][0];
    assert_eq!(each(&told["calls"], "status"), ["ok", "denied", "denied", "error"]);
    assert_eq!(told["calls"][0]["approval"]["state"], "consumed");
    assert_eq!(told["calls"][0]["effect"], json!({ "idempotency_key": "order 41", "state": "done" }));
    assert_eq!(
        (each(&told["evals"], "scenario"), each(&told["rollouts"], "decision")),
        (vec!["refunds"], vec!["hold"])
    );
}

#[test]
fn logs_alone_give_a_story_and_start_no_signer() {
    let sandbox = crate::embedded_sandbox();
    let entry = |action: &str, content: &str, trace: &str, more: Value| {
        let mut entry = json!({ "version": 2, "timestamp": "2026-04-05T14:07:00.000Z", "content_id": content });
        (entry["action"], entry["trace_id"], entry["details"]) = (action.into(), trace.into(), more);
        format!("{entry}\r\n")
    };
    let (dashed, plain) = ("d4c5f6a7-8b9c-4d0e-a1f2-b3c4d5e6f7a8", "d4c5f6a78b9c4d0ea1f2b3c4d5e6f7a8");
    let hostile = json!({ "reason": "\u{1b}[2J <img src=x> [a](b) |", "cost": { "usd": 0.25 } });
    let log = [
        entry("skipped", "a:b:2", dashed, hostile),
        entry("selected", "a:b:1", plain, json!({})),
        entry("posted", "a:b:3", "other", json!({})),
    ];
    sandbox.write("project/curator/data/trail.jsonl", log.concat());

    let explain = |rest: &str| sandbox.run(&words(&format!("explain --read curator {rest}")));
    for id in ["a:b:1", dashed, plain, &format!("00-{plain}-00000000000000a1-01")] {
        assert_eq!(each(&explain(&format!("--json {id}")).exits(0).json()["trail"], "content_id"), ["a:b:2", "a:b:1"]);
    }
    assert_eq!(explain("--json a:b:").exits(0).json()["trail"].as_array().unwrap().len(), 3);
    assert_says(
        &explain("a:b:1").exits(0).stdout,
        &[
            "Go on with a:b:1: it was selected at curator, and nothing followed.",
            "$0.2500, as the logs report",
            r"\u{1b}[2J",
            "○ only reported by a log",
            "No signed run covers this",
        ],
    );
    assert_says(&explain("--markdown a:b:1").exits(0).stdout, &["## Timeline", r"&lt;img src=x\> \[a\](b) \|"]);
    assert_says(&explain("a:b").exits(1).stderr, &["nothing matches `a:b`"]);
    assert_eq!(sandbox.json(&["runs"])["runs"], json!([]));
    assert!(!sandbox.path("sealtrail/signer").exists());
}

#[test]
fn a_changed_or_removed_line_is_named() {
    let world = World::new();
    let run = world.begin("poster", |_| ());
    let [changed, removed] =
        ["vk", "mail"].map(|tool| world.make(&run, &about(tool, "a:b:1"), Outcome::NotDone).entry_id.unwrap());
    assert_eq!(world.json("explain a:b:1")["alarms"], json!([]));

    let [vk, mail] = ["vk", "mail"].map(|server| world.client.home().trail_file(server));
    fs::write(&vk, fs::read_to_string(&vk).unwrap().replace("failed", "posted")).unwrap();
    fs::write(mail, "").unwrap();
    assert_eq!(world.json("explain a:b:1")["trail_basis"], json!(["altered"]));
    assert_says(
        &world.text("explain a:b:1"),
        &[
            &format!("Entry {changed} in the log of vk was changed after it was signed."),
            &format!("Entry {removed} of mail was signed, but is in no log"),
        ],
    );
}

#[test]
fn a_story_does_not_go_on_through_the_other_content_of_a_long_run() {
    let world = World::new();
    let (long, other) = (world.begin("long", |_| ()), world.begin("other", |_| ()));
    for number in 0..30 {
        let artifacts = [("prompt".into(), format!("v{}", number / 10))].into();
        world.make(&long, &Gate { artifacts, ..about("post", &format!("a:b:{number}")) }, Outcome::Ok);
    }
    world.make(&other, &about("post", "a:b:3"), Outcome::Ok);

    let story = world.json("explain a:b:15");
    assert_eq!((each(&story["runs"], "agent"), each(&story["trail"], "content_id")), (vec!["long"], vec!["a:b:15"]));
    let calls = story["runs"][0]["calls"].as_array().unwrap();
    let meant = calls.iter().find(|call| call["content_id"] == "a:b:15").unwrap();
    assert_eq!(
        (&meant["artifacts"]["prompt"], calls.len(), &story["runs"][0]["calls_left_out"]),
        (&json!("v1"), 1, &json!(29))
    );
    assert_says(&world.text("explain a:b:15"), &["Prompt v1 Rules"]);
    assert_eq!(each(&world.json(&format!("explain {}", long.run_id))["runs"][0]["calls"], "tool").len(), 30);
}

#[test]
fn a_story_that_reaches_its_bound_says_so() {
    let world = World::new();
    (0..205).for_each(|_| drop(world.begin("fan-out", |run| run.trace_id = Some("wide".into()))));
    let story = world.json("explain wide");
    assert_eq!(each(&story["runs"], "run_id").len(), 200);
    assert_says(story["cut"][0].as_str().unwrap(), &["more runs than a story holds"]);
}

#[test]
fn shared_ids_list_runs_and_an_ambiguous_prefix_lists_candidates() {
    let world = World::new();
    let runs = ["one", "two"].map(|agent| world.begin(agent, |run| run.principal = Some("dana".into())));
    for run in &runs {
        world.make(run, &Gate { tool_call_id: "call_0".into(), ..call("purge") }, Outcome::Ok);
    }
    world.begin("named", |run| run.run_id = Some("nightly-41".into()));
    for shared in ["dana", "keep-archive", "call_0"] {
        let listing = world.json(&format!("explain {shared}"));
        assert_eq!((each(&listing["runs"], "agent"), &listing["listing"]), (vec!["two", "one"], &json!(true)));
    }
    assert_says(&world.sandbox.run(&["explain", "run-"]).exits(2).stderr, &[&runs[0].run_id, &runs[1].run_id]);
    assert_eq!(each(&world.json(&format!("explain {}", &runs[0].run_id[..16]))["runs"], "agent"), ["one"]);
    world.sandbox.run(&["explain", "nightly-4"]).exits(1);
}

#[test]
fn what_a_model_asked_for_is_reconciled_with_the_gates_of_other_runs() {
    let world = World::new();
    let [gateway, hook, proxy, stranger] = [Source::Gateway, Source::Hook, Source::Proxy, Source::Sdk]
        .map(|source| world.begin(json!(source).as_str().unwrap(), |run| run.source = Some(source)));
    let ask = |id: &str| AskedCall {
        id: id.into(),
        name: "mcp__mail__send".into(),
        args_source: Some(ArgsSource::Raw),
        args_digest: Some(args_digest("mcp__mail__send", br#"{"to":"dana"}"#)),
        ..AskedCall::default()
    };
    let tool_uses = ["same", "other", "unseen"].map(ask).to_vec();
    world.client.call_in(&gateway, &ModelEvent { model: "m".into(), tool_uses, ..ModelEvent::default() }).unwrap();
    let gate = |run, id: &str, tool: &str, to: &str| {
        let args = serde_json::value::to_raw_value(&json!({ "to": to })).unwrap();
        world.make(run, &Gate::new(id.into(), tool, args), Outcome::Ok).ruling.decision_id
    };
    gate(&hook, "same", "mcp:mail/send", "dana");
    let at_proxy = gate(&proxy, "same", "mcp:mailer/send", "dana");
    gate(&hook, "other", "mcp:mail/send", "eve");
    gate(&stranger, "unseen", "unrelated", "dana");

    for id in [&*gateway.run_id, "same", &at_proxy] {
        let story = world.json(&format!("explain {id}"));
        assert_eq!(each(&story["runs"], "agent"), ["gateway", "hook", "proxy"], "from {id}");
        let asks = story["runs"][0]["models"][0]["tool_uses"].as_array().unwrap().iter();
        let fates: Vec<_> = asks.map(|ask| json!([ask["gating"], ask["same_arguments"]])).collect();
        assert_eq!(json!(fates), json!([["gated", true], ["gated", false], ["never_gated", null]]));
    }
}

#[test]
fn overrides_are_part_of_the_story_and_settle_its_effect() {
    let world = World::new();
    let run = world.begin("payer", |_| ());
    world.make(
        &run,
        &Gate { once: Some(Once { key: "k;41".into(), ..Once::default() }), ..call("pay") },
        Outcome::Unknown,
    );
    assert_says(&world.text("explain k;41"), &["1 with outcome unknown", "sealtrail effects resolve 'k;41' --done"]);

    world.json("effects resolve k;41 --done");
    world.json("halt --all --reason drill");
    assert_says(
        &world.text("explain k;41"),
        &["k;41: done", "resolved the effect as done", &format!("halted {}: drill", run.run_id)],
    );
    assert_eq!(world.json("explain k;41")["resume"], json!([]));
}

#[test]
fn the_mcp_tool_tells_only_of_its_own_tenant() {
    let world = World::new();
    for tenant in ["acme", "rival"] {
        world.make(&world.begin(tenant, |run| run.tenant = Some(tenant.into())), &about("post", "a:b:1"), Outcome::Ok);
    }
    let ask = |id: &str| {
        let request = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "explain", "arguments": { "id": id } } });
        let mut server = world.sandbox.command(&["mcp", "--name", "post"]);
        Finished::of(server.env("SEALTRAIL_TENANT", "acme"), format!("{request}\n").as_bytes()).exits(0).json()["result"].take()
    };
    let story = &ask("a:b:1")["structuredContent"];
    assert_eq!((each(&story["runs"], "tenant"), each(&story["trail"], "action")), (vec!["acme"], vec!["posted"]));
    assert_eq!(ask("rival")["isError"], true);
    assert_eq!(each(&world.json("explain a:b:1")["runs"], "tenant"), ["acme", "rival"]);
}

#[test]
fn a_deleted_index_is_rebuilt_to_the_same_story() {
    let world = World::new();
    world.make(&world.begin("poster", |_| ()), &about("post", "a:b:1"), Outcome::Ok);
    let before = world.json("explain a:b:1");
    world.json("down");
    fs::remove_dir_all(world.client.home().cache_dir()).unwrap();
    assert_eq!(world.json("explain a:b:1"), before);
}

#[test]
fn a_script_records_its_model_calls_and_retrievals_into_the_story_of_its_trace() {
    let world = World::new();
    world.make(&world.begin("poster", |run| run.trace_id = Some("t-1".into())), &about("post", "a:b:1"), Outcome::Ok);
    world.json("record retrieval --source wiki --query refunds --document d1 --document d2 --trace-id t-1");
    world.json("record model --provider openai --model m1 --input-tokens 1200 --output-tokens 30 --trace-id t-1");
    assert_says(
        &world.text("explain a:b:1"),
        &["2 documents from wiki (untrusted) query: refunds d1 and d2", "chat openai m1, 1,200 tokens in, 30 out"],
    );
    assert_eq!(each(&world.json("runs --document d2")["runs"], "agent"), ["script"]);
}

#[test]
fn the_answer_counts_repeated_posts_and_says_when_only_a_log_reports_them() {
    let sandbox = crate::sandbox();
    (0..2).for_each(|_| drop(sandbox.json(&words("trail mark a:b:1 posted --requester r --server vk"))));
    assert_says(&sandbox.run(&["explain", "a:b:1"]).stdout, &["Posted to vk (2 times), as the logs report."]);
}
