//! The pages, and the URL of each.

mod approvals;
mod artifacts;
mod attention;
mod batch;
pub mod bundle;
mod call;
mod changes;
mod charts;
mod content;
mod home;
mod log_trouble;
mod runs;
mod story;

use std::sync::Arc;

use axum::Router;
use axum::routing::{get, post};

use crate::frame::Problem;
use crate::visit::Visit;

pub fn routes() -> Router {
    Router::new()
        .route("/", get(home::show))
        .route("/explain", get(story::search))
        .route("/explain/{*id}", get(story::show))
        .route("/calls/{decision}", get(call::show))
        .route("/bundles/{file}", get(bundle::download))
        .route("/runs", get(runs::list))
        .route("/batches/{run}", get(batch::show))
        .route("/artifacts", get(artifacts::list))
        .route("/artifacts/{*name}", get(artifacts::show))
        .route("/content", get(content::list))
        .route("/content/duplicates", get(content::duplicates))
        .route("/charts", get(charts::show))
        .route("/approvals", get(approvals::list))
        .route("/approvals/{id}", get(approvals::show).post(changes::answer))
        .route("/effects/{key}", post(changes::resolve))
        .route("/halt", post(changes::halt))
        .route("/resume", post(changes::resume))
}

/// Works out the slow answers before anyone asks. A page that meets the same failure reports it.
pub fn prepare(visit: &Arc<Visit>) {
    let _ = visit.logs().build_index();
    let _ = log_trouble::get(visit);
    let _ = charts::figures(visit, &charts::Choice::default());
    let _ = artifacts::comparison(visit, "prompt");
}

pub async fn not_found() -> Problem {
    Problem::not_found("there is no such page")
}
