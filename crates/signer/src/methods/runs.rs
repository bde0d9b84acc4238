//! A run's life: registered, open, closing, closed.

use std::sync::Arc;

use sealtrail_evidence::Hash;
use sealtrail_evidence::event::{
    Agent, Artifacts, BatchItem, Body, ClosingReason, ExpiryReason, Facts, Note, RunId, RunRegistered, SIGNER_TENANT,
    Source,
};
use sealtrail_protocol::messages::{CloseRun, Closing, DelegateRun, Delegated, RegisterRun, Registered, RunState};
use sealtrail_protocol::{ErrorCode, new_id};
use serde::{Deserialize, Serialize};

use super::{AGENTS, Context, Method, Serve, expire_approvals, halts, known, method, results};
use crate::Result;
use crate::access::{Caller, Role};
use crate::config::default_tenant;
use crate::content::in_clear;
use crate::log::{Draft, Log, Origin, RunInfo, Txn};
use crate::store::{Fact, LogNumber};

pub const METHODS: &[Method] = &[method::<RegisterRun>(), method::<CloseRun>(), method::<DelegateRun>()];

/// A bundle holds 512 MiB. The rest is for signatures, results still in flight, and proofs.
const LARGEST_RUN: u64 = 350 << 20;

struct Relatives {
    parent: Option<Arc<RunInfo>>,
    continues: Option<Arc<RunInfo>>,
}

/// The run that a conversation is in now.
#[derive(Deserialize, Serialize)]
struct Conversation(RunId);

impl Fact for Conversation {
    const SPACE: &'static str = "conversations";
}

impl Serve for RegisterRun {
    const ROLES: &[Role] = AGENTS;

    fn serve(self, context: &Context<'_>) -> Result<Registered> {
        let Context { signer, caller, .. } = *context;
        let relative = |key: &Option<_>| key.as_ref().map(|key| signer.log.run_for_token(caller, key)).transpose();
        let relatives = Relatives { parent: relative(&self.parent)?, continues: relative(&self.continues)? };
        let tenant = tenant_of(&self, &relatives, caller)?;
        let (tenant_attested, principal) = (is_attested(&self, caller), self.principal.clone());

        let (own_tenant, log) = (tenant.clone(), log_for(&signer.log, &self, &relatives));
        let run_id = match self.conversation.clone() {
            None => context.write_to(log, move |txn, caller| register(txn, caller, own_tenant, self, relatives))?,
            // This is asked before every hook's call, and asking twice is harmless, so no answer is stored.
            Some(conversation) => {
                let key = signer.log.keys.keyed(
                    "conversation",
                    &[&tenant, &caller.name, &self.agent.name, &conversation].map(|part| part.as_bytes()),
                );
                let (caller, wants) = (caller.clone(), signer.log.wanting(|| known([Conversation::key(key)])));
                signer.log.write_to(log, wants, move |txn| {
                    join_conversation(txn, &caller, &key.to_string(), own_tenant, self, relatives)
                })?
            }
        };
        let run_token = signer.log.run_token(&tenant, &run_id, &caller.name);
        let fail_modes = signer.config.fail_modes.clone();
        Ok(Registered { run_id, run_token, tenant, tenant_attested, principal, principal_attested: false, fail_modes })
    }
}

impl Serve for CloseRun {
    const ROLES: &[Role] = AGENTS;

    fn serve(self, context: &Context<'_>) -> Result<Closing> {
        context.write_in(context.run()?, move |txn, run| {
            if txn.ledger(run)?.state != RunState::Open {
                return Err(run.closed());
            }
            self.last_client_seq
                .iter()
                .try_for_each(|last| txn.note_lost_events(run, &last.stream, last.client_seq + 1))?;
            let run_seq = begin_closing(txn, run, ClosingReason::CloseRun)?;
            Ok(Closing { run_id: run.run_id.clone(), state: RunState::Closing, run_seq })
        })
    }
}

impl Serve for DelegateRun {
    const ROLES: &[Role] = AGENTS;

    fn serve(self, context: &Context<'_>) -> Result<Delegated> {
        let run = context.run()?;
        if run.origin.owner != context.caller.name {
            return Err(context.caller.forbid("delegate a run that it did not register"));
        }
        let holder = Caller::name_of(&context.signer.config, &self.identity, &run.tenant);
        let holder = holder.ok_or_else(|| {
            context.caller.forbid(format_args!("delegate to `{}`, which is no identity of its tenant", self.identity))
        })?;
        Ok(Delegated { run_token: context.signer.log.run_token(&run.tenant, &run.run_id, &holder) })
    }
}

