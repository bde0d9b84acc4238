//! The coverage algebra against a plain model, and against records that lie.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn sealed(items: &[&str], fingerprints: &[&str]) -> (Coverage, Vec<Step>) {
    let (mut coverage, mut steps) = registered(items, fingerprints);
    let seal = Step::Seal(coverage.seal_for(Bindings::new(), None));
    coverage.apply(&seal).unwrap();
    steps.push(seal);
    (coverage, steps)
}

fn registered(items: &[&str], fingerprints: &[&str]) -> (Coverage, Vec<Step>) {
    let steps = Chunk { items: owned(items), fingerprints: owned(fingerprints) }.into_steps().unwrap();
    (replayed(&steps).unwrap(), steps)
}

/// Through JSON, as after a crash or in a verifier.
fn replayed(steps: &[Step]) -> Result<Coverage, BatchError> {
    let mut coverage = Coverage::default();
    for step in steps {
        let line = serde_json::to_string(step).unwrap();
        assert!(line.len() < 1_000_000, "a step must fit a record");
        coverage.apply(&serde_json::from_str(&line).unwrap())?;
    }
    Ok(coverage)
}

fn owned(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|&text| text.to_owned()).collect()
}

fn report(
    coverage: &mut Coverage,
    started: &[&str],
    outcome: Outcome,
    items: &[&str],
) -> Result<Vec<Step>, BatchError> {
    let steps = coverage.plan_report(&owned(started), &[Ended { outcome, items: owned(items) }])?;
    steps.iter().for_each(|step| coverage.apply(step).unwrap());
    Ok(steps)
}

fn outcome(choice: usize) -> Outcome {
    match choice {
        0 | 1 => Outcome::Completed,
        2 => Outcome::failed(FailureClass::Timeout, None),
        3 => Outcome::failed(FailureClass::Input, None),
        _ => Outcome::Waived { reason: "generated".into() },
    }
}

const NAMES: [&str; 6] = ["a", "b", "c", "d", "e", "f"];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_item_ends_once_under_any_order_of_reports_repeats_and_crashes(
        selected in 0..6usize,
        moves in prop::collection::vec((0..6usize, 0..7usize), 0..30),
        run_failed in prop::bool::weighted(0.1),
    ) {
        let (mut coverage, mut log) = sealed(&NAMES[..selected], &[]);
        let (mut first, mut started) = (BTreeMap::new(), BTreeSet::new());
        for (index, choice) in moves {
            let (item, is_known) = (NAMES[index], index < selected);
            if choice == 6 {
                coverage = replayed(&log).unwrap();
                continue;
            }
            let (answer, is_sound) = match choice {
                5 => (report(&mut coverage, &[item], Outcome::Completed, &[]), is_known && (started.insert(item), true).1),
                _ => (
                    report(&mut coverage, &[], outcome(choice), &[item, item]),
                    is_known && *first.entry(item).or_insert(outcome(choice)) == outcome(choice),
                ),
            };
            prop_assert_eq!(answer.is_ok(), is_sound);
            log.extend(answer.unwrap_or_default());
            prop_assert_eq!((coverage.tally().status, coverage.tally().pending as usize), (Status::Open, selected - first.len()));
        }
        log.push(Step::Close(coverage.manifest_for(run_failed.then_some(FailureClass::Budget))));
        let closed = replayed(&log).unwrap();

        for (item, state) in closed.items(0) {
            match (first.get(item), state) {
                (Some(outcome), _) => prop_assert_eq!(state, ItemState::Ended(outcome)),
                (None, ItemState::Ended(Outcome::Failed(failure))) => {
                    prop_assert_eq!(failure.interrupted, started.contains(item));
                    prop_assert_eq!(failure.class == FailureClass::Budget, run_failed);
                }
                (None, _) => prop_assert!(false, "`{}` vanished", item),
            }
        }
        let completed = first.values().filter(|outcome| **outcome == Outcome::Completed).count();
        let waived = first.values().filter(|outcome| matches!(outcome, Outcome::Waived { .. })).count();
        let failed = selected - completed - waived;
        let status = match (run_failed, completed, failed) {
            (true, ..) | (_, 0, 1..) => Status::Failed,
            (_, 0, 0) => Status::Skipped,
            (_, _, 0) => Status::Complete,
            _ => Status::Partial,
        };
        let [selected, completed, failed, waived] = [selected, completed, failed, waived].map(|count| count as u32);
        prop_assert_eq!(closed.tally(), Tally { status, selected, completed, reused: 0, failed, waived, pending: 0 });
    }
}

