//! What needs a person: approvals, halts, unknown outcomes, failures, incomplete batches and duplicate posts.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use sealtrail_evidence::batch::Status;
use sealtrail_evidence::event::EffectState;
use sealtrail_narrative::Tone;
use sealtrail_narrative::words::{count, list};
use sealtrail_protocol::messages::{
    Approvals, Follow, Health, IdKind, ListEffects, ListRuns, RunOutcome, RunState, RunSummary,
};
use sealtrail_story::runs::outcome;

use super::log_trouble;
use crate::frame::Problem;
use crate::links;
use crate::text::Time;
use crate::visit::Visit;

/// A failure stays on the list until the records have moved on by this much.
pub const RECENT: SignedDuration = SignedDuration::from_hours(7 * 24);
/// Until then, a call of an open run that has no result is taken to be at work.
const LONGEST_CALL: SignedDuration = SignedDuration::from_mins(5);
const MOST_OF_A_KIND: usize = 3;
const MOST_FETCHED: Option<usize> = Some(50);

#[derive(Default)]
pub struct Attention {
    /// What keeps the list from being whole, or calls from being recorded.
    pub alarms: Vec<String>,
    pub groups: Vec<Group>,
}

pub struct Group {
    pub label: &'static str,
    pub tone: Tone,
    pub items: Vec<Item>,
    /// Where all of them are, if there are more.
    pub more: Option<&'static str>,
}

pub struct Item {
    pub what: String,
    pub detail: String,
    pub url: String,
    pub at: Option<Timestamp>,
}

pub fn gather(visit: &Arc<Visit>, newest_run: Result<Option<&RunSummary>, &Problem>) -> Attention {
    let mut attention = Attention::default();
    let of_signer = match (&visit.health, newest_run) {
        (_, Err(problem)) => Err(problem.message()),
        (Some(health), Ok(newest)) => attention.of_signer(visit, health, newest).map_err(|problem| problem.message()),
        (None, Ok(_)) => Ok(()),
    };
    let of_logs = attention.of_logs(visit).map_err(|problem| problem.message());
    attention.alarms.extend([of_signer, of_logs].into_iter().filter_map(Result::err));
    attention
}

impl Attention {
    fn of_signer(&mut self, visit: &Visit, health: &Health, newest: Option<&RunSummary>) -> Result<(), Problem> {
        self.alarms.extend(health.policy_error.iter().map(|why| format!("The policy file is not in force: {why}")));
        self.alarms.extend(health.store_error.iter().map(|why| format!("The signer cannot write: {why}")));

        let waiting = visit.signer.call(&Approvals { all: false, limit: MOST_FETCHED })?.approvals;
        let waiting = waiting.into_iter().map(|approval| Item {
            detail: approval.rule_reason.unwrap_or_else(|| list(&approval.summary.rule_ids)),
            url: links::under("/approvals", &approval.summary.approval_id),
            at: approval.requested_at.instant(),
            what: approval.summary.tool,
        });
        self.add("Waits for approval", Tone::Notice, "/approvals", waiting);

        let halts = health.halts.iter().map(|halt| Item {
            what: format!("Calls of {} are denied", halt.scope),
            detail: halt.reason.clone(),
            url: "/approvals#halts".to_owned(),
            at: halt.at.instant(),
        });
        self.add("Halted", Tone::Bad, "/approvals#halts", halts);

        let since = newest.and_then(|run| run.last_at.instant()?.checked_sub(RECENT).ok());
        let recent = ListRuns { since, limit: MOST_FETCHED, ..ListRuns::default() };
        self.unknown_outcomes(visit, &recent)?;
        let failed = visit.runs(&ListRuns { outcome: Some(RunOutcome::Failed), ..recent.clone() })?.runs;
        let failed = failed.iter().filter(|run| run.batch.is_none()).map(of_run);
        self.add("Run with a failure", Tone::Bad, "/runs?show=failed", failed);
        self.batches(visit, recent)
    }

