//! Reads a call into what it would do.

mod command;
mod location;
mod name;
mod tool;

use std::fmt;

pub(crate) use command::Command;
pub(crate) use location::{Folders, Location, Place, is_rooted};
pub use name::tool_class;

#[derive(Default)]
pub(crate) struct Actions {
    pub class: &'static str,
    pub files: Vec<(Access, Location)>,
    pub commands: Vec<Command>,
    /// The tool itself, and the functions that its code calls.
    pub calls: Vec<Command>,
    /// The kind of each statement, such as `select`, `delete all` or `drop table`.
    pub sql: Vec<String>,
    pub hosts: Vec<String>,
    /// Each with what was seen.
    pub hazards: Vec<(Hazard, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Access {
    /// The content is shown or passed on.
    Read,
    /// The content goes only to another file.
    Copy,
    Write,
    Delete,
    /// A folder is deleted with all that it holds.
    Wipe,
    Upload,
}

/// What no single program or path shows, but only the way that they are put together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Hazard {
    Unreadable,
    RunsDownload,
    UploadsSecrets,
    RemoteShell,
    ForkBomb,
}

impl Hazard {
    const NAMES: [(&str, Self); 5] = [
        ("unreadable", Self::Unreadable),
        ("runs-download", Self::RunsDownload),
        ("uploads-secrets", Self::UploadsSecrets),
        ("remote-shell", Self::RemoteShell),
        ("fork-bomb", Self::ForkBomb),
    ];

    pub fn named(name: &str) -> Result<Self, String> {
        choose(&Self::NAMES, "hazard", name)
    }
}

impl fmt::Display for Access {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Read => "reads",
            Self::Copy => "copies",
            Self::Write => "writes",
            Self::Delete => "deletes",
            Self::Wipe => "deletes everything in",
            Self::Upload => "uploads",
        })
    }
}

fn choose<T: Copy>(choices: &[(&str, T)], kind: &str, name: &str) -> Result<T, String> {
    choices.iter().find(|(known, _)| *known == name).map(|(_, choice)| *choice).ok_or_else(|| {
        let known: Vec<_> = choices.iter().map(|(known, _)| *known).collect();
        format!("there is no {kind} `{name}`; choose from {}", known.join(", "))
    })
}
