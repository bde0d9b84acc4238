//! Sums a run up, one record at a time.

use sealtrail_evidence::batch::{Status, Step};
use sealtrail_evidence::event::{Answer, Body, Decision, Eval, Event, ModelExchange, Note, Phase};
use sealtrail_protocol::messages::{Measures, RunState, RunSummary};

pub fn begin(number: u64, first: &Event) -> RunSummary {
    RunSummary {
        run_id: first.run_id.clone(),
        seq: number,
        tenant: first.tenant.clone(),
        agent: first.agent_id.clone(),
        principal: first.principal.clone(),
        source: first.source,
        started_at: first.ts.clone(),
        analyzes: if let Body::RunRegistered(run) = &first.body { run.analyzes.clone() } else { None },
        ..RunSummary::default()
    }
}

/// Gives whether the record brings a new version of an artifact.
pub fn take_artifacts(summary: &mut RunSummary, event: &Event) -> bool {
    let mut is_news = false;
    for (name, version) in event.facts().into_iter().flat_map(|facts| &facts.artifacts) {
        let before = summary.artifacts.insert(name.clone(), version.clone());
        if before.as_ref() != Some(version) {
            summary.changed.extend(before.map(|_| name.clone()));
            is_news = true;
        }
    }
    is_news
}

pub fn count(summary: &mut RunSummary, event: &Event) {
    summary.records += 1;
    summary.last_at.clone_from(&event.ts);
    match &event.body {
        Body::Decision(decided) => {
            summary.calls += 1;
            summary.denied += u64::from(decided.decision == Decision::Deny);
            summary.unknown += u64::from(matches!(decided.decision, Decision::Allow | Decision::Flag));
        }
        Body::ApprovalAnswer(answer) => summary.denied += u64::from(answer.decision == Answer::Reject),
        Body::ApprovalConsumed { .. } => summary.unknown += 1,
        Body::Result(result) => {
            summary.failed += u64::from(!result.ok);
            summary.unknown = summary.unknown.saturating_sub(1);
            summary.measures.call_ms.add(result.duration_ms.map(|time| time as f64));
        }
        Body::Model(exchange) if exchange.phase == Phase::Response => measure(&mut summary.measures, exchange, event),
        Body::Note(record) => match &record.note {
            Note::Batch(Step::Close(manifest)) => summary.batch = Some(manifest.tally.status),
            Note::Batch(_) => summary.batch = Some(Status::Open),
            _ => {}
        },
        Body::RunClosing { .. } => summary.state = RunState::Closing,
        Body::RunFinal { .. } => summary.state = RunState::Closed,
        _ => {}
    }
}

pub fn count_eval(judged: &mut RunSummary, eval: &Eval) {
    judged.measures.eval_passes.add(Some(eval.passed.into()));
    judged.measures.eval_scores.add(eval.score);
}

fn measure(measures: &mut Measures, exchange: &ModelExchange, event: &Event) {
    let has_failed = exchange.error.is_some() || exchange.status.is_some_and(|status| status >= 400);
    measures.model_failures.add(Some(has_failed.into()));
    // What broke off would make a version look cheap and fast.
    if !has_failed && !event.facts().and_then(|facts| facts.model.as_ref()).is_some_and(|model| model.aborted) {
        measures.model_ms.add(exchange.duration_ms.map(|time| time as f64));
        measures.input_tokens.add(exchange.usage.map(|usage| usage.all_input_tokens() as f64));
        measures.output_tokens.add(exchange.usage.map(|usage| usage.output_tokens as f64));
    }
}
