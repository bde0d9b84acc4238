//! The kill switch. A halt is written into every open run that it covers, and into each one registered later.

use std::sync::Arc;

use sealtrail_evidence::event::{
    Body, ClosingReason, ExpiryReason, Facts, HaltId, HaltScope, Hold, HoldScope, InFlight, OverrideAction, Resumption,
    RunId,
};
use sealtrail_protocol::messages::{
    ActiveHalt, Halt, HoldRun, IdentitySwitched, QuarantineRun, Resume, ResumeRun, RunState, RunSwitched, Suspend,
    Unsuspend,
};
use sealtrail_protocol::{ErrorCode, new_id};
use serde::{Deserialize, Serialize};

use super::operations::record_override;
use super::{Context, Method, OPERATORS, Serve, begin_closing, expire_approvals, method};
use crate::Result;
use crate::access::{Caller, Role};
use crate::content::in_clear;
use crate::log::{Draft, Ledger, RunInfo, SINGLETON, Txn};
use crate::store::Fact;

pub const METHODS: &[Method] = &[
    method::<Halt>(),
    method::<Resume>(),
    method::<HoldRun>(),
    method::<ResumeRun>(),
    method::<QuarantineRun>(),
    method::<Suspend>(),
    method::<Unsuspend>(),
];

/// The format's limit.
const MOST_IN_FLIGHT: usize = 1024;

#[derive(Default, Deserialize, Serialize)]
pub struct Halts(pub Vec<StoredHalt>);

#[derive(Clone, Deserialize, Serialize)]
pub struct StoredHalt {
    pub halt: ActiveHalt,
    /// For a run's halt, the chain of continued runs that it is in.
    chain: Option<RunId>,
    /// A quarantine, which nobody can lift.
    is_for_good: bool,
}

/// A scope, with its run found.
struct Target {
    scope: HaltScope,
    run: Option<Arc<RunInfo>>,
}

impl Fact for Halts {
    const SPACE: &'static str = "halts";
}

pub fn current(txn: &Txn<'_>) -> Result<Vec<StoredHalt>> {
    Ok(txn.steady_fact::<Halts>(SINGLETON)?.unwrap_or_default().0)
}

/// Why the run takes no calls, if it is halted.
pub fn reason(ledger: &Ledger) -> Option<String> {
    ledger.held_by.first().map(|(_, reason)| in_clear(&format!("An operator halted this run: {reason}"), 1024))
}

impl StoredHalt {
    /// Holds the run if the halt covers it.
    pub fn hold(&self, txn: &mut Txn<'_>, run: &Arc<RunInfo>) -> Result<()> {
        if !self.covers(run) {
            return Ok(());
        }
        let ActiveHalt { halt_id, scope, by, reason, .. } = self.halt.clone();
        expire_approvals(
            txn,
            run,
            if self.is_for_good { ExpiryReason::Quarantine } else { ExpiryReason::Hold },
            |_| true,
        )?;
        let ledger = txn.ledger(run)?;
        let in_flight = ledger.in_flight().into_iter().rev().take(MOST_IN_FLIGHT).map(|call| InFlight {
            run_id: run.run_id.clone(),
            tool_call_id: call.id().clone(),
            decision_id: call.decided.decision_id.clone(),
        });
        let own_scope = HoldScope { kind: "run".to_owned(), id: run.run_id.to_string() };
        let hold = Hold { incident_id: halt_id, scope: own_scope, by, reason, in_flight: in_flight.collect() };
        let body = if self.is_for_good { Body::RunQuarantined(hold) } else { Body::RunHeld(hold) };
        txn.append(run, Draft::new(body).with_facts(Facts { halt: Some(scope), ..Facts::default() })).map(drop)
    }

    fn covers(&self, run: &RunInfo) -> bool {
        self.halt.tenant.as_ref().is_none_or(|tenant| *tenant == run.tenant)
            && match &self.halt.scope {
                HaltScope::Run(_) => self.chain.as_ref().is_some_and(|chain| run.origin.chains.contains(chain)),
                HaltScope::Agent(agent) => *agent == run.origin.agent,
                HaltScope::Identity(identity) => *identity == run.origin.identity,
                HaltScope::All => true,
            }
    }
}

impl Target {
    fn find(context: &Context<'_>, scope: HaltScope) -> Result<Self> {
        let HaltScope::Run(id) = &scope else { return Ok(Self { scope, run: None }) };
        let run = RunInfo::from_row(context.signer.log.find_run(context.caller, None, id)?)?;
        Ok(Self { scope: HaltScope::Run(run.run_id.clone()), run: Some(run) })
    }

    fn tenant(&self, caller: &Caller) -> Option<String> {
        self.run.as_ref().map(|run| run.tenant.clone()).or(caller.tenant.clone())
    }

    fn is(&self, stored: &StoredHalt, caller: &Caller) -> bool {
        stored.halt.tenant == self.tenant(caller)
            && self
                .run
                .as_ref()
                .map_or(stored.halt.scope == self.scope, |run| stored.chain.as_ref() == Some(run.chain()))
    }
}

