//! Reads of what has been committed. They never wait for the writer.

use std::ops::{ControlFlow, Range};

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Params, Row};
use sealtrail_evidence::Hash;
use sealtrail_evidence::event::RunId;
use sealtrail_evidence::merkle::{Frontier, leaf_hash};
use sealtrail_protocol::messages::RunState;

use super::schema::connect;
use super::{Fact, LOWEST_STORED_LEVEL, Record, RunNumber, RunRow, Store, StoreError, Tree};
use crate::content::RunSecret;

/// `positions` covers whole blocks of this many records. The rest of a run is found by a scan of the last block.
pub(super) const POSITIONS_BLOCK: u64 = 512;
/// The `seq`s of run ?1 from `run_seq` ?2 up to ?3, given that `positions` ends at ?4.
pub(super) const RUN_SEQS: &str = "SELECT seq FROM positions WHERE run = ?1 AND run_seq >= ?2 AND run_seq < ?3
    UNION ALL SELECT seq FROM records WHERE seq >= ?4 AND run = ?1 AND run_seq >= ?2 AND run_seq < ?3";
const RUN_COLUMNS: &str = "SELECT number, tenant, run_id, state, origin, secret FROM runs JOIN secrets ON run = number";
const MOST_IDLE_READERS: usize = 4;
const PAGE: u64 = 2000;

type Result<T> = std::result::Result<T, StoreError>;

impl Store {
    /// The number of records, which is the next `seq`.
    pub fn size(&self) -> Result<u64> {
        self.reading(|connection| Ok(size(connection)?))
    }

    pub fn records(&self, seqs: Range<u64>) -> Result<Vec<Record>> {
        self.rows("SELECT * FROM records WHERE seq >= ? AND seq < ?", (signed(seqs.start), signed(seqs.end)), |row| {
            self.record_in(row)
        })
    }

    pub fn record(&self, seq: u64) -> Result<Record> {
        self.records(seq..seq + 1)?.pop().ok_or_else(|| StoreError::damaged(format_args!("record {seq} is missing")))
    }

    pub fn run_records(&self, run: RunNumber, run_seqs: Range<u64>) -> Result<Vec<Record>> {
        // Read first: `positions` only grows, so the two parts may overlap but leave no hole.
        let positioned = self.reading(|connection| Ok(positioned(connection)?))?;
        let sql = format!("SELECT * FROM records WHERE seq IN ({RUN_SEQS}) ORDER BY seq");
        self.rows(&sql, (run as i64, signed(run_seqs.start), signed(run_seqs.end), positioned), |row| {
            self.record_in(row)
        })
    }

    /// Visits a whole run in order, a page at a time.
    pub fn each_run_record(&self, run: RunNumber, mut visit: impl FnMut(Record) -> Result<()>) -> Result<()> {
        for start in (0..).step_by(PAGE as usize) {
            let page = self.run_records(run, start..start + PAGE)?;
            let is_last = (page.len() as u64) < PAGE;
            page.into_iter().try_for_each(&mut visit)?;
            if is_last {
                break;
            }
        }
        Ok(())
    }

    pub fn run(&self, tenant: &str, run_id: &RunId) -> Result<Option<RunRow>> {
        Ok(self.rows(&format!("{RUN_COLUMNS} WHERE run_id = ? AND tenant = ?"), (&**run_id, tenant), run_in)?.pop())
    }

    pub fn run_numbered(&self, number: RunNumber) -> Result<RunRow> {
        let run = self.rows(&format!("{RUN_COLUMNS} WHERE number = ?"), [number as i64], run_in)?.pop();
        run.ok_or_else(|| StoreError::damaged(format_args!("the run that begins at record {number} is missing")))
    }

    /// In order of their ids, so that an exact match comes first.
    pub fn runs_starting_with(&self, prefix: &str, tenant: Option<&str>, limit: usize) -> Result<Vec<RunRow>> {
        let sql = format!(
            "{RUN_COLUMNS} WHERE run_id >= ?1 AND run_id < ?1 || '~' AND tenant = coalesce(?2, tenant) ORDER BY run_id LIMIT ?3"
        );
        self.rows(&sql, (prefix, tenant, limit as i64), run_in)
    }

