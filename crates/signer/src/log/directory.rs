//! What never changes about a run, and how a request finds its run before the writer's turn.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::RwLock;
use sealtrail_evidence::event::{RunId, SIGNER_TENANT, Source};
use sealtrail_protocol::ErrorCode;
use sealtrail_protocol::frame::RunKey;
use sealtrail_protocol::messages::RunState;
use serde::{Deserialize, Serialize};

use super::Log;
use crate::Result;
use crate::access::{Caller, same_secret};
use crate::content::RunSecret;
use crate::store::{LogNumber, RunNumber, RunRow, StoreError, log_of};

pub struct RunInfo {
    pub number: RunNumber,
    pub tenant: String,
    pub run_id: RunId,
    pub origin: Origin,
    /// All zeros once the run is erased. It is closed by then, so nothing is written under that.
    pub secret: RunSecret,
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Origin {
    pub agent: String,
    pub source: Source,
    pub principal: Option<String>,
    /// The [`Caller::name`] of who registered it.
    pub owner: String,
    pub identity: String,
    pub session: Option<RunId>,
    /// The first run of each chain of continued runs that this one belongs to: its ancestors', then its own.
    /// A halt names a chain, so it carries over to later links and to children.
    pub chains: Vec<RunId>,
}

/// Unfinished runs by id. Tenants may share an id.
#[derive(Default)]
pub struct Directory(RwLock<HashMap<RunId, Vec<Arc<RunInfo>>>>);

impl Origin {
    pub fn of_signer() -> Self {
        Self { agent: "sealtrail".to_owned(), source: Source::Signer, ..Self::default() }
    }
}

impl RunInfo {
    pub fn from_row(row: RunRow) -> Result<Arc<Self>, StoreError> {
        let RunRow { number, tenant, run_id, origin, secret, .. } = row;
        Ok(Arc::new(Self {
            number,
            tenant,
            run_id,
            origin: serde_json::from_str(&origin)?,
            secret: secret.unwrap_or(RunSecret([0; 32])),
        }))
    }

    pub fn log(&self) -> LogNumber {
        log_of(self.number)
    }

    /// Each log begins with a run for the signer's own records.
    pub fn is_signers_own(&self) -> bool {
        self.tenant == SIGNER_TENANT
    }

    pub fn closed(&self) -> sealtrail_protocol::RpcError {
        ErrorCode::RunClosed.because(format_args!("the run `{}` is closed; register a new one", self.run_id))
    }

    /// The first run of its own chain.
    pub fn chain(&self) -> &RunId {
        self.origin.chains.last().unwrap_or(&self.run_id)
    }
}

impl Directory {
    pub fn clear(&self) {
        self.0.write().clear();
    }

    pub fn forget(&self, run: &RunInfo) {
        self.0.write().remove(&run.run_id);
    }
}

impl Log {
    /// Lets `holder`, and nobody else, write to the run. It names the tenant, since run ids are a tenant's own.
    pub fn run_token(&self, tenant: &str, run_id: &RunId, holder: &str) -> String {
        let proof = self.keys.keyed("run token", &[tenant.as_bytes(), run_id.as_bytes(), holder.as_bytes()]);
        format!("{tenant}.{}", hex::encode(&proof.0[..16]))
    }

    pub fn run_for_token(&self, caller: &Caller, key: &RunKey) -> Result<Arc<RunInfo>> {
        let invalid =
            || ErrorCode::RunTokenInvalid.because(format_args!("this is not your token for the run `{}`", key.run_id));
        let tenant = key
            .run_token
            .rsplit_once('.')
            .map(|(tenant, _)| tenant)
            .filter(|tenant| caller.sees(tenant))
            .ok_or_else(invalid)?;
        let run = self.run(tenant, &key.run_id)?.ok_or_else(|| unknown_run(&key.run_id))?;
        match same_secret(&key.run_token, &self.run_token(tenant, &key.run_id, &caller.name)) {
            true => Ok(run),
            false => Err(invalid()),
        }
    }

    /// The one run of the caller's that has this id or, failing that, whose id starts with it.
    pub fn find_run(&self, caller: &Caller, tenant: Option<&str>, id: &str) -> Result<RunRow> {
        let mut found = self.store.runs_starting_with(id, caller.tenant.as_deref().or(tenant), 10)?;
        if found.first().is_some_and(|run| *run.run_id == *id) {
            found.retain(|run| *run.run_id == *id);
        }
        // Of the signer's own runs, which share an id, the first log's tells of its starts and stops.
        found.dedup_by(|later, first| (&later.tenant, &later.run_id) == (&first.tenant, &first.run_id));
        if found.len() > 1 {
            let candidates: Vec<_> =
                found.iter().map(|run| format!("{} (tenant {})", run.run_id, run.tenant)).collect();
            return Err(ErrorCode::Conflict.because(format_args!("`{id}` could be any of: {}", candidates.join(", "))));
        }
        found.pop().filter(|_| !id.is_empty()).ok_or_else(|| unknown_run(id))
    }

    pub fn run(&self, tenant: &str, run_id: &RunId) -> Result<Option<Arc<RunInfo>>> {
        if let Some(run) =
            self.directory.0.read().get(run_id).and_then(|runs| runs.iter().find(|run| run.tenant == tenant))
        {
            return Ok(Some(Arc::clone(run)));
        }
        let Some(row) = self.store.run(tenant, run_id)? else { return Ok(None) };
        let (state, run) = (row.state, RunInfo::from_row(row)?);
        if state == RunState::Open {
            self.directory.0.write().entry(run_id.clone()).or_default().push(Arc::clone(&run));
        }
        Ok(Some(run))
    }
}

fn unknown_run(id: &str) -> sealtrail_protocol::RpcError {
    ErrorCode::UnknownRun.because(format_args!("there is no run `{id}`; `sealtrail runs` lists them"))
}
