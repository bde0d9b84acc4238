//! The TRAIL entries of a call. Each names its run and decision, and the signed log gets its digest.

use std::time::Duration;

use sealtrail_evidence::Hash;
use sealtrail_evidence::event::{EffectState, EntryLink, RunId};
use sealtrail_protocol::messages::{ApprovalState, Outcome, Ruling};
use sealtrail_trail::{Entry, Filter, Paging};
use serde_json::{Map, Value, json};

use super::{Call, Ending, ServedBy, details};
use crate::mcp::proxy::Proxy;

pub type Decision<'a> = (&'a RunId, &'a Ruling);

impl Call {
    pub(super) fn log_ending(
        &self,
        proxy: &Proxy,
        decision: Option<Decision>,
        (ending, outcome): (&Ending, Outcome),
        took: Duration,
    ) -> Option<EntryLink> {
        let server_logs_it = self.served_by == ServedBy::ServerThatLogs && !matches!(ending, Ending::Lost(_));
        let action = self.context.action.as_deref().unwrap_or(&self.usual_action);
        if server_logs_it || self.context.draft(action).is_none() {
            return None;
        }
        let settings = proxy.settings.tool(&self.tool);
        let mut details = match outcome {
            Outcome::Ok => details::of_success(ending, settings, action == "posted"),
            _ => json!({ "error": details::of_error(ending, settings) }),
        };
        if outcome == Outcome::Unknown {
            details["outcome"] = "unknown".into();
        }
        details["platform"] = proxy.settings.platform.as_deref().unwrap_or(proxy.trail.writer().server()).into();
        details["attempt"] = self.attempt(proxy, action).into();
        details["duration_ms"] = json!(took.as_millis());
        self.log(proxy, decision, if outcome == Outcome::Ok { action } else { "failed" }, details)
    }

    /// `None` too if no person answered.
    pub(super) fn log_answer(&self, proxy: &Proxy, decision: Decision) -> Option<EntryLink> {
        let approval = decision.1.approval.as_ref()?;
        let answer = match (approval.state, decision.1.decision) {
            (ApprovalState::Rejected, _) => "reject",
            (_, sealtrail_evidence::event::Decision::Deny) => return None,
            _ => "approve",
        };
        let details =
            json!({ "acknowledged_by": approval.approver, "decision": answer, "approval_id": approval.approval_id });
        self.log(proxy, Some(decision), "acknowledged", details)
    }

    pub(super) fn log_guarded(&self, proxy: &Proxy, decision: Decision) -> Option<EntryLink> {
        let details =
            json!({ "guardrail": decision.1.rule_ids.join(", "), "passed": false, "reason": decision.1.reason });
        self.log(proxy, Some(decision), "guarded", details)
    }

    pub(super) fn log_skipped(&self, proxy: &Proxy, decision: Decision) -> Option<EntryLink> {
        let is_unknown = decision.1.earlier.as_ref().is_some_and(|earlier| earlier.state == EffectState::Unknown);
        let reason = if is_unknown { "earlier_outcome_unknown" } else { "duplicate" };
        self.log(proxy, Some(decision), "skipped", json!({ "reason": reason }))
    }

    /// Entries for this content, newest first, but for those that a proxy wrote for another tool or server.
    pub(super) fn earlier_entries(
        &self,
        proxy: &Proxy,
        actions: &[&str],
        paging: Paging,
    ) -> sealtrail_trail::Result<Vec<Entry>> {
        let ids = self.context.content_id.iter().cloned().map(sealtrail_trail::Id::Content).collect();
        let filter = Filter { ids, actions: actions.iter().map(ToString::to_string).collect(), ..Filter::default() };
        let is_foreign = |entry: &Entry, details: Map<String, Value>| {
            let is_other_server = entry.server.as_deref() != Some(proxy.trail.writer().server());
            details.contains_key("sealtrail")
                && (is_other_server || details.get("tool").is_some_and(|tool| *tool != *self.tool))
        };
        let mut entries = proxy.trail.reader().get(&filter, paging)?.entries;
        entries.retain(|entry| !is_foreign(entry, entry.details()));
        Ok(entries)
    }

    /// One more than the failures since the last success. They are read from the log, as a retry is often a new process.
    fn attempt(&self, proxy: &Proxy, action: &str) -> u64 {
        let entries = self.earlier_entries(proxy, &[action, "failed"], Paging::newest(8)).unwrap_or_default();
        let failures: Vec<_> = entries.iter().take_while(|entry| entry.action == "failed").collect();
        let numbered = failures.first().and_then(|entry| entry.details().get("attempt")?.as_u64());
        numbered.unwrap_or_default().max(failures.len() as u64).saturating_add(1)
    }

    fn log(&self, proxy: &Proxy, decision: Option<Decision>, action: &str, mut details: Value) -> Option<EntryLink> {
        let mut draft = self.context.draft(action)?;
        draft.trace_id = self.gate.trace_id.clone().or_else(|| proxy.trace_id.clone());
        details["tool"] = self.tool.as_str().into();
        details["idempotency_key"] = json!(self.gate.once.as_ref().map(|once| &once.key));
        details["sealtrail"] =
            json!(decision.map(|(run_id, ruling)| json!({ "run_id": run_id, "decision_id": ruling.decision_id })));
        details.as_object_mut()?.retain(|_, value| !value.is_null());
        let appended = proxy.note("cannot log a call", proxy.trail.writer().append(draft.with_details(&details)))?;
        link_to(&appended.entry)
    }
}

/// For the line that `mark_trail` answers with.
pub fn link_to_line(proxy: &Proxy, line: &str) -> Option<EntryLink> {
    link_to(&Entry::parse(line.as_bytes(), proxy.trail.writer().path().into())?)
}

fn link_to(entry: &Entry) -> Option<EntryLink> {
    Some(EntryLink { entry_id: entry.entry_id.clone()?, digest: Hash::of(entry.line()), server: entry.server.clone()? })
}
