//! Reads of what has been committed. They never wait for the writer.

use std::collections::HashMap;
use std::ops::{ControlFlow, Range};

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Params, Row};
use sealtrail_evidence::Hash;
use sealtrail_evidence::event::RunId;

use super::schema::connect;
use super::{OwnTurn, Sqlite};
use crate::content::RunSecret;
use crate::store::backend::VisitFact;
use crate::store::rows::run_state;
use crate::store::{Backend, LogNumber, Position, Record, Result, RunNumber, RunRow, StoreError, Turn, past, signed};

/// `positions` covers whole blocks of this many records. The rest of a run is found by a scan of the last block.
pub(super) const POSITIONS_BLOCK: u64 = 512;
/// The `seq`s of run ?1 from `run_seq` ?2 up to ?3, given that `positions` ends at ?4.
pub(super) const RUN_SEQS: &str = "SELECT seq FROM positions WHERE run = ?1 AND run_seq >= ?2 AND run_seq < ?3
    UNION ALL SELECT seq FROM records WHERE seq >= ?4 AND run = ?1 AND run_seq >= ?2 AND run_seq < ?3";
const RUN_COLUMNS: &str = "SELECT number, tenant, run_id, state, origin, secret FROM runs JOIN secrets ON run = number";
const MOST_IDLE_READERS: usize = 4;

impl Backend for Sqlite {
    fn is_fleet(&self) -> bool {
        false
    }

    fn log_ids(&self) -> &[String] {
        &self.log_id
    }

    fn sizes(&self) -> Result<Vec<u64>> {
        self.reading(|connection| Ok(vec![size(connection)?]))
    }

    fn log_records(&self, _: LogNumber, seqs: Range<u64>) -> Result<Vec<Record>> {
        self.rows("SELECT * FROM records WHERE seq >= ? AND seq < ?", (signed(seqs.start), signed(seqs.end)), |row| {
            self.record_in(row)
        })
    }

    fn record_at(&self, position: Position) -> Result<Option<Record>> {
        Ok(self.log_records(0, position..position.saturating_add(1))?.pop())
    }

    fn run_records(&self, run: RunNumber, run_seqs: Range<u64>) -> Result<Vec<Record>> {
        // Read first: `positions` only grows, so the two parts may overlap but leave no hole.
        let positioned = self.reading(|connection| Ok(positioned(connection)?))?;
        let sql = format!("SELECT * FROM records WHERE seq IN ({RUN_SEQS}) ORDER BY seq");
        self.rows(&sql, (run as i64, signed(run_seqs.start), signed(run_seqs.end), positioned), |row| {
            self.record_in(row)
        })
    }

    fn run(&self, tenant: &str, run_id: &RunId) -> Result<Option<RunRow>> {
        Ok(self.rows(&format!("{RUN_COLUMNS} WHERE run_id = ? AND tenant = ?"), (&**run_id, tenant), run_in)?.pop())
    }

    fn run_at(&self, number: RunNumber) -> Result<Option<RunRow>> {
        Ok(self.rows(&format!("{RUN_COLUMNS} WHERE number = ?"), [number as i64], run_in)?.pop())
    }

    fn runs_starting_with(&self, prefix: &str, tenant: Option<&str>, limit: usize) -> Result<Vec<RunRow>> {
        let sql = format!(
            "{RUN_COLUMNS} WHERE run_id >= ?1 AND run_id < ?1 || '~' AND tenant = coalesce(?2, tenant) ORDER BY run_id LIMIT ?3"
        );
        self.rows(&sql, (prefix, tenant, limit as i64), run_in)
    }

    fn unfinished_runs(&self, _: LogNumber) -> Result<Vec<RunRow>> {
        self.rows(&format!("{RUN_COLUMNS} WHERE state < 2"), [], run_in)
    }

    fn contents(&self, positions: &[Position]) -> Result<HashMap<Position, Vec<u8>>> {
        let sql = "SELECT seq, sealed FROM json_each(?) AS wanted CROSS JOIN content ON seq = wanted.value";
        Ok(HashMap::from_iter(self.rows(sql, [format!("{positions:?}")], |row| Ok((unsigned(row, 0)?, row.get(1)?)))?))
    }

    fn stored_node(&self, _: LogNumber, tenant: &str, level: u8, index: u64) -> Result<Option<Hash>> {
        let sql = "SELECT hash FROM nodes WHERE tenant = ? AND level = ? AND at = ?";
        Ok(self.rows(sql, (tenant, level, index as i64), |row| Ok(Hash(row.get(0)?)))?.pop())
    }

