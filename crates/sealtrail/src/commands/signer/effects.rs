//! `effects list|resolve|release`.

use std::io::{self, Write};

use sealtrail_evidence::event::EffectState;
use sealtrail_protocol::messages::{EffectSummary, EffectVerdict, ListEffects, OverrideEffect};
use sealtrail_text::printable;

use super::ask;
use crate::output::{Outcome, Output, table, to_seconds};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List idempotency keys, the last changed first
    List {
        /// Only those whose outcome is unknown
        #[arg(long)]
        unknown: bool,
        #[arg(long, default_value_t = 100)]
        limit: usize,
    },
    /// Say whether a call with an unknown outcome acted
    #[command(group = clap::ArgGroup::new("outcome").required(true))]
    Resolve {
        #[command(flatten)]
        target: Target,
        /// It acted, so it is never sent again
        #[arg(long, group = "outcome")]
        done: bool,
        /// It did not act, so it may be sent again
        #[arg(long, group = "outcome")]
        not_done: bool,
    },
    /// Let a call that was done happen once more
    Release(Target),
}

#[derive(clap::Args)]
pub struct Target {
    /// As `effects list` shows it
    key: String,
    /// For the record
    #[arg(long, default_value = "", hide_default_value = true)]
    reason: String,
}

impl Command {
    pub fn run(self, output: Output) -> Outcome {
        let (Target { key, reason }, verdict) = match self {
            Self::List { unknown, limit } => {
                let request = ListEffects { state: unknown.then_some(EffectState::Unknown), limit: Some(limit) };
                return ask(output, &request, |out, found| list(out, &found.effects));
            }
            Self::Resolve { target, done: true, .. } => (target, EffectVerdict::Done),
            Self::Resolve { target, done: false, .. } => (target, EffectVerdict::NotDone),
            Self::Release(target) => (target, EffectVerdict::Release),
        };
        ask(output, &OverrideEffect { key, verdict, reason }, |out, effect| {
            writeln!(out, "The key `{}` is now {}.", printable(&effect.idempotency_key), effect.state)
        })
    }
}

fn list(out: &mut dyn Write, effects: &[EffectSummary]) -> io::Result<()> {
    if effects.is_empty() {
        return writeln!(out, "No such key. Calls take one through `wrap --once` or `_trail.idempotency_key`.");
    }
    let row = |effect: &EffectSummary| {
        [
            effect.state.to_string(),
            to_seconds(&effect.at),
            effect.tool.clone(),
            effect.run_id.to_string(),
            effect.idempotency_key.clone(),
        ]
    };
    table(out, ["STATE", "TAKEN", "TOOL", "RUN", "KEY"], effects.iter().map(row))
}
