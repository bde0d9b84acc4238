//! Everything that changes the database. A batch goes as one array for each column.

use std::collections::BTreeMap;

use jiff::Timestamp;
use sealtrail_protocol::messages::RunState;
use tokio_postgres::types::ToSql;

use super::connection::{Connection, Parameters};
use super::{Postgres, lock_number};
use crate::store::{Batch, Result, RunNumber, log_of, signed};

/// Keeps one round of pruning short.
const MOST_ROWS_PRUNED: i64 = 2000;

type Column<'a> = Box<dyn ToSql + Sync + 'a>;

/// The statement and its columns, unless there are no rows.
macro_rules! step {
    ($sql:literal, $rows:expr, |$row:pat_param| [$($column:expr),+]) => {
        ($rows.len() > 0).then(|| {
            ($sql, vec![$(Box::new($rows.iter().map(|#[allow(unused_variables)] $row| $column).collect::<Vec<_>>()) as Column<'_>),+])
        })
    };
}

/// How a batch moves a log's row.
#[derive(Default)]
struct Growth {
    end: Option<(u64, [u8; 32])>,
    content_bytes: usize,
}

impl Postgres {
    /// `end` ends the transaction in the same round trip.
    pub(super) fn write(&self, connection: &mut Connection, batch: &Batch, end: Option<&'static str>) -> Result<()> {
        let packed = batch.records.iter().map(|record| Ok((record, self.codec.compress(&record.event)?)));
        let records = packed.collect::<Result<Vec<_>>>()?;
        let (mut kept, mut removed) = (Vec::new(), Vec::new());
        // In one order everywhere, so that two turns cannot wait for each other's rows.
        for (key, fact) in batch.facts.iter().collect::<BTreeMap<_, _>>() {
            match fact {
                Some(fact) => kept.push((key, fact)),
                None => removed.push(key),
            }
        }
        let states: BTreeMap<_, _> = batch.run_states.iter().map(|(run, state, at)| (run, (state, at))).collect();
        let growth = growth(batch);
        let log = |position| i16::from(log_of(position));

        let steps = [
            step!(
                "INSERT INTO records SELECT * FROM unnest($1::bigint[], $2::smallint[], $3::bigint[], $4::bigint[],
                 $5::bigint[], $6::bytea[], $7::bytea[], $8::bytea[])",
                records,
                |(record, event)| [signed(record.position), log(record.position), signed(record.seq), signed(record.run), signed(record.run_seq), event, &record.signature[..], &record.answer]
            ),
            step!(
                "INSERT INTO runs SELECT * FROM unnest($1::bigint[], $2::smallint[], $3::text[], $4::text[],
                 $5::smallint[], $6::text[], $7::bytea[])",
                batch.new_runs,
                |run| [signed(run.number), log(run.number), &run.tenant, &*run.run_id, run.state as i16, &run.origin, run.secret.as_ref().map(|secret| &secret.0[..])]
            ),
            step!(
                "UPDATE runs SET state = new.state, salted_since = new.at FROM unnest($1::bigint[], $2::smallint[],
                 $3::bigint[]) AS new (number, state, at) WHERE runs.number = new.number AND runs.number = ANY($1)",
                states,
                |(run, (state, at))| [signed(**run), **state as i16, (**state == RunState::Closed).then(|| at.as_second())]
            ),
            step!(
                "INSERT INTO content SELECT * FROM unnest($1::bigint[], $2::bigint[], $3::bytea[])",
                batch.content,
                |row| [signed(row.position), row.at.as_second(), &row.sealed]
            ),
            step!(
                "WITH gone AS (DELETE FROM content WHERE position = ANY(ARRAY(SELECT position FROM records
                    WHERE run = ANY($1::bigint[]))) RETURNING length(sealed))
                 UPDATE fleet SET freed_bytes = freed_bytes + (SELECT sum(length) FROM gone) WHERE EXISTS (TABLE gone)",
                batch.forgotten_content,
                |run| [signed(*run)]
            ),
            step!(
                "INSERT INTO nodes SELECT * FROM unnest($1::smallint[], $2::text[], $3::smallint[], $4::bigint[], $5::bytea[])",
                batch.nodes,
                |node| [i16::from(node.log), node.tenant.as_deref().unwrap_or_default(), i16::from(node.level), signed(node.index), &node.hash.0[..]]
            ),
            step!(
                "INSERT INTO leaves SELECT * FROM unnest($1::smallint[], $2::text[], $3::bigint[], $4::bytea[])",
                batch.leaves,
                |leaf| [i16::from(leaf.log), &leaf.tenant, signed(leaf.index), &leaf.bytes]
            ),
            step!(
                "INSERT INTO facts SELECT * FROM unnest($1::text[], $2::text[], $3::bigint[], $4::boolean[], $5::bigint[],
                 $6::text[]) ON CONFLICT (space, key) DO UPDATE
                 SET at = excluded.at, is_open = excluded.is_open, expires = excluded.expires, json = excluded.json",
                kept,
                |(key, fact)| [key.0, &key.1, fact.at.as_microsecond(), fact.is_open, fact.expires.map(Timestamp::as_microsecond), &fact.json]
            ),
            step!(
                "DELETE FROM facts WHERE (space, key) IN (SELECT * FROM unnest($1::text[], $2::text[]))",
                removed,
                |key| [key.0, &key.1]
            ),
            step!(
                "UPDATE logs SET size = coalesce(new.size, logs.size), head = coalesce(new.head, logs.head),
                 content_bytes = content_bytes + new.bytes FROM unnest($1::smallint[], $2::bigint[], $3::bytea[],
                 $4::bigint[]) AS new (log, size, head, bytes) WHERE logs.log = new.log",
                growth,
                |(log, grown)| [*log, grown.end.map(|(size, _)| signed(size)), grown.end.as_ref().map(|(_, head)| &head[..]), grown.content_bytes as i64]
            ),
            batch.changes_approvals.then(|| ("SELECT pg_notify(current_schema(), '')", Vec::new())),
        ];
        let borrowed =
            steps.iter().flatten().map(|(sql, columns)| (*sql, columns.iter().map(|column| &**column).collect()));
        let borrowed: Vec<(_, Vec<&(dyn ToSql + Sync)>)> = borrowed.collect();
        let steps: Vec<(_, Parameters<'_>)> =
            borrowed.iter().map(|(sql, columns)| (*sql, &columns[..])).chain(end.map(|end| (end, &[][..]))).collect();
        connection.pipeline(&steps).map(drop)
    }

    pub(super) fn erase_run(&self, run: RunNumber) -> Result<usize> {
        let sql =
            "WITH gone AS (DELETE FROM content WHERE position = ANY(ARRAY(SELECT position FROM records WHERE run = $1))
                RETURNING length(sealed)),
            unsalted AS (UPDATE runs SET secret = NULL, salted_since = NULL WHERE number = $1)
            UPDATE fleet SET freed_bytes = freed_bytes + (SELECT coalesce(sum(length), 0) FROM gone)
            RETURNING (SELECT count(*) FROM gone)";
        let rows = self.pool.query(sql, &[&signed(run)])?;
        Ok(rows.first().map(|row| row.try_get::<_, i64>(0)).transpose()?.unwrap_or_default() as usize)
    }

    /// One signer at a time prunes, and the others skip their round.
    pub(super) fn prune_some(&self, now: Timestamp, keep_since: Timestamp, most_bytes: u64) -> Result<bool> {
        let sql = "WITH turn AS (SELECT 1 WHERE pg_try_advisory_xact_lock($5)),
            expired AS (DELETE FROM facts WHERE ctid = ANY(ARRAY(SELECT ctid FROM facts
                WHERE expires <= $1 AND EXISTS (TABLE turn) LIMIT $4 FOR UPDATE SKIP LOCKED)) RETURNING 1),
            oldest AS (SELECT position, at, sum(size) OVER (ORDER BY position) - size AS before
                FROM (SELECT position, at, length(sealed) AS size FROM content ORDER BY position LIMIT $4) AS first),
            gone AS (DELETE FROM content WHERE position = ANY(ARRAY(SELECT position FROM oldest WHERE EXISTS (TABLE turn)
                AND (at < $2 OR before < (SELECT sum(content_bytes) FROM logs) - (SELECT freed_bytes FROM fleet) - $3::bigint)))
                RETURNING length(sealed)),
            counted AS (UPDATE fleet SET freed_bytes = freed_bytes + (SELECT sum(length) FROM gone) WHERE EXISTS (TABLE gone)),
            unsalted AS (UPDATE runs SET secret = NULL, salted_since = NULL WHERE number = ANY(ARRAY(SELECT number FROM runs
                WHERE salted_since < $2 AND EXISTS (TABLE turn) LIMIT $4)) RETURNING 1)
            SELECT 1 WHERE $4 IN ((SELECT count(*) FROM expired), (SELECT count(*) FROM gone), (SELECT count(*) FROM unsalted))";
        let (now, since, lock) =
            (now.as_microsecond(), keep_since.as_second(), lock_number(&self.pool.address, "prune", ""));
        Ok(!self.pool.query(sql, &[&now, &since, &signed(most_bytes), &MOST_ROWS_PRUNED, &lock])?.is_empty())
    }
}

fn growth(batch: &Batch) -> BTreeMap<i16, Growth> {
    let mut growth = BTreeMap::<i16, Growth>::new();
    for record in batch.records.iter().rev() {
        let grown = growth.entry(log_of(record.position).into()).or_default();
        grown.end.get_or_insert_with(|| (record.seq + 1, record.hash().0));
    }
    for row in &batch.content {
        growth.entry(log_of(row.position).into()).or_default().content_bytes += row.sealed.len();
    }
    growth
}