    fn registry_size(&self, _: LogNumber, tenant: &str) -> Result<u64> {
        let last = self.rows("SELECT at FROM leaves WHERE tenant = ? ORDER BY at DESC LIMIT 1", [tenant], |row| {
            unsigned(row, 0)
        })?;
        Ok(last.first().map_or(0, |last| last + 1))
    }

    fn registry_leaves(&self, _: LogNumber, tenant: &str, range: Range<u64>) -> Result<Vec<Vec<u8>>> {
        let sql = "SELECT leaf FROM leaves WHERE tenant = ? AND at >= ? AND at < ? ORDER BY at";
        self.rows(sql, (tenant, signed(range.start), signed(range.end)), |row| Ok(row.get(0)?))
    }

    fn tenants_in(&self, _: Option<LogNumber>) -> Result<Vec<String>> {
        self.rows("SELECT DISTINCT tenant FROM leaves", [], |row| Ok(row.get(0)?))
    }

    fn fact_json(&self, space: &str, key: &str) -> Result<Option<String>> {
        Ok(self.rows("SELECT json FROM facts WHERE space = ? AND key = ?", (space, key), |row| Ok(row.get(0)?))?.pop())
    }

    fn fact_json_starting_with(&self, space: &str, prefix: &str, limit: usize) -> Result<Vec<String>> {
        let sql = "SELECT json FROM facts WHERE space = ? AND key >= ? AND key < ? ORDER BY key LIMIT ?";
        self.rows(sql, (space, prefix, past(prefix), signed(limit as u64)), |row| Ok(row.get(0)?))
    }

    fn each_newest_fact(&self, space: &str, only_open: bool, visit: VisitFact<'_>) -> Result<()> {
        let sql = match only_open {
            true => "SELECT json FROM facts INDEXED BY open_facts WHERE space = ? AND is_open ORDER BY at DESC",
            false => "SELECT json FROM facts WHERE space = ? ORDER BY at DESC",
        };
        self.each_row(sql, [space], |row| visit(&row.get::<_, String>(0)?))
    }

    fn begin(&self, _: &[(LogNumber, Option<(u64, Hash)>)]) -> Result<Box<dyn Turn + '_>> {
        Ok(Box::new(OwnTurn(self)))
    }

    fn erase(&self, run: RunNumber) -> Result<usize> {
        self.erase_run(run)
    }

    fn prune(&self, now: Timestamp, keep_since: Timestamp, most_bytes: u64) -> Result<bool> {
        self.prune_some(now, keep_since, most_bytes)
    }

    fn tidy(&self) {
        // A reader that is still at work may keep the journal.
        let _ = self.empty_journal();
    }

    fn structural_problems(&self) -> Result<Vec<String>> {
        let sql = format!(
            "SELECT integrity_check FROM pragma_integrity_check WHERE integrity_check != 'ok'
             UNION ALL SELECT 'record ' || seq || ' cannot be found from its run' FROM records AS record
                WHERE seq < (SELECT (max(seq) + 1) / {POSITIONS_BLOCK} * {POSITIONS_BLOCK} FROM records)
                AND NOT EXISTS (SELECT 1 FROM positions WHERE (run, run_seq, seq) = (record.run, record.run_seq, record.seq))
             LIMIT 100"
        );
        self.rows(&sql, [], |row| Ok(row.get(0)?))
    }
}

impl Sqlite {
    fn record_in(&self, row: &Row<'_>) -> Result<Record> {
        let seq = unsigned(row, 0)?;
        let event = row.get_ref(3)?.as_blob().ok().and_then(|packed| self.codec.decompress(packed));
        let (event, signature) = event
            .zip(row.get(4).ok())
            .ok_or_else(|| StoreError::damaged(format_args!("record {seq} is unreadable")))?;
        Ok(Record {
            position: seq,
            seq,
            run: unsigned(row, 1)?,
            run_seq: unsigned(row, 2)?,
            event,
            signature,
            answer: row.get(5)?,
        })
    }

    pub(super) fn rows<T>(
        &self,
        sql: &str,
        params: impl Params,
        mut read: impl FnMut(&Row<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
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
    let secret = Some(RunSecret(row.get(5)?)).filter(|secret| secret.0 != [0; 32]);
    Ok(RunRow {
        number: unsigned(row, 0)?,
        tenant: row.get(1)?,
        run_id: RunId(row.get(2)?),
        state: run_state(row.get(3)?),
        origin: row.get(4)?,
        secret,
    })
}

pub(super) fn unsigned(row: &Row<'_>, column: usize) -> Result<u64> {
    Ok(row.get::<_, i64>(column)? as u64)
}
