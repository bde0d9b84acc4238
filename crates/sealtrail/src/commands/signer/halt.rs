//! `halt` and `resume`.

use sealtrail_evidence::event::{HaltScope, RunId};
use sealtrail_protocol::messages::{self, ActiveHalt};
use sealtrail_text::printable;

use super::ask;
use crate::output::{Outcome, Output, to_seconds};

#[derive(clap::Args)]
pub struct Halt {
    #[command(flatten)]
    scope: Scope,
    /// For the record, and for the model
    #[arg(long)]
    reason: String,
}

#[derive(clap::Args)]
pub struct Resume {
    #[command(flatten)]
    scope: Scope,
    /// For the record
    #[arg(long, default_value = "", hide_default_value = true)]
    reason: String,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct Scope {
    /// One run, with its children and the runs that continue it
    run: Option<String>,
    /// Every run of this agent, later ones too
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Every run, later ones too
    #[arg(long)]
    all: bool,
}

impl Halt {
    pub fn run(self, output: Output) -> Outcome {
        ask(output, &messages::Halt { scope: self.scope.into(), reason: self.reason }, |out, halt| {
            writeln!(out, "Halted {}", describe(halt))
        })
    }
}

impl Resume {
    pub fn run(self, output: Output) -> Outcome {
        let resume = messages::Resume { scope: self.scope.into(), reason: self.reason };
        ask(output, &resume, |out, halt| writeln!(out, "Lifted the halt of {}", describe(halt)))
    }
}

impl From<Scope> for HaltScope {
    fn from(scope: Scope) -> Self {
        scope.run.map(|run| Self::Run(RunId(run))).or(scope.agent.map(Self::Agent)).unwrap_or(Self::All)
    }
}

pub(super) fn describe(halt: &ActiveHalt) -> String {
    printable(&format!("{}, by {} at {}: {}", halt.scope, halt.by, to_seconds(&halt.at), halt.reason)).into_owned()
}
