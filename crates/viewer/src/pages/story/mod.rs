//! The story of any id: the answers first, then the pipeline, the timeline and the evidence.

mod causes;
mod graph;
mod timeline;

use std::time::Duration;

use askama::Template;
use axum::Extension;
use axum::extract::{Path, Query};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use sealtrail_narrative::words::{count, grouped, name};
use sealtrail_narrative::{
    About, Basis, Call, Fact, Moment, Run, Status, Story, Subject, Telling, Tone, is_unresolved,
};
use sealtrail_story::explain::{Explained, Sources};
use serde::Deserialize;

use self::causes::Causes;
use self::graph::Graph;
pub use self::timeline::Timeline;
use super::bundle::Verdict;
use super::runs::RunTable;
use crate::frame::{Served, page};
use crate::kept::{self, Answer};
use crate::pager::Pager;
use crate::visit::Visiting;
use crate::{links, text};

const MOST_LINES: usize = 12;
const MOST_RUNS: usize = 100;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Choice {
    id: String,
    only: String,
    page: usize,
}

pub struct Told {
    pub story: Story,
    telling: Telling,
    causes: Causes,
}

enum Found {
    Story(Box<Told>),
    Other(Explained),
}

#[derive(Template)]
#[template(path = "story.html")]
struct Page<'a> {
    story: &'a Story,
    telling: &'a Telling,
    /// Set for a bundle, in which ids lead nowhere else.
    verdict: Option<Verdict<'a>>,
    graph: Graph,
    timeline: Timeline<'a>,
    tabs: Vec<(String, String, bool)>,
    pager: Pager,
}

#[derive(Template)]
#[template(path = "search.html")]
struct Search<'a> {
    id: &'a str,
    candidates: &'a [Subject],
    listing: Option<(&'a Subject, RunTable<'a>, bool)>,
}

impl Answer for Found {
    /// Short, because it may hold content that was erased since.
    const SHELF_LIFE: Duration = Duration::from_secs(60);

    fn is_large(&self) -> bool {
        let has_large_batch = |run: &Run| run.batch.as_ref().is_some_and(|batch| batch.tally.selected > 5000);
        matches!(self, Self::Story(told) if told.telling.timeline.len() > 300 || told.story.runs.iter().any(has_large_batch))
    }
}

pub async fn search(visit: Visiting, Query(choice): Query<Choice>) -> Served {
    let id = choice.id.trim().to_owned();
    match links::story(&id) {
        url if url.starts_with("/explain/") && !id.is_empty() => Ok(Redirect::to(&url).into_response()),
        _ => show(visit, Path(id), Query(choice)).await,
    }
}

pub async fn show(Extension(visit): Visiting, Path(id): Path<String>, Query(choice): Query<Choice>) -> Served {
    let wanted = id.clone();
    let found = kept::get(&visit, &id, move |visit| {
        Ok(match (Sources { signer: &visit.signer, logs: visit.logs(), tenant: visit.tenant() }).explain(&wanted)? {
            Explained::Story(story) => Found::Story(Box::new(Told::new(*story))),
            other => Found::Other(other),
        })
    })?;
    let (mut search, mut status) = (Search { id: &id, candidates: &[], listing: None }, StatusCode::OK);
    match &*found {
        Found::Story(told) => return told.page(links::story(&id), &choice, None),
        Found::Other(Explained::Listing { subject, runs }) => {
            search.listing = Some((subject, RunTable { runs: &runs.runs }, runs.next.is_some()));
        }
        Found::Other(Explained::Candidates(candidates)) => search.candidates = candidates,
        Found::Other(_) if id.is_empty() => {}
        Found::Other(_) => status = StatusCode::NOT_FOUND,
    }
    Ok((status, page(if id.is_empty() { "Search" } else { &id }, &search)?).into_response())
}

impl Told {
    pub fn new(story: Story) -> Self {
        Self { telling: Telling::of(&story), causes: causes::of(&story), story }
    }

    pub fn page(&self, url: String, choice: &Choice, verdict: Option<Verdict<'_>>) -> Served {
        let all: Vec<_> = self.telling.timeline.iter().enumerate().collect();
        let trouble: Vec<_> = all.iter().copied().filter(|(_, moment)| is_trouble(moment)).collect();
        let is_narrowed = choice.only == "trouble" && !trouble.is_empty();
        let trouble_url = links::with_query(&url, &[("only", "trouble")]);
        let tab = |label: &str, size: usize, url: &str, is_chosen| {
            (format!("{label} {}", grouped(size as u64)), format!("{url}#timeline"), is_chosen)
        };
        let tabs = match trouble.is_empty() || all.len() <= MOST_LINES {
            true => Vec::new(),
            false => vec![
                tab("All", all.len(), &url, !is_narrowed),
                tab("Trouble", trouble.len(), &trouble_url, is_narrowed),
            ],
        };
        let (moments, url) = if is_narrowed { (trouble, trouble_url) } else { (all, url) };
        let pager = Pager::new(url, "#timeline", choice.page, moments.len());
        let timeline = Timeline::new(&self.story, &moments[pager.range()], verdict.is_none());
        let graph = Graph::new(&timeline, &self.causes);
        let Self { story, telling, .. } = self;
        page(&story.subject.id, &Page { story, telling, verdict, graph, timeline, tabs, pager })
    }

