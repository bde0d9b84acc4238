//! What was posted where, and what was posted twice.

use askama::Template;
use axum::Extension;
use axum::extract::Query;
use sealtrail_narrative::words::{count, name};
use sealtrail_story::explain::story_entry;
use sealtrail_trail::{ACTIONS, Entry, Filter, Paging};
use serde::Deserialize;

use super::log_trouble::{self, Duplicate};
use crate::frame::{Served, page};
use crate::links;
use crate::pager::Pager;
use crate::text::{self, Time};
use crate::visit::Visiting;

const ANY_ACTION: &str = "any";

#[derive(Deserialize)]
#[serde(default)]
pub struct Choice {
    action: String,
    content: String,
    requester: String,
    server: String,
    page: usize,
}

#[derive(Template)]
#[template(path = "entry_table.html")]
pub struct EntryTable<'a> {
    pub entries: &'a [Entry],
}

#[derive(Template)]
#[template(path = "content.html")]
struct List<'a> {
    choice: &'a Choice,
    table: EntryTable<'a>,
    pager: Pager,
    duplicates: usize,
    has_logs: bool,
}

#[derive(Template)]
#[template(path = "duplicates.html")]
struct Duplicates<'a> {
    duplicates: &'a [Duplicate],
    pager: Pager,
}

pub async fn list(Extension(visit): Visiting, Query(choice): Query<Choice>) -> Served {
    let filter = Filter {
        actions: given(&choice.action).filter(|action| action != ANY_ACTION).into_iter().collect(),
        content_id: given(&choice.content),
        requester: given(&choice.requester),
        server: given(&choice.server),
        ..Filter::default()
    };
    let Choice { action, content, requester, server, .. } = &choice;
    let pairs = [("action", &**action), ("content", content), ("requester", requester), ("server", server)];
    let pager = |total| Pager::new(links::with_query("/content", &pairs), "", choice.page, total);
    let wanted = pager(u32::MAX as usize).range();
    let found = visit.logs().get(&filter, Paging { limit: wanted.len(), offset: wanted.start })?;
    let list = List {
        choice: &choice,
        table: EntryTable { entries: &found.entries },
        pager: pager(found.total as usize),
        duplicates: log_trouble::get(&visit)?.duplicates.len(),
        has_logs: found.total > 0 || visit.logs().get(&Filter::default(), Paging::newest(1))?.total > 0,
    };
    page("Content", &list)
}

pub async fn duplicates(Extension(visit): Visiting, Query(choice): Query<Choice>) -> Served {
    let trouble = log_trouble::get(&visit)?;
    let pager = Pager::new("/content/duplicates".to_owned(), "", choice.page, trouble.duplicates.len());
    page("Duplicate posts", &Duplicates { duplicates: &trouble.duplicates[pager.range()], pager })
}

/// A form sends an empty field for a filter that is not set.
pub fn given(field: &str) -> Option<String> {
    Some(field.trim().to_owned()).filter(|field| !field.is_empty())
}

impl Default for Choice {
    fn default() -> Self {
        let (content, requester, server, page) = Default::default();
        Self { action: "posted".to_owned(), content, requester, server, page }
    }
}

impl Choice {
    /// A custom action is offered once the URL names it.
    fn actions(&self) -> impl Iterator<Item = (&str, bool)> {
        let custom = Some(&*self.action).filter(|action| *action != ANY_ACTION && !ACTIONS.contains(action));
        [ANY_ACTION].into_iter().chain(ACTIONS).chain(custom).map(|action| (action, action == self.action))
    }
}

/// Where it happened, and what else there is to say about it.
fn place(logged: &Entry, entry: &sealtrail_narrative::Entry) -> (String, String) {
    let destination = logged.server.is_some().then(|| logged.destination());
    let audience = destination.as_ref().map(|all| all.trim_start_matches(&entry.server).trim_start_matches(", "));
    (entry.server.clone(), entry.error().or(audience.map(str::to_owned)).unwrap_or_default())
}

/// The platform's own id for a post.
fn post_id(entry: &sealtrail_narrative::Entry) -> Option<String> {
    let id = ["platform_id", "message_id"].map(|name| &entry.details()[name]).into_iter().find(|id| !id.is_null())?;
    Some(id.as_str().map_or_else(|| id.to_string(), str::to_owned))
}
