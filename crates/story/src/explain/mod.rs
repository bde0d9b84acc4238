//! Works out what an id is, and fetches its story from the signer and the TRAIL logs.

mod excerpt;
mod family;
mod logs;
mod pairing;
mod signed;
mod touch;
mod walk;

use sealtrail_narrative::words::name;
use sealtrail_narrative::{Story, Subject};
use sealtrail_protocol::messages::{IdKind, Key, ListRuns, Lookup, Runs};
use sealtrail_protocol::{Client, ClientError};
use sealtrail_trail::Reader;
use serde::{Serialize, Serializer};
use serde_json::json;

pub use self::excerpt::Excerpt;
pub use self::logs::story_entry;
use self::walk::Walk;
use crate::Error;

const MOST_LISTED_RUNS: usize = 50;

/// Where stories come from.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    /// Not asked, and so not started, if it cannot have records.
    pub signer: &'a Client,
    pub logs: &'a Reader,
    /// Leaves out other tenants' runs, and the entries that they wrote.
    pub tenant: Option<&'a str>,
}

#[derive(Debug)]
pub enum Explained {
    Story(Box<Story>),
    /// Several runs share the id.
    Listing {
        subject: Subject,
        runs: Runs,
    },
    /// The id is the start of several.
    Candidates(Vec<Subject>),
    Nothing,
}

impl Sources<'_> {
    pub fn explain(self, id: &str) -> Result<Explained, Error> {
        // A whole `traceparent` is what people have at hand.
        let id = &crate::context::trace_id(id).unwrap_or_else(|| id.to_owned());
        if id.is_empty() {
            return Ok(Explained::Nothing);
        }
        let mut walk = Walk::new(self);
        let mut keys = match self.signer.may_have_records() {
            true => self.signer.call(&Lookup { id: id.clone(), tenant: self.own_tenant() })?.keys,
            false => Vec::new(),
        };
        // The logs are searched only for an id that they may know and the signer does not.
        if !keys.iter().any(|key| key.id == *id && !key.kind.is_shared()) {
            let logged = walk.identify_in_logs(id)?;
            if !logged.is_empty() {
                keys = logged;
            }
        }
        keys.sort();
        let Some(key) = keys.first() else { return Ok(Explained::Nothing) };
        if keys.iter().any(|other| other.id != key.id) {
            return Ok(Explained::Candidates(keys.iter().map(subject_of).collect()));
        }
        let mut start = key.clone();
        // Hosts that number their calls use one call id in many runs.
        if key.kind.is_shared() || matches!(key.kind, IdKind::Call | IdKind::Ask | IdKind::Exchange) {
            let runs = self.runs_having(key)?;
            match runs.runs.as_slice() {
                [] => return Ok(Explained::Nothing),
                [only] if key.kind.is_shared() => {
                    start = IdKind::Run.of(&only.run_id);
                    walk.keep_to(&only.tenant);
                }
                [_] => {}
                [one, other] if key.kind == IdKind::Call && pairing::are_two_gates(one.source, other.source) => {}
                _ => return Ok(Explained::Listing { subject: subject_of(key), runs }),
            }
        }
        let story = walk.story(subject_of(key), &start)?;
        let is_empty = story.runs.is_empty() && story.trail.is_empty() && story.overrides.is_empty();
        Ok(if is_empty { Explained::Nothing } else { Explained::Story(Box::new(story)) })
    }

    fn runs_having(self, key: &Key) -> Result<Runs, ClientError> {
        let (having, limit) = (vec![key.clone()], Some(MOST_LISTED_RUNS));
        self.signer.call(&ListRuns { having, tenant: self.own_tenant(), limit, ..ListRuns::default() })
    }

    fn own_tenant(self) -> Option<String> {
        self.tenant.map(str::to_owned)
    }
}

impl Explained {
    /// Why there is neither a story nor a listing of `id`.
    pub fn why_not(&self, id: &str) -> Option<String> {
        match self {
            Self::Story(_) | Self::Listing { .. } => None,
            Self::Nothing => Some(format!("nothing matches `{id}`")),
            Self::Candidates(candidates) => {
                let ids: String = candidates.iter().map(|candidate| format!("\n  {}", candidate.id)).collect();
                Some(format!("`{id}` is the start of several ids; give more of it. Among them:{ids}"))
            }
        }
    }
}

/// Every answer has a story's `runs`, `trail` and `missing`, so that a script can read any.
impl Serialize for Explained {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut answer = json!({ "runs": [], "trail": [], "missing": [] });
        match self {
            Self::Story(story) => return story.serialize(serializer),
            Self::Listing { subject, runs } => {
                (answer["subject"], answer["runs"]) = (json!(subject), json!(runs.runs));
                (answer["listing"], answer["more"]) = (json!(true), json!(runs.next.is_some()));
            }
            Self::Candidates(candidates) => answer["candidates"] = json!(candidates),
            Self::Nothing => {}
        }
        answer.serialize(serializer)
    }
}

fn subject_of(key: &Key) -> Subject {
    let kind = match key.kind {
        IdKind::Effect => "idempotency key".to_owned(),
        IdKind::Ask => "call".to_owned(),
        IdKind::Exchange => "model call".to_owned(),
        IdKind::Item => "batch item".to_owned(),
        kind => name(&kind),
    };
    Subject { kind, id: key.id.clone() }
}
