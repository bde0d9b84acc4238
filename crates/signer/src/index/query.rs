//! Answers from the index. A `tenant` of `None` means every tenant.

use rusqlite::Row;
use sealtrail_evidence::event::{RunId, Source};
use sealtrail_protocol::messages::{IdKind, ListRuns, Match, Matches, RunSummary};

use super::Tables;
use crate::store::{RunNumber, StoreError};

const DEFAULT_RUNS: usize = 50;
/// In the order of their numbers.
const KINDS: [IdKind; 9] = [
    IdKind::Run,
    IdKind::RelatedRun,
    IdKind::Call,
    IdKind::Decision,
    IdKind::Approval,
    IdKind::Content,
    IdKind::Trace,
    IdKind::Entry,
    IdKind::Effect,
];
/// The kinds that Sealtrail generates, and how each begins.
const GENERATED: [(IdKind, &str); 3] = [(IdKind::Run, "run-"), (IdKind::Decision, "dec-"), (IdKind::Approval, "apr-")];

impl Tables {
    pub fn run(&self, number: RunNumber) -> Result<RunSummary, StoreError> {
        let mut select = self.connection.prepare_cached("SELECT summary FROM runs WHERE number = ?")?;
        Ok(serde_json::from_str(&select.query_one([number as i64], |row| row.get::<_, String>(0))?)?)
    }

    pub fn runs(&self, tenant: Option<&str>, filter: &ListRuns) -> Result<Vec<RunSummary>, StoreError> {
        let mut select = self
            .connection
            .prepare_cached("SELECT summary FROM runs WHERE tenant = coalesce(?, tenant) ORDER BY number DESC")?;
        let summaries = select.query_and_then([tenant], |row| Ok(serde_json::from_str(&row.get::<_, String>(0)?)?))?;
        let is_wanted = |run: &RunSummary| {
            (filter.all || run.source != Source::Signer)
                && filter.agent.as_ref().is_none_or(|agent| *agent == run.agent)
                && filter.state.is_none_or(|state| state == run.state)
        };
        summaries
            .filter(|run| run.as_ref().map_or(true, is_wanted))
            .take(filter.limit.unwrap_or(DEFAULT_RUNS))
            .collect()
    }

    /// The records with one of these `spellings` of an id or, if there are none, a generated id that starts with `prefix`.
    pub fn lookup(
        &self,
        tenant: Option<&str>,
        spellings: &[String],
        prefix: &str,
        limit: usize,
    ) -> Result<Matches, StoreError> {
        let most = limit.saturating_add(1).try_into().unwrap_or(i64::MAX);
        let select = |condition: &str, id: &str| -> Result<Vec<Match>, StoreError> {
            let sql = format!(
                "SELECT kind, id, tenant, run_id, run_seq FROM ids JOIN runs ON number = run
                 WHERE {condition} AND tenant = coalesce(?2, tenant) ORDER BY id DESC, run DESC, run_seq DESC LIMIT ?3"
            );
            Ok(self
                .connection
                .prepare_cached(&sql)?
                .query_map((id, tenant, most), match_in)?
                .collect::<Result<_, _>>()?)
        };
        let mut matches = spellings.iter().map(|id| select("id = ?1", id)).collect::<Result<Vec<_>, _>>()?.concat();
        if let Some((kind, _)) = GENERATED.iter().find(|(_, start)| matches.is_empty() && prefix.starts_with(start)) {
            matches = select(&format!("id > ?1 AND id < ?1 || '~' AND kind = {}", *kind as u8), prefix)?;
        }
        let cut = matches.len() > limit;
        matches.truncate(limit);
        Ok(Matches { matches, cut })
    }
}

fn match_in(row: &Row<'_>) -> rusqlite::Result<Match> {
    let kind = KINDS.get(usize::from(row.get::<_, u8>(0)?)).copied().ok_or(rusqlite::Error::InvalidQuery)?;
    Ok(Match {
        kind,
        id: row.get(1)?,
        tenant: row.get(2)?,
        run_id: RunId(row.get(3)?),
        run_seq: row.get::<_, i64>(4)? as u64,
    })
}
