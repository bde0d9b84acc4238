//! Where work that stopped should go on.

use std::collections::{BTreeMap, BTreeSet};

use sealtrail_evidence::batch::Status as BatchStatus;
use sealtrail_evidence::event::EffectState;

use super::{Call, State, Status, Story};
use crate::Entry;
use crate::words::{clipped, distinct, shell_word};

/// After these, a pipeline still owes a post.
const UNDER_WAY: [&str; 8] =
    ["selected", "transformed", "moderated", "delegated", "received", "evaluated", "guarded", "acknowledged"];

pub(super) fn steps(story: &Story) -> Vec<String> {
    let mut by_content = BTreeMap::<&str, Vec<&Entry>>::new();
    // What policy refused is not to be retried, and a call that may have acted must be resolved first.
    let calls = story.calls().filter(|call| !matches!(call.status, Status::Ok | Status::Error) || is_unresolved(call));
    let not_to_retry: BTreeSet<_> = calls.map(|call| &call.decision_id).collect();
    for entry in &story.trail {
        by_content.entry(entry.content_id()).or_default().push(entry);
    }
    let may_retry = |entry: &Entry| entry.call.as_ref().is_none_or(|call| !not_to_retry.contains(call));
    let of_content = by_content.values().flat_map(|entries| of_content(entries, may_retry));
    distinct(story.calls().filter_map(of_call).chain(of_content).chain(of_batches(story)))
}

/// Whether it may have acted, and only a person can say.
pub fn is_unresolved(call: &Call) -> bool {
    call.status != Status::Denied && call.effect.as_ref().is_some_and(|effect| effect.state == EffectState::Unknown)
}

fn of_call(call: &Call) -> Option<String> {
    if let (Status::Held, Some(approval)) = (call.status, &call.approval) {
        return Some(format!("{} waits for a person: sealtrail approvals show {}", call.tool, approval.approval_id));
    }
    let key = shell_word(&call.effect.as_ref().filter(|_| is_unresolved(call))?.idempotency_key);
    Some(format!("Check whether {} acted, then: sealtrail effects resolve {key} --done, or --not-done", call.tool))
}

/// `entries` are those of one piece of content, oldest first.
fn of_content(entries: &[&Entry], may_retry: impl Fn(&Entry) -> bool) -> Vec<String> {
    let posted: BTreeSet<_> =
        entries.iter().filter(|entry| entry.action() == "posted").map(|entry| &entry.server).collect();
    let last_by_server: BTreeMap<_, _> = entries.iter().map(|&entry| (&entry.server, entry)).collect();
    let stuck = last_by_server.into_values().filter(|last| {
        matches!(last.action(), "failed" | "retrying") && !posted.contains(&last.server) && may_retry(last)
    });
    let retry = |last: &Entry| {
        let cause = last.error().map(|error| format!(" ({})", clipped(&error, 120))).unwrap_or_default();
        let stopped = if last.action() == "failed" { "failed" } else { "was to be retried" };
        format!("Retry {} at {}, where it {stopped}{cause}.", last.content_id(), last.server)
    };
    let mut steps: Vec<_> = stuck.map(retry).collect();
    if let Some(last) = entries.last().filter(|last| UNDER_WAY.contains(&last.action()) && !last.is_refusal())
        && posted.is_empty()
    {
        steps.push(format!(
            "Go on with {}: it was {} at {}, and nothing followed.",
            last.content_id(),
            last.action(),
            last.server
        ));
    }
    steps
}

fn of_batches(story: &Story) -> impl Iterator<Item = String> {
    let batches = story.runs.iter().filter_map(|run| Some((run, run.batch.as_ref()?)));
    let resumed: BTreeSet<_> = batches.clone().filter_map(|(_, batch)| batch.resumes.as_ref()).collect();
    batches.filter(move |(run, _)| !resumed.contains(&run.run_id)).filter_map(|(run, batch)| {
        let when = match (batch.tally.status, run.state) {
            (BatchStatus::Complete | BatchStatus::Skipped, _) => return None,
            (BatchStatus::Open, State::Open) => "If its runner has stopped, run the batch",
            _ => "Run the batch",
        };
        Some(format!("{when} again with --resume {}", run.run_id))
    })
}
