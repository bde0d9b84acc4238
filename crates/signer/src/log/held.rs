//! The logs that a turn holds, and what it can learn of runs in the others.

use std::sync::Arc;

use sealtrail_protocol::messages::RunState;

use super::state::State;
use super::{Ledger, RunInfo, Txn};
use crate::Result;
use crate::store::{LogNumber, StoreError};

impl Txn<'_> {
    /// Runs that begin from now on go to this log. Touching a run's ledger enters its log too.
    pub fn enter(&mut self, log: LogNumber) -> Result<(), StoreError> {
        if self.state.log != log {
            let other = self.others.iter_mut().find(|other| other.log == log);
            std::mem::swap(
                &mut self.state,
                other.ok_or_else(|| StoreError(format!("this turn does not hold log {log}")))?,
            );
        }
        Ok(())
    }

    pub fn in_each_log<T>(&mut self, mut work: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let logs: Vec<_> = self.held().map(|state| state.log).collect();
        logs.into_iter().map(|log| self.enter(log).map_err(Into::into).and_then(|()| work(self))).collect()
    }

    /// Every run without a final record in the logs that it holds, except the signer's own.
    pub fn unfinished_runs(&self) -> Vec<Arc<RunInfo>> {
        self.held().flat_map(|state| state.unfinished.values()).filter(|run| !run.is_signers_own()).cloned().collect()
    }

    /// Of a run in any log.
    pub fn state_of(&mut self, run: &Arc<RunInfo>) -> Result<RunState> {
        let is_unfinished = self.holding(run).map(|state| state.unfinished.contains_key(&run.number));
        Ok(match is_unfinished {
            Some(true) => self.ledger(run)?.state,
            Some(false) => RunState::Closed,
            None => self.log.store.run_numbered(run.number)?.state,
        })
    }

    /// Looks at the ledger of a run in any log. That of another log is replayed each time.
    pub fn inspect<T>(&mut self, run: &Arc<RunInfo>, look: impl FnOnce(&Ledger) -> T) -> Result<T> {
        match self.holding(run) {
            Some(_) => Ok(look(self.ledger(run)?)),
            None => Ok(look(&Ledger::replay(&self.log.store, run)?)),
        }
    }

    pub(super) fn held(&self) -> impl Iterator<Item = &State> {
        [&self.state].into_iter().chain(&self.others).map(|state| &**state)
    }

    fn holding(&self, run: &RunInfo) -> Option<&State> {
        self.held().find(|state| state.log == run.log())
    }
}
