//! The commands that put Sealtrail inside a coding agent.

mod hook;
mod install;

pub use self::hook::hold;
use crate::output::{Outcome, Output};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Wrap a host's MCP servers, and set up its hooks
    Install(install::Install),
    /// Undo `install`
    Uninstall(install::Place),
    /// Decide or record the tool call that a coding agent describes on stdin
    Hook(hook::Hook),
}

impl Command {
    pub fn run(self, output: Output) -> Outcome {
        match self {
            Self::Install(install) => install.run(output),
            Self::Uninstall(place) => place.uninstall(output),
            Self::Hook(hook) => Ok(hook.run()),
        }
    }
}
