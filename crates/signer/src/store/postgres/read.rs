//! Reads of what has been committed, by any signer.

use std::collections::HashMap;
use std::ops::Range;

use jiff::Timestamp;
use sealtrail_evidence::Hash;
use sealtrail_evidence::event::RunId;
use tokio_postgres::Row;
use tokio_postgres::types::FromSqlOwned;

use super::Postgres;
use super::connection::Parameters;
use super::turn::LockedTurn;
use crate::content::RunSecret;
use crate::store::backend::VisitFact;
use crate::store::rows::run_state;
use crate::store::{
    Backend, Heard, LogNumber, Position, Record, Result, RunNumber, RunRow, StoreError, Turn, past, signed,
};

const FACTS_A_READ: i64 = 256;

impl Backend for Postgres {
    fn is_fleet(&self) -> bool {
        true
    }

    fn log_ids(&self) -> &[String] {
        &self.log_ids
    }

    fn sizes(&self) -> Result<Vec<u64>> {
        let sizes = self.column::<i64>("SELECT size FROM logs ORDER BY log", &[])?;
        match sizes.len() == self.log_ids.len() {
            true => Ok(sizes.into_iter().map(i64::unsigned_abs).collect()),
            false => Err(StoreError::damaged("a row is missing from the table `logs`")),
        }
    }

    fn log_records(&self, log: LogNumber, seqs: Range<u64>) -> Result<Vec<Record>> {
        let sql = "SELECT * FROM records WHERE log = $1 AND seq >= $2 AND seq < $3 ORDER BY seq";
        self.records(sql, &[&i16::from(log), &signed(seqs.start), &signed(seqs.end)])
    }

    fn run_records(&self, run: RunNumber, run_seqs: Range<u64>) -> Result<Vec<Record>> {
        let sql = "SELECT * FROM records WHERE run = $1 AND run_seq >= $2 AND run_seq < $3 ORDER BY run_seq";
        self.records(sql, &[&signed(run), &signed(run_seqs.start), &signed(run_seqs.end)])
    }

    fn record_at(&self, position: Position) -> Result<Option<Record>> {
        Ok(self.records("SELECT * FROM records WHERE position = $1", &[&signed(position)])?.pop())
    }

    fn contents(&self, positions: &[Position]) -> Result<HashMap<Position, Vec<u8>>> {
        let positions: Vec<_> = positions.iter().copied().map(signed).collect();
        let rows = self.pool.query("SELECT position, sealed FROM content WHERE position = ANY($1)", &[&positions])?;
        rows.iter().map(|row| Ok((row.try_get::<_, i64>(0)? as u64, row.try_get(1)?))).collect()
    }

    fn run(&self, tenant: &str, run_id: &RunId) -> Result<Option<RunRow>> {
        Ok(self
            .runs("SELECT * FROM runs WHERE run_id = $1 AND tenant = $2", &[&storable(run_id), &storable(tenant)])?
            .pop())
    }

    fn run_at(&self, number: RunNumber) -> Result<Option<RunRow>> {
        Ok(self.runs("SELECT * FROM runs WHERE number = $1", &[&signed(number)])?.pop())
    }

    fn runs_starting_with(&self, prefix: &str, tenant: Option<&str>, limit: usize) -> Result<Vec<RunRow>> {
        let sql = "SELECT * FROM runs WHERE run_id >= $1 AND run_id < $2 AND tenant = coalesce($3, tenant)
            ORDER BY run_id, tenant, log LIMIT $4";
        let prefix = storable(prefix);
        self.runs(sql, &[&prefix, &past(&prefix), &tenant.map(storable), &signed(limit as u64)])
    }

    fn unfinished_runs(&self, log: LogNumber) -> Result<Vec<RunRow>> {
        self.runs("SELECT * FROM runs WHERE log = $1 AND state < 2", &[&i16::from(log)])
    }

    fn stored_node(&self, log: LogNumber, tenant: &str, level: u8, index: u64) -> Result<Option<Hash>> {
        let sql = "SELECT hash FROM nodes WHERE log = $1 AND tenant = $2 AND level = $3 AND at = $4";
        let hash = self.column::<Vec<u8>>(sql, &[&i16::from(log), &tenant, &i16::from(level), &signed(index)])?.pop();
        Ok(hash.and_then(|hash| hash.try_into().ok()).map(Hash))
    }

    fn registry_size(&self, log: LogNumber, tenant: &str) -> Result<u64> {
        let sql = "SELECT at + 1 FROM leaves WHERE log = $1 AND tenant = $2 ORDER BY at DESC LIMIT 1";
        Ok(self.column(sql, &[&i16::from(log), &storable(tenant)])?.pop().map_or(0, i64::unsigned_abs))
    }

    fn registry_leaves(&self, log: LogNumber, tenant: &str, range: Range<u64>) -> Result<Vec<Vec<u8>>> {
        let sql = "SELECT leaf FROM leaves WHERE log = $1 AND tenant = $2 AND at >= $3 AND at < $4 ORDER BY at";
        self.column(sql, &[&i16::from(log), &tenant, &signed(range.start), &signed(range.end)])
    }

