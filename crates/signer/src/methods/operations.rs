//! The signer itself: greeting, health, policies, erasure, keys and stopping.

use sealtrail_evidence::Hash;
use sealtrail_evidence::event::{Facts, Note, Override, OverrideAction};
use sealtrail_protocol::frame::invalid;
use sealtrail_protocol::messages::{
    Done, Erase, Erased, GetHealth, GetPolicy, GetStatus, Greeting, Health, Hello, NudgeCheckpoint, PolicySnapshot,
    Product, RotateKey, Rotated, Scheduled, Shutdown, SignerStatus,
};
use sealtrail_protocol::{ErrorCode, RPC_VERSION};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::effects::EffectKey;
use super::halts::Halts;
use super::runs::write_notes;
use super::{Context, EVERYONE, Method, ONLY_THE_OWNER, OPERATORS, READERS, Serve, approving, finish, method};
use crate::Result;
use crate::access::{Caller, Role};
use crate::content::in_clear;
use crate::log::{RunInfo, SINGLETON, Txn};
use crate::policies::Loaded;
use crate::store::{Fact, StoreError};

pub const METHODS: &[Method] = &[
    method::<Hello>(),
    method::<GetStatus>(),
    method::<GetHealth>(),
    method::<NudgeCheckpoint>(),
    method::<GetPolicy>(),
    method::<Erase>(),
    method::<RotateKey>(),
    method::<Shutdown>(),
];

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// Health counts no further than this.
const MOST_COUNTED: usize = 10_000;

/// The rules behind a decision's `policy_hash`, under that hash in hex.
#[derive(Deserialize, Serialize)]
pub struct StoredPolicy(pub Box<RawValue>);

impl Fact for StoredPolicy {
    const SPACE: &'static str = "policies";
}

pub fn keep_snapshot(txn: &mut Txn<'_>, hash: Hash, snapshot: &[u8]) -> Result<()> {
    match txn.is_new_policy(hash) {
        true => txn.put(&hash.hex(), &StoredPolicy(serde_json::from_slice(snapshot).map_err(invalid)?)),
        false => Ok(()),
    }
}

/// Signs who stepped in, and why.
pub fn record_override(
    txn: &mut Txn<'_>,
    caller: &Caller,
    about: Option<&RunInfo>,
    action: OverrideAction,
    reason: &str,
) -> Result<()> {
    let note = Note::Override(Override { action, by: caller.signature(), reason: in_clear(reason, 1024) });
    write_notes(txn, caller, about, [(note, Facts::default())]).map(drop)
}

impl Serve for Hello {
    const ROLES: &[Role] = EVERYONE;

    fn serve(self, _: &Context<'_>) -> Result<Greeting> {
        Ok(Greeting { proto: [RPC_VERSION; 2], version: VERSION.to_owned(), pid: std::process::id() })
    }
}

impl Serve for GetStatus {
    const ROLES: &[Role] = EVERYONE;

    fn serve(self, context: &Context<'_>) -> Result<SignerStatus> {
        let signer = Product { name: "sealtrail".to_owned(), version: VERSION.to_owned() };
        Ok(SignerStatus { rpc_version: RPC_VERSION, signer, identity: context.caller.identity.clone() })
    }
}

impl Serve for GetHealth {
    const ROLES: &[Role] = EVERYONE;

