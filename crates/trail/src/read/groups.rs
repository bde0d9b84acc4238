//! Entries, failures and cost for each requester, server, action, day or platform.

use std::str::FromStr;

use foldhash::HashMap;
use serde::Serialize;

use super::Cost;
use crate::Invalid;
use crate::line::Shape;
use crate::time::{self, Nanos};

const NANOS_PER_HOUR: i64 = 3_600_000_000_000;

/// The field that statistics are split by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GroupBy {
    /// `requester`
    Requester,
    /// `server`
    Server,
    /// `action`
    Action,
    /// The date of `timestamp`, in UTC.
    Day,
    /// Its date and hour, as in `2026-04-05T14`.
    Hour,
    /// `details.platform`
    Platform,
}

/// The entries that share one value of a field.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Group {
    /// The value, or `None` for the entries without one.
    pub key: Option<String>,
    /// How many there are.
    pub entries: u64,
    /// How many of them are `failed`.
    pub failures: u64,
    /// The sum of their `details.cost`.
    pub cost: Cost,
}

impl GroupBy {
    pub(super) fn is_time(self) -> bool {
        matches!(self, Self::Day | Self::Hour)
    }
}

impl FromStr for GroupBy {
    type Err = Invalid;

    fn from_str(name: &str) -> Result<Self, Invalid> {
        match name {
            "requester" => Ok(Self::Requester),
            "server" => Ok(Self::Server),
            "action" => Ok(Self::Action),
            "day" => Ok(Self::Day),
            "platform" => Ok(Self::Platform),
            _ => Err(Invalid::new("by", "must be requester, server, action, day or platform", "requester")),
        }
    }
}

pub struct Groups {
    pub by: GroupBy,
    all: Vec<Group>,
    places: HashMap<String, usize>,
    /// Neighbouring entries are nearly always of one day or hour.
    last_period: Option<(i64, usize)>,
}

impl Groups {
    pub fn new(by: GroupBy) -> Self {
        Self { by, all: Vec::new(), places: HashMap::default(), last_period: None }
    }

    pub fn add(&mut self, shape: &Shape, time: Nanos, entries: u64, cost: Cost) {
        let place = match self.by {
            GroupBy::Requester => self.named(shape.requester),
            GroupBy::Server => self.named(shape.server),
            GroupBy::Action => self.named(shape.action),
            GroupBy::Platform => self.named(shape.platform),
            GroupBy::Day => self.period::<24>(time, "%F"),
            GroupBy::Hour => self.period::<1>(time, "%FT%H"),
        };
        self.all[place].add(entries, entries * u64::from(shape.action == "failed"), cost);
    }

    pub fn merge(&mut self, other: Self) {
        for group in other.all {
            let place = self.named(group.key.as_deref().unwrap_or_default());
            self.all[place].add(group.entries, group.failures, group.cost);
        }
    }

    /// Times in order; anything else, largest first.
    pub fn sorted(mut self) -> Vec<Group> {
        self.all.sort_by(|one, other| one.key.cmp(&other.key));
        if !self.by.is_time() {
            self.all.sort_by_key(|group| std::cmp::Reverse(group.entries));
        }
        self.all
    }

    fn period<const HOURS: i64>(&mut self, time: Nanos, form: &str) -> usize {
        let Some(period) = (time != time::UNKNOWN).then(|| time.div_euclid(HOURS * NANOS_PER_HOUR)) else {
            return self.named("");
        };
        if let Some((_, place)) = self.last_period.filter(|(last, _)| *last == period) {
            return place;
        }
        let place = self.named(&time::from_nanos(time).map(|time| time.strftime(form).to_string()).unwrap_or_default());
        self.last_period = Some((period, place));
        place
    }

    fn named(&mut self, key: &str) -> usize {
        self.places.get(key).copied().unwrap_or_else(|| {
            self.all.push(Group { key: (!key.is_empty()).then(|| key.to_owned()), ..Group::default() });
            self.places.insert(key.to_owned(), self.all.len() - 1);
            self.all.len() - 1
        })
    }
}

impl Group {
    fn add(&mut self, entries: u64, failures: u64, cost: Cost) {
        self.entries += entries;
        self.failures += failures;
        self.cost.add(cost);
    }
}
