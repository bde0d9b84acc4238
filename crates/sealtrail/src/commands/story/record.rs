//! `sealtrail record`

use sealtrail_evidence::event::RolloutDecision;
use sealtrail_narrative::words::list;
use sealtrail_protocol::Client;
use sealtrail_protocol::messages::{RecordEval, RecordRollout};
use sealtrail_story::context::Artifact;

use super::observed::{Model, Retrieval};
use super::one_of;
use crate::output::{Outcome, Output, answer};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Record {
    /// Sign a scenario's verdict on a run
    #[command(group = clap::ArgGroup::new("verdict").required(true))]
    Eval {
        /// The scenario that the run was judged by
        #[arg(long, value_name = "NAME")]
        scenario: String,
        /// The run that was judged
        #[arg(long)]
        run: String,
        /// Its score, on any scale
        #[arg(long, value_name = "X", allow_negative_numbers = true, value_parser = score)]
        score: Option<f64>,
        /// The run passed
        #[arg(long, group = "verdict")]
        passed: bool,
        /// The run failed
        #[arg(long, group = "verdict")]
        failed: bool,
    },
    /// Sign a decision about a release, with what it rests on
    Rollout {
        /// The release that was decided on
        #[arg(long, value_name = "NAME")]
        release: String,
        /// What was decided
        #[arg(long, value_parser = one_of::<RolloutDecision>(&["promote", "hold", "rollback"]))]
        decision: RolloutDecision,
        /// A version that the release holds, or NAME=@FILE for a file's digest; repeat for more
        #[arg(long, value_name = "NAME=VERSION")]
        artifact: Vec<Artifact>,
        /// The runs and evals that the decision rests on
        #[arg(long, value_name = "ID", required = true, num_args = 1..)]
        based_on: Vec<String>,
        /// Why
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// Sign a model call that a script made without the gateway or an SDK
    Model(Box<Model>),
    /// Sign a retrieval: its query, its source and the documents found
    Retrieval(Box<Retrieval>),
}

impl Record {
    pub fn run(self, output: Output) -> Outcome {
        let signer = Client::from_env()?;
        match self {
            Self::Eval { scenario, run, score, passed, .. } => {
                let eval = signer.call(&RecordEval { run, scenario, passed, score })?;
                output.print(&eval, |out| writeln!(out, "Recorded {} on {}.", eval.eval_id, eval.run_id))?;
            }
            Self::Rollout { release, decision, artifact, based_on, reason } => {
                let artifacts = artifact.into_iter().collect();
                let rollout = signer.call(&RecordRollout { release, decision, artifacts, based_on, reason })?;
                output.print(&rollout, |out| {
                    writeln!(out, "Recorded {} on {}.", rollout.rollout_id, list(&rollout.runs))
                })?;
            }
            Self::Model(model) => model.record(&signer, output)?,
            Self::Retrieval(retrieval) => retrieval.record(&signer, output)?,
        }
        answer(true)
    }
}

/// JSON would carry `NaN` as no score at all.
fn score(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|score: &f64| score.is_finite()).ok_or("write a number, such as 0.92")
}
