//! `sealtrail runs`, `compare` and `record`

use sealtrail_evidence::event::Usage;
use sealtrail_protocol::frame::RunKey;
use sealtrail_protocol::messages::{Gate, ListRuns, ModelEvent, Outcome};
use serde_json::json;

use super::{World, about, assert_says, call, each, words};

fn begin_with(world: &World, agent: &str, artifacts: &[(&str, &str)]) -> RunKey {
    world.begin(agent, |run| {
        run.artifacts = artifacts.iter().map(|&(name, version)| (name.into(), version.into())).collect()
    })
}

#[test]
fn runs_are_filtered_by_their_ids_outcome_and_time() {
    let world = World::new();
    let trace = "d4c5f6a7-8b9c-4d0e-a1f2-b3c4d5e6f7a8";
    let good = world.begin("good", |run| (run.trace_id, run.principal) = (Some(trace.into()), Some("dana".into())));
    let bad = begin_with(&world, "bad", &[("prompt", "v8")]);
    let lost = world.begin("lost", |run| run.tenant = Some("acme".into()));
    world.make(&good, &about("post", "feed:post:1"), Outcome::Ok);
    world.make(&bad, &call("purge"), Outcome::Ok);
    world.make(&bad, &call("post"), Outcome::Error);
    world.make(&lost, &call("post"), Outcome::Unknown);
    world.json(&format!("record eval --scenario smoke --run {} --failed", bad.run_id));
    world.json(&format!("record rollout --release r1 --decision rollback --based-on {} {}", good.run_id, bad.run_id));

    for (filter, agents) in [
        ("", "lost bad good"),
        ("--limit 1", "lost"),
        ("--agent bad", "bad"),
        ("--tenant acme", "lost"),
        ("--principal dana --trace-id d4c5f6a78b9c4d0ea1f2b3c4d5e6f7a8", "good"),
        ("--principal dana --artifact prompt=v8", ""),
        ("--content-id feed:", "good"),
        ("--rule keep-archive --artifact prompt=v8 --scenario smoke", "bad"),
        ("--release r1", "bad good"),
        ("--outcome ok", "good"),
        ("--outcome denied", "bad"),
        ("--outcome failed", "bad"),
        ("--outcome unknown", "lost"),
        ("--since 1h --state open", "lost bad good"),
        ("--until 1h", ""),
        ("--all --agent sealtrail", "sealtrail sealtrail sealtrail"),
    ] {
        assert_eq!(each(&world.json(&format!("runs {filter}"))["runs"], "agent"), words(agents), "{filter}");
    }
    let first = world.client.call(&ListRuns { limit: Some(2), ..ListRuns::default() }).unwrap();
    let rest = world.client.call(&ListRuns { before: first.next, ..ListRuns::default() }).unwrap();
    assert_eq!((each(&json!(rest.runs), "agent"), rest.next), (vec!["good"], None));
    assert_says(&world.sandbox.run(&words("runs --since yesterday-ish")).exits(2).stderr, &["yesterday-ish"]);
}

#[test]
fn compare_sets_versions_side_by_side_and_names_what_else_changed() {
    let world = World::new();
    for (prompt, model, outcome, score, tokens) in [
        ("v9", "m1", Outcome::Ok, 0.75, 100),
        ("v9", "m1", Outcome::Ok, 0.25, 300),
        ("v10", "m2", Outcome::Error, 0.125, 900),
    ] {
        let run = begin_with(&world, "shop", &[("prompt", prompt), ("model", model), ("tools", "t1")]);
        world.make(&run, &call("post"), outcome);
        let usage = Some(Usage { input_tokens: tokens, ..Usage::default() });
        world.client.call_in(&run, &ModelEvent { usage, ..ModelEvent::default() }).unwrap();
        world.json(&format!("record eval --scenario smoke --run {} --score {score} --passed", run.run_id));
    }
    let mixed = begin_with(&world, "shop", &[("prompt", "v9")]);
    world.make(&mixed, &Gate { artifacts: [("prompt".into(), "v10".into())].into(), ..call("post") }, Outcome::Ok);

    let compared = world.json("compare prompt");
    let (old, new) = (&compared["versions"][0], &compared["versions"][1]);
    assert_eq!(each(&compared["versions"], "version"), ["v9", "v10"]);
    assert_eq!(
        json!([old["runs"], old["failures"], new["runs"], new["failures"], compared["mixed_runs"]]),
        json!([2, 0, 1, 1, 1])
    );
    assert_eq!(
        (&old["eval_score"], &old["input_tokens"]),
        (&json!({ "mean": 0.5, "n": 2 }), &json!({ "mean": 200.0, "n": 2 }))
    );
    assert_eq!(new["changed_with"], json!([{ "artifact": "model", "from": ["m1"], "to": ["m2"] }]));
    assert_says(
        &world.text("compare prompt"),
        &["Calls failed 0 of 2 (0.0%) 1 of 1 (100.0%)", "With v10, these changed too: model (m1 → m2)."],
    );
    world.sandbox.run(&words("compare nothing")).exits(1);
}

#[test]
fn a_verdict_on_nothing_is_refused_and_leaves_no_record() {
    let world = World::new();
    let run = world.begin("shop", |_| ());
    let refused = |line: &str| world.sandbox.run(&words(line)).exits(2).stderr;
    assert_says(&refused("record eval --scenario s --run run-gone --passed"), &["there is no run `run-gone`"]);
    assert_says(
        &refused(&format!("record eval --scenario s --run {} --score NaN --passed", run.run_id)),
        &["write a number"],
    );
    assert_says(
        &refused(&format!("record rollout --release r --decision hold --based-on {} gone", run.run_id)),
        &["no run or eval `gone`"],
    );
    assert_eq!(each(&world.json("runs --all")["runs"], "agent"), ["shop"]);
}