    fn serve(self, context: &Context<'_>) -> Result<Health> {
        let Context { signer, caller, .. } = *context;
        let store = &signer.log.store;
        let (policy_hash, policy_error) = match &*signer.policies.current() {
            Loaded::Readable { hash, .. } => (Some(*hash), None),
            Loaded::Broken { cause } => (None, Some(cause.clone())),
        };
        let halts = store.fact::<Halts>(SINGLETON)?.unwrap_or_default().0.into_iter().map(|stored| stored.halt);
        Ok(Health {
            version: VERSION.to_owned(),
            pid: std::process::id(),
            shared: signer.config.is_shared(),
            records: store.size()?,
            policy_hash,
            policy_error,
            store_error: signer.log.last_error(),
            waiting_approvals: store
                .newest_facts(true, MOST_COUNTED, |approval| approving::may_see(caller, approval))?
                .len(),
            unknown_effects: store
                .newest_facts(true, MOST_COUNTED, |key: &EffectKey| caller.sees(&key.summary.tenant))?
                .len(),
            halts: halts.filter(|halt| halt.tenant.as_ref().is_none_or(|tenant| caller.sees(tenant))).collect(),
            tenant: caller.tenant.clone(),
            may_approve: caller.has_any(&[Role::Approver]),
            may_operate: caller.has_any(OPERATORS),
        })
    }
}

impl Serve for NudgeCheckpoint {
    const ROLES: &[Role] = EVERYONE;

    fn serve(self, context: &Context<'_>) -> Result<Scheduled> {
        let log = &context.signer.log;
        log.store.log_numbers().try_for_each(|number| log.write_to(number, None, |txn| txn.checkpoint().map(drop)))?;
        Ok(Scheduled { scheduled: true })
    }
}

impl Serve for GetPolicy {
    const ROLES: &[Role] = READERS;

    fn serve(self, context: &Context<'_>) -> Result<PolicySnapshot> {
        let snapshot = match (self.hash, &*context.signer.policies.current()) {
            (None, Loaded::Readable { policy, .. }) => serde_json::from_slice(policy.snapshot()).map_err(invalid)?,
            (None, Loaded::Broken { cause }) => return Err(ErrorCode::Unavailable.because(cause)),
            (Some(hash), _) => {
                let found = context.signer.log.store.facts_starting_with(hash.trim_start_matches("sha256:"), 2)?;
                let [StoredPolicy(only)] = found.try_into().map_err(|found: Vec<_>| {
                    invalid(format_args!(
                        "{} that decided a call has the hash `{hash}`",
                        if found.is_empty() { "no policy" } else { "more than one policy" }
                    ))
                })?;
                only
            }
        };
        Ok(PolicySnapshot { hash: Hash::of(snapshot.get().as_bytes()), snapshot })
    }
}

impl Serve for Erase {
    const ROLES: &[Role] = OPERATORS;

    fn serve(self, context: &Context<'_>) -> Result<Erased> {
        let log = &context.signer.log;
        let run = RunInfo::from_row(log.find_run(context.caller, None, &self.run)?)?;
        if run.is_signers_own() {
            return Err(context.caller.forbid("erase the signer's own run, which holds no content"));
        }
        let (number, run_id) = (run.number, run.run_id.clone());
        // Signed first: content must never go without a record of who removed it.
        context.write(move |txn, caller| {
            finish(txn, &run)?;
            record_override(txn, caller, Some(&run), OverrideAction::Erase { run_id: run.run_id.clone() }, &self.reason)
        })?;
        Ok(Erased { run_id, items: log.store.erase(number)? })
    }
}

impl Serve for RotateKey {
    const ROLES: &[Role] = ONLY_THE_OWNER;

    fn serve(self, context: &Context<'_>) -> Result<Rotated> {
        let rotated = context.write(|txn, _| {
            let key = txn.log.keys.new_record_key()?;
            // Every log has the same key, so each retires the same one.
            let retired = txn.in_each_log(|txn| txn.replace_key(key.clone()))?;
            Ok(Rotated { kid: key.kid(), retired: retired[0] })
        })?;
        match context.signer.log.keys.destroy_record_key(&rotated.retired) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => {
                Err(StoreError(format!("the old key is retired, but its file remains: {error}")).into())
            }
            _ => Ok(rotated),
        }
    }
}

impl Serve for Shutdown {
    const ROLES: &[Role] = ONLY_THE_OWNER;

    fn serve(self, context: &Context<'_>) -> Result<Done> {
        context.signer.activity.stop();
        Ok(Done {})
    }
}
