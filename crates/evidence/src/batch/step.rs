//! What a batch's records say. Outcomes name an item by its position in the scope.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::event::RunId;

pub const MOST_ITEMS: usize = 10_000_000;
pub const MOST_SCOPE_BYTES: usize = 256 << 20;
pub const LONGEST_ITEM: usize = 4096;

/// What the work depended on, by name: `input`, `commit`, `executor`, `model` and any other.
pub type Bindings = BTreeMap<String, String>;

/// The binding that holds the digest of the input.
pub const INPUT: &str = "input";
pub const CONCURRENCY: &str = "concurrency";
pub const TIMEOUT: &str = "timeout";

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Step {
    Scope(Chunk),
    Seal(Seal),
    Progress(Progress),
    Close(Manifest),
}

/// The next items of the scope.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Chunk {
    pub items: Vec<String>,
    /// One for each item, or none at all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fingerprints: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Seal {
    pub selected: u32,
    pub bindings: Bindings,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resumes: Option<RunId>,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Progress {
    /// About to be dispatched: from here on, these may have acted.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub started: Vec<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ended: Vec<Ended<u32>>,
}

/// Items that share an outcome.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
pub struct Ended<T> {
    #[serde(flatten)]
    pub outcome: Outcome,
    pub items: Vec<T>,
}

#[derive(Clone, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Outcome {
    Completed,
    Reused,
    Failed(Failure),
    Waived { reason: String },
}

#[derive(Clone, Debug, Deserialize, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
pub struct Failure {
    pub class: FailureClass,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// It was in flight and never reported, so it may have acted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub interrupted: bool,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, JsonSchema, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureClass {
    Provider,
    Timeout,
    Cancelled,
    Configuration,
    Input,
    Budget,
    Panic,
    Unknown,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
pub struct Manifest {
    #[serde(flatten)]
    pub tally: Tally,
    /// Why the run itself failed, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<FailureClass>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct Tally {
    pub status: Status,
    pub selected: u32,
    pub completed: u32,
    pub reused: u32,
    pub failed: u32,
    pub waived: u32,
    pub pending: u32,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Open,
    Complete,
    Partial,
    Failed,
    Skipped,
}

impl Outcome {
    pub fn failed(class: FailureClass, detail: Option<String>) -> Self {
        Self::Failed(Failure { class, detail, interrupted: false })
    }

    /// Whether a second report says what the first did, wording apart.
    pub fn agrees_with(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Failed(first), Self::Failed(second)) => first.class == second.class,
            _ => std::mem::discriminant(self) == std::mem::discriminant(other),
        }
    }
}

impl fmt::Display for FailureClass {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Completed => formatter.write_str("completed"),
            Self::Reused => formatter.write_str("reused"),
            Self::Failed(failure) => write!(formatter, "failed ({failure})"),
            Self::Waived { reason } => write!(formatter, "waived ({reason})"),
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.class)?;
        match &self.detail {
            Some(detail) => write!(formatter, ": {detail}"),
            None => Ok(()),
        }
    }
}

/// `partial: 3 selected, 2 completed, 1 failed`
impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: {} selected", self.status, self.selected)?;
        let counts = [
            (self.completed, "completed"),
            (self.reused, "reused"),
            (self.failed, "failed"),
            (self.waived, "waived"),
            (self.pending, "pending"),
        ];
        counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .try_for_each(|(count, name)| write!(formatter, ", {count} {name}"))
    }
}
