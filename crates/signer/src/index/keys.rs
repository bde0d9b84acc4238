//! The ids under which a record is found.

use sealtrail_evidence::batch::Step;
use sealtrail_evidence::event::{Body, Event, Facts, Note, OverrideAction, RunRegistered};
use sealtrail_protocol::messages::{IdKind, part_of};
use sealtrail_trail::plain_trace_id;

pub fn each_key(event: &Event, visit: &mut impl FnMut(IdKind, &str)) {
    match &event.body {
        Body::RunRegistered(run) => of_run(event, run, visit),
        Body::Decision(decided) => {
            visit(IdKind::Call, &decided.tool_use_id);
            visit(IdKind::Decision, &decided.decision_id);
            visit(IdKind::Policy, &decided.policy_hash.to_string());
            decided.rule_ids.iter().for_each(|rule| visit(IdKind::Rule, rule));
            event
                .facts()
                .and_then(|facts| facts.effect)
                .inspect(|effect| visit(IdKind::Effect, &effect.key.to_string()));
        }
        Body::ApprovalRequest(request) => visit(IdKind::Approval, &request.approval_id),
        Body::RunHeld(hold) | Body::RunQuarantined(hold) => visit(IdKind::Halt, &hold.incident_id),
        Body::Model(exchange) => {
            visit(IdKind::Exchange, &exchange.exchange_id);
            exchange.model.iter().for_each(|model| visit(IdKind::Model, model));
            exchange.tool_uses.iter().for_each(|asked| visit(IdKind::Ask, &asked.id));
        }
        Body::Note(record) => of_note(&record.note, visit),
        _ => {}
    }
    event.facts().inspect(|facts| of_facts(facts, visit));
}

/// Whether any story that holds the record's run needs it.
pub fn concerns_whole_run(event: &Event) -> bool {
    match event.body {
        Body::RunChild { .. } | Body::Input(_) | Body::StateWrite(_) => false,
        _ => part_of(event).is_none(),
    }
}

fn of_run(event: &Event, run: &RunRegistered, visit: &mut impl FnMut(IdKind, &str)) {
    visit(IdKind::Run, &event.run_id);
    visit(IdKind::Tenant, &event.tenant);
    visit(IdKind::Agent, &event.agent_id);
    event.principal.iter().for_each(|principal| visit(IdKind::Principal, principal));
    run.parent_run.iter().for_each(|parent| visit(IdKind::Successor, parent));
    run.analyzes.iter().for_each(|other| visit(IdKind::Remark, other));
}

fn of_note(note: &Note, visit: &mut impl FnMut(IdKind, &str)) {
    match note {
        Note::Eval(eval) => {
            visit(IdKind::Eval, &eval.eval_id);
            visit(IdKind::Scenario, &eval.scenario);
        }
        Note::Rollout(rollout) => {
            visit(IdKind::Rollout, &rollout.rollout_id);
            visit(IdKind::Release, &rollout.release);
        }
        Note::Override(change) => match &change.action {
            OverrideAction::Halt { halt_id, .. } | OverrideAction::Resume { halt_id, .. } => {
                visit(IdKind::Halt, halt_id)
            }
            action => action.effect().iter().for_each(|effect| visit(IdKind::Effect, &effect.key.to_string())),
        },
        Note::Batch(Step::Scope(chunk)) => chunk.items.iter().for_each(|item| visit(IdKind::Item, item)),
        Note::Batch(Step::Seal(seal)) => seal.resumes.iter().for_each(|parent| visit(IdKind::Successor, parent)),
        Note::Batch(_) | Note::Facts => {}
    }
}

fn of_facts(facts: &Facts, visit: &mut impl FnMut(IdKind, &str)) {
    facts.continues.iter().for_each(|run| visit(IdKind::Successor, run));
    facts.content_id.iter().for_each(|id| visit(IdKind::Content, id));
    facts.trace_id.iter().for_each(|id| visit(IdKind::Trace, &plain_trace_id(id)));
    facts.entries.iter().for_each(|entry| visit(IdKind::Entry, &entry.entry_id));
    facts.adopts.iter().for_each(|adopted| visit(IdKind::Decision, &adopted.decision_id));
    facts.model.iter().flat_map(|model| &model.response_id).for_each(|id| visit(IdKind::Exchange, id));
    facts.retrieval.iter().flat_map(|retrieval| &retrieval.documents).for_each(|id| visit(IdKind::Document, id));
    if let Some(batch) = &facts.batch_item {
        visit(IdKind::Member, &batch.run_id);
        visit(IdKind::Item, &batch.item);
    }
    for (name, version) in &facts.artifacts {
        [format!("{name}={version}"), format!("{name}="), version.clone()]
            .iter()
            .for_each(|id| visit(IdKind::Artifact, id));
    }
}
