//! What a run holds besides its calls.

use jiff::Timestamp;
use sealtrail_evidence::batch::{Bindings, Coverage, Tally};
use sealtrail_evidence::event::{GapKind, HaltId, InputObserved, RunId, Trust};
use serde::Serialize;

use crate::Record;

#[derive(Clone, Debug, Serialize)]
pub struct Dated<T> {
    pub at: Timestamp,
    #[serde(flatten)]
    pub what: T,
}

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Happening {
    ArtifactChanged {
        name: String,
        from: String,
        to: String,
    },
    Halted {
        halt_id: HaltId,
        by: String,
        reason: String,
    },
    Resumed {
        halt_id: HaltId,
        by: String,
        reason: String,
    },
    Quarantined {
        by: String,
        reason: String,
    },
    BatchSealed {
        selected: u32,
    },
    BatchClosed(Tally),
    /// The signer knows that it missed something.
    Gap {
        gap: GapKind,
        reason: String,
    },
}

/// Content that entered the run other than as a tool's result. With a query, it is a retrieval.
#[derive(Debug, Serialize)]
pub struct Input {
    pub source: String,
    pub trust: Trust,
    /// The query, or its commitment where only that is left.
    pub query: Option<String>,
    pub documents: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Batch {
    #[serde(flatten)]
    pub tally: Tally,
    pub bindings: Bindings,
    pub resumes: Option<RunId>,
    /// The first items that were not done.
    pub shortfall: Option<String>,
    #[serde(skip)]
    pub coverage: Coverage,
}

impl Input {
    pub(super) fn new(input: &InputObserved, record: &Record) -> Self {
        let retrieval = record.event.facts().and_then(|facts| facts.retrieval.as_ref());
        // Only the query is read, since what follows it may be cut.
        let stored = || {
            let rest = record.content.as_ref()?.strip_prefix(r#"{"query":"#)?;
            serde_json::Deserializer::from_str(rest).into_iter::<String>().next()?.ok()
        };
        Self {
            source: input.source.clone(),
            trust: input.trust,
            query: retrieval.map(|retrieval| stored().unwrap_or_else(|| retrieval.query.to_string())),
            documents: retrieval.map(|retrieval| retrieval.documents.clone()).unwrap_or_default(),
        }
    }
}

impl From<Coverage> for Batch {
    fn from(coverage: Coverage) -> Self {
        Self {
            tally: coverage.tally(),
            bindings: coverage.seal().map(|seal| seal.bindings.clone()).unwrap_or_default(),
            resumes: coverage.seal().and_then(|seal| seal.resumes.clone()),
            shortfall: coverage.shortfall(),
            coverage,
        }
    }
}
