//! `sealtrail runs`

use std::io::{self, Write};

use jiff::Timestamp;
use sealtrail_narrative::words::{name, version};
use sealtrail_protocol::Client;
use sealtrail_protocol::messages::{IdKind, ListRuns, RunOutcome, RunState, RunSummary};
use sealtrail_story::runs::{each_run, outcome};
use sealtrail_trail::time;
use serde_json::json;

use super::one_of;
use crate::output::{Outcome, Output, answer, table, to_seconds};

const SHOWN_TO_PEOPLE: usize = 30;

#[derive(clap::Args)]
pub struct Runs {
    #[command(flatten)]
    filter: Filter,
    /// Also list the runs that only hold an eval, a rollout or an override
    #[arg(long)]
    all: bool,
    /// The most runs to list, or 0 for all [default: 30, and all with --json]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Filter {
    /// Runs of this agent or wrapped server
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Runs that acted for this principal
    #[arg(long, value_name = "NAME")]
    principal: Option<String>,
    /// Runs of this tenant
    #[arg(long, value_name = "NAME")]
    tenant: Option<String>,
    /// Runs that used this version; repeat for more
    #[arg(long, value_name = "NAME=VERSION")]
    artifact: Vec<sealtrail_story::context::Artifact>,
    /// Runs in this trace
    #[arg(long, value_name = "ID", alias = "trace")]
    trace_id: Option<String>,
    /// Runs with a call about this content, or a prefix that ends in ':'
    #[arg(long, value_name = "ID", alias = "content")]
    content_id: Option<String>,
    /// Runs with a call that had this idempotency key
    #[arg(long, value_name = "KEY")]
    idempotency_key: Option<String>,
    /// Runs in which this rule fired
    #[arg(long, value_name = "ID")]
    rule: Option<String>,
    /// Runs with a call decided under the policy that has this hash
    #[arg(long, value_name = "HASH")]
    policy: Option<String>,
    /// Runs that called this model
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Runs that retrieved this document
    #[arg(long, value_name = "ID")]
    document: Option<String>,
    /// Runs that an eval of this scenario covered
    #[arg(long, value_name = "NAME")]
    scenario: Option<String>,
    /// Runs on which a decision about this release rests
    #[arg(long, value_name = "NAME")]
    release: Option<String>,
    /// Runs with a failure, a denial or an unknown outcome, or (ok) with none
    #[arg(long, value_parser = one_of::<RunOutcome>(&["ok", "failed", "denied", "unknown"]))]
    outcome: Option<RunOutcome>,
    /// Runs in this state
    #[arg(long, value_parser = one_of::<RunState>(&["open", "closing", "closed"]))]
    state: Option<RunState>,
    /// Runs that were active after this: a date, RFC 3339, or a span such as 24h
    #[arg(long, value_name = "TIME", value_parser = time::parse)]
    since: Option<Timestamp>,
    /// Runs that had begun by this time
    #[arg(long, value_name = "TIME", value_parser = time::parse)]
    until: Option<Timestamp>,
}

impl Runs {
    pub fn run(self, output: Output) -> Outcome {
        let limit = self.limit.or((!output.is_json()).then_some(SHOWN_TO_PEOPLE)).filter(|&limit| limit > 0);
        let mut runs = Vec::new();
        let filter = ListRuns { all: self.all, limit, ..self.filter.into() };
        let more = each_run(&Client::from_env()?, filter, |run| runs.push(run))?;
        output.print(&json!({ "runs": runs, "more": more }), |out| match (runs.is_empty(), more) {
            (true, _) => writeln!(out, "No run matches. `sealtrail wrap` records the calls to an MCP server."),
            (false, false) => write_table(out, &runs),
            (false, true) => {
                write_table(out, &runs).and_then(|()| writeln!(out, "There are more; `--limit 0` lists all."))
            }
        })?;
        answer(true)
    }
}

impl From<Filter> for ListRuns {
    fn from(filter: Filter) -> Self {
        let Filter { agent, tenant, outcome, state, since, until, .. } = filter;
        let ids = [
            (IdKind::Trace, filter.trace_id),
            (IdKind::Content, filter.content_id),
            (IdKind::Effect, filter.idempotency_key),
            (IdKind::Document, filter.document),
            (IdKind::Release, filter.release),
            (IdKind::Scenario, filter.scenario),
            (IdKind::Rule, filter.rule),
            (IdKind::Principal, filter.principal),
            (IdKind::Model, filter.model),
            (IdKind::Policy, filter.policy),
        ];
        let artifacts =
            filter.artifact.iter().map(|used| IdKind::Artifact.of(&format!("{}={}", used.name, used.version)));
        let having = ids.into_iter().filter_map(|(kind, id)| Some(kind.of(&id?))).chain(artifacts).collect();
        Self { agent, tenant, outcome, state, since, until, having, ..Self::default() }
    }
}

pub fn write_table(out: &mut dyn Write, runs: &[RunSummary]) -> io::Result<()> {
    let row = |run: &RunSummary| {
        let prompt = run.artifacts.get("prompt").map_or("", |prompt| version(prompt)).to_owned();
        [
            run.run_id.to_string(),
            to_seconds(&run.started_at),
            run.agent.clone(),
            name(&run.state),
            run.calls.to_string(),
            outcome(run),
            prompt,
        ]
    };
    table(out, ["RUN", "STARTED", "AGENT", "STATE", "CALLS", "OUTCOME", "PROMPT"], runs.iter().map(row))
}
