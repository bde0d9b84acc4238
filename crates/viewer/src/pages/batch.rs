//! A batch: how much of its scope was done, and its failed items by class.

use std::collections::BTreeMap;
use std::time::Duration;

use askama::Template;
use axum::Extension;
use axum::extract::{Path, Query};
use sealtrail_batch::BatchStatus;
use sealtrail_evidence::batch::Status;
use sealtrail_narrative::words::{count, grouped, version};
use serde::Deserialize;

use crate::frame::{Problem, Served, page};
use crate::kept::{self, Answer};
use crate::pager::Pager;
use crate::visit::Visiting;
use crate::{links, text};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Choice {
    show: String,
    page: usize,
}

/// A batch's items, sorted into the lists that the page offers.
pub struct Sorted {
    status: BatchStatus,
    lists: Vec<List>,
}

struct List {
    name: String,
    is_failure: bool,
    /// Each with what there is to say about it.
    items: Vec<(String, String)>,
}

#[derive(Template)]
#[template(path = "batch.html")]
struct Batch<'a> {
    status: &'a BatchStatus,
    lists: &'a [List],
    shown: Option<&'a List>,
    pager: Pager,
    /// A bundle has no story for each item.
    has_links: bool,
}

impl Answer for Sorted {
    const SHELF_LIFE: Duration = Duration::from_secs(600);

    fn is_large(&self) -> bool {
        self.status.selected > 5000
    }
}

pub async fn show(Extension(visit): Visiting, Path(run): Path<String>, Query(choice): Query<Choice>) -> Served {
    if !visit.signer.may_have_records() {
        return Err(Problem::not_found("there is no batch yet; `sealtrail batch run` starts one"));
    }
    kept::get(&visit, &run.clone(), move |visit| Ok(Sorted::new(sealtrail_batch::status(&visit.signer, &run)?)))?
        .page(&choice, true)
}

impl Sorted {
    pub fn new(mut status: BatchStatus) -> Self {
        let items = std::mem::take(&mut status.items);
        let mut by_class = BTreeMap::<_, Vec<_>>::new();
        for failed in items.failed {
            let doubt = failed.failure.interrupted.then(|| "interrupted, so it may have acted".to_owned());
            let notes: Vec<_> = failed.failure.detail.into_iter().chain(doubt).collect();
            by_class.entry(failed.failure.class).or_default().push((failed.item, notes.join("; ")));
        }
        let mut lists: Vec<_> = by_class
            .into_iter()
            .map(|(class, items)| List { name: class.to_string(), is_failure: true, items })
            .collect();
        lists.sort_by_key(|list| std::cmp::Reverse(list.items.len()));
        let bare = |items: Vec<String>| items.into_iter().map(|item| (item, String::new())).collect();
        let others: [(_, Vec<_>); 4] = [
            ("pending", bare(items.pending)),
            ("waived", items.waived.into_iter().map(|waived| (waived.item, waived.reason)).collect()),
            ("completed", bare(items.completed)),
            ("reused", bare(items.reused)),
        ];
        let others = others.into_iter().filter(|(_, items)| !items.is_empty());
        lists.extend(others.map(|(name, items)| List { name: name.to_owned(), is_failure: false, items }));
        Self { status, lists }
    }

    pub fn page(&self, choice: &Choice, has_links: bool) -> Served {
        let shown = self.lists.iter().find(|list| list.name == choice.show).or(self.lists.first());
        let (url, total) = shown.map(|list| (url_of(&self.status, list), list.items.len())).unwrap_or_default();
        let pager = Pager::new(url, "#items", choice.page, total);
        let batch = Batch { status: &self.status, lists: &self.lists, shown, pager, has_links };
        page(&format!("Batch {}", self.status.run_id), &batch)
    }
}

impl List {
    fn size(&self) -> String {
        grouped(self.items.len() as u64)
    }
}

impl Batch<'_> {
    fn tone(&self) -> &'static str {
        match self.status.status {
            Status::Complete => "good",
            Status::Open | Status::Skipped => "notice",
            Status::Partial | Status::Failed => "bad",
        }
    }

    /// Each outcome's name and count, and where its part of the bar starts.
    fn shares(&self) -> Vec<(&'static str, u32, u32)> {
        let tally = self.status.tally;
        let counts = [tally.completed, tally.reused, tally.waived, tally.failed, tally.pending];
        let named = ["completed", "reused", "waived", "failed", "pending"].into_iter().zip(counts);
        let shares = named.scan(0, |end, (name, count)| Some((name, count, std::mem::replace(end, *end + count))));
        shares.filter(|(_, count, _)| *count > 0).collect()
    }

    fn items(&self) -> &[(String, String)] {
        self.shown.map_or(&[], |list| &list.items[self.pager.range()])
    }

    fn is_shown(&self, list: &List) -> bool {
        self.shown.is_some_and(|shown| shown.name == list.name)
    }
}

fn url_of(status: &BatchStatus, list: &List) -> String {
    links::with_query(&links::under("/batches", &status.run_id), &[("show", &list.name)])
}
