//! Records of type `ext`: facts for which the format has no record of its own.

use serde::{Deserialize, Serialize};

use super::{Effect, HaltId, HaltScope, RunId};

pub const EXT_NAME: &str = "sealtrail";

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct NoteRecord {
    pub name: String,
    #[serde(flatten)]
    pub note: Note,
}

impl From<Note> for super::Body {
    fn from(note: Note) -> Self {
        Self::Note(NoteRecord { name: EXT_NAME.to_owned(), note })
    }
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Note {
    /// Only carries its [`Facts`](super::Facts): TRAIL entries, or artifact versions.
    Facts,
    Override(Override),
}

/// A person stepped in.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Override {
    #[serde(flatten)]
    pub action: OverrideAction,
    pub by: String,
    pub reason: String,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum OverrideAction {
    Halt { halt_id: HaltId, scope: HaltScope },
    Resume { halt_id: HaltId, scope: HaltScope },
    Quarantine { run_id: RunId },
    ResolveEffect { effect: Effect },
    ReleaseEffect { effect: Effect },
    Erase { run_id: RunId },
}
