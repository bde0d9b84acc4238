//! One page of a long list, and the links to the others.

use std::ops::Range;

use askama::Template;
use sealtrail_narrative::words::grouped;

use crate::links;

const PER_PAGE: usize = 50;

#[derive(Template)]
#[template(path = "pager.html")]
pub struct Pager {
    url: String,
    anchor: &'static str,
    /// Counted from 1.
    number: usize,
    total: usize,
}

impl Pager {
    /// A `number` past the end gives the last page.
    pub fn new(url: String, anchor: &'static str, number: usize, total: usize) -> Self {
        Self { url, anchor, number: number.clamp(1, total.div_ceil(PER_PAGE).max(1)), total }
    }

    pub fn holding(place: usize) -> usize {
        place / PER_PAGE + 1
    }

    pub fn range(&self) -> Range<usize> {
        (self.number - 1) * PER_PAGE..(self.number * PER_PAGE).min(self.total)
    }

    pub fn is_needed(&self) -> bool {
        self.total > PER_PAGE
    }

    pub fn position(&self) -> String {
        let [first, last, total] = [self.range().start + 1, self.range().end, self.total].map(|at| grouped(at as u64));
        format!("{first}–{last} of {total}")
    }

    fn steps(&self) -> [(&'static str, Option<String>); 4] {
        let last = self.total.div_ceil(PER_PAGE);
        [("First", 1), ("Previous", self.number - 1), ("Next", self.number + 1), ("Last", last)].map(
            |(name, number)| {
                let url = || links::with_query(&self.url, &[("page", &number.to_string())]) + self.anchor;
                (name, (number != self.number && (1..=last).contains(&number)).then(url))
            },
        )
    }
}
