//! Idempotency keys. A key is taken in the commit that permits its call, and only proof frees it.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use sealtrail_evidence::event::{DecisionId, Effect, EffectState, OverrideAction};
use sealtrail_evidence::{Commitment, Hash};
use sealtrail_policy::Verdict;
use sealtrail_protocol::ErrorCode;
use sealtrail_protocol::messages::{
    EarlierEffect, EffectSummary, EffectVerdict, Effects, ListEffects, Once, OverrideEffect, rules,
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::judging::{Judged, denial};
use super::operations::record_override;
use super::{Context, Method, OPERATORS, READERS, Serve, method};
use crate::access::Role;
use crate::content::in_clear;
use crate::keys::Keys;
use crate::log::{RunInfo, Txn};
use crate::store::{Fact, FactKey, Position, StoreError};
use crate::{Result, clock};

pub const METHODS: &[Method] = &[method::<ListEffects>(), method::<OverrideEffect>()];

/// A call's wish for a key.
pub struct Claim {
    key: Commitment,
    args: Commitment,
    once: Once,
    twin: Option<Box<Claim>>,
}

/// Why a claim fails.
pub struct Taken {
    pub verdict: Verdict,
    pub effect: Effect,
    pub earlier: EarlierEffect,
}

#[derive(Deserialize, Serialize)]
pub struct EffectKey {
    pub summary: EffectSummary,
    args: Commitment,
    holder: Option<DecisionId>,
    /// The record whose content is the result, if that may be given out again.
    result_seq: Option<Position>,
    window: Option<Duration>,
    expires: Option<Timestamp>,
    /// A person freed it, which outweighs any log.
    overridden: bool,
    /// The other key that its holder took.
    twin: Option<Commitment>,
}

impl Fact for EffectKey {
    const SPACE: &'static str = "effects";
    const IS_PRUNED: bool = false;

    fn is_open(&self) -> bool {
        self.summary.state == EffectState::Unknown
    }

    fn expires(&self) -> Option<Timestamp> {
        self.expires
    }
}

/// A key as records name it.
pub fn commitment(keys: &Keys, tenant: &str, key: &str) -> Commitment {
    keys.keyed("effect key", &[tenant.as_bytes(), key.as_bytes()])
}

impl Claim {
    pub fn new(keys: &Keys, tenant: &str, once: Once, args: &Hash) -> Self {
        let twin = once.twin.clone().map(|key| Once { key, same_args: true, ..Once::default() });
        let twin = twin.map(|twin| Box::new(Self::new(keys, tenant, twin, args)));
        Self { key: commitment(keys, tenant, &once.key), args: keys.keyed("effect arguments", &[&args.0]), once, twin }
    }

    pub fn fact_keys(&self) -> impl Iterator<Item = FactKey> {
        self.twin.iter().map(|twin| twin.key).chain([self.key]).map(EffectKey::key)
    }

    pub fn effect(&self, is_permitted: bool) -> Effect {
        Effect { key: self.key, state: if is_permitted { EffectState::Unknown } else { EffectState::Free } }
    }

    pub fn check(&self, txn: &mut Txn<'_>, run: &RunInfo, judged: &Judged) -> Result<Option<Taken>> {
        if let Some(twin) = &self.twin
            && let Some(taken) = twin.check(txn, run, judged)?
        {
            return Ok(Some(taken));
        }
        let known = match txn
            .fact::<EffectKey>(&self.key.to_string())?
            .filter(|known| known.expires.is_none_or(|end| txn.now < end))
        {
            Some(known) if known.summary.state != EffectState::Free => known,
            known if self.once.done_elsewhere && !known.as_ref().is_some_and(|known| known.overridden) => {
                // Stored, so that `effects release` has something to release.
                let done = self.held(txn, run, judged, None, false).ended(EffectState::Done, txn.now);
                txn.put(&self.key.to_string(), &done).map(|()| done)?
            }
            _ => return Ok(None),
        };
        let EffectSummary { state, run_id, at, .. } = known.summary.clone();
        let is_reused = self.once.same_args && known.holder.is_some() && known.args != self.args;
        let verdict = match state {
            _ if is_reused => denial(
                rules::EFFECT_KEY_REUSED,
                "This idempotency key was already used with other arguments.",
                "Use a new key for a new action.",
            ),
            EffectState::Done => denial(
                rules::EFFECT_DONE,
                "This was already done.",
                "Go on. To do it again on purpose, a person runs `sealtrail effects release`.",
            ),
            _ => denial(
                rules::EFFECT_UNKNOWN,
                "The outcome of an earlier attempt is unknown: it may have acted, or may still be running.",
                "Do not try another way. A person checks whether it happened, then runs `sealtrail effects resolve`.",
            ),
        };
        let findings = vec![format!("the key `{}`, in the run {run_id} at {at}", known.summary.idempotency_key)];
        let result = if is_reused { None } else { known.result(txn)? };
        let (verdict, earlier) = (Verdict { findings, ..verdict }, EarlierEffect { state, run_id, at, result });
        Ok(Some(Taken { verdict, effect: Effect { key: self.key, state }, earlier }))
    }

    pub fn take(&self, txn: &mut Txn<'_>, run: &RunInfo, judged: &Judged, holder: &DecisionId) -> Result<()> {
        let mut take = |claim: &Self, twin: Option<Commitment>| -> Result<()> {
            let overridden = txn.fact::<EffectKey>(&claim.key.to_string())?.is_some_and(|known| known.overridden);
            let held = EffectKey { twin, ..claim.held(txn, run, judged, Some(holder.clone()), overridden) };
            txn.put(&claim.key.to_string(), &held)
        };
        self.twin.iter().try_for_each(|twin| take(twin, Some(self.key)))?;
        take(self, self.twin.as_ref().map(|twin| twin.key))
    }

    fn held(
        &self,
        txn: &Txn<'_>,
        run: &RunInfo,
        judged: &Judged,
        holder: Option<DecisionId>,
        overridden: bool,
    ) -> EffectKey {
        let summary = EffectSummary {
            idempotency_key: in_clear(&self.once.key, 8192),
            commitment: self.key,
            state: EffectState::Unknown,
            tenant: run.tenant.clone(),
            run_id: run.run_id.clone(),
            tool_call_id: judged.call_id.clone(),
            tool: judged.tool.clone(),
            at: txn.ts().to_owned(),
        };
        let window = self.once.window_secs.map(|seconds| Duration::from_secs(seconds.into()));
        EffectKey { summary, args: self.args, holder, result_seq: None, window, expires: None, overridden, twin: None }
    }
}

impl EffectKey {
    /// Whether it could be this after a call that held it was done, given the keys that people have overridden.
    pub fn may_follow_success(&self, is_overridden: impl Fn(&Commitment) -> bool) -> bool {
        let was_overridden = self.twin.iter().chain([&self.summary.commitment]).any(is_overridden);
        self.summary.state == EffectState::Done || self.window.is_some() || was_overridden
    }

    /// An unknown outcome outlasts any window.
    fn ended(mut self, state: EffectState, now: Timestamp) -> Self {
        self.summary.state = state;
        self.expires = self.window.filter(|_| state != EffectState::Unknown).map(|window| clock::after(now, window));
        self
    }

    /// Stores it, and the same state under its twin, unless another call has taken that since.
    fn put(&self, txn: &mut Txn<'_>) -> Result<()> {
        if let Some(key) = self.twin.map(|key| key.to_string())
            && let Some(twin) = txn.fact::<Self>(&key)?.filter(|twin| twin.holder == self.holder)
        {
            let twin = twin.ended(self.summary.state, txn.now);
            txn.put(&key, &Self { result_seq: self.result_seq, overridden: self.overridden, ..twin })?;
        }
        txn.put(&self.summary.commitment.to_string(), self)
    }

    fn result(&self, txn: &Txn<'_>) -> Result<Option<Box<RawValue>>> {
        let Some(sealed) = self.result_seq.map(|seq| txn.content(seq)).transpose()?.flatten() else { return Ok(None) };
        let run = txn.run(&self.summary.tenant, &self.summary.run_id)?;
        Ok(run.and_then(|run| run.secret.open(sealed)).filter(|content| !content.cut).map(|content| content.json))
    }
}

/// Notes how the call that holds a key ended.
pub fn settle(txn: &mut Txn<'_>, effect: Effect, holder: &DecisionId, result_seq: Option<Position>) -> Result<()> {
    match txn.fact::<EffectKey>(&effect.key.to_string())? {
        // A person may have freed it while the call was still running. Its success counts all the same.
        Some(known)
            if known.holder.as_ref() == Some(holder) && (known.is_open() || effect.state == EffectState::Done) =>
        {
            EffectKey { result_seq, ..known.ended(effect.state, txn.now) }.put(txn)
        }
        _ => Ok(()),
    }
}

impl Serve for ListEffects {
    const ROLES: &[Role] = READERS;

    fn serve(self, context: &Context<'_>) -> Result<Effects> {
        let wanted = |key: &EffectKey| {
            context.caller.sees(&key.summary.tenant) && self.state.is_none_or(|state| state == key.summary.state)
        };
        let keys = context.signer.log.store.newest_facts(
            self.state == Some(EffectState::Unknown),
            self.limit.unwrap_or(100),
            wanted,
        )?;
        Ok(Effects { effects: keys.into_iter().map(|key| key.summary).collect() })
    }
}

impl Serve for OverrideEffect {
    const ROLES: &[Role] = OPERATORS;

    fn serve(self, context: &Context<'_>) -> Result<EffectSummary> {
        let key = find(context, &self.key)?;
        context.write(move |txn, caller| {
            let known: EffectKey = txn.fact(&key.to_string())?.ok_or_else(|| unknown_key(&self.key))?;
            let refuse = |cause: &str| Err(ErrorCode::Conflict.because(format_args!("the key `{}` {cause}", self.key)));
            let state = match (known.summary.state, self.verdict) {
                (EffectState::Unknown, EffectVerdict::Done) => EffectState::Done,
                (EffectState::Unknown, EffectVerdict::NotDone) | (EffectState::Done, EffectVerdict::Release) => {
                    EffectState::Free
                }
                (EffectState::Unknown, EffectVerdict::Release) => {
                    return refuse("has an unknown outcome; `effects resolve` it first");
                }
                (EffectState::Done, _) => return refuse("is already done; `effects release` lets it happen again"),
                (EffectState::Free, _) => return refuse("is already free"),
            };
            let effect = Effect { key, state };
            let action = match self.verdict {
                EffectVerdict::Release => OverrideAction::ReleaseEffect { effect },
                EffectVerdict::Done | EffectVerdict::NotDone => OverrideAction::ResolveEffect { effect },
            };
            let about = txn.run(&known.summary.tenant, &known.summary.run_id)?;
            record_override(txn, caller, about.as_ref().map(Arc::as_ref), action, &self.reason)?;
            let changed =
                EffectKey { overridden: state == EffectState::Free, result_seq: None, ..known.ended(state, txn.now) };
            changed.put(txn).map(|()| changed.summary)
        })
    }
}

/// Takes the key itself, its commitment, or the key as `effects list` shows it.
fn find(context: &Context<'_>, text: &str) -> Result<Commitment> {
    let (log, caller) = (&context.signer.log, context.caller);
    let tenants = caller.tenant.clone().map_or_else(|| log.store.tenants(), |own| Ok(vec![own]))?;
    let candidates = tenants.iter().map(|tenant| commitment(&log.keys, tenant, text)).chain(text.parse().ok());
    let stored: Vec<_> =
        candidates.map(|key| log.store.fact::<EffectKey>(&key.to_string())).collect::<Result<_, StoreError>>()?;
    let mut found: Vec<_> = stored.into_iter().flatten().filter(|key| caller.sees(&key.summary.tenant)).collect();
    if found.is_empty() {
        found = log.store.newest_facts(false, 2, |key: &EffectKey| {
            caller.sees(&key.summary.tenant) && key.summary.idempotency_key == text
        })?;
    }
    match found.as_slice() {
        [] => Err(unknown_key(text)),
        [only] => Ok(only.summary.commitment),
        _ => Err(ErrorCode::Conflict.because(format_args!(
            "several keys read `{text}`; name one by its `commitment` in `effects list --json`"
        ))),
    }
}

fn unknown_key(key: &str) -> sealtrail_protocol::RpcError {
    ErrorCode::UnknownToolCall.because(format_args!("there is no key `{key}`; `sealtrail effects list` shows them"))
}