/// Refuses to begin anything in a run that is closing or closed. A run that has grown too large closes here.
pub fn require_open(txn: &mut Txn<'_>, run: &Arc<RunInfo>) -> Result<()> {
    let ledger = txn.ledger(run)?;
    match ledger.state {
        RunState::Open if ledger.bytes < LARGEST_RUN => Ok(()),
        RunState::Open => begin_closing(txn, run, ClosingReason::IdleTimeout).and(Err(run.closed())),
        RunState::Closing | RunState::Closed => Err(run.closed()),
    }
}

pub fn begin_closing(txn: &mut Txn<'_>, run: &Arc<RunInfo>, reason: ClosingReason) -> Result<u64> {
    txn.append(run, Draft::new(Body::RunClosing { reason }))
}

/// Writes the final record, after all that was left undone. Does nothing to a run that has one.
pub fn finish(txn: &mut Txn<'_>, run: &Arc<RunInfo>) -> Result<()> {
    match txn.ledger(run)?.state {
        RunState::Closed => return Ok(()),
        RunState::Open => drop(begin_closing(txn, run, ClosingReason::CloseRun)?),
        RunState::Closing => {}
    }
    expire_approvals(txn, run, ExpiryReason::RunFinal, |_| true)?;
    results::note_missing_results(txn, run)?;
    // With the content store off, arguments were kept only for an approver to see.
    if !txn.log.config.content.keep && !txn.ledger(run)?.approvals.is_empty() {
        txn.forget_content(run);
    }
    write_final(txn, run)
}

/// Signs notes in a small run of their own, since the run that they are `about` may be closed for good.
pub fn write_notes(
    txn: &mut Txn<'_>,
    caller: &Caller,
    about: Option<&RunInfo>,
    notes: impl IntoIterator<Item = (Note, Facts)>,
) -> Result<RunId> {
    let tenant = about.map(|run| run.tenant.clone()).or(caller.tenant.clone()).unwrap_or_else(default_tenant);
    // A run's bundle holds its notes, and a bundle is of one log.
    about.iter().try_for_each(|run| txn.enter(run.log()))?;
    let origin = Origin::of_signer();
    let agent = Agent { name: origin.agent.clone(), version: None };
    let run = txn.begin_run(tenant, RunId(new_id("note")), origin);
    let registered =
        RunRegistered { analyzes: about.map(|run| run.run_id.clone()), ..registration(txn, caller, agent) };
    txn.append(&run, Draft { tenant_attested: Some(true), ..Draft::new(Body::RunRegistered(registered)) })?;
    notes.into_iter().try_for_each(|(note, facts)| txn.append(&run, Draft::new(note).with_facts(facts)).map(drop))?;
    write_final(txn, &run).map(|()| run.run_id.clone())
}

pub fn artifacts_in_clear(artifacts: Artifacts) -> Artifacts {
    artifacts.into_iter().map(|(name, version)| (in_clear(&name, 256), in_clear(&version, 256))).collect()
}

fn write_final(txn: &mut Txn<'_>, run: &Arc<RunInfo>) -> Result<()> {
    let ledger = txn.ledger(run)?;
    let last = Body::RunFinal { head_run_seq: ledger.next_seq - 1, head_hash: ledger.head };
    txn.append(run, Draft::new(last)).map(drop)
}

/// A child commits with a record in its parent. Two requests for one id meet in the log that the id picks.
fn log_for(log: &Log, request: &RegisterRun, relatives: &Relatives) -> LogNumber {
    let by_id = |id: &RunId| Hash::of(id.as_bytes()).0[0] % log.store.log_numbers().end;
    relatives.parent.as_ref().map(|parent| parent.log()).or(request.run_id.as_ref().map(by_id)).unwrap_or(log.own())
}

