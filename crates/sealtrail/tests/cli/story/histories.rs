//! Random histories, in which every id of a call must give the same story, and nothing of a stranger.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use sealtrail_protocol::messages::{Gate, Once, Outcome, RecordEval};
use sealtrail_protocol::new_id;
use sealtrail_story::explain::Sources;
use sealtrail_trail::{Logs, Reader};
use serde_json::{Value, json};

use super::{World, about, each};

const PIPELINES: usize = 3;
const RUNS: usize = 3;

/// One call: its pipeline, its run there, its tool, which of two traces, and whether it succeeds.
type Move = (usize, usize, &'static str, Option<usize>, bool);

/// Works on one piece of content. It shares only an agent, a principal, a prompt and rules with the others.
#[derive(Default)]
struct Pipeline {
    content: String,
    ids: BTreeSet<String>,
    runs: BTreeSet<String>,
    decisions: BTreeSet<String>,
    entries: BTreeSet<String>,
}

#[test]
fn each_id_of_a_call_gives_its_whole_story_and_nothing_else() {
    let world = World::new();
    let tool = prop::sample::select(&["post", "refund", "purge"]);
    let moves = prop::collection::vec((0..PIPELINES, 0..RUNS, tool, prop::option::of(0..2usize), any::<bool>()), 1..10);
    let config = Config { cases: 20, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Config::default() };
    let check = |moves: Vec<Move>| {
        play(&world, &moves).iter().try_for_each(|pipeline| {
            let mut stories = pipeline.ids.iter().map(|id| (id, story(&world, id)));
            let Some((_, first)) = stories.next() else { return Ok(()) };
            let set = |ids: Vec<&str>| ids.into_iter().map(str::to_owned).collect::<BTreeSet<_>>();
            let calls = first["runs"].as_array().unwrap().iter().flat_map(|run| each(&run["calls"], "decision_id"));
            prop_assert_eq!(&set(each(&first["runs"], "run_id")), &pipeline.runs);
            prop_assert_eq!(&set(calls.collect()), &pipeline.decisions);
            prop_assert_eq!(&set(each(&first["trail"], "entry_id")), &pipeline.entries);
            prop_assert!(first["trail_basis"].as_array().unwrap().iter().all(|basis| basis == "signed"));
            stories.try_for_each(|(id, other)| {
                prop_assert_eq!(&other, &first, "from {}", id);
                Ok(())
            })
        })
    };
    TestRunner::new(config).run(&moves, check).unwrap();
}

fn story(world: &World, id: &str) -> Value {
    let logs = Reader::new(Logs::at(&[world.client.home().root().to_owned()]).unwrap());
    let mut story = json!(Sources { signer: &world.client, logs: &logs, tenant: None }.explain(id).unwrap());
    story["subject"].take();
    story
}

fn play(world: &World, moves: &[Move]) -> [Pipeline; PIPELINES] {
    let mut pipelines = std::array::from_fn(|_| Pipeline { content: new_id("feed:post:p"), ..Pipeline::default() });
    let mut runs: [[_; RUNS]; PIPELINES] = Default::default();
    for &(index, place, tool, trace, succeeds) in moves {
        let pipeline: &mut Pipeline = &mut pipelines[index];
        // A pipeline's last run is a child of its first, if that has begun.
        let parent = Option::clone(&runs[index][0]).filter(|_| place == RUNS - 1);
        let run = runs[index][place].get_or_insert_with(|| {
            world.begin("poster", |run| {
                (run.parent, run.principal) = (parent, Some("dana".into()));
                run.artifacts.insert("prompt".into(), "v7".into());
            })
        });
        let trace_id = trace.map(|trace| format!("{}-{trace}", &pipeline.content[12..]));
        let once = Some(Once { key: new_id("key"), ..Once::default() });
        let call = Gate { trace_id, once, ..about(tool, &pipeline.content) };
        let made = world.make(run, &call, if succeeds { Outcome::Ok } else { Outcome::NotDone });
        let eval = RecordEval { run: run.run_id.to_string(), scenario: "smoke".into(), passed: true, score: None };

        pipeline.runs.insert(run.run_id.to_string());
        pipeline.decisions.insert(made.ruling.decision_id.to_string());
        pipeline.entries.extend(made.entry_id.clone());
        pipeline.ids.extend([run.run_id.to_string(), call.tool_call_id.0, made.ruling.decision_id.0]);
        pipeline.ids.extend(
            [call.content_id, call.trace_id, call.once.map(|once| once.key), made.entry_id].into_iter().flatten(),
        );
        pipeline.ids.extend(made.ruling.approval.map(|approval| approval.approval_id.0));
        pipeline.ids.extend((!succeeds).then(|| world.client.call(&eval).unwrap().eval_id));
    }
    pipelines
}
