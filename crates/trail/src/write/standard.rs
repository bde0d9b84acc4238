//! The members of `details` that the specification gives a meaning.

use self::Kind::{Boolean, Integer, Number, Object, OneOf, Score, Text};
use crate::line::{Scanner, members};

#[derive(Clone, Copy)]
enum Kind {
    Text,
    Integer,
    Number,
    Score,
    Boolean,
    OneOf(&'static [&'static str]),
    Object(&'static [(&'static str, Kind)]),
}

const ERROR_TYPES: &[&str] = &["rate_limit", "auth", "validation", "network", "server", "timeout", "unknown"];

const CONTENT: &[(&str, Kind)] = &[
    ("type", Text),
    ("width", Integer),
    ("height", Integer),
    ("duration_sec", Number),
    ("size_bytes", Integer),
    ("mime_type", Text),
    ("model", Text),
    ("title", Text),
    ("nsfw", Boolean),
];

const DETAILS: &[(&str, Kind)] = &[
    ("error", Object(&[("type", OneOf(ERROR_TYPES)), ("message", Text), ("retry_after", Integer)])),
    ("cost", Object(&[("tokens_in", Integer), ("tokens_out", Integer), ("usd", Number), ("credits", Number)])),
    ("content", Object(CONTENT)),
    ("reason", Text),
    ("platform", Text),
    ("platform_id", Text),
    ("url", Text),
    ("attempt", Integer),
    ("transformation", Text),
    ("result", OneOf(&["pass", "reject"])),
    ("duration_ms", Integer),
    ("delegate_to", Text),
    ("delegation_reason", Text),
    ("received_from", Text),
    ("score", Score),
    ("evaluator", Text),
    ("guardrail", Text),
    ("passed", Boolean),
    ("acknowledged_by", Text),
    ("decision", OneOf(&["approve", "reject"])),
];

pub fn is_standard(name: &str) -> bool {
    DETAILS.iter().any(|(known, _)| *known == name)
}

/// A sentence for each standard member that holds something else. `details` is open, so these only warn.
pub fn misfits(details: &str) -> Vec<String> {
    let mut found = Vec::new();
    visit("details", details, DETAILS, &mut found);
    found
}

fn visit(path: &str, object: &str, known: &[(&str, Kind)], found: &mut Vec<String>) {
    for (name, json) in members(object).into_iter().filter(|(_, json)| *json != "null") {
        match known.iter().find(|(known, _)| *known == name).map(|(_, kind)| *kind) {
            Some(Object(inner)) if json.starts_with('{') => visit(&format!("{path}.{name}"), json, inner, found),
            Some(kind) if !kind.fits(json) => found.push(format!("`{path}.{name}` should be {}", kind.describe())),
            _ => {}
        }
    }
}

impl Kind {
    fn fits(self, json: &str) -> bool {
        match self {
            Text => json.starts_with('"'),
            Integer => json.parse::<f64>().is_ok_and(|number| number.fract() == 0.0),
            Number => json.parse::<f64>().is_ok(),
            Score => json.parse::<f64>().is_ok_and(|score| (0.0..=1.0).contains(&score)),
            Boolean => json == "true" || json == "false",
            OneOf(words) => Scanner::new(json).text().is_some_and(|word| words.contains(&&*word)),
            Object(_) => json.starts_with('{'),
        }
    }

    fn describe(self) -> String {
        match self {
            Text => "a string".into(),
            Integer => "a whole number".into(),
            Number => "a number".into(),
            Score => "a number from 0 to 1".into(),
            Boolean => "true or false".into(),
            OneOf(words) => format!("one of {}", words.join(", ")),
            Object(inner) => {
                format!("an object with any of {}", inner.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", "))
            }
        }
    }
}
