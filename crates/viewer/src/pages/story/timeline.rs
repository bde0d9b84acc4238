//! A story's moments in order, each with the call or the entry behind it.

use std::collections::HashMap;

use askama::Template;
use sealtrail_narrative::words::{name, version};
use sealtrail_narrative::{About, Basis, Call, Entry, Line, Moment, Story};

use crate::{json, links, text};

const MOST_NOTES: usize = 8;

#[derive(Template)]
#[template(path = "timeline.html")]
pub struct Timeline<'a> {
    pub rows: Vec<Row<'a>>,
    has_links: bool,
}

pub struct Row<'a> {
    /// Its place in the whole story, which names its anchor.
    pub number: usize,
    pub moment: &'a Moment,
    pub call: Option<&'a Call>,
    /// The entry that it tells, or the last that its call wrote, which says how it ended.
    pub entry: Option<&'a Entry>,
    /// Set on the first row of each day.
    day: Option<String>,
}

impl<'a> Timeline<'a> {
    pub fn new(story: &'a Story, moments: &[(usize, &'a Moment)], has_links: bool) -> Self {
        let calls: HashMap<_, _> = story.calls().map(|call| (About::Call(call.seq), call)).collect();
        let mut last_day = String::new();
        let row = |&(place, moment): &(usize, &'a Moment)| {
            let call = calls.get(&moment.about).copied();
            let entry = match (moment.about, call) {
                (About::Entry(place), _) => story.trail.get(place),
                (_, Some(call)) if !call.entries.is_empty() => story
                    .trail
                    .iter()
                    .rfind(|entry| entry.basis == Basis::Signed && entry.call.as_ref() == Some(&call.decision_id)),
                _ => None,
            };
            let day = moment.at.strftime("%A, %-d %B %Y").to_string();
            let day = (std::mem::replace(&mut last_day, day.clone()) != day).then_some(day);
            Row { number: place + 1, moment, call, entry, day }
        };
        Self { rows: moments.iter().map(row).collect(), has_links }
    }
}

impl Row<'_> {
    /// The link has a line of its own.
    fn notes(&self) -> impl Iterator<Item = &Line> {
        self.moment.notes.iter().filter(|note| Some(&*note.text) != self.url()).take(MOST_NOTES)
    }

    fn url(&self) -> Option<&str> {
        text::web_link(self.entry?.details()["url"].as_str()?)
    }

    fn basis(&self) -> (&'static str, &'static str) {
        match self.moment.basis {
            Basis::Signed => ("signed", "A signed record says so"),
            Basis::Reported => ("reported", "Only a log says so"),
            Basis::Altered => ("altered", "This line is not the one that was signed"),
        }
    }
}
