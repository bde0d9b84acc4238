//! What a call would do: the things that rules match.

mod command;
mod location;

use std::fmt;

pub(crate) use command::{Command, folded};
pub use location::usual_home;
pub(crate) use location::{Folders, Location, Place, is_rooted};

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
    Read,
    /// What is read reaches the model.
    Show,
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
    ShowsSecrets,
    UploadsSecrets,
    RemoteShell,
    ForkBomb,
}

impl Hazard {
    const NAMES: [(&str, Self); 6] = [
        ("unreadable", Self::Unreadable),
        ("runs-download", Self::RunsDownload),
        ("shows-secrets", Self::ShowsSecrets),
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
            Self::Show => "shows",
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
