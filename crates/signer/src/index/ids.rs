//! Finds records by an id. A `tenant` of `None` means every tenant.

use std::collections::BTreeSet;

use rusqlite::Row;
use sealtrail_evidence::event::RunId;
use sealtrail_protocol::messages::{IdKind, Key, Match};

use super::Tables;
use crate::store::{RunNumber, StoreError};

/// The kinds that Sealtrail generates, and how each begins. Twenty hex digits follow.
const GENERATED: [(IdKind, &str); 7] = [
    (IdKind::Run, "run-"),
    (IdKind::Run, "note-"),
    (IdKind::Decision, "dec-"),
    (IdKind::Approval, "apr-"),
    (IdKind::Eval, "eval-"),
    (IdKind::Rollout, "rollout-"),
    (IdKind::Halt, "halt-"),
];
const MOST_CANDIDATES: usize = 10;
/// On each side of a key's `near`.
const NEIGHBOURS: usize = 2;
const FROM: &str = "FROM ids CROSS JOIN runs ON number = run";

/// Each way in which the index may spell a key.
pub struct Spelled<'a> {
    pub key: &'a Key,
    pub ids: Vec<String>,
}

impl Spelled<'_> {
    /// The condition on `ids` for the spelling in this parameter.
    pub(super) fn condition(&self, parameter: usize) -> String {
        let (kind, id) = (self.key.kind, self.ids.first().map_or("", String::as_str));
        // People see a digest by its first digits.
        let digits = id.split_once("sha256:").map_or(0, |(_, digits)| digits.len());
        let is_prefix = match kind {
            IdKind::Content => id.ends_with(':'),
            IdKind::Artifact | IdKind::Policy => (8..64).contains(&digits),
            _ => false,
        };
        match is_prefix {
            true => format!("id >= ?{parameter} AND id < ?{parameter} || char(1114111) AND kind = {}", kind as u8),
            false => format!("id = ?{parameter} AND kind = {}", kind as u8),
        }
    }
}

impl Tables {
    pub fn tenants(&self) -> Result<Vec<String>, StoreError> {
        self.rows("SELECT tenant FROM tenants", [], |row| row.get(0))
    }

    /// The kinds under which any record, of any tenant, has exactly this id.
    pub fn kinds_of(&self, id: &str) -> Result<Vec<IdKind>, StoreError> {
        let mut next = self.connection.prepare_cached("SELECT min(kind) FROM ids WHERE id = ? AND kind > ?")?;
        let (mut kinds, mut last) = (Vec::new(), -1);
        while let Some(kind) = next.query_one((id, last), |row| row.get::<_, Option<i64>>(0))? {
            kinds.extend(IdKind::NAMED.into_iter().find(|named| *named as i64 == kind));
            last = kind;
        }
        Ok(kinds)
    }

    /// The newest records that have the id, or the nearest if it says where.
    pub fn matches(&self, tenant: Option<&str>, spelled: &Spelled, limit: usize) -> Result<Vec<Match>, StoreError> {
        // A long run asks for the other half of each of its calls, which is seldom there.
        if spelled.key.near.is_some()
            && matches!(spelled.key.kind, IdKind::Call | IdKind::Ask)
            && !self.has(spelled.key)?
        {
            return Ok(Vec::new());
        }
        let sides = match spelled.key.near.map(|near| near.min(i64::MAX as u64) as i64) {
            Some(near) => vec![("<", near, "DESC", NEIGHBOURS), (">", near, "ASC", NEIGHBOURS)],
            None => vec![("<", i64::MAX, "DESC", limit)],
        };
        let found = |row: &Row<'_>| {
            let seq = row.get::<_, i64>(2)? as u64;
            Ok(Match { kind: spelled.key.kind, tenant: row.get(0)?, run_id: RunId(row.get(1)?), seq })
        };
        let mut matches = Vec::new();
        for (side, from, order, limit) in sides {
            let sql = format!(
                "SELECT tenant, run_id, seq {FROM} WHERE {} AND seq {side} ?2 AND tenant = coalesce(?3, tenant)
                 ORDER BY seq {order} LIMIT ?4",
                spelled.condition(1)
            );
            for id in &spelled.ids {
                matches.extend(self.rows(&sql, (id, from, tenant, limit as i64), found)?);
            }
        }
        Ok(matches)
    }

    /// Some of the generated ids that begin with `prefix`. Users' own ids match only exactly.
    pub fn completions(&self, tenant: Option<&str>, prefix: &str) -> Result<Vec<Key>, StoreError> {
        let sql = format!(
            "SELECT DISTINCT id {FROM} WHERE id >= ?1 AND id < ?1 || '~' AND kind = ?2 AND id GLOB ?3
             AND tenant = coalesce(?4, tenant) LIMIT {MOST_CANDIDATES}"
        );
        let mut keys = Vec::new();
        for (kind, start) in
            GENERATED.into_iter().filter(|(_, start)| prefix.starts_with(start) || start.starts_with(prefix))
        {
            let (longer, shape) = (prefix.max(start), format!("{start}{}", "[0-9a-f]".repeat(20)));
            keys.extend(
                self.rows(&sql, (longer, kind as u8, shape, tenant), |row| Ok(kind.of(&row.get::<_, String>(0)?)))?,
            );
        }
        Ok(keys)
    }

    /// The `seq`s of one call or model call of a run, or of what concerns the whole run.
    pub fn part(&self, run: RunNumber, part: &str) -> Result<BTreeSet<u64>, StoreError> {
        let seqs =
            self.rows("SELECT seq FROM parts WHERE run = ? AND part = ?", (run as i64, part), |row| row.get(0))?;
        Ok(seqs.into_iter().map(i64::unsigned_abs).collect())
    }

    fn has(&self, key: &Key) -> Result<bool, StoreError> {
        let mut any = self.connection.prepare_cached("SELECT 1 FROM ids WHERE id = ? AND kind = ?")?;
        Ok(any.exists((&key.id, key.kind as u8))?)
    }

    fn rows<T>(
        &self,
        sql: &str,
        parameters: impl rusqlite::Params,
        read: impl FnMut(&Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>, StoreError> {
        Ok(self.connection.prepare_cached(sql)?.query_map(parameters, read)?.collect::<Result<_, _>>()?)
    }
}
