//! The answer of `get_trail_stats`.

use std::collections::BTreeMap;

use foldhash::HashMap;
use serde::Serialize;

use super::distinct::Distinct;
use super::filter::{Filter, Matcher};
use super::groups::{Group, GroupBy, Groups};
use super::snapshot::{Collector, Hit, Snapshot};
use super::{Cost, select};
use crate::index::{Segment, View, content_hash};
use crate::line::Fields;
use crate::{Result, time};

/// A summary of the entries that match a filter.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Stats {
    /// How many there are.
    pub total_entries: u64,
    /// How many have each action.
    pub by_action: BTreeMap<String, u64>,
    /// How many content ids they name.
    pub unique_content_ids: u64,
    /// The earliest timestamp, as its log spells it.
    pub first_entry: Option<String>,
    /// The latest.
    pub last_entry: Option<String>,
    /// The split that was asked for, if one was.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub groups: Option<Vec<Group>>,
    /// How many lines the query saw to be no entries. Only a check reads every line.
    #[serde(skip)]
    pub skipped_lines: u64,
}

impl Stats {
    pub(super) fn of(snapshot: &Snapshot, filter: &Filter, by: Option<GroupBy>) -> Result<Self> {
        let start = || Tally { groups: by.map(Groups::new), ..Tally::default() };
        let (mut sum, mut contents) = (start(), Vec::new());
        let (tallies, skipped_lines) = snapshot.collect(&Matcher::new(filter), start)?;
        for tally in tallies {
            tally.actions.iter().for_each(|(action, count)| sum.count(action, *count));
            tally.span.into_iter().flatten().for_each(|hit| sum.stretch(hit));
            sum.groups.iter_mut().zip(tally.groups).for_each(|(all, groups)| all.merge(groups));
            contents.push(tally.contents);
        }
        let mut span: Vec<_> = sum.span.into_iter().flatten().collect();
        span.dedup();
        let ends = select::fetch(snapshot, &span)?;
        let total_entries = sum.actions.values().sum();
        Ok(Self {
            total_entries,
            by_action: sum.actions.into_iter().collect(),
            unique_content_ids: Distinct::count(&contents, total_entries)?,
            first_entry: ends.first().map(|entry| entry.timestamp.clone()),
            last_entry: ends.last().map(|entry| entry.timestamp.clone()),
            groups: sum.groups.map(Groups::sorted),
            skipped_lines,
        })
    }
}

#[derive(Default)]
struct Tally<'a> {
    actions: HashMap<String, u64>,
    contents: Distinct<'a>,
    /// The first and last entries that have a time.
    span: Option<[Hit; 2]>,
    groups: Option<Groups>,
}

impl Tally<'_> {
    fn count(&mut self, action: &str, entries: u64) {
        match self.actions.get_mut(action) {
            Some(count) => *count += entries,
            None => _ = self.actions.insert(action.to_owned(), entries),
        }
    }

    fn stretch(&mut self, hit: Hit) {
        if hit.time != time::UNKNOWN {
            self.span = Some(self.span.map_or([hit; 2], |[first, last]| [first.min(hit), last.max(hit)]));
        }
    }
}

impl<'a> Collector<'a> for Tally<'a> {
    fn entry(&mut self, hit: Hit, fields: &Fields) {
        self.count(&fields.action, 1);
        self.contents.add(content_hash(&fields.content_id));
        self.stretch(hit);
        if let Some(groups) = &mut self.groups {
            let figures = fields.figures();
            groups.add(&fields.shape(&figures.platform), hit.time, 1, figures.cost);
        }
    }

    fn segment(&mut self, part: u32, segment: &'a Segment, matcher: &Matcher) {
        let Some(view) = segment.view(part, matcher) else { return };
        let counts = view.count_by_shape();
        for (shape, count) in view.shapes.iter().zip(&counts).filter(|(_, count)| **count > 0) {
            self.count(shape.action, *count);
        }
        self.contents.add_sorted(segment.content_hashes(), view.contents_matched());
        let ends = [view.matches().find(|row| view.times[*row] != time::UNKNOWN), view.matches().next_back()];
        ends.into_iter().flatten().for_each(|row| self.stretch(view.hit(row)));
        if let Some(groups) = &mut self.groups {
            group_rows(groups, &view, &counts);
        }
    }
}

fn group_rows(groups: &mut Groups, view: &View, counts: &[u64]) {
    view.costs().for_each(|(row, cost)| groups.add(view.shape(row), view.times[row], 0, cost));
    if groups.by.is_time() {
        view.matches().for_each(|row| groups.add(view.shape(row), view.times[row], 1, Cost::default()));
    } else {
        for (shape, count) in view.shapes.iter().zip(counts).filter(|(_, count)| **count > 0) {
            groups.add(shape, time::UNKNOWN, *count, Cost::default());
        }
    }
}
