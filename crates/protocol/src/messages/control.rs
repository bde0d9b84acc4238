//! What an operator asks of the signer: its health, the kill switch, effect keys, erasure and keys.

use sealtrail_evidence::event::{CallId, EffectState, HaltId, HaltScope, Identity, RunId};
use sealtrail_evidence::{Commitment, Hash};
use serde::{Deserialize, Serialize};

use crate::frame::{check_id, check_length};
use crate::request;

/// Takes any members, as the TCP handshake adds its own.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
pub struct Hello {}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Greeting {
    pub proto: [u32; 2],
    pub version: String,
    pub pid: u32,
}

request!(Hello => Greeting, "hello", Signer);

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct GetStatus {}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct SignerStatus {
    pub rpc_version: u32,
    pub signer: Product,
    pub identity: Identity,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Product {
    pub name: String,
    pub version: String,
}

request!(GetStatus => SignerStatus, "status", Signer);

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct NudgeCheckpoint {}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Scheduled {
    pub scheduled: bool,
}

request!(NudgeCheckpoint => Scheduled, "checkpoint_nudge", Signer);

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct GetHealth {}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Health {
    pub version: String,
    pub pid: u32,
    pub shared: bool,
    pub records: u64,
    /// Of the policy in force.
    pub policy_hash: Option<Hash>,
    /// Why the policy file is not the one in force.
    pub policy_error: Option<String>,
    /// Why the last write failed, until one succeeds.
    pub store_error: Option<String>,
    pub waiting_approvals: usize,
    pub unknown_effects: usize,
    pub halts: Vec<ActiveHalt>,
    /// The caller's. `None` for the signer's owner, who sees every tenant.
    pub tenant: Option<String>,
    pub may_approve: bool,
    /// Halt, resume, and resolve an effect.
    pub may_operate: bool,
}

request!(GetHealth => Health, "health", Signer);

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Done {}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Shutdown {}

request!(Shutdown => Done, "shutdown", Signer);

/// Denies every further call in the scope, and ends the approvals that wait there.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Halt {
    pub scope: HaltScope,
    pub reason: String,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct ActiveHalt {
    pub halt_id: HaltId,
    /// `None` for every tenant.
    pub tenant: Option<String>,
    pub scope: HaltScope,
    pub by: String,
    pub reason: String,
    pub at: String,
}

request!(Halt => ActiveHalt, "halt", Signer, |halt| { check_length("reason", &*halt.reason, 1024) });

/// Lifts the halt that has exactly this scope.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Resume {
    pub scope: HaltScope,
    pub reason: String,
}

request!(Resume => ActiveHalt, "resume", Signer, |resume| { check_length("reason", &*resume.reason, 1024) });

/// Tracekit's names for the same switch.
macro_rules! tracekit_switches {
    ($($request:ident { $target:ident: $type:ty, $check:expr } => $reply:ty, $method:literal;)*) => {$(
        #[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
        pub struct $request {
            pub $target: $type,
            #[serde(default)]
            pub reason: String,
        }

        request!($request => $reply, $method, Signer, |switch| {
            $check(&switch.$target)?;
            check_length("reason", &*switch.reason, 1024)
        });
    )*};
}

tracekit_switches! {
    HoldRun { run_id: RunId, check_run } => RunSwitched, "run_hold";
    QuarantineRun { run_id: RunId, check_run } => RunSwitched, "run_quarantine";
    ResumeRun { run_id: RunId, check_run } => RunSwitched, "run_resume";
    Suspend { identity: String, check_identity } => IdentitySwitched, "suspend";
    Unsuspend { identity: String, check_identity } => IdentitySwitched, "unsuspend";
}

fn check_run(run_id: &str) -> Result<(), crate::RpcError> {
    check_id("run_id", run_id)
}

fn check_identity(identity: &str) -> Result<(), crate::RpcError> {
    check_length("identity", identity, 256)
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct RunSwitched {
    pub run_id: RunId,
    pub incident_id: HaltId,
    pub state: String,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct IdentitySwitched {
    pub identity: String,
    pub state: String,
}

/// Idempotency keys, newest first.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ListEffects {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<EffectState>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Effects {
    pub effects: Vec<EffectSummary>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct EffectSummary {
    /// With any secret in it redacted.
    pub idempotency_key: String,
    /// The key as signed records name it. `effects resolve` takes either.
    pub commitment: Commitment,
    pub state: EffectState,
    pub tenant: String,
    pub run_id: RunId,
    pub tool_call_id: CallId,
    pub tool: String,
    pub at: String,
}

request!(ListEffects => Effects, "effects", Signer);

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct OverrideEffect {
    pub key: String,
    pub verdict: EffectVerdict,
    pub reason: String,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EffectVerdict {
    /// An unknown outcome turned out to have happened.
    Done,
    /// An unknown outcome turned out not to have happened.
    NotDone,
    /// It happened, and is to happen again.
    Release,
}

request!(OverrideEffect => EffectSummary, "effect_override", Signer, |change| {
    check_length("reason", &*change.reason, 1024)
});

/// Closes the run, then destroys its content and salts. Its records stay.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Erase {
    /// A run id, or the start of one.
    pub run: String,
    pub reason: String,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Erased {
    pub run_id: RunId,
    pub items: usize,
}

request!(Erase => Erased, "erase", Signer, |erase| { check_length("reason", &*erase.reason, 1024) });

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct RotateKey {}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Rotated {
    pub kid: Hash,
    pub retired: Hash,
}

request!(RotateKey => Rotated, "rotate_key", Signer);

/// The rules that had this hash, or those in force.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct GetPolicy {
    /// The hash in hex, or the start of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hash: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct PolicySnapshot {
    pub hash: Hash,
    pub snapshot: Box<serde_json::value::RawValue>,
}

request!(GetPolicy => PolicySnapshot, "policy", Signer);