    fn tenants_in(&self, log: Option<LogNumber>) -> Result<Vec<String>> {
        self.column(
            "SELECT DISTINCT tenant FROM leaves WHERE at = 0 AND log = coalesce($1, log)",
            &[&log.map(i16::from)],
        )
    }

    fn fact_json(&self, space: &str, key: &str) -> Result<Option<String>> {
        Ok(self.column("SELECT json FROM facts WHERE space = $1 AND key = $2", &[&space, &storable(key)])?.pop())
    }

    fn fact_json_starting_with(&self, space: &str, prefix: &str, limit: usize) -> Result<Vec<String>> {
        let sql = "SELECT json FROM facts WHERE space = $1 AND key >= $2 AND key < $3 ORDER BY key LIMIT $4";
        let prefix = storable(prefix);
        self.column(sql, &[&space, &prefix, &past(&prefix), &signed(limit as u64)])
    }

    fn each_newest_fact(&self, space: &str, only_open: bool, visit: VisitFact<'_>) -> Result<()> {
        let sql = match only_open {
            true => {
                "SELECT at, key, json FROM facts WHERE space = $1 AND (at, key) < ($2, $3) AND is_open
                ORDER BY at DESC, key DESC LIMIT $4"
            }
            false => {
                "SELECT at, key, json FROM facts WHERE space = $1 AND (at, key) < ($2, $3)
                ORDER BY at DESC, key DESC LIMIT $4"
            }
        };
        let mut last = (i64::MAX, String::new());
        loop {
            let rows = self.pool.query(sql, &[&space, &last.0, &last.1, &FACTS_A_READ])?;
            for row in &rows {
                if visit(row.try_get(2)?)?.is_break() {
                    return Ok(());
                }
            }
            let Some(row) = rows.get(FACTS_A_READ as usize - 1) else { return Ok(()) };
            last = (row.try_get(0)?, row.try_get(1)?);
        }
    }

    fn begin(&self, logs: &[(LogNumber, Option<(u64, Hash)>)]) -> Result<Box<dyn Turn + '_>> {
        Ok(Box::new(LockedTurn::begin(self, logs)?))
    }

    fn erase(&self, run: RunNumber) -> Result<usize> {
        self.erase_run(run)
    }

    fn prune(&self, now: Timestamp, keep_since: Timestamp, most_bytes: u64) -> Result<bool> {
        self.prune_some(now, keep_since, most_bytes)
    }

    fn structural_problems(&self) -> Result<Vec<String>> {
        let sql = "SELECT 'the table `logs` has a size for log ' || log || ' that is not that of its records' FROM logs
            WHERE size <> (SELECT coalesce(max(seq) + 1, 0) FROM records WHERE records.log = logs.log)
            UNION ALL SELECT 'the table `logs` has no row for the records of log ' || min(log) FROM records
            WHERE log > (SELECT max(log) FROM logs) HAVING min(log) IS NOT NULL";
        self.column(sql, &[])
    }

    fn lock_witnesses(&self, log: LogNumber) -> Result<Box<dyn Send + '_>> {
        self.take_witness_turn(log)
    }

    fn listen(&self, hear: &mut dyn FnMut(Heard) -> bool) -> Result<()> {
        self.listen_for_peers(hear)
    }
}

impl Postgres {
    pub(super) fn record_in(&self, row: &Row) -> Result<Record> {
        let [position, seq, run, run_seq] = [0, 2, 3, 4].map(|column| row.try_get(column).map(i64::unsigned_abs));
        let (position, seq, run, run_seq) = (position?, seq?, run?, run_seq?);
        let parts = self.codec.decompress(row.try_get(5)?).zip(row.try_get::<_, &[u8]>(6)?.try_into().ok());
        let (event, signature) =
            parts.ok_or_else(|| StoreError::damaged(format_args!("record {seq} is unreadable")))?;
        Ok(Record { position, seq, run, run_seq, event, signature, answer: row.try_get(7)? })
    }

    fn records(&self, sql: &'static str, parameters: Parameters<'_>) -> Result<Vec<Record>> {
        self.pool.query(sql, parameters)?.iter().map(|row| self.record_in(row)).collect()
    }

    fn runs(&self, sql: &'static str, parameters: Parameters<'_>) -> Result<Vec<RunRow>> {
        let run_in = |row: &Row| {
            Ok(RunRow {
                number: row.try_get::<_, i64>("number")?.unsigned_abs(),
                tenant: row.try_get("tenant")?,
                run_id: RunId(row.try_get("run_id")?),
                state: run_state(row.try_get("state")?),
                origin: row.try_get("origin")?,
                secret: row
                    .try_get::<_, Option<&[u8]>>("secret")?
                    .and_then(|secret| secret.try_into().ok())
                    .map(RunSecret),
            })
        };
        self.pool.query(sql, parameters)?.iter().map(run_in).collect()
    }

    fn column<T: FromSqlOwned>(&self, sql: &'static str, parameters: Parameters<'_>) -> Result<Vec<T>> {
        self.pool.query(sql, parameters)?.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }
}

/// PostgreSQL refuses text with a NUL. No key has one, so a search for it finds nothing either way.
fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}
