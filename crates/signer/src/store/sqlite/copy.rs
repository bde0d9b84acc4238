//! Reads the whole store as batches that another can commit.

use jiff::Timestamp;
use sealtrail_evidence::Hash;
use sealtrail_protocol::messages::RunState;

use super::Sqlite;
use super::read::unsigned;
use crate::store::{Backend, Batch, ContentRow, FactRow, Node, RegistryLeaf, Result, StoreError};

const BATCH_ROWS: usize = 2000;
/// A record and its content may hold megabytes.
const BATCH_RECORDS: u64 = 256;

impl Sqlite {
    pub fn each_batch(&self, mut take: impl FnMut(&Batch) -> Result<()>) -> Result<()> {
        for start in (0..self.sizes()?[0]).step_by(BATCH_RECORDS as usize) {
            take(&self.stretch(start, start + BATCH_RECORDS)?)?;
        }
        self.copy("SELECT tenant, level, at, hash FROM nodes", &mut take, |row, batch| {
            let tenant = Some(row.get::<_, String>(0)?).filter(|tenant| !tenant.is_empty());
            let (level, index, hash) = (row.get(1)?, unsigned(row, 2)?, Hash(row.get(3)?));
            batch.nodes.push(Node { log: 0, tenant, level, index, hash });
            Ok(())
        })?;
        self.copy("SELECT tenant, at, leaf FROM leaves", &mut take, |row, batch| {
            batch.leaves.push(RegistryLeaf {
                log: 0,
                tenant: row.get(0)?,
                index: unsigned(row, 1)?,
                bytes: row.get(2)?,
            });
            Ok(())
        })?;
        for space in self.rows("SELECT DISTINCT space FROM facts", [], |row| Ok(row.get::<_, String>(0)?))? {
            let sql = format!("SELECT key, at, is_open, expires, json FROM facts WHERE space = '{space}'");
            // There are a dozen, and the process ends with the copy.
            let space: &'static str = space.leak();
            self.copy(&sql, &mut take, |row, batch| {
                let time = |microsecond| Timestamp::from_microsecond(microsecond).map_err(StoreError::damaged);
                let (at, expires) = (time(row.get(1)?)?, row.get::<_, Option<i64>>(3)?.map(time).transpose()?);
                let fact = FactRow { json: row.get(4)?, at, is_open: row.get(2)?, expires };
                batch.facts.insert((space, row.get(0)?), Some(fact));
                Ok(())
            })?;
        }
        Ok(())
    }

    /// Records with their content, and the runs that begin among them.
    fn stretch(&self, start: u64, end: u64) -> Result<Batch> {
        let time = |second| Timestamp::from_second(second).map_err(StoreError::damaged);
        let range = (start as i64, end as i64);
        let records = self.log_records(0, start..end)?;
        let firsts = records.iter().filter(|record| record.run_seq == 0);
        let new_runs = firsts.filter_map(|first| self.run_at(first.run).transpose()).collect::<Result<_>>()?;
        let sql = "SELECT number, salted_since FROM runs WHERE number >= ? AND number < ? AND salted_since IS NOT NULL";
        let run_states = self.rows(sql, range, |row| Ok((unsigned(row, 0)?, RunState::Closed, time(row.get(1)?)?)))?;
        let content = self.rows("SELECT seq, at, sealed FROM content WHERE seq >= ? AND seq < ?", range, |row| {
            Ok(ContentRow { position: unsigned(row, 0)?, at: time(row.get(1)?)?, sealed: row.get(2)? })
        })?;
        Ok(Batch { records, new_runs, run_states, content, ..Batch::default() })
    }

    fn copy(
        &self,
        sql: &str,
        take: &mut impl FnMut(&Batch) -> Result<()>,
        mut add: impl FnMut(&rusqlite::Row<'_>, &mut Batch) -> Result<()>,
    ) -> Result<()> {
        let (mut batch, mut rows) = (Batch::default(), 0_usize);
        self.rows(sql, [], |row| {
            add(row, &mut batch)?;
            rows += 1;
            if rows.is_multiple_of(BATCH_ROWS) { take(&std::mem::take(&mut batch)) } else { Ok(()) }
        })?;
        take(&batch)
    }
}
