//! Where a person steps in: the calls that wait, the outcomes that are unknown, and the halts.

use askama::Template;
use axum::Extension;
use axum::extract::{Path, Query};
use sealtrail_evidence::event::{EffectState, HaltScope};
use sealtrail_narrative::words::{count, list as listed, version};
use sealtrail_narrative::{Call, Status};
use sealtrail_protocol::messages::{
    ActiveHalt, ApprovalDetail, ApprovalState, Approvals, EffectSummary, IdKind, ListEffects, ShowApproval,
};
use sealtrail_story::explain::Excerpt;
use serde::Deserialize;

use super::changes::{Done, switch_url};
use super::story::Timeline;
use crate::frame::{Served, page};
use crate::pager::Pager;
use crate::text::{self, Time};
use crate::visit::{Visit, Visiting};
use crate::{json, links};

const MOST_WAITING: usize = 10_000;
const MOST_LISTED: usize = 50;
const MOST_ANSWERED: usize = 10;
const RECORDS_BEFORE: u64 = 24;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Choice {
    page: usize,
    done: Option<Done>,
}

#[derive(Template)]
#[template(path = "approvals.html")]
struct Desk<'a> {
    visit: &'a Visit,
    done: Option<Done>,
    waiting: &'a [ApprovalDetail],
    pager: Pager,
    unknown: &'a [EffectSummary],
    unknown_left_out: usize,
    halts: &'a [ActiveHalt],
    answered: &'a [ApprovalDetail],
}

#[derive(Template)]
#[template(path = "approval.html")]
struct Approval<'a> {
    visit: &'a Visit,
    approval: &'a ApprovalDetail,
    call: Option<&'a Call>,
    earlier: Timeline<'a>,
    calls_left_out: u64,
}

pub async fn list(Extension(visit): Visiting, Query(choice): Query<Choice>) -> Served {
    let approvals = |all, limit| visit.ask(&Approvals { all, limit: Some(limit) });
    let pager = Pager::new("/approvals".to_owned(), "", choice.page, visit.waiting());
    let waiting = approvals(false, (pager.range().end + 1).min(MOST_WAITING))?.map(|found| found.approvals);
    let waiting = waiting.unwrap_or_default();
    let shown = pager.range().start.min(waiting.len())..pager.range().end.min(waiting.len());

    let mut answered = approvals(true, MOST_LISTED)?.map(|found| found.approvals).unwrap_or_default();
    answered.retain(|approval| approval.summary.state != ApprovalState::Requested);
    answered.truncate(MOST_ANSWERED);

    let unknown = visit.ask(&ListEffects { state: Some(EffectState::Unknown), limit: Some(MOST_LISTED) })?;
    let unknown = unknown.map(|found| found.effects).unwrap_or_default();
    let (all_unknown, halts) = visit.health.as_ref().map_or((0, &[][..]), |now| (now.unknown_effects, &now.halts));
    let desk = Desk {
        visit: &visit,
        done: choice.done,
        waiting: &waiting[shown],
        pager,
        unknown: &unknown,
        unknown_left_out: all_unknown.saturating_sub(unknown.len()),
        halts,
        answered: &answered,
    };
    page("Approvals", &desk)
}

pub async fn show(Extension(visit): Visiting, Path(id): Path<String>) -> Served {
    let missing = || crate::frame::Problem::not_found("no call has asked for an approval yet");
    let approval = visit.ask(&ShowApproval { id })?.ok_or_else(missing)?;
    let excerpt = Excerpt::read(&visit.signer, &IdKind::Approval.of(&approval.summary.approval_id), RECORDS_BEFORE)?;
    let call = excerpt.call();
    let mut moments = sealtrail_narrative::Telling::of(&excerpt.0).timeline;
    moments.retain(|moment| call.is_none_or(|call| moment.at < call.at));
    let moments: Vec<_> = moments.iter().enumerate().collect();
    let earlier = Timeline::new(&excerpt.0, &moments[moments.len().saturating_sub(MOST_LISTED)..], true);
    let calls_left_out = excerpt.0.runs.iter().map(|run| run.calls_left_out).sum();
    let title = format!("Approval of {}", approval.summary.tool);
    page(&title, &Approval { visit: &visit, approval: &approval, call, earlier, calls_left_out })
}

impl Approval<'_> {
    /// A tone, and what became of the call.
    fn outcome(&self) -> (&'static str, &'static str) {
        match (self.approval.summary.state, self.call.map(|call| call.status)) {
            (ApprovalState::Requested, _) => ("notice", "This call is held until a person answers."),
            (ApprovalState::Approved, _) => ("good", "Approved. The call may now run once, with these arguments."),
            (ApprovalState::Consumed, Some(Status::Ok)) => ("good", "Approved, and the call ran."),
            (ApprovalState::Consumed, Some(Status::Error)) => ("bad", "Approved. The call ran and failed."),
            (ApprovalState::Consumed, _) => ("notice", "Approved, and the call was sent. No result is recorded yet."),
            (ApprovalState::Rejected, _) => ("bad", "Rejected. The call did not run."),
            (ApprovalState::Expired, _) => ("quiet", "This approval expired. The call did not run."),
            (ApprovalState::Cancelled, _) => ("quiet", "The call was given up, and did not run."),
        }
    }

    fn halt_url(&self) -> String {
        switch_url("/halt", &HaltScope::Run(self.approval.summary.run_id.clone()))
    }
}

/// A tone and a word.
fn verdict(approval: &ApprovalDetail) -> (&'static str, &'static str) {
    match approval.summary.state {
        ApprovalState::Requested => ("notice", "waiting"),
        ApprovalState::Approved | ApprovalState::Consumed => ("good", "approved"),
        ApprovalState::Rejected => ("bad", "rejected"),
        ApprovalState::Expired => ("quiet", "expired"),
        ApprovalState::Cancelled => ("quiet", "cancelled"),
    }
}
