//! What went wrong according to the TRAIL logs: content that was posted twice, and failures that nothing made good.

use std::collections::hash_map::Entry as Place;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use sealtrail_narrative::Entry;
use sealtrail_story::explain::story_entry;
use sealtrail_trail::{Filter, Paging, Reader};

use super::attention::RECENT;
use crate::frame::Problem;
use crate::kept::{self, Answer};
use crate::visit::Visit;

const MOST_FAILURES_READ: usize = 200;

pub struct LogTrouble {
    /// The start of the logs' last week.
    pub since: Option<Timestamp>,
    /// Of that week, newest first.
    pub failures: Vec<Entry>,
    /// Of all time, newest first.
    pub duplicates: Vec<Duplicate>,
    posts: u64,
}

pub struct Duplicate {
    pub content_id: String,
    pub destination: String,
    pub posts: usize,
    pub last_at: Option<Timestamp>,
}

impl Answer for LogTrouble {
    fn is_large(&self) -> bool {
        self.posts > 5000
    }

    fn revision(visit: &Visit) -> (u64, u64) {
        (0, visit.logs_revision)
    }
}

pub fn get(visit: &Arc<Visit>) -> Result<Arc<LogTrouble>, Problem> {
    kept::get(visit, "", |visit| {
        let since = last_activity(visit.logs(), Filter::default())?.and_then(|at| at.checked_sub(RECENT).ok());
        let (duplicates, posts) = duplicates(visit.logs())?;
        Ok(LogTrouble { since, failures: failures(visit.logs(), since)?, duplicates, posts })
    })
}

/// The time of the newest entry that matches. One from a clock that ran far ahead must not hide the rest.
pub fn last_activity(logs: &Reader, filter: Filter) -> Result<Option<Timestamp>, Problem> {
    let until = Timestamp::now().checked_add(RECENT).ok();
    Ok(logs.get(&Filter { until, ..filter }, Paging::newest(1))?.entries.first().and_then(|entry| entry.time))
}

fn failures(logs: &Reader, since: Option<Timestamp>) -> Result<Vec<Entry>, Problem> {
    let failed = Filter { actions: vec!["failed".to_owned()], since, ..Filter::default() };
    let failed = logs.get(&failed, Paging::newest(MOST_FAILURES_READ))?.entries;
    if failed.is_empty() {
        return Ok(Vec::new());
    }
    let ids = failed.iter().map(|entry| sealtrail_trail::Id::Content(entry.content_id.clone())).collect();
    let posted = logs.get(&Filter { ids, actions: vec!["posted".to_owned()], ..Filter::default() }, Paging::ALL)?;
    let place = |entry: &Entry| (entry.content_id().to_owned(), entry.server.clone());
    let mut settled: HashSet<_> = posted.entries.iter().map(|entry| place(&story_entry(entry))).collect();
    Ok(failed.iter().map(story_entry).filter(|entry| settled.insert(place(entry))).collect())
}

fn duplicates(logs: &Reader) -> Result<(Vec<Duplicate>, u64), Problem> {
    let filter = Filter { actions: vec!["posted".to_owned()], ..Filter::default() };
    let posts = logs.select(&filter, Paging::ALL)?;
    let (total, mut seen) = (posts.total(), HashMap::<_, (usize, _)>::new());
    for post in posts {
        let post = post?;
        match seen.entry((post.destination(), post.content_id)) {
            Place::Occupied(mut known) => known.get_mut().0 += 1,
            Place::Vacant(newest) => _ = newest.insert((1, post.time)),
        }
    }
    let repeated = seen.into_iter().filter(|(_, (posts, _))| *posts > 1);
    let mut duplicates: Vec<_> = repeated
        .map(|((destination, content_id), (posts, last_at))| Duplicate { content_id, destination, posts, last_at })
        .collect();
    duplicates.sort_by(|one, other| (other.last_at, &one.content_id).cmp(&(one.last_at, &other.content_id)));
    Ok((duplicates, total))
}