    /// The page that has this call, or the first for one of the story's runs.
    pub fn place_of(&self, id: &str) -> Option<Choice> {
        let place = match self.story.calls().find(|call| call.has_id(id)) {
            Some(call) => self.telling.timeline.iter().position(|moment| moment.about == About::Call(call.seq)),
            None => self.story.runs.iter().any(|run| *run.run_id == *id).then_some(0),
        };
        place.map(|place| Choice { page: Pager::holding(place), ..Choice::default() })
    }
}

impl Page<'_> {
    fn is_live(&self) -> bool {
        self.verdict.is_none()
    }

    /// What the reader can do about it here: each a label and a URL.
    fn actions(&self) -> Vec<(String, String)> {
        let held = self.story.calls().filter(|call| call.status == Status::Held);
        let answer = |call: &Call| {
            Some((format!("Review {}", call.tool), links::under("/approvals", &call.approval.as_ref()?.approval_id)))
        };
        let resolve = ("Resolve the unknown outcome".to_owned(), "/approvals#unknown".to_owned());
        let live = held.filter_map(answer).take(3).chain(self.story.calls().any(is_unresolved).then_some(resolve));
        let batch = self.story.runs.iter().rfind(|run| run.batch.is_some());
        let batch = batch.map(|run| ("See the batch".to_owned(), links::under("/batches", &run.run_id)));
        live.filter(|_| self.is_live()).chain(batch).collect()
    }

    /// What to do next comes first.
    fn facts(&self) -> Vec<&Fact> {
        let mut facts: Vec<_> = self.telling.facts.iter().collect();
        facts.sort_by_key(|fact| fact.label != "Resume");
        facts
    }

    fn link_of(&self, fact: &Fact, line: &sealtrail_narrative::Line) -> Option<String> {
        match fact.label {
            _ if !self.is_live() || line.tone != Tone::Plain => None,
            "Trace" => Some(links::story(&line.text)),
            "Prompt" => Some("/artifacts/prompt".to_owned()),
            _ => None,
        }
    }

    /// The run whose bundle the button gives: the one asked about, else the last that holds a call that was.
    fn main_run(&self) -> Option<&Run> {
        let (id, runs) = (self.story.subject.id.as_str(), &self.story.runs);
        let is_about = |call: &Call| call.has_id(id) || call.content_id.as_deref() == Some(id);
        let named = runs.iter().find(|run| *run.run_id == *id);
        named
            .or_else(|| runs.iter().rfind(|run| run.calls.iter().any(is_about)))
            .or(runs.first())
            .filter(|_| self.is_live())
    }

    /// How much of the story rests on each basis.
    fn grounds(&self) -> Vec<(Tone, String)> {
        let entries = |basis| self.story.trail_basis.iter().filter(|known| **known == basis).count();
        let lines = [
            (Tone::Good, self.story.calls().count(), "call", "decided and signed"),
            (Tone::Good, self.story.models().count(), "model call", "signed"),
            (Tone::Good, self.story.runs.iter().filter(|run| run.batch.is_some()).count(), "batch scope", "sealed"),
            (Tone::Good, entries(Basis::Signed), "log entry", "matching a signed digest"),
            (
                Tone::Quiet,
                entries(Basis::Reported),
                "log entry",
                "only reported: anyone who can write the log could have",
            ),
            (Tone::Bad, entries(Basis::Altered), "log entry", "changed after signing"),
        ];
        let present = lines.into_iter().filter(|(_, number, ..)| *number > 0);
        present.map(|(tone, number, noun, rest)| (tone, format!("{} {rest}", count(number, noun)))).collect()
    }
}

fn is_trouble(moment: &Moment) -> bool {
    matches!(moment.verdict.tone, Tone::Bad | Tone::Notice) || moment.notes.iter().any(|note| note.tone == Tone::Bad)
}

/// How many more there are than a list shows.
fn beyond(length: usize, most: usize) -> Option<String> {
    (length > most).then(|| format!("and {} more, which sealtrail explain lists", grouped((length - most) as u64)))
}
