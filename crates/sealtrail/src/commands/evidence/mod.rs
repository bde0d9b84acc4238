//! The evidence commands.

mod export;
mod last;
mod trust;
mod verify;
mod witness;

pub use self::verify::read_trust;
use crate::output::{Outcome, Output};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Write a run, or every run of a period, as a bundle that anyone can verify
    Export(export::Args),
    /// Write the trust file that pins this signer's log and its witnesses
    Trust(trust::Args),
    /// Check a bundle, with no signer and no network
    Verify(verify::Args),
    /// Export the newest run, pin the signer, and verify the bundle
    Last(last::Args),
    /// Cosign logs' checkpoints, so that no signer can fork or roll back its log unseen
    #[command(subcommand)]
    Witness(witness::Command),
}

impl Command {
    pub fn run(self, output: Output) -> Outcome {
        match self {
            Self::Export(args) => args.run(output),
            Self::Trust(args) => args.run(output),
            Self::Verify(args) => args.run(output),
            Self::Last(args) => args.run(output),
            Self::Witness(command) => command.run(output),
        }
    }
}
