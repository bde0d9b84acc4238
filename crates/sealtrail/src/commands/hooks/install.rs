//! `sealtrail install` and `sealtrail uninstall`

use std::io::{self, Write};
use std::time::Duration;

use sealtrail_capture::install::{Host, Options, Plan};
use sealtrail_protocol::Home;
use sealtrail_text::printable;
use serde_json::json;

use super::hook::{hold, one_of};
use crate::output::{Outcome, Output, answer};

#[derive(clap::Args)]
#[command(arg_required_else_help = true)]
pub struct Install {
    #[command(flatten)]
    place: Place,

    /// Also wrap remote servers whose entries show no credentials. The host can then no longer sign in to them
    #[arg(long)]
    remote: bool,

    /// How long the hook holds a call for a person's approval [default: 50]
    #[arg(long, value_name = "SECONDS", value_parser = hold)]
    hold: Option<Duration>,
}

#[derive(clap::Args)]
pub struct Place {
    #[arg(value_parser = one_of(&Host::ALL, Host::name))]
    host: Host,

    /// Change the settings of the project in this folder, not the user's
    #[arg(long)]
    project: bool,

    /// Show the change and write nothing
    #[arg(long)]
    dry_run: bool,
}

impl Install {
    pub fn run(self, output: Output) -> Outcome {
        let (place, options) = (self.place, Options { all_remote: self.remote, hold: self.hold });
        place.carry_out(&Plan::install(&Home::from_env()?, place.host, place.project, &options)?, output)
    }
}

impl Place {
    pub fn uninstall(self, output: Output) -> Outcome {
        self.carry_out(&Plan::uninstall(&Home::from_env()?, self.host, self.project)?, output)
    }

    fn carry_out(&self, plan: &Plan, output: Output) -> Outcome {
        if !self.dry_run {
            plan.apply()?;
        }
        let report =
            json!({ "host": self.host.name(), "dry_run": self.dry_run, "files": plan.files, "notes": plan.notes });
        output.print(&report, |out| self.show(out, plan))?;
        answer(true)
    }

    fn show(&self, out: &mut dyn Write, plan: &Plan) -> io::Result<()> {
        for file in &plan.files {
            writeln!(out, "{}", printable(&file.path.to_string_lossy()))?;
            for (sign, lines) in [('-', &file.removed), ('+', &file.added)] {
                lines.iter().try_for_each(|line| writeln!(out, "  {sign} {}", printable(line)))?;
            }
            writeln!(out)?;
        }
        plan.notes.iter().try_for_each(|note| writeln!(out, "{}", printable(note)))?;
        match (plan.files.is_empty(), self.dry_run) {
            (true, _) => writeln!(out, "Nothing to change."),
            (false, true) => writeln!(out, "Nothing was written: this is a dry run."),
            (false, false) => writeln!(out, "Done. Restart {} to take up the change.", self.host.title()),
        }
    }
}
