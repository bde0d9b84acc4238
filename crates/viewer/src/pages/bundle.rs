//! Bundles: handing one out, and showing one with its verdict.

use std::io::{Read, Seek};
use std::sync::Arc;

use askama::Template;
use axum::extract::{Path, Query, State};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Extension, Router};
use sealtrail_batch::BatchStatus;
use sealtrail_evidence::trust::Trust;
use sealtrail_evidence::verify::{self, Check, Integrity, Options, Report, Status};
use sealtrail_narrative::words::count;
use sealtrail_narrative::{Material, Story, Subject};
use sealtrail_protocol::export::{Export, PlanExport, Selection};
use serde::Deserialize;

use super::batch::{self, Sorted};
use super::story::{self, Told};
use crate::frame::{Problem, Served, page};
use crate::text;
use crate::visit::Visiting;

/// A bundle that was checked. Only an intact one has a story.
pub struct Bundle {
    name: String,
    report: Report,
    has_trust: bool,
    told: Option<Told>,
}

#[derive(Template)]
#[template(path = "verdict.html")]
pub struct Verdict<'a> {
    name: &'a str,
    report: &'a Report,
    has_trust: bool,
    is_alone: bool,
}

#[derive(Deserialize)]
pub struct Whose {
    tenant: Option<String>,
}

pub async fn download(Extension(visit): Visiting, Path(file): Path<String>, Query(whose): Query<Whose>) -> Served {
    let select = Selection::Run(file.strip_suffix(".tkb").unwrap_or(&file).to_owned());
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("bundle.tkb");
    let exported = Export::plan(&visit.signer, &PlanExport { select, tenant: whose.tenant })?.write(&path, |_| ())?;
    let name = exported.runs.first().map_or("bundle", |run| &run.run_id);
    let headers = [
        (CONTENT_TYPE, "application/zip".to_owned()),
        (CONTENT_DISPOSITION, format!("attachment; filename=\"{name}.tkb\"")),
    ];
    Ok((headers, std::fs::read(path)?).into_response())
}

pub fn routes(bundle: Bundle) -> Router {
    Router::new()
        .route("/", get(show))
        .route("/explain/{*id}", get(show_part))
        .route("/batches/{run}", get(show_batch))
        .with_state(Arc::new(bundle))
}

impl Bundle {
    pub fn open(name: String, file: impl Read + Seek, trust: Option<&Trust>) -> Self {
        let has_trust = trust.is_some();
        match verify::open(file, Options { trust, ..Options::default() }) {
            Ok(intact) => {
                let subject = Subject { kind: "bundle".to_owned(), id: name.clone() };
                let story = Story::new(Material::from_events(subject, intact.events));
                Self { name, report: intact.report, has_trust, told: Some(Told::new(story)) }
            }
            Err(report) => Self { name, report: *report, has_trust, told: None },
        }
    }

    fn page(&self, choice: &story::Choice) -> Served {
        let verdict = Verdict {
            name: &self.name,
            report: &self.report,
            has_trust: self.has_trust,
            is_alone: self.told.is_none(),
        };
        match &self.told {
            Some(told) => told.page("/".to_owned(), choice, Some(verdict)),
            None => page(&self.name, &verdict),
        }
    }
}

async fn show(State(bundle): State<Arc<Bundle>>, Query(choice): Query<story::Choice>) -> Served {
    bundle.page(&choice)
}

/// A bundle is one story, so an id in it gives that story, at the page that has its call.
async fn show_part(State(bundle): State<Arc<Bundle>>, Path(id): Path<String>) -> Served {
    let choice = bundle.told.as_ref().and_then(|told| told.place_of(&id));
    bundle.page(&choice.ok_or_else(|| Problem::not_found(format_args!("this bundle shows no run or call `{id}`")))?)
}

async fn show_batch(
    State(bundle): State<Arc<Bundle>>,
    Path(run): Path<String>,
    Query(choice): Query<batch::Choice>,
) -> Served {
    let mut runs = bundle.told.iter().flat_map(|told| &told.story.runs);
    let found = runs.find(|known| *known.run_id == run).and_then(|run| Some((run, run.batch.as_ref()?)));
    let (run, batch) = found.ok_or_else(|| Problem::not_found("this bundle holds no such batch"))?;
    let status = BatchStatus {
        run_id: run.run_id.clone(),
        status: batch.tally.status,
        selected: batch.tally.selected,
        items: batch.coverage.items(0).collect(),
        bindings: batch.bindings.clone(),
        resumes: batch.resumes.clone(),
        resumed_by: None,
        tally: batch.tally,
    };
    Sorted::new(status).page(&choice, false)
}

impl Verdict<'_> {
    fn tone(&self) -> &'static str {
        match self.report.integrity {
            Integrity::Failed | Integrity::Unusable => "bad",
            Integrity::Verified => "good",
            _ => "notice",
        }
    }
}

/// A tone and a word.
fn label(check: &Check) -> (&'static str, &'static str) {
    match check.status {
        Status::Pass => ("good", "pass"),
        Status::Warn => ("notice", "warning"),
        Status::Unchecked => ("quiet", "not checked"),
        Status::Fail => ("bad", "fail"),
    }
}
