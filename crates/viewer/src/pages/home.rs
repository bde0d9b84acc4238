//! The first page: the search box, what needs attention, and what happened last.

use askama::Template;
use axum::Extension;
use sealtrail_narrative::words::name;
use sealtrail_protocol::messages::ListRuns;
use sealtrail_trail::{Filter, Paging};

use super::attention::{self, Attention};
use super::content::EntryTable;
use super::runs::RunTable;
use crate::frame::{Problem, Served, page};
use crate::text::{self, Time};
use crate::visit::Visiting;

const RECENT: usize = 12;

#[derive(Template)]
#[template(path = "home.html")]
struct Home<'a> {
    attention: Attention,
    runs: RunTable<'a>,
    entries: EntryTable<'a>,
}

pub async fn show(Extension(visit): Visiting) -> Served {
    // Without the signer, the logs still have something to say. The list of what needs attention says why.
    let runs = visit.runs(&ListRuns { limit: Some(RECENT), ..ListRuns::default() }).map_err(Problem::from);
    let attention = attention::gather(&visit, runs.as_ref().map(|page| page.runs.first()));
    let runs = runs.map(|page| page.runs).unwrap_or_default();
    let entries = match runs.is_empty() {
        true => visit.logs().get(&Filter::default(), Paging::newest(RECENT))?.entries,
        false => Vec::new(),
    };
    page("Home", &Home { attention, runs: RunTable { runs: &runs }, entries: EntryTable { entries: &entries } })
}