fn tenant_of(request: &RegisterRun, relatives: &Relatives, caller: &Caller) -> Result<String> {
    let of_relatives = || relatives.parent.iter().chain(&relatives.continues).map(|run| &run.tenant);
    let tenant = request
        .tenant
        .as_ref()
        .or(caller.tenant.as_ref())
        .or(of_relatives().next())
        .cloned()
        .unwrap_or_else(default_tenant);
    match caller.sees(&tenant) && tenant != SIGNER_TENANT && of_relatives().all(|theirs| *theirs == tenant) {
        true => Ok(tenant),
        false => Err(caller.forbid(format_args!("register this run for the tenant `{tenant}`"))),
    }
}

/// The owner may name any tenant, so the one that it names is only its word.
fn is_attested(request: &RegisterRun, caller: &Caller) -> bool {
    request.tenant.is_none() || !caller.is_owner()
}

fn join_conversation(
    txn: &mut Txn<'_>,
    caller: &Caller,
    key: &str,
    tenant: String,
    request: RegisterRun,
    mut relatives: Relatives,
) -> Result<RunId> {
    if request.only_find {
        let found = txn.fact(key)?.map(|Conversation(run_id)| run_id);
        return found.ok_or_else(|| ErrorCode::UnknownRun.because("this conversation has no run"));
    }
    if let Some(Conversation(run_id)) = txn.fact(key)? {
        relatives.continues = txn.run(&tenant, &run_id)?;
        if let Some(run) = &relatives.continues
            && txn.state_of(run)? == RunState::Open
        {
            return Ok(run_id);
        }
    }
    let conversation = Conversation(register(txn, caller, tenant, request, relatives)?);
    txn.put(key, &conversation).map(|()| conversation.0)
}

fn register(
    txn: &mut Txn<'_>,
    caller: &Caller,
    tenant: String,
    request: RegisterRun,
    relatives: Relatives,
) -> Result<RunId> {
    let tenant_attested = Some(is_attested(&request, caller));
    let Relatives { parent, continues } = relatives;
    if let Some(run_id) = &request.run_id
        && txn.run(&tenant, run_id)?.is_some()
    {
        return Err(ErrorCode::RunExists.because(format_args!("there is already a run `{run_id}`")));
    }
    let run_id = request.run_id.unwrap_or_else(|| RunId(new_id("run")));
    if let Some(parent) = &parent {
        txn.append(parent, Draft::new(Body::RunChild { run_id: run_id.clone() }))?;
    }

    let agent = Agent { name: in_clear(&request.agent.name, 128), ..request.agent };
    let session = parent.as_ref().map(|parent| parent.origin.session.as_ref().unwrap_or(&parent.run_id).clone());
    let mut chains = continues.as_ref().or(parent.as_ref()).map(|run| run.origin.chains.clone()).unwrap_or_default();
    chains.extend(continues.is_none().then(|| run_id.clone()));
    let origin = Origin {
        agent: agent.name.clone(),
        source: request.source.unwrap_or(Source::Sdk),
        principal: request.principal.map(|principal| in_clear(&principal, 256)),
        owner: caller.name.clone(),
        identity: caller.identity.to_string(),
        session: session.clone(),
        chains,
    };
    let facts = Facts {
        trace_id: request.trace_id.map(|id| in_clear(&id, 128)),
        artifacts: artifacts_in_clear(request.artifacts),
        continues: continues.map(|run| run.run_id.clone()),
        batch_item: request.batch_item.map(|batch| BatchItem { item: in_clear(&batch.item, 4096), ..batch }),
        ..Facts::default()
    };
    let parent_run = parent.map(|parent| parent.run_id.clone());
    let registered =
        RunRegistered { analyzes: request.analyzes, parent_run, session, ..registration(txn, caller, agent) };

    // Read first, so that no error can leave a registered run that a halt has missed.
    let halts = halts::current(txn)?;
    let run = txn.begin_run(tenant, run_id, origin);
    txn.append(&run, Draft { tenant_attested, ..Draft::new(Body::RunRegistered(registered)).with_facts(facts) })?;
    halts.iter().try_for_each(|halt| halt.hold(txn, &run))?;
    Ok(run.run_id.clone())
}

fn registration(txn: &Txn<'_>, caller: &Caller, agent: Agent) -> RunRegistered {
    let (identity, signer_isolation, fail_modes) =
        (caller.identity.clone(), caller.isolation, txn.log.config.fail_modes.clone());
    RunRegistered { agent, identity, signer_isolation, fail_modes, analyzes: None, parent_run: None, session: None }
}