#[test]
fn a_manifest_that_hides_a_lost_item_does_not_add_up() {
    let (mut coverage, mut log) = sealed(&["a", "lost"], &[]);
    log.extend(report(&mut coverage, &[], Outcome::Completed, &["a"]).unwrap());
    let honest = coverage.manifest_for(None);
    let tally = Tally { status: Status::Complete, completed: 2, failed: 0, ..honest.tally };
    let closed_with = |manifest| replayed(&[log.clone(), vec![Step::Close(manifest)]].concat());
    assert!(matches!(closed_with(Manifest { tally, cause: None }), Err(BatchError::WrongManifest { .. })));
    assert_eq!(
        closed_with(honest).unwrap().shortfall().unwrap(),
        "partial: 2 selected, 1 completed, 1 failed; `lost` failed (unknown: never reported)"
    );
}

#[test]
fn steps_out_of_order_or_outside_the_scope_are_refused() {
    let (_, log) = sealed(&["a"], &[]);
    let (scope, seal) = (&log[0], &log[1]);
    let ends =
        |outcome, at| Step::Progress(Progress { started: vec![], ended: vec![Ended { outcome, items: vec![at] }] });
    let error = |steps: &[&Step]| replayed(&steps.iter().copied().cloned().collect::<Vec<_>>()).unwrap_err();
    assert_eq!(error(&[scope, scope]), BatchError::Repeated("a".into()));
    assert_eq!(error(&[seal]), BatchError::WrongSeal { sealed: 1, registered: 0 });
    assert_eq!(error(&[scope, seal, scope]), BatchError::Sealed);
    assert_eq!(error(&[scope, &ends(Outcome::Completed, 0)]), BatchError::NotSealed);
    assert_eq!(error(&[scope, seal, &ends(Outcome::Completed, 1)]), BatchError::UnknownItem("#1".into()));
    assert_eq!(error(&[scope, seal, &ends(Outcome::Reused, 0)]), BatchError::Unconfirmed("a".into()));
}

#[test]
fn a_resume_reuses_only_confirmed_fingerprints_and_holds_back_interrupted_items() {
    let items = ["same", "changed", "in flight", "untouched"];
    let (mut parent, _) = sealed(&items, &["1", "1", "1", "1"]);
    report(&mut parent, &["in flight"], Outcome::Completed, &["same", "changed"]).unwrap();
    let resume = |parent: &Coverage, binding: &str, retry| {
        let (mut child, _) = registered(&items, &["1", "2", "1", "1"]);
        let seal = child.seal_for([(binding.to_owned(), "9".to_owned())].into(), Some("run-1".into()));
        child.plan_resume(seal, parent, retry)?.iter().try_for_each(|step| child.apply(step))?;
        Ok(child.items(0).collect::<Report>())
    };
    assert_eq!(resume(&parent, CONCURRENCY, false), Err(BatchError::ParentOpen("run-1".into())));
    parent.apply(&Step::Close(parent.manifest_for(None))).unwrap();
    let careful = resume(&parent, CONCURRENCY, false).unwrap();
    assert_eq!((careful.reused, careful.pending), (owned(&["same"]), owned(&["changed", "untouched"])));
    assert!(careful.failed[0].failure.interrupted);
    assert_eq!(resume(&parent, TIMEOUT, true).unwrap().pending, ["changed", "in flight", "untouched"]);
    assert!(resume(&parent, "model", false).unwrap_err().to_string().contains("`model` was unset and is now `9`"));
}

#[test]
fn a_scope_that_json_escapes_heavily_still_fits_its_records() {
    let items: Vec<_> = (0..100).map(|index| format!("{index}{}", "\u{1}".repeat(4000))).collect();
    let (coverage, _) = sealed(&items.iter().map(String::as_str).collect::<Vec<_>>(), &[]);
    assert_eq!(coverage.tally().selected, 100);
}
