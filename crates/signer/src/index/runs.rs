//! Lists the summaries of runs. A `tenant` of `None` means every tenant.

use rusqlite::params_from_iter;
use rusqlite::types::Value;
use sealtrail_evidence::event::{SIGNER_TENANT, Source};
use sealtrail_protocol::messages::{ListRuns, RunOutcome, RunSummary, Runs};

use super::{Spelled, Tables};
use crate::clock;
use crate::store::{RunNumber, StoreError};

const DEFAULT_PAGE: usize = 50;
const LARGEST_PAGE: usize = 5000;

impl Tables {
    pub fn run(&self, number: RunNumber) -> Result<RunSummary, StoreError> {
        let mut select = self.connection.prepare_cached("SELECT summary FROM runs WHERE number = ?")?;
        Ok(serde_json::from_str(&select.query_one([number as i64], |row| row.get::<_, String>(0))?)?)
    }

    pub fn runs(&self, tenant: Option<&str>, filter: &ListRuns, having: &[Spelled]) -> Result<Runs, StoreError> {
        let (sql, parameters) = query(tenant, filter, having);
        let mut select = self.connection.prepare_cached(&sql)?;
        let summaries = select
            .query_and_then(params_from_iter(parameters), |row| Ok(serde_json::from_str(&row.get::<_, String>(0)?)?))?;
        let is_wanted = |run: &RunSummary| {
            (filter.all || run.source != Source::Signer)
                && run.tenant != SIGNER_TENANT
                && filter.agent.as_ref().is_none_or(|agent| *agent == run.agent)
                && filter.state.is_none_or(|state| state == run.state)
                && filter.outcome.is_none_or(|outcome| run.has(outcome))
        };
        let limit = filter.limit.unwrap_or(DEFAULT_PAGE).clamp(1, LARGEST_PAGE);
        let wanted = summaries.filter(|run| run.as_ref().map_or(true, is_wanted));
        let mut runs = wanted.take(limit + 1).collect::<Result<Vec<_>, StoreError>>()?;
        let next = runs.drain(limit.min(runs.len())..).next().map(|first_left_out| first_left_out.seq + 1);
        Ok(Runs { runs, next })
    }
}

/// A bit for each thing that few runs are, so that finding those reads no others.
pub fn marks(is_batch: bool, has: impl Fn(RunOutcome) -> bool) -> u8 {
    let outcomes = [RunOutcome::Failed, RunOutcome::Denied, RunOutcome::Unknown].map(has);
    outcomes.into_iter().fold(is_batch.into(), |marks, is_set| marks << 1 | u8::from(is_set))
}

fn query(tenant: Option<&str>, filter: &ListRuns, having: &[Spelled]) -> (String, Vec<Value>) {
    let position = |seq: u64| Value::from(seq.min(i64::MAX as u64) as i64);
    let mut parameters = vec![
        position(filter.before.unwrap_or(u64::MAX)),
        position(filter.after.unwrap_or_default()),
        tenant.map(str::to_owned).into(),
        filter.since.map(clock::spell).into(),
        filter.until.map(clock::spell).into(),
    ];
    let mut sql = "SELECT summary FROM runs WHERE number < ?1 AND number > ?2 AND tenant = coalesce(?3, tenant)
        AND last_at > coalesce(?4, '') AND started_at <= coalesce(?5, started_at)"
        .to_owned();
    if let wanted @ 1.. = marks(filter.batches, |outcome| filter.outcome == Some(outcome)) {
        sql += &format!(" AND marks > 0 AND marks & {wanted} = {wanted}");
    }
    for spelled in having {
        let spellings = spelled.ids.iter().map(|id| {
            parameters.push(id.clone().into());
            format!(" OR ({})", spelled.condition(parameters.len()))
        });
        let spellings: String = spellings.collect();
        sql += &format!(" AND number IN (SELECT run FROM ids WHERE {})", spellings.strip_prefix(" OR ").unwrap_or("0"));
    }
    (sql + " ORDER BY number DESC", parameters)
}
