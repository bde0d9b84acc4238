//! Lists of runs.

use askama::Template;
use axum::Extension;
use axum::extract::Query;
use sealtrail_narrative::words::{grouped, version};
use sealtrail_protocol::messages::{IdKind, ListRuns, RunOutcome, RunState, RunSummary};
use sealtrail_story::runs::outcome;
use serde::Deserialize;

use crate::frame::{Served, page};
use crate::links;
use crate::text::{self, Time};
use crate::visit::Visiting;

const TABS: [(&str, &str); 5] =
    [("All", ""), ("Failed", "failed"), ("Denied", "denied"), ("Unknown", "unknown"), ("Batches", "batches")];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Choice {
    show: String,
    agent: String,
    /// `NAME=VERSION`
    artifact: String,
    before: Option<u64>,
}

#[derive(Template)]
#[template(path = "run_table.html")]
pub struct RunTable<'a> {
    pub runs: &'a [RunSummary],
}

#[derive(Template)]
#[template(path = "runs.html")]
struct List<'a> {
    choice: &'a Choice,
    table: RunTable<'a>,
    older: Option<String>,
}

pub async fn list(Extension(visit): Visiting, Query(choice): Query<Choice>) -> Served {
    let having = [(IdKind::Agent, &choice.agent), (IdKind::Artifact, &choice.artifact)];
    let found = visit.runs(&ListRuns {
        outcome: serde_json::from_value(choice.show.as_str().into()).ok(),
        batches: choice.show == "batches",
        having: having.iter().filter(|(_, id)| !id.is_empty()).map(|(kind, id)| kind.of(id)).collect(),
        before: choice.before,
        ..ListRuns::default()
    })?;
    let older = found.next.map(|next| links::with_query(&choice.url(&choice.show), &[("before", &next.to_string())]));
    page("Runs", &List { choice: &choice, table: RunTable { runs: &found.runs }, older })
}

impl Choice {
    fn url(&self, show: &str) -> String {
        links::with_query("/runs", &[("show", show), ("agent", &self.agent), ("artifact", &self.artifact)])
    }

    fn tabs(&self) -> [(&str, String, bool); 5] {
        TABS.map(|(label, show)| (label, self.url(show), self.show == show))
    }
}

fn tone(run: &RunSummary) -> &'static str {
    match run.outcome {
        RunOutcome::Ok => "good",
        RunOutcome::Failed => "bad",
        RunOutcome::Denied | RunOutcome::Unknown => "notice",
    }
}

fn url(run: &RunSummary) -> String {
    if run.batch.is_some() { links::under("/batches", &run.run_id) } else { links::story(&run.run_id) }
}
