//! Actions, failures and cost over time, by server or by requester.

use std::sync::Arc;

use askama::Template;
use axum::Extension;
use axum::extract::Query;
use jiff::{SignedDuration, Timestamp};
use sealtrail_narrative::words::grouped;
use sealtrail_trail::{Filter, Group, GroupBy, Reader};
use serde::Deserialize;

use super::content::given;
use super::log_trouble::last_activity;
use crate::frame::{Problem, Served, page};
use crate::kept::{self, Answer};
use crate::visit::{Visit, Visiting};
use crate::{links, text};

/// The rest share one colour.
const MOST_SERIES: usize = 5;
const MOST_ROWS: usize = 50;
const HOUR: i64 = 3600;
const DAY: i64 = 24 * HOUR;
const SPANS: [(&str, &str); 4] = [("24 hours", "1"), ("7 days", "7"), ("30 days", "30"), ("90 days", "90")];

type Measure = (&'static str, fn(&Group) -> f64, fn(f64) -> String);

const MEASURES: [Measure; 5] = [
    ("Actions", |group| group.entries as f64, whole),
    ("Failures", |group| group.failures as f64, whole),
    ("Cost in dollars", |group| group.cost.usd(), |usd| format!("${usd:.*}", if usd < 1.0 { 4 } else { 2 })),
    ("Tokens", |group| group.cost.tokens_in() + group.cost.tokens_out(), whole),
    ("Credits", |group| group.cost.credits(), |credits| format!("{}", (credits * 100.0).round() / 100.0)),
];

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Choice {
    by: String,
    days: Option<u8>,
    requester: String,
    server: String,
}

#[derive(Default)]
pub struct Figures {
    days: i64,
    /// Each bar's day or hour, as `stats` spells it.
    periods: Vec<String>,
    totals: Vec<Group>,
    /// Each with the colour of its row in `totals`, and a group for each period in which it has entries.
    series: Vec<(usize, Vec<Group>)>,
    all: Vec<Group>,
}

#[derive(Template)]
#[template(path = "charts.html")]
struct Charts<'a> {
    choice: &'a Choice,
    figures: &'a Figures,
    measures: Vec<Measure>,
}

struct Chart {
    title: &'static str,
    total: String,
    peak: String,
    bars: Vec<Bar>,
}

struct Bar {
    label: String,
    /// The colour, top and height of each part, in hundredths of the highest bar.
    parts: Vec<(usize, String, String)>,
}

impl Answer for Figures {
    fn is_large(&self) -> bool {
        self.totals.iter().map(|group| group.entries).sum::<u64>() > 20_000
    }

    fn revision(visit: &Visit) -> (u64, u64) {
        (0, visit.logs_revision)
    }
}

pub async fn show(Extension(visit): Visiting, Query(choice): Query<Choice>) -> Served {
    let figures = figures(&visit, &choice)?;
    let is_recorded =
        |(place, (_, amount, _)): &(usize, Measure)| *place < 2 || figures.totals.iter().any(|of| amount(of) > 0.0);
    let measures = MEASURES.into_iter().enumerate().filter(is_recorded).map(|(_, measure)| measure).collect();
    page("Charts", &Charts { choice: &choice, figures: &figures, measures })
}

pub fn figures(visit: &Arc<Visit>, choice: &Choice) -> Result<Arc<Figures>, Problem> {
    let (name, choice) = (choice.url(), choice.clone());
    kept::get(visit, &name, move |visit| Figures::read(visit.logs(), &choice))
}