fn halt(context: &Context<'_>, scope: HaltScope, reason: &str, is_for_good: bool) -> Result<ActiveHalt> {
    let (target, reason, by) = (Target::find(context, scope)?, in_clear(reason, 1024), context.caller.signature());
    context.write(move |txn, caller| {
        let mut halts = current(txn)?;
        if let Some(same) = halts.iter().find(|stored| target.is(stored, caller) && stored.is_for_good >= is_for_good) {
            return Ok(same.halt.clone());
        }
        let (halt_id, scope) = (HaltId(new_id("halt")), target.scope.clone());
        let halt = ActiveHalt {
            halt_id: halt_id.clone(),
            tenant: target.tenant(caller),
            scope: scope.clone(),
            by,
            reason,
            at: txn.ts().to_owned(),
        };
        let stored = StoredHalt { halt, chain: target.run.as_ref().map(|run| run.chain().clone()), is_for_good };
        let action = match target.run.as_ref().filter(|_| is_for_good) {
            Some(run) => OverrideAction::Quarantine { run_id: run.run_id.clone() },
            None => OverrideAction::Halt { halt_id, scope },
        };
        halts.push(stored.clone());
        txn.put(SINGLETON, &Halts(halts))?;
        // A run whose records cannot be read takes no calls anyway, and must not keep the others running.
        txn.unfinished_runs().iter().for_each(|run| drop(stored.hold(txn, run)));
        record_override(txn, caller, target.run.as_deref(), action, &stored.halt.reason)?;
        if let Some(run) = target.run.as_ref().filter(|_| is_for_good)
            && txn.ledger(run)?.state == RunState::Open
        {
            begin_closing(txn, run, ClosingReason::Quarantine)?;
        }
        Ok(stored.halt)
    })
}

fn resume(context: &Context<'_>, scope: HaltScope, reason: &str) -> Result<ActiveHalt> {
    let (target, reason, by) = (Target::find(context, scope)?, in_clear(reason, 1024), context.caller.signature());
    context.write(move |txn, caller| {
        let mut halts = current(txn)?;
        let Some(at) = halts.iter().position(|stored| target.is(stored, caller) && !stored.is_for_good) else {
            return Err(ErrorCode::UnknownIncident
                .because("no halt that can be lifted has exactly this scope; `sealtrail status` lists the halts"));
        };
        let lifted = halts.remove(at);
        let ActiveHalt { halt_id, scope, .. } = lifted.halt.clone();
        txn.put(SINGLETON, &Halts(halts))?;
        for run in txn.unfinished_runs().iter().filter(|run| lifted.covers(run)) {
            let Ok(ledger) = txn.ledger(run) else { continue };
            let held_by = ledger.held_by.iter().map(|(id, _)| id.clone()).filter(|id| *id != halt_id).collect();
            let resumption = Resumption {
                incident_id: halt_id.clone(),
                by: caller.identity.to_string(),
                person: by.clone(),
                reason: reason.clone(),
                held_by,
            };
            txn.append(
                run,
                Draft::new(Body::RunResumed(resumption))
                    .with_facts(Facts { halt: Some(scope.clone()), ..Facts::default() }),
            )?;
        }
        record_override(txn, caller, target.run.as_deref(), OverrideAction::Resume { halt_id, scope }, &reason)?;
        Ok(lifted.halt)
    })
}

macro_rules! serve_for_operators {
    ($($request:ty => |$this:ident, $context:ident| $body:expr;)*) => {$(
        impl Serve for $request {
            const ROLES: &[Role] = OPERATORS;

            fn serve(self, $context: &Context<'_>) -> Result<Self::Reply> {
                let $this = self;
                $body
            }
        }
    )*};
}

serve_for_operators! {
    Halt => |request, context| halt(context, request.scope, &request.reason, false);
    Resume => |request, context| resume(context, request.scope, &request.reason);
    HoldRun => |request, context| halt(context, HaltScope::Run(request.run_id.clone()), &request.reason, false)
        .map(|halt| run_switched(request.run_id, halt, "held"));
    QuarantineRun => |request, context| halt(context, HaltScope::Run(request.run_id.clone()), &request.reason, true)
        .map(|halt| run_switched(request.run_id, halt, "quarantined"));
    ResumeRun => |request, context| resume(context, HaltScope::Run(request.run_id.clone()), &request.reason)
        .map(|halt| run_switched(request.run_id, halt, "resumed"));
    Suspend => |request, context| halt(context, HaltScope::Identity(request.identity.clone()), &request.reason, false)
        .map(|_| IdentitySwitched { identity: request.identity, state: "suspended".to_owned() });
    Unsuspend => |request, context| resume(context, HaltScope::Identity(request.identity.clone()), &request.reason)
        .map(|_| IdentitySwitched { identity: request.identity, state: "lifted".to_owned() });
}

fn run_switched(run_id: RunId, halt: ActiveHalt, state: &str) -> RunSwitched {
    RunSwitched { run_id, incident_id: halt.halt_id, state: state.to_owned() }
}
