//! `sealtrail batch`

mod show;

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::TypedValueParser;
use sealtrail_batch::{Job, Plan, Resume, Scope, Template, read_text};
use sealtrail_evidence::batch::{FailureClass, Outcome as ItemOutcome};
use sealtrail_narrative::words::count;
use sealtrail_protocol::Client;
use sealtrail_protocol::messages::CloseBatch;
use sealtrail_story::context::Artifact;

use super::one_of;
use crate::output::{Outcome, Output, answer, warn};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Batch {
    /// Run a command for each line of a file; exit 0 only if the batch is complete
    Run(Run),
    /// Sign a scope before any work, for an orchestrator of your own
    Seal(Sealing),
    /// Say that items started, or how they ended
    Report(Report),
    /// Mark every unreported item failed, and sign the manifest; exit 0 only if the batch is complete
    Close {
        /// The batch's run id
        run: String,
        /// The run itself failed, for this reason
        #[arg(long, value_name = "CLASS", value_parser = class())]
        failed: Option<FailureClass>,
    },
    /// Show what became of each item; exit 0 only if the batch is complete
    Status {
        /// The batch's run id
        run: String,
    },
}

#[derive(clap::Args)]
pub struct Sealing {
    /// One item a line, or - for standard input
    #[arg(long, value_name = "FILE")]
    scope: PathBuf,
    /// Each line is an item, a tab and a fingerprint; a resume redoes the items whose fingerprint changed
    #[arg(long)]
    fingerprints: bool,
    /// What the work depends on, such as commit=4f2a or rules=@FILE; a resume needs the same
    #[arg(long, value_name = "KEY=VALUE")]
    bind: Vec<Artifact>,
    /// The name under which `runs` lists the batch
    #[arg(long, default_value = "batch")]
    name: String,
    /// Reuse what this batch's manifest confirms
    #[arg(long, value_name = "RUN")]
    resume: Option<String>,
    /// Also redo the items that were in flight when it stopped, although they may have acted
    #[arg(long, requires = "resume")]
    retry_interrupted: bool,
}

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    sealing: Sealing,
    /// How many commands run at once [default: the number of cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroU16>,
    /// Stop a command, and all that it started, after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// The command, with {} where the item goes
    #[arg(last = true, required = true)]
    command: Vec<String>,
}

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("outcome").required(true))]
pub struct Report {
    /// The batch's run id
    run: String,
    /// The items
    #[arg(value_name = "ITEM", required_unless_present = "file")]
    items: Vec<String>,
    /// Read the items from this file, one a line, or - for standard input
    #[arg(long = "items", value_name = "FILE", conflicts_with = "items")]
    file: Option<PathBuf>,
    /// They are about to be dispatched
    #[arg(long, group = "outcome")]
    started: bool,
    /// They were done
    #[arg(long, group = "outcome")]
    completed: bool,
    /// They failed, in this way
    #[arg(long, value_name = "CLASS", group = "outcome", value_parser = class())]
    failed: Option<FailureClass>,
    /// They are left undone on purpose, for this reason
    #[arg(long, value_name = "REASON", group = "outcome")]
    waived: Option<String>,
    /// More about the failure
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["started", "completed", "waived"])]
    detail: Option<String>,
}

impl Batch {
    pub fn run(self, output: Output) -> Outcome {
        let signer = Client::from_env()?;
        match self {
            Self::Run(command) => command.run(&signer, output),
            Self::Seal(sealing) => {
                let run = sealing.with_plan(|plan| sealtrail_batch::seal(&signer, plan))?;
                match output.is_json() {
                    true => output.print(&sealtrail_batch::status(&signer, &run)?, |_| Ok(()))?,
                    false => output.print(&(), |out| writeln!(out, "{run}"))?,
                }
                answer(true)
            }
            Self::Report(report) => report.run(&signer, output),
            Self::Close { run, failed } => {
                signer.call(&CloseBatch { run: run.clone(), cause: failed })?;
                show::status(&signer, &run, output)
            }
            Self::Status { run } => show::status(&signer, &run, output),
        }
    }
}

impl Sealing {
    fn with_plan<T>(&self, work: impl FnOnce(Plan) -> Result<T, sealtrail_batch::Error>) -> anyhow::Result<T> {
        let text = read_text(&self.scope)?;
        let scope = Scope::parse(&text, self.fingerprints)?;
        if scope.repeats > 0 {
            warn(format_args!(
                "left out {} of the scope: each item counts once",
                count(scope.repeats, "repeated line")
            ));
        }
        if let Some(padded) = scope.items.iter().find(|item| item.trim() != **item) {
            warn(format_args!("the spaces around an item are part of it, as in `{padded}`"));
        }
        if scope.items.is_empty() {
            warn("the scope has no items");
        }
        let resume = self.resume.as_deref().map(|run| Resume { run, retry_interrupted: self.retry_interrupted });
        Ok(work(Plan { name: &self.name, scope: &scope, bindings: self.bind.iter().cloned().collect(), resume })?)
    }
}

impl Run {
    fn run(self, signer: &Client, output: Output) -> Outcome {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let job = Job {
            template: Template::new(&self.command)?,
            concurrency: self.jobs.map_or_else(cores, |jobs| jobs.get().into()),
            timeout: self.timeout,
            keep_stdout_clear: output.is_json(),
        };
        let run = self.sealing.with_plan(|plan| sealtrail_batch::run(signer, plan, &job, show::progress()))?;
        show::status(signer, &run, output)
    }
}

impl Report {
    fn run(self, signer: &Client, output: Output) -> Outcome {
        let text = self.file.as_deref().map(read_text).transpose()?.unwrap_or_default();
        let mut items = Scope::parse(&text, false)?.items;
        items.extend(self.items.iter().map(String::as_str));
        let outcome = (self.completed.then_some(ItemOutcome::Completed))
            .or(self.failed.map(|class| ItemOutcome::failed(class, self.detail)))
            .or(self.waived.map(|reason| ItemOutcome::Waived { reason }));
        let tally = sealtrail_batch::report(signer, &self.run, &items, outcome.as_ref())?;
        output.print(&tally, |out| writeln!(out, "The batch is {tally}."))?;
        answer(true)
    }
}

fn class() -> impl TypedValueParser<Value = FailureClass> {
    one_of(&["provider", "timeout", "cancelled", "configuration", "input", "budget", "panic", "unknown"])
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("write a number of seconds above 0, such as 30 or 0.5")
}