impl Figures {
    /// The span ends with the newest entry, so that a log from last year has charts too.
    fn read(logs: &Reader, choice: &Choice) -> Result<Self, Problem> {
        let filter = Filter { requester: given(&choice.requester), server: given(&choice.server), ..Filter::default() };
        let Some(last) = last_activity(logs, filter.clone())? else { return Ok(Self::default()) };
        let days = match choice.days {
            Some(days) => i64::from(days.clamp(1, 90)),
            None => {
                let until = last.checked_sub(SignedDuration::from_hours(23)).ok();
                let has_older =
                    logs.get(&Filter { until, ..filter.clone() }, sealtrail_trail::Paging::newest(1))?.total > 0;
                if has_older { 30 } else { 1 }
            }
        };
        let (step, by_time, form) = if days == 1 { (HOUR, GroupBy::Hour, "%FT%H") } else { (DAY, GroupBy::Day, "%F") };
        let end = (last.as_second().div_euclid(step) + 1) * step;
        let starts = (end - days * DAY..end).step_by(step as usize).filter_map(|at| Timestamp::from_second(at).ok());
        let just_before = |second: i64| Timestamp::from_nanosecond(i128::from(second) * 1_000_000_000 - 1).ok();
        let filter = Filter { since: just_before(end - days * DAY), until: just_before(end), ..filter };

        let groups = |filter: &Filter, by| logs.stats(filter, Some(by)).map(|stats| stats.groups.unwrap_or_default());
        let totals = groups(&filter, if choice.is_by_requester() { GroupBy::Requester } else { GroupBy::Server })?;
        let mut series = Vec::new();
        for (colour, total) in totals.iter().enumerate().take(MOST_SERIES).filter(|(_, total)| total.key.is_some()) {
            let own = match choice.is_by_requester() {
                true => Filter { requester: total.key.clone(), ..filter.clone() },
                false => Filter { server: total.key.clone(), ..filter.clone() },
            };
            series.push((colour, groups(&own, by_time)?));
        }
        let periods = starts.map(|at| at.strftime(form).to_string()).collect();
        Ok(Self { days, periods, totals, series, all: groups(&filter, by_time)? })
    }

    fn chart(&self, &(title, amount, spell): &Measure) -> Chart {
        let during = |groups: &[Group], period: &String| {
            groups.iter().find(|group| group.key.as_ref() == Some(period)).map_or(0.0, amount).max(0.0)
        };
        let peak = self.all.iter().map(amount).fold(0.0, f64::max);
        let bar = |period: &String| {
            let mut amounts: Vec<_> = self.series.iter().map(|(colour, own)| (*colour, during(own, period))).collect();
            let total = during(&self.all, period);
            amounts.push((MOST_SERIES, total - amounts.iter().map(|(_, amount)| amount).sum::<f64>()));
            let heights = amounts.into_iter().map(|(colour, amount)| (colour, 100.0 * amount / peak));
            let parts = heights.filter(|(_, height)| *height > 0.01).scan(100.0, |top, (colour, height)| {
                *top -= height;
                Some((colour, format!("{top:.2}"), format!("{height:.2}")))
            });
            Bar { label: format!("{}: {}", period_name(period), spell(total)), parts: parts.collect() }
        };
        let total = spell(self.all.iter().map(amount).sum());
        Chart { title, total, peak: spell(peak), bars: self.periods.iter().map(bar).collect() }
    }

    fn colour(&self, row: usize) -> usize {
        if self.series.iter().any(|(colour, _)| *colour == row) { row } else { MOST_SERIES }
    }
}

impl Choice {
    fn is_by_requester(&self) -> bool {
        self.by == "requester"
    }

    fn url(&self) -> String {
        let days = self.days.map(|days| days.to_string()).unwrap_or_default();
        let pairs = [("by", &*self.by), ("days", &days), ("requester", &self.requester), ("server", &self.server)];
        links::with_query("/charts", &pairs)
    }

    /// One server by its requesters, or one requester by its servers.
    fn narrowed_to(&self, key: &str) -> String {
        match self.is_by_requester() {
            true => Self { by: String::new(), requester: key.to_owned(), ..self.clone() }.url(),
            false => Self { by: "requester".to_owned(), server: key.to_owned(), ..self.clone() }.url(),
        }
    }
}

impl Charts<'_> {
    fn splits(&self) -> [(&str, String, bool); 2] {
        [("By server", ""), ("By requester", "requester")].map(|(label, by)| {
            let choice = Choice { by: by.to_owned(), ..self.choice.clone() };
            (label, choice.url(), choice.is_by_requester() == self.choice.is_by_requester())
        })
    }

    fn spans(&self) -> [(&str, String, bool); 4] {
        SPANS.map(|(label, days)| {
            (
                label,
                Choice { days: days.parse().ok(), ..self.choice.clone() }.url(),
                self.figures.days.to_string() == days,
            )
        })
    }

    fn cells(&self, group: &Group) -> Vec<String> {
        self.measures.iter().map(|(_, amount, spell)| spell(amount(group))).collect()
    }
}

fn period_name(period: &str) -> String {
    period.split_once('T').map_or_else(|| period.to_owned(), |(day, hour)| format!("{day} {hour}:00"))
}

fn whole(amount: f64) -> String {
    grouped(amount.round() as u64)
}
