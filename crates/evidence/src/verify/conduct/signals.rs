//! Single records that call for a warning, bear on assurance, or make claims that this verifier does not check.

use crate::shape::is_one_of;
use crate::verify::Topic;
use crate::verify::assurance::Grounds;
use crate::verify::findings::Findings;
use crate::verify::record::Record;

/// Gaps that say nothing against the records of the run that holds them.
const HARMLESS_GAPS: &str = "approval_expired args_coerced clock_skew degraded_unanchored format_upgrade key_retired witness_failed witness_late";

pub(super) fn see(record: &Record<'_>, grounds: &mut Grounds, findings: &mut Findings) {
    if let Some(claims) = unchecked_claims(record) {
        findings.add(
            Topic::NotChecked,
            format_args!("this verifier does not check {claims}, as at seq {}", record.position.seq),
        );
    }
    match record.kind {
        "run.registered" => registered(record, grounds, findings),
        "capture.gap" => gap(record, findings),
        "trace.tamper" => {
            findings.about(record, Topic::Gaps, format_args!("`{}` was tampered with", record.field("path")))
        }
        "approval.binding_mismatch" => {
            findings.about(record, Topic::Gaps, "a call was refused because its arguments were not the approved ones");
        }
        "approval" => {
            grounds.self_approved |= record.data.get("self_approved").is_true();
            if record.data.get("break_glass").is_true() {
                findings.about(record, Topic::BreakGlass, format_args!("answered by {}", record.field("approver")));
            }
        }
        kind if kind.starts_with("reconcile.") => findings.about(record, Topic::Gaps, record.field("detail")),
        _ => {}
    }
}

fn unchecked_claims(record: &Record<'_>) -> Option<&'static str> {
    let has = |name| record.data.get(name).exists();
    let cites_records = || record.data.get("cites").elements().next().is_some();
    Some(match record.kind {
        "why.finding" => "replay findings",
        "run.registered" if has("replay_of") => "replay runs",
        "review" if has("cites") => "signed findings",
        "approval" if has("approver_kind") && record.field("decision") == "approve" => "approvals by agents",
        "incident.opened" if record.field("trigger") != "operator" || cites_records() => "detected incidents",
        "incident.updated" if cites_records() => "detected incidents",
        _ => return None,
    })
}

fn registered(record: &Record<'_>, grounds: &mut Grounds, findings: &mut Findings) {
    grounds.isolation.insert(record.data.get("signer_isolation").as_str().unwrap_or("unreported").to_owned());
    for (class, _) in record.data.get("fail_modes").members().filter(|(_, mode)| mode.text() == "open") {
        findings.about(record, Topic::FailOpen, format_args!("the class `{class}` fails open"));
    }
}

fn gap(record: &Record<'_>, findings: &mut Findings) {
    let topic = match record.field("kind") {
        "executed_against_policy" => Topic::Unpermitted,
        "decided_not_completed" => Topic::UnknownOutcomes,
        kind if is_one_of(kind, HARMLESS_GAPS) => return,
        _ => Topic::Gaps,
    };
    findings.about(record, topic, format_args!("{}: {}", record.field("kind"), record.field("reason")));
}
