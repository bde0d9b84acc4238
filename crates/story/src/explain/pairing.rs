//! Finds, in other runs, the call that a model asked for and the model that asked for a call,
//! and the same call at its other gate.

use std::collections::{BTreeMap, HashMap};

use sealtrail_evidence::event::Source;
use sealtrail_narrative::{Ask, Call, Gating, ModelCall, Run, Story};
use sealtrail_protocol::messages::{AskAndCall, CompareArguments, IdKind, Key, MOST_KEYS_A_REQUEST};
use sealtrail_protocol::{Client, ClientError};

use super::Error;
use super::signed::{Extent, by_run};
use super::walk::Walk;

impl Walk<'_> {
    /// A run that has the same call id joins the story only if it really holds the other half.
    pub fn pair_asks_with_calls(&mut self) -> Result<(), Error> {
        let near = |kind: IdKind, id: &str, seq| Key { near: Some(seq), ..kind.of(id) };
        let mut keys = Vec::new();
        for run in self.runs.values().map(|fetched| &fetched.run) {
            keys.extend(open_asks(run).map(|(model, ask)| near(IdKind::Call, &ask.id, model.seq)));
            keys.extend(unasked_calls(run).map(|call| near(IdKind::Ask, &call.tool_call_id, call.seq)));
            keys.extend(calls_with_two_gates(run).map(|call| near(IdKind::Call, &call.tool_call_id, call.seq)));
        }
        keys.retain(|key| self.followed.insert(key));
        for (name, seqs) in by_run(&self.matches(&keys, self.tenant.clone())?) {
            let Some(other) = self.read(&name, Extent::Around(seqs))? else { continue };
            let mut own = self.runs.values().map(|fetched| &fetched.run).filter(|run| run.tenant == name.tenant);
            if self.runs.contains_key(&name) || own.any(|run| share_a_call(run, &other.run)) {
                self.runs.insert(name, other);
            }
        }
        Ok(())
    }
}

pub fn compare_arguments(signer: &Client, story: &mut Story) -> Result<(), ClientError> {
    let seqs: HashMap<_, _> = story.calls().map(|call| (&call.decision_id, call.seq)).collect();
    let asks = story.models().flat_map(|model| model.tool_uses.iter().map(move |ask| (model, ask)));
    let paired = asks.filter_map(|(model, ask)| {
        let decision = ask.decision_id.as_ref()?;
        Some((
            decision.clone(),
            AskAndCall { id: ask.id.clone(), asked_seq: model.seq, gated_seq: *seqs.get(decision)? },
        ))
    });
    let mut same = BTreeMap::new();
    for chunk in paired.collect::<Vec<_>>().chunks(MOST_KEYS_A_REQUEST) {
        let (decisions, pairs): (Vec<_>, _) = chunk.iter().cloned().unzip();
        let answers = decisions.into_iter().zip(signer.call(&CompareArguments { pairs })?.same);
        same.extend(answers.filter_map(|(decision, answer)| Some((decision, answer?))));
    }
    story.note_arguments(&same);
    Ok(())
}

/// Whether one call can pass both: a host's hook, and then the proxy.
pub fn are_two_gates(one: Source, other: Source) -> bool {
    matches!((one, other), (Source::Hook, Source::Proxy) | (Source::Proxy, Source::Hook))
}

fn share_a_call(one: &Run, other: &Run) -> bool {
    let is_gated_twice = || {
        let calls: HashMap<_, _> = calls_with_two_gates(one).map(|call| (&call.tool_call_id, call)).collect();
        other.calls.iter().any(|call| calls.get(&call.tool_call_id).is_some_and(|first| first.is_same_as(call)))
    };
    asks_of(one, other) || asks_of(other, one) || (are_two_gates(one.source, other.source) && is_gated_twice())
}

fn calls_with_two_gates(run: &Run) -> impl Iterator<Item = &Call> {
    run.calls.iter().filter(|call| matches!(run.source, Source::Hook | Source::Proxy) && call.tool.starts_with("mcp:"))
}

/// Whether a model in `asking` asked for a call in `gating`.
fn asks_of(asking: &Run, gating: &Run) -> bool {
    let calls: HashMap<_, _> = unasked_calls(gating).map(|call| (&call.tool_call_id, call)).collect();
    open_asks(asking).any(|(model, ask)| calls.get(&ask.id).is_some_and(|call| ask.fits(model.last_at, call)))
}

fn open_asks(run: &Run) -> impl Iterator<Item = (&ModelCall, &Ask)> {
    let asks = run.models.iter().flat_map(|model| model.tool_uses.iter().map(move |ask| (model, ask)));
    asks.filter(|(_, ask)| ask.gating == Gating::NeverGated)
}

fn unasked_calls(run: &Run) -> impl Iterator<Item = &Call> {
    run.calls.iter().filter(|call| call.asked_by.is_none())
}
