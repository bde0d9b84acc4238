//! The four things that a page can change. The signer decides whether this identity may, and signs who did.

use axum::extract::{Path, Query};
use axum::http::StatusCode;
use axum::response::Redirect;
use axum::{Extension, Form};
use sealtrail_evidence::event::{ApprovalId, HaltScope, RunId};
use sealtrail_protocol::messages::{AnswerApproval, Choice, EffectVerdict, Halt, OverrideEffect, Resume};
use serde::Deserialize;

use crate::frame::Problem;
use crate::links;
use crate::visit::Visiting;

type Changed = Result<Redirect, Problem>;

/// A decision, with the person's words.
#[derive(Deserialize)]
pub struct Said<T> {
    decision: T,
    #[serde(default)]
    reason: String,
}

/// From the URL where a page names the scope, since a form would not carry every character back.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Switch {
    scope: String,
    name: String,
    reason: String,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Done {
    Resolved,
    Halted,
    Resumed,
}

pub async fn answer(Extension(visit): Visiting, Path(id): Path<String>, Form(said): Form<Said<Choice>>) -> Changed {
    let reason = Some(said.reason.trim().to_owned()).filter(|reason| !reason.is_empty());
    let channel = Some("viewer".to_owned());
    let answer = AnswerApproval { approval_id: ApprovalId(id), decision: said.decision, reason, channel };
    Ok(Redirect::to(&links::under("/approvals", &visit.signer.call(&answer)?.approval_id)))
}

pub async fn resolve(
    Extension(visit): Visiting,
    Path(key): Path<String>,
    Form(said): Form<Said<EffectVerdict>>,
) -> Changed {
    visit.signer.call(&OverrideEffect { key, verdict: said.decision, reason: said.reason })?;
    Ok(Redirect::to("/approvals?done=resolved"))
}

pub async fn halt(Extension(visit): Visiting, Query(named): Query<Switch>, Form(typed): Form<Switch>) -> Changed {
    if typed.reason.trim().is_empty() {
        return Err(Problem::new(StatusCode::BAD_REQUEST, "a halt needs a reason, for the record and for the model"));
    }
    visit.signer.call(&Halt { scope: scope(named, &typed)?, reason: typed.reason })?;
    Ok(Redirect::to("/approvals?done=halted"))
}

pub async fn resume(Extension(visit): Visiting, Query(named): Query<Switch>, Form(typed): Form<Switch>) -> Changed {
    visit.signer.call(&Resume { scope: scope(named, &typed)?, reason: typed.reason })?;
    Ok(Redirect::to("/approvals?done=resumed"))
}

pub fn switch_url(path: &str, scope: &HaltScope) -> String {
    let (scope, name) = match scope {
        HaltScope::Run(run) => ("run", &**run),
        HaltScope::Agent(agent) => ("agent", agent.as_str()),
        HaltScope::Identity(identity) => ("identity", identity.as_str()),
        HaltScope::All => ("all", ""),
    };
    links::with_query(path, &[("scope", scope), ("name", name)])
}

fn scope(named: Switch, typed: &Switch) -> Result<HaltScope, Problem> {
    let (scope, name) =
        if named.scope.is_empty() { (&typed.scope, typed.name.trim().to_owned()) } else { (&named.scope, named.name) };
    match (scope.as_str(), name.is_empty()) {
        ("all", true) => Ok(HaltScope::All),
        ("run", false) => Ok(HaltScope::Run(RunId(name))),
        ("agent", false) => Ok(HaltScope::Agent(name)),
        ("identity", false) => Ok(HaltScope::Identity(name)),
        _ => Err(Problem::new(StatusCode::BAD_REQUEST, "name one agent or run, or choose every run and name none")),
    }
}

impl Done {
    pub fn words(self) -> &'static str {
        match self {
            Self::Resolved => "The outcome is recorded.",
            Self::Halted => "Halted. Further calls are denied until someone resumes.",
            Self::Resumed => "The halt is lifted.",
        }
    }
}
