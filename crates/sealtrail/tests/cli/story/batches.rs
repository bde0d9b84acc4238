//! `sealtrail batch seal`, `report`, `close` and `status`

use sealtrail_evidence::event::BatchItem;
use sealtrail_protocol::messages::Outcome;
use serde_json::json;

use super::{World, assert_says, call, each, words};

fn sealed(world: &World, scope: &str, more: &str) -> String {
    world.sandbox.write("project/scope.txt", scope);
    world.text(&format!("batch seal --scope scope.txt {more}")).trim().to_owned()
}

#[test]
fn an_item_that_nobody_reports_is_caught_by_name() {
    let world = World::new();
    let run = sealed(&world, "a\nb\nc\nlost\n", "--bind commit=4f2a");
    let batch = |line: &str| world.sandbox.run(&words(&format!("--json batch {}", line.replace("RUN", &run))));
    for report in ["a a --completed", "a --completed", "b --failed timeout", "c --waived generated"] {
        batch(&format!("report RUN {report}")).exits(0);
    }
    assert_says(&batch("report RUN lost a --failed input").exits(2).stderr, &["`a` is already completed"]);
    assert_says(&batch("report RUN lost z --completed").exits(2).stderr, &["`z` is not in the batch's scope"]);
    // The signer must find all of this again in its records.
    world.json("down");
    let open = batch("status RUN").exits(1).json();
    assert_eq!((&open["status"], &open["pending"]), (&json!("open"), &json!(["lost"])));

    let closed = batch("close RUN").exits(1).json();
    assert_eq!(
        json!([closed["status"], closed["selected"], closed["completed"], closed["pending"]]),
        json!(["partial", 4, ["a"], []])
    );
    assert_eq!(
        (each(&closed["failed"], "item"), each(&closed["failed"], "class")),
        (vec!["b", "lost"], vec!["timeout", "unknown"])
    );
    assert_eq!(batch("close RUN --failed budget").exits(1).json(), closed);
    batch("report RUN lost --completed").exits(2);
    assert_says(&world.text("explain lost"), &["Item lost: failed (unknown: never reported).", "commit 4f2a"]);
}

#[test]
fn a_resume_needs_a_closed_parent_and_redoes_what_has_another_fingerprint() {
    let world = World::new();
    let parent = sealed(&world, "a\t1\nb\t1\n", "--fingerprints");
    world.json(&format!("batch report {parent} a b --completed"));
    let resume = format!("--fingerprints --resume {parent}");
    assert_says(
        &world.sandbox.run(&words(&format!("batch seal --scope scope.txt {resume}"))).exits(2).stderr,
        &["is still open"],
    );

    world.json(&format!("batch close {parent}"));
    let child = sealed(&world, "a\t1\nb\t2\n", &resume);
    let status = world.sandbox.run(&["--json", "batch", "status", &child]).exits(1).json();
    assert_eq!(json!([status["reused"], status["pending"], status["resumes"]]), json!([["a"], ["b"], parent]));
    assert_says(
        &world.text(&format!("explain {parent}")),
        &[&format!("The batch is complete: 2 selected, 2 completed. Its resumption {child} is open")],
    );
}

#[test]
fn an_item_leads_to_its_calls_and_its_batch_but_not_to_other_items() {
    let world = World::new();
    let batch = sealed(&world, "a.rs\nb.rs\n", "");
    for item in ["a.rs", "b.rs"] {
        let batch_item = Some(BatchItem { run_id: batch.as_str().into(), item: item.into() });
        world.make(&world.begin(&item[..1], |run| run.batch_item = batch_item), &call("review"), Outcome::Ok);
    }
    assert_eq!(each(&world.json("explain a.rs")["runs"], "agent"), ["batch", "a"]);
    assert_eq!(each(&world.json(&format!("explain {batch}"))["runs"], "agent"), ["batch", "a", "b"]);
}

#[test]
fn a_halt_lets_no_further_item_start() {
    let world = World::new();
    let run = sealed(&world, "a\nb\n", "");
    world.json(&format!("halt {run} --reason drill"));
    assert_says(&world.sandbox.run(&["batch", "report", &run, "a", "--started"]).exits(2).stderr, &["drill"]);
    assert_eq!(world.json(&format!("batch report {run} b --completed"))["completed"], 1);
}

#[test]
fn a_scope_of_many_pages_loses_nothing_and_an_empty_one_is_skipped() {
    let world = World::new();
    let items: Vec<_> = (0..5001).map(|number| format!("item-{number}")).collect();
    let run = sealed(&world, &items.join("\n"), "");
    world.json(&format!("batch report {run} --items scope.txt --completed"));
    assert_eq!(world.json(&format!("batch close {run}"))["completed"], json!(items));

    world.sandbox.write("project/padded.txt", "a \n");
    assert_says(&world.sandbox.run(&words("batch seal --scope padded.txt")).stderr, &["part of it, as in `a `"]);

    let empty = sealed(&world, "\n", "");
    assert_eq!(world.sandbox.run(&["--json", "batch", "close", &empty]).exits(1).json()["status"], "skipped");
}

#[test]
fn a_bundle_names_the_lost_item_and_tells_its_story_with_no_home() {
    let world = World::new();
    let run = sealed(&world, "a\nlost\n", "");
    world.json(&format!("batch report {run} a --completed"));
    world.sandbox.run(&["batch", "close", &run]).exits(1);
    world.json(&format!("record eval --scenario nightly --run {run} --failed"));
    world.json(&format!("export {run} -o batch.tkb"));
    world.json("trust -o trust.json");
    assert_says(
        &world.sandbox.run(&words("verify batch.tkb --trust trust.json --strict")).exits(3).stdout,
        &["`lost` failed"],
    );

    let (elsewhere, bundle) = (crate::sandbox(), world.sandbox.path("project/batch.tkb"));
    let told = elsewhere.run(&["explain", bundle.to_str().unwrap()]).exits(0);
    assert_says(&told.stdout, &["The batch is partial", "nightly failed", "lost failed (unknown: never reported)"]);
    elsewhere.write("project/cut.tkb", &std::fs::read(bundle).unwrap()[..900]);
    assert_says(&elsewhere.run(&["explain", "cut.tkb"]).exits(2).stderr, &["is not intact"]);
}
