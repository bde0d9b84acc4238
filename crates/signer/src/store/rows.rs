//! What a store holds.

use std::collections::HashMap;

use jiff::Timestamp;
use sealtrail_evidence::Hash;
use sealtrail_evidence::event::{Event, RunId};
use sealtrail_protocol::messages::RunState;

use super::{Result, StoreError};
use crate::content::RunSecret;

pub const MOST_LOGS: LogNumber = 64;
/// No embedded log gets this long, so the positions of one that was migrated stay apart from a fleet's.
const FIRST_FLEET_POSITION: Position = 1 << 40;
/// With ticks this long from 2025 on, a position stays an exact JSON number until 2114.
const TICK_MICROSECONDS: i64 = 20;
const FIRST_TICK_SECOND: i64 = 1_735_689_600;

pub type LogNumber = u8;

/// Names a record in the whole store, and orders it among the others.
///
/// In the embedded store it is the `seq`. In a fleet it is a tick of the clock and a log number, which needs no
/// counter that all signers would queue for.
pub type Position = u64;

/// The position of a run's first record.
pub type RunNumber = Position;

/// A [`Fact::SPACE`] and a key in it.
pub type FactKey = (&'static str, String);

/// All or none of it is stored.
#[derive(Default)]
pub struct Batch {
    pub records: Vec<Record>,
    pub new_runs: Vec<RunRow>,
    /// With the time of the change.
    pub run_states: Vec<(RunNumber, RunState, Timestamp)>,
    pub content: Vec<ContentRow>,
    /// Runs whose content is to go.
    pub forgotten_content: Vec<RunNumber>,
    pub nodes: Vec<Node>,
    pub leaves: Vec<RegistryLeaf>,
    /// `None` removes the fact.
    pub facts: HashMap<FactKey, Option<FactRow>>,
    /// Someone may be waiting for that at another signer.
    pub changes_approvals: bool,
}

pub struct Record {
    pub position: Position,
    /// Its place in its log.
    pub seq: u64,
    pub run: RunNumber,
    pub run_seq: u64,
    /// Canonical JSON: exactly the bytes that were hashed.
    pub event: Vec<u8>,
    pub signature: [u8; 64],
    /// What the request that wrote this record was told, for when it is sent again.
    pub answer: Option<Vec<u8>>,
}

pub struct RunRow {
    pub number: RunNumber,
    pub tenant: String,
    pub run_id: RunId,
    pub state: RunState,
    /// JSON that the store does not look into.
    pub origin: String,
    /// `None` once erased.
    pub secret: Option<RunSecret>,
}

pub struct ContentRow {
    /// Of its record.
    pub position: Position,
    pub at: Timestamp,
    pub sealed: Vec<u8>,
}

pub struct Node {
    pub log: LogNumber,
    /// `None` in the record tree.
    pub tenant: Option<String>,
    pub level: u8,
    pub index: u64,
    pub hash: Hash,
}

pub struct RegistryLeaf {
    pub log: LogNumber,
    pub tenant: String,
    pub index: u64,
    pub bytes: Vec<u8>,
}

pub struct FactRow {
    pub json: String,
    pub at: Timestamp,
    /// Open facts can be listed without reading the others.
    pub is_open: bool,
    pub expires: Option<Timestamp>,
}

/// State that reaches across runs, such as an effect key or a halt. It commits with the records that change it.
pub trait Fact: serde::Serialize + serde::de::DeserializeOwned {
    const SPACE: &'static str;
    /// Whether its row goes once it has expired. If not, `fsck` can tell that somebody deleted it.
    const IS_PRUNED: bool = true;

    fn is_open(&self) -> bool {
        false
    }

    /// From then on it reads as absent.
    fn expires(&self) -> Option<Timestamp> {
        None
    }

    fn key(key: impl ToString) -> FactKey {
        (Self::SPACE, key.to_string())
    }

    fn current(json: &str, now: Timestamp) -> Result<Option<Self>> {
        Ok(Some(serde_json::from_str::<Self>(json)?).filter(|fact| fact.expires().is_none_or(|expires| now < expires)))
    }
}

pub fn log_of(position: Position) -> LogNumber {
    if position < FIRST_FLEET_POSITION { 0 } else { (position % u64::from(MOST_LOGS)) as LogNumber }
}

/// The position of the record that follows the one at `last` in a fleet's log.
pub fn fleet_position(log: LogNumber, last: Position, now: Timestamp) -> Position {
    let logs = u64::from(MOST_LOGS);
    let tick = u64::try_from((now.as_microsecond() - FIRST_TICK_SECOND * 1_000_000) / TICK_MICROSECONDS).unwrap_or(0);
    tick.max(last.max(FIRST_FLEET_POSITION) / logs + 1) * logs + u64::from(log)
}

pub(super) fn run_state(stored: i16) -> RunState {
    match stored {
        0 => RunState::Open,
        1 => RunState::Closing,
        _ => RunState::Closed,
    }
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.records.is_empty() && self.facts.is_empty()
    }
}

impl Record {
    pub fn hash(&self) -> Hash {
        Hash::of(&self.event)
    }

    pub fn parse(&self) -> Result<Event> {
        serde_json::from_slice(&self.event)
            .map_err(|error| StoreError::damaged(format_args!("record {}: {error}", self.seq)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fleet_position_rises_and_names_its_log_whatever_the_clock_does() {
        for log in [0, 5, MOST_LOGS - 1] {
            let mut last = 5_000_000;
            for second in [0, 1_800_000_000, 1_800_000_000, 1_700_000_000, 4_500_000_000] {
                let next = fleet_position(log, last, Timestamp::from_second(second).unwrap());
                assert!(last < next && next < 1 << 53);
                assert_eq!(log_of(next), log);
                last = next;
            }
        }
        assert_eq!(log_of(5_000_001), 0);
    }
}
