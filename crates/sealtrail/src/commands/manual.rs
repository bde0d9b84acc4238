//! The first screen of help, and the completions and man pages that come from the flag definitions.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Context;
use clap::CommandFactory;
use clap_complete::Shell;

use crate::Cli;
use crate::output::{Outcome, answer};

const TASKS: [(&str, &str); 11] = [
    ("See it work", "demo"),
    ("Guard an MCP server", "wrap"),
    ("Guard a coding agent", "install, uninstall, hook"),
    ("Record models and evals", "gateway, record"),
    ("Decide what may run", "policy, approvals, effects, halt, resume"),
    ("Lose no item of a job", "batch"),
    ("Find out what happened", "runs, explain, view, compare"),
    ("Prove it to others", "last, export, trust, verify, witness"),
    ("Work with TRAIL logs", "trail, mcp, otel"),
    ("Look after the signer", "status, doctor, up, down, erase, signer"),
    ("Set up your shell", "completions, man"),
];

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Print a shell's completion script
    Completions { shell: Shell },
    /// Print the man page
    Man {
        /// Write one page for each command into this folder instead
        #[arg(short, long, value_name = "DIR")]
        output: Option<PathBuf>,
    },
}

impl Command {
    pub fn run(self) -> Outcome {
        let mut printed = Vec::new();
        match self {
            Self::Completions { shell } => {
                clap_complete::generate(shell, &mut definitions(), "sealtrail", &mut printed)
            }
            Self::Man { output: None } => clap_mangen::Man::new(definitions()).render(&mut printed)?,
            Self::Man { output: Some(folder) } => std::fs::create_dir_all(&folder)
                .and_then(|()| clap_mangen::generate_to(definitions(), &folder))
                .with_context(|| format!("cannot write to `{}`", folder.display()))?,
        }
        io::stdout().write_all(&printed)?;
        answer(true)
    }
}

pub fn overview() -> String {
    let tasks: String = TASKS.iter().map(|(task, commands)| format!("  {task:<26}{commands}\n")).collect();
    format!(
        "{}\n\nUsage: sealtrail [--json] <COMMAND>\n\n{tasks}\n\
         `sealtrail help COMMAND` explains one, and --version prints the version.\n\
         With --json, a command prints one JSON document instead of text.\n\
         Exit codes: 0 done or yes, 1 no, 2 wrong usage or unusable input.\n",
        env!("CARGO_PKG_DESCRIPTION")
    )
}

/// A command's flags are otherwise defined only when it runs, which makes every start quicker.
fn definitions() -> clap::Command {
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    cli
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_overview_names_every_command_on_one_screen() {
        let cli = definitions();
        let visible = cli.get_subcommands().filter(|command| !command.is_hide_set()).map(clap::Command::get_name);
        let named: BTreeSet<_> = TASKS.iter().flat_map(|(_, commands)| commands.split(", ")).collect();
        assert_eq!(named, visible.collect());
        assert!(overview().lines().count() < 24 && overview().lines().all(|line| line.len() <= 80));
    }
}
