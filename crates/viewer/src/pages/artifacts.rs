//! The artifacts in use, and the versions of one side by side.

use std::collections::BTreeMap;
use std::sync::Arc;

use askama::Template;
use axum::Extension;
use axum::extract::{Path, Query};
use sealtrail_narrative::words::{count, list as listed, version};
use sealtrail_protocol::messages::ListRuns;
use sealtrail_story::compare::{Comparison, Version, compare, rows, what_changed};
use serde::Deserialize;

use crate::frame::{Problem, Served, page};
use crate::kept::{self, Answer};
use crate::visit::{Visit, Visiting};
use crate::{links, text};

const RUNS_READ: usize = 500;
const MOST_LISTED: usize = 100;
const MOST_COLUMNS: usize = 5;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Choice {
    /// How many of the newest versions to pass over.
    back: usize,
}

#[derive(Template)]
#[template(path = "artifacts.html")]
struct List {
    /// Each one's versions, newest first.
    artifacts: BTreeMap<String, Vec<String>>,
}

#[derive(Template)]
#[template(path = "artifact.html")]
struct Artifact<'a> {
    comparison: &'a Comparison,
    shown: &'a [Version],
    changes: Vec<String>,
    older: Option<String>,
    newer: Option<String>,
}

impl Answer for Comparison {
    fn is_large(&self) -> bool {
        self.mixed_runs + self.versions.iter().map(|version| version.runs).sum::<u64>() > 2000
    }

    fn revision(visit: &Visit) -> (u64, u64) {
        (visit.records(), 0)
    }
}

pub async fn list(Extension(visit): Visiting) -> Served {
    let mut artifacts = BTreeMap::<_, Vec<_>>::new();
    let runs = visit.runs(&ListRuns { limit: Some(RUNS_READ), ..ListRuns::default() })?.runs;
    for (name, text) in runs.into_iter().flat_map(|run| run.artifacts) {
        artifacts.entry(name).or_default().push(version(&text).to_owned());
    }
    page("Artifacts", &List { artifacts })
}

pub async fn show(Extension(visit): Visiting, Path(name): Path<String>, Query(choice): Query<Choice>) -> Served {
    let comparison = comparison(&visit, &name)?;
    let all = &comparison.versions;
    let back = choice.back.min(all.len().saturating_sub(1));
    let shown = (all.len() - back).saturating_sub(MOST_COLUMNS)..all.len() - back;
    let url = |back: usize| links::with_query(&links::under("/artifacts", &name), &[("back", &back.to_string())]);
    let artifact = Artifact {
        comparison: &comparison,
        changes: all[shown.clone()].iter().skip(usize::from(shown.start == 0)).map(what_changed).collect(),
        older: (shown.start > 0).then(|| url(back + MOST_COLUMNS)),
        newer: (back > 0).then(|| url(back.saturating_sub(MOST_COLUMNS))),
        shown: &all[shown],
    };
    page(&name, &artifact)
}

pub fn comparison(visit: &Arc<Visit>, name: &str) -> Result<Arc<Comparison>, Problem> {
    let artifact = name.to_owned();
    kept::get(visit, name, move |visit| Ok(compare(&visit.signer, &artifact, ListRuns::default())?))
}

impl Artifact<'_> {
    fn runs_url(&self, of: &Version) -> String {
        links::with_query("/runs", &[("artifact", &format!("{}={}", self.comparison.artifact, of.version))])
    }
}