    pub fn unfinished_runs(&self) -> Result<Vec<RunRow>> {
        self.rows(&format!("{RUN_COLUMNS} WHERE state < 2"), [], run_in)
    }

    /// Sealed under its run's secret.
    pub fn content(&self, seq: u64) -> Result<Option<Vec<u8>>> {
        Ok(self.rows("SELECT sealed FROM content WHERE seq = ?", [seq as i64], |row| Ok(row.get(0)?))?.pop())
    }

    /// The hash of a perfect subtree, as [`sealtrail_evidence::merkle`] asks for it.
    pub fn node(&self, tree: Tree<'_>, level: u8, index: u64) -> Result<Hash> {
        let missing = || StoreError::damaged(format_args!("tree node {level}/{index} is missing"));
        let tenant = match tree {
            Tree::Registry { tenant } => tenant,
            Tree::Records if level >= LOWEST_STORED_LEVEL => "",
            Tree::Records => {
                let mut subtree = Frontier::default();
                for record in self.records(index << level..(index + 1) << level)? {
                    subtree.push(leaf_hash(&record.hash().0), |_, _, _| ());
                }
                return (subtree.size() == 1 << level).then(|| subtree.root()).ok_or_else(missing);
            }
        };
        let sql = "SELECT hash FROM nodes WHERE tenant = ? AND level = ? AND at = ?";
        self.rows(sql, (tenant, level, index as i64), |row| Ok(Hash(row.get(0)?)))?.pop().ok_or_else(missing)
    }

    pub fn registry_size(&self, tenant: &str) -> Result<u64> {
        let last = self.rows("SELECT at FROM leaves WHERE tenant = ? ORDER BY at DESC LIMIT 1", [tenant], |row| {
            unsigned(row, 0)
        })?;
        Ok(last.first().map_or(0, |last| last + 1))
    }

    pub fn registry_leaves(&self, tenant: &str, range: Range<u64>) -> Result<Vec<Vec<u8>>> {
        let sql = "SELECT leaf FROM leaves WHERE tenant = ? AND at >= ? AND at < ? ORDER BY at";
        self.rows(sql, (tenant, signed(range.start), signed(range.end)), |row| Ok(row.get(0)?))
    }

    pub fn tenants(&self) -> Result<Vec<String>> {
        self.rows("SELECT DISTINCT tenant FROM leaves", [], |row| Ok(row.get(0)?))
    }

    pub fn fact<F: Fact>(&self, key: &str) -> Result<Option<F>> {
        let found = self.rows("SELECT json FROM facts WHERE space = ? AND key = ?", (F::SPACE, key), fact_in)?;
        Ok(found.into_iter().find(is_current))
    }

    pub fn facts_starting_with<F: Fact>(&self, prefix: &str, limit: usize) -> Result<Vec<F>> {
        let sql = "SELECT json FROM facts WHERE space = ?1 AND key >= ?2 AND key < ?2 || '~' ORDER BY key LIMIT ?3";
        Ok(self.rows(sql, (F::SPACE, prefix, limit as i64), fact_in)?.into_iter().filter(is_current).collect())
    }