    fn unknown_outcomes(&mut self, visit: &Visit, recent: &ListRuns) -> Result<(), Problem> {
        let effects =
            visit.signer.call(&ListEffects { state: Some(EffectState::Unknown), limit: MOST_FETCHED })?.effects;
        let keyed = effects.iter().map(|effect| Item {
            what: effect.tool.clone(),
            detail: "It may have acted. Repeats are stopped until someone says.".to_owned(),
            url: "/approvals#unknown".to_owned(),
            at: effect.at.instant(),
        });
        self.add("Outcome unknown", Tone::Notice, "/approvals#unknown", keyed);

        let is_at_work = |run: &RunSummary| {
            let idle = run.last_at.instant().map(|at| Timestamp::now().duration_since(at));
            run.state == RunState::Open && idle.is_some_and(|idle| idle < LONGEST_CALL)
        };
        let mut runs = visit.runs(&ListRuns { outcome: Some(RunOutcome::Unknown), ..recent.clone() })?.runs;
        runs.retain(|run| {
            run.batch.is_none() && !is_at_work(run) && !effects.iter().any(|effect| effect.run_id == run.run_id)
        });
        self.add("No result recorded", Tone::Notice, "/runs?show=unknown", runs.iter().map(of_run));
        Ok(())
    }

    /// A batch that was resumed is no longer the one to look at.
    fn batches(&mut self, visit: &Visit, recent: ListRuns) -> Result<(), Problem> {
        let batches = visit.runs(&ListRuns { batches: true, ..recent })?.runs;
        let mut incomplete = Vec::new();
        for run in batches.iter().filter(|run| !matches!(run.batch, Some(Status::Complete | Status::Skipped))) {
            let keys = vec![IdKind::Successor.of(&run.run_id)];
            let successors = visit.signer.call(&Follow { keys, tenant: Some(run.tenant.clone()) })?.matches;
            if !successors.iter().any(|found| batches.iter().any(|batch| batch.run_id == found.run_id)) {
                incomplete.push(Item { url: links::under("/batches", &run.run_id), ..of_run(run) });
            }
        }
        self.add("Incomplete batch", Tone::Notice, "/runs?show=batches", incomplete);
        Ok(())
    }

    fn of_logs(&mut self, visit: &Arc<Visit>) -> Result<(), Problem> {
        let trouble = log_trouble::get(visit)?;
        // The run that wrote an entry is on the list already.
        let unsigned = trouble.failures.iter().filter(|entry| visit.health.is_none() || entry.run_id().is_none());
        let failures = unsigned.map(|entry| Item {
            what: entry.content_id().to_owned(),
            detail: format!("at {}{}", entry.server, entry.error().map(|why| format!(": {why}")).unwrap_or_default()),
            url: links::story(entry.content_id()),
            at: Some(entry.at),
        });
        self.add("Failed, never posted", Tone::Bad, "/content?action=failed", failures);

        let duplicates = trouble.duplicates.iter().map(|duplicate| Item {
            what: duplicate.content_id.clone(),
            detail: format!("{} to {}", count(duplicate.posts, "post"), duplicate.destination),
            url: links::story(&duplicate.content_id),
            at: duplicate.last_at,
        });
        let recent = duplicates.take_while(|item| item.at >= trouble.since);
        self.add("Duplicate post", Tone::Bad, "/content/duplicates", recent);
        Ok(())
    }

    fn add(&mut self, label: &'static str, tone: Tone, all: &'static str, items: impl IntoIterator<Item = Item>) {
        let mut rest = items.into_iter();
        let items: Vec<_> = rest.by_ref().take(MOST_OF_A_KIND).collect();
        if !items.is_empty() {
            self.groups.push(Group { label, tone, items, more: rest.next().map(|_| all) });
        }
    }
}

fn of_run(run: &RunSummary) -> Item {
    Item { what: run.agent.clone(), detail: outcome(run), url: links::story(&run.run_id), at: run.last_at.instant() }
}
