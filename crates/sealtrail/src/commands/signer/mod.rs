//! Commands for the signer and for those who watch over it.

mod approvals;
mod doctor;
mod effects;
mod halt;
mod process;
mod store;

use sealtrail_protocol::{Client, ErrorCode, Request};

use crate::output::{self, Outcome, Output};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List, show and answer the calls that wait for a person
    #[command(subcommand)]
    Approvals(approvals::Command),
    /// List idempotency keys, settle an unknown outcome, or allow a repeat
    #[command(subcommand)]
    Effects(effects::Command),
    /// Deny every further call of a run, an agent or everything
    Halt(halt::Halt),
    /// Lift a halt
    Resume(halt::Resume),
    /// Destroy a run's stored arguments and results; its signed records stay
    Erase(store::Erase),
    /// Start the signer now, instead of on first use
    Up,
    /// Stop the signer
    Down,
    /// Say whether the signer runs and what waits; starts nothing
    Status,
    /// Check the set-up, with a fix for each problem
    Doctor,
    /// Run the signer in the foreground, check or move its store, or replace its key
    #[command(subcommand)]
    Signer(SignerCommand),
}

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum SignerCommand {
    /// Run the signer in the foreground
    Serve(process::Serve),
    /// Check every record, chain, tree and checkpoint in this home's store
    Fsck(store::Settings),
    /// Move this home's embedded store to PostgreSQL
    Migrate(store::Settings),
    /// Sign with a new record key from now on; trust files and older bundles stay good
    RotateKey,
}

impl Command {
    pub fn run(self, output: Output) -> Outcome {
        match self {
            Self::Approvals(command) => command.run(output),
            Self::Effects(command) => command.run(output),
            Self::Halt(halt) => halt.run(output),
            Self::Resume(resume) => resume.run(output),
            Self::Erase(erase) => erase.run(output),
            Self::Up => process::up(output),
            Self::Down => process::down(output),
            Self::Status => process::status(output),
            Self::Doctor => doctor::run(output),
            Self::Signer(SignerCommand::Serve(serve)) => serve.run(output),
            Self::Signer(SignerCommand::Fsck(settings)) => store::fsck(settings, output),
            Self::Signer(SignerCommand::Migrate(settings)) => store::migrate(settings, output),
            Self::Signer(SignerCommand::RotateKey) => store::rotate_key(output),
        }
    }
}

/// Sends one request and prints its reply. "There is none" and "too late" are the answer no, not wrong usage.
fn ask<R: Request>(
    output: Output,
    request: &R,
    for_people: impl FnOnce(&mut dyn std::io::Write, &R::Reply) -> std::io::Result<()>,
) -> Outcome {
    use ErrorCode::{ApprovalNotPending, RunClosed, UnknownApproval, UnknownIncident, UnknownRun, UnknownToolCall};
    match Client::from_env()?.call(request) {
        Ok(reply) => output
            .print(&reply, |out| for_people(out, &reply))
            .map_or_else(|error| Err(error.into()), |()| output::answer(true)),
        Err(error)
            if matches!(
                error.code(),
                Some(ApprovalNotPending | RunClosed | UnknownApproval | UnknownIncident | UnknownRun | UnknownToolCall)
            ) =>
        {
            let _ = output::report(error.into());
            output::answer(false)
        }
        Err(error) => Err(error.into()),
    }
}