    /// The facts that `wanted` accepts, the last changed first.
    pub fn newest_facts<F: Fact>(
        &self,
        only_open: bool,
        limit: usize,
        mut wanted: impl FnMut(&F) -> bool,
    ) -> Result<Vec<F>> {
        let sql = match only_open {
            true => "SELECT json FROM facts INDEXED BY open_facts WHERE space = ? AND is_open ORDER BY at DESC",
            false => "SELECT json FROM facts WHERE space = ? ORDER BY at DESC",
        };
        let mut facts = Vec::new();
        self.each_row(sql, [F::SPACE], |row| {
            if facts.len() >= limit {
                return Ok(ControlFlow::Break(()));
            }
            facts.extend(Some(fact_in(row)?).filter(|fact| is_current(fact) && wanted(fact)));
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(facts)
    }

    /// What is wrong with the file itself, and with the tables that only point into `records`.
    pub fn structural_problems(&self) -> Result<Vec<String>> {
        let sql = format!(
            "SELECT integrity_check FROM pragma_integrity_check WHERE integrity_check != 'ok'
             UNION ALL SELECT 'record ' || seq || ' cannot be found from its run' FROM records AS record
                WHERE seq < (SELECT (max(seq) + 1) / {POSITIONS_BLOCK} * {POSITIONS_BLOCK} FROM records)
                AND NOT EXISTS (SELECT 1 FROM positions WHERE (run, run_seq, seq) = (record.run, record.run_seq, record.seq))
             LIMIT 100"
        );
        self.rows(&sql, [], |row| Ok(row.get(0)?))
    }

    fn record_in(&self, row: &Row<'_>) -> Result<Record> {
        let seq = unsigned(row, 0)?;
        let event = row.get_ref(3)?.as_blob().ok().and_then(|packed| self.codec.decompress(packed));
        let (event, signature) = event
            .zip(row.get(4).ok())
            .ok_or_else(|| StoreError::damaged(format_args!("record {seq} is unreadable")))?;
        Ok(Record { seq, run: unsigned(row, 1)?, run_seq: unsigned(row, 2)?, event, signature, answer: row.get(5)? })
    }

    fn rows<T>(&self, sql: &str, params: impl Params, mut read: impl FnMut(&Row<'_>) -> Result<T>) -> Result<Vec<T>> {
        let mut rows = Vec::new();
        self.each_row(sql, params, |row| {
            rows.push(read(row)?);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(rows)
    }

    fn each_row(
        &self,
        sql: &str,
        params: impl Params,
        mut visit: impl FnMut(&Row<'_>) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        self.reading(|connection| {
            let mut statement = connection.prepare_cached(sql)?;
            let mut rows = statement.query(params)?;
            while let Some(row) = rows.next()? {
                if visit(row)?.is_break() {
                    break;
                }
            }
            Ok(())
        })
    }

    fn reading<T>(&self, read: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let idle = self.readers.lock().pop();
        let connection = idle.map_or_else(|| connect(&self.path), Ok)?;
        let result = read(&connection);
        let mut readers = self.readers.lock();
        if readers.len() < MOST_IDLE_READERS {
            readers.push(connection);
        }
        result
    }
}

/// The first `seq` that `positions` does not cover.
pub(super) fn positioned(connection: &Connection) -> rusqlite::Result<i64> {
    size(connection).map(|size| (size - size % POSITIONS_BLOCK) as i64)
}

fn size(connection: &Connection) -> rusqlite::Result<u64> {
    let mut last = connection.prepare_cached("SELECT seq FROM records ORDER BY seq DESC LIMIT 1")?;
    Ok(last.query_one([], |row| row.get::<_, i64>(0)).optional()?.map_or(0, |last| last as u64 + 1))
}

fn run_in(row: &Row<'_>) -> Result<RunRow> {
    let state = match row.get(3)? {
        0 => RunState::Open,
        1 => RunState::Closing,
        _ => RunState::Closed,
    };
    let secret = Some(RunSecret(row.get(5)?)).filter(|secret| secret.0 != [0; 32]);
    Ok(RunRow {
        number: unsigned(row, 0)?,
        tenant: row.get(1)?,
        run_id: RunId(row.get(2)?),
        state,
        origin: row.get(4)?,
        secret,
    })
}

fn fact_in<F: Fact>(row: &Row<'_>) -> Result<F> {
    Ok(serde_json::from_str(&row.get::<_, String>(0)?)?)
}

fn is_current<F: Fact>(fact: &F) -> bool {
    fact.expires().is_none_or(|expires| Timestamp::now() < expires)
}

fn unsigned(row: &Row<'_>, column: usize) -> Result<u64> {
    Ok(row.get::<_, i64>(column)? as u64)
}

fn signed(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}
