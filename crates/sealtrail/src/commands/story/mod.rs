//! The story commands.

mod batch;
mod compare;
mod explain;
mod observed;
mod record;
mod runs;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::de::DeserializeOwned;

use crate::output::{Outcome, Output};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List runs, newest first
    Runs(Box<runs::Runs>),
    /// Tell the whole story of any id, or of a bundle
    Explain(explain::Explain),
    /// Set the versions of an artifact side by side
    Compare(Box<compare::Compare>),
    /// Sign an eval, a rollout decision, a model call or a retrieval
    #[command(subcommand)]
    Record(record::Record),
    /// Work through a sealed set of items, from which none can vanish
    #[command(subcommand)]
    Batch(batch::Batch),
}

impl Command {
    pub fn run(self, output: Output) -> Outcome {
        match self {
            Self::Runs(command) => command.run(output),
            Self::Explain(command) => command.run(output),
            Self::Compare(command) => command.run(output),
            Self::Record(command) => command.run(output),
            Self::Batch(command) => command.run(output),
        }
    }
}

/// Parses one of an enum's variants, as JSON spells them.
fn one_of<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    names: &[&'static str],
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names.iter().copied()).try_map(|name| serde_json::from_value(name.into()))
}
