//! A transaction that holds some logs: one round trip to begin, one for its facts, and one to commit.

use std::collections::HashMap;

use jiff::Timestamp;
use sealtrail_evidence::Hash;

use super::connection::{Connection, Parameters};
use super::{Postgres, lock_number};
use crate::store::{Batch, FactKey, LogNumber, Record, Result, StoreError, Turn, signed};

/// Beyond this, loading the log afresh is quicker than catching up.
const MOST_NEWS: i64 = 2000;

pub struct LockedTurn<'a> {
    store: &'a Postgres,
    /// An error stays, since PostgreSQL has given up the transaction.
    connection: Result<Connection>,
    now: Timestamp,
    news: HashMap<LogNumber, Vec<Record>>,
    facts: HashMap<FactKey, Option<String>>,
}

impl<'a> LockedTurn<'a> {
    pub fn begin(store: &'a Postgres, logs: &[(LogNumber, Option<(u64, Hash)>)]) -> Result<Self> {
        let numbers: Vec<i16> = logs.iter().map(|(log, _)| (*log).into()).collect();
        let sizes: Vec<_> = logs.iter().map(|(_, seen)| seen.map(|(size, _)| signed(size))).collect();
        let steps: [(_, Parameters<'_>); 4] = [
            ("BEGIN", &[]),
            ("SELECT size, head FROM logs WHERE log = ANY($1) ORDER BY log FOR UPDATE", &[&numbers]),
            // A statement of its own, so that it sees what the last holder of the lock committed.
            (
                "SELECT news.* FROM unnest($1::smallint[], $2::bigint[]) AS seen (log, size), LATERAL
                 (SELECT * FROM records WHERE log = seen.log AND seq >= seen.size ORDER BY seq LIMIT $3) AS news",
                &[&numbers, &sizes, &MOST_NEWS],
            ),
            ("SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint", &[]),
        ];
        let (connection, answers) = store.pool.take(|connection| connection.pipeline(&steps))?;
        let (heads, added) = (&answers[1], &answers[2]);
        if heads.len() != logs.len() {
            return Err(StoreError::damaged("a row is missing from the table `logs`"));
        }
        let mut news = HashMap::new();
        for (&(log, seen), row) in logs.iter().zip(heads) {
            let Some((seen_size, seen_head)) = seen else { continue };
            let own = added.iter().filter(|record| record.try_get::<_, i16>("log").ok() == Some(log.into()));
            let records = own.map(|record| store.record_in(record)).collect::<Result<Vec<_>>>()?;
            // After a restore or a failover, the log may not be the one that this signer knew.
            let continues = match records.first() {
                Some(first) => first.parse()?.prev_hash == seen_head,
                None => row.try_get::<_, &[u8]>("head")? == seen_head.0,
            };
            if continues && row.try_get::<_, i64>("size")? == signed(seen_size + records.len() as u64) {
                news.insert(log, records);
            }
        }
        let now = Timestamp::from_microsecond(answers[3][0].try_get(0)?).map_err(StoreError::damaged)?;
        Ok(Self { store, connection: Ok(connection), now, news, facts: HashMap::new() })
    }
}

impl Turn for LockedTurn<'_> {
    fn now(&self) -> Timestamp {
        self.now
    }

    fn news(&mut self, log: LogNumber) -> Option<Vec<Record>> {
        self.news.remove(&log)
    }

    fn reserve(&mut self, mut keys: Vec<FactKey>) -> Result<()> {
        keys.retain(|key| !self.facts.contains_key(key));
        if keys.is_empty() {
            return Ok(());
        }
        let address = &self.store.pool.address;
        let mut locks: Vec<_> = keys.iter().map(|(space, key)| lock_number(address, space, key)).collect();
        locks.sort_unstable();
        let (spaces, names): (Vec<_>, Vec<_>) = keys.iter().map(|(space, key)| (*space, key)).unzip();
        let answers = self.connection.as_mut().map_err(|error| error.clone())?.pipeline(&[
            ("SELECT pg_advisory_xact_lock(number) FROM unnest($1::bigint[]) AS number", &[&locks]),
            (
                "SELECT (SELECT json FROM facts WHERE (space, key) = (wanted.space, wanted.key))
                 FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS wanted (space, key, place) ORDER BY place",
                &[&spaces, &names],
            ),
        ]);
        let answers = answers.inspect_err(|error| self.connection = Err(error.clone()))?;
        for (key, row) in keys.into_iter().zip(&answers[1]) {
            self.facts.insert(key, row.try_get(0)?);
        }
        Ok(())
    }

    fn fact_json(&mut self, key: &FactKey) -> Result<Option<String>> {
        self.reserve(vec![key.clone()])?;
        Ok(self.facts.get(key).cloned().flatten())
    }

    fn commit(self: Box<Self>, batch: &Batch) -> Result<()> {
        let mut connection = self.connection?;
        // A turn that only read need not wait for the disk.
        self.store.write(&mut connection, batch, Some(if batch.is_empty() { "ROLLBACK" } else { "COMMIT" }))?;
        self.store.pool.keep(connection);
        Ok(())
    }
}
