//! Everything that changes the database.

use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, TransactionBehavior};
use sealtrail_protocol::messages::RunState;

use super::Sqlite;
use super::read::{POSITIONS_BLOCK, RUN_SEQS, positioned};
use crate::store::{Batch, ContentRow, RunNumber, StoreError};

/// Keeps one round of pruning from holding up calls.
const MOST_ROWS_PRUNED: i64 = 2000;

impl Sqlite {
    pub(super) fn commit(&self, batch: &Batch) -> Result<(), StoreError> {
        let mut writer = self.writer.lock();
        let transaction = writer.transaction_with_behavior(TransactionBehavior::Immediate)?;
        self.insert_records(&transaction, batch)?;
        write_runs(&transaction, batch)?;
        write_content(&transaction, batch)?;
        write_trees(&transaction, batch)?;
        write_facts(&transaction, batch)?;
        Ok(transaction.commit()?)
    }

    pub(super) fn erase_run(&self, run: RunNumber) -> Result<usize, StoreError> {
        let mut writer = self.writer.lock();
        let transaction = writer.transaction()?;
        let items = delete_content(&transaction, run)?;
        destroy_secret(&transaction, run)?;
        transaction.commit()?;
        drop(writer);
        self.empty_journal().map(|()| items)
    }

    /// The write-ahead log holds old versions of pages until this moves it into the database.
    pub(super) fn empty_journal(&self) -> Result<(), StoreError> {
        match self.writer.lock().query_one("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? {
            false => Ok(()),
            true => Err(StoreError("a long read is holding the store's journal; try again".to_owned())),
        }
    }

    pub(super) fn prune_some(
        &self,
        now: Timestamp,
        keep_since: Timestamp,
        most_bytes: u64,
    ) -> Result<bool, StoreError> {
        let mut writer = self.writer.lock();
        let transaction = writer.transaction()?;
        let facts = transaction.execute(
            "DELETE FROM facts WHERE rowid IN (SELECT rowid FROM facts WHERE expires <= ? LIMIT ?)",
            (now.as_microsecond(), MOST_ROWS_PRUNED),
        )?;
        let content = transaction.execute(
            "DELETE FROM content WHERE seq IN (
                SELECT seq FROM (SELECT seq, at, total - length(sealed) AS start FROM content ORDER BY seq LIMIT ?)
                WHERE at < ? OR start < ?)",
            (
                MOST_ROWS_PRUNED,
                keep_since.as_second(),
                content_total(&transaction)?.saturating_sub_unsigned(most_bytes),
            ),
        )?;
        let aged: Vec<i64> = transaction
            .prepare("SELECT number FROM runs WHERE salted_since < ? LIMIT ?")?
            .query_map((keep_since.as_second(), MOST_ROWS_PRUNED), |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        aged.iter().try_for_each(|run| destroy_secret(&transaction, *run as u64))?;
        transaction.commit()?;
        Ok([facts, content, aged.len()].contains(&(MOST_ROWS_PRUNED as usize)))
    }

    fn insert_records(&self, connection: &Connection, batch: &Batch) -> Result<(), StoreError> {
        let mut insert = connection.prepare_cached("INSERT INTO records VALUES (?, ?, ?, ?, ?, ?)")?;
        for record in &batch.records {
            let event = self.codec.compress(&record.event)?;
            insert.execute((
                record.seq as i64,
                record.run as i64,
                record.run_seq as i64,
                event,
                record.signature,
                &record.answer,
            ))?;
            if (record.seq + 1).is_multiple_of(POSITIONS_BLOCK) {
                let sql = "INSERT INTO positions SELECT run, run_seq, seq FROM records WHERE seq > ?";
                connection.prepare_cached(sql)?.execute([record.seq as i64 - POSITIONS_BLOCK as i64])?;
            }
        }
        Ok(())
    }
}

fn write_runs(connection: &Connection, batch: &Batch) -> rusqlite::Result<()> {
    for run in &batch.new_runs {
        let row = (run.number as i64, &run.tenant, &*run.run_id, run.state as u8, &run.origin);
        connection.prepare_cached("INSERT INTO runs VALUES (?, ?, ?, ?, ?, NULL)")?.execute(row)?;
        let secret = run.secret.map_or([0; 32], |secret| secret.0);
        connection.prepare_cached("INSERT INTO secrets VALUES (?, ?)")?.execute((run.number as i64, secret))?;
    }
    for (run, state, at) in &batch.run_states {
        let closed_at = (*state == RunState::Closed).then(|| at.as_second());
        let sql = "UPDATE runs SET state = ?, salted_since = ? WHERE number = ?";
        connection.prepare_cached(sql)?.execute((*state as u8, closed_at, *run as i64))?;
    }
    Ok(())
}

fn write_content(connection: &Connection, batch: &Batch) -> rusqlite::Result<()> {
    if !batch.content.is_empty() {
        let mut total = content_total(connection)?;
        let mut insert = connection.prepare_cached("INSERT INTO content VALUES (?, ?, ?, ?)")?;
        for ContentRow { position, at, sealed } in &batch.content {
            total += sealed.len() as i64;
            insert.execute((*position as i64, at.as_second(), total, sealed))?;
        }
    }
    batch.forgotten_content.iter().try_for_each(|run| delete_content(connection, *run).map(drop))
}

fn write_trees(connection: &Connection, batch: &Batch) -> rusqlite::Result<()> {
    for node in &batch.nodes {
        let row = (node.tenant.as_deref().unwrap_or_default(), node.level, node.index as i64, node.hash.0);
        connection.prepare_cached("INSERT INTO nodes VALUES (?, ?, ?, ?)")?.execute(row)?;
    }
    for leaf in &batch.leaves {
        connection.prepare_cached("INSERT INTO leaves VALUES (?, ?, ?)")?.execute((
            &leaf.tenant,
            leaf.index as i64,
            &leaf.bytes,
        ))?;
    }
    Ok(())
}

fn write_facts(connection: &Connection, batch: &Batch) -> rusqlite::Result<()> {
    for ((space, key), fact) in &batch.facts {
        let Some(fact) = fact else {
            connection.prepare_cached("DELETE FROM facts WHERE space = ? AND key = ?")?.execute((space, key))?;
            continue;
        };
        let expires = fact.expires.map(Timestamp::as_microsecond);
        connection
            .prepare_cached(
                "INSERT INTO facts VALUES (?1, ?2, ?3, ?4, ?5, ?6)
                 ON CONFLICT (space, key) DO UPDATE SET at = ?3, is_open = ?4, expires = ?5, json = ?6",
            )?
            .execute((space, key, fact.at.as_microsecond(), fact.is_open, expires, &fact.json))?;
    }
    Ok(())
}

fn content_total(connection: &Connection) -> rusqlite::Result<i64> {
    let mut last = connection.prepare_cached("SELECT total FROM content ORDER BY seq DESC LIMIT 1")?;
    Ok(last.query_one([], |row| row.get(0)).optional()?.unwrap_or_default())
}

fn delete_content(connection: &Connection, run: RunNumber) -> rusqlite::Result<usize> {
    let sql = format!("DELETE FROM content WHERE seq IN ({RUN_SEQS})");
    connection.execute(&sql, (run as i64, 0, i64::MAX, positioned(connection)?))
}

fn destroy_secret(connection: &Connection, run: RunNumber) -> rusqlite::Result<()> {
    connection.execute("UPDATE secrets SET secret = ? WHERE run = ?", ([0u8; 32], run as i64))?;
    connection.execute("UPDATE runs SET salted_since = NULL WHERE number = ?", [run as i64]).map(drop)
}
