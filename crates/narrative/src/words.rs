//! Numbers, lists and long values, as a person would write them.

use std::borrow::Cow;
use std::fmt::Display;

use sealtrail_evidence::{Commitment, Hash};
use serde::Serialize;

const MOST_LISTED: usize = 6;

/// `1 call`, `1,200 calls`
pub fn count(number: impl TryInto<u64>, noun: &str) -> String {
    match (number.try_into().unwrap_or(u64::MAX), noun.strip_suffix("ry")) {
        (1, _) => format!("1 {noun}"),
        (number, Some(stem)) => format!("{} {stem}ries", grouped(number)),
        (number, None) => format!("{} {noun}s", grouped(number)),
    }
}

pub fn grouped(number: u64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// `a, b and c`, each once, and no more of them than can be read.
pub fn list<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = distinct(items.into_iter().map(|item| item.to_string()));
    if items.len() > MOST_LISTED {
        let rest = items.split_off(MOST_LISTED - 1).len();
        items.push(format!("{rest} more"));
    }
    match items.pop() {
        Some(last) if !items.is_empty() => format!("{} and {last}", items.join(", ")),
        last => last.unwrap_or_default(),
    }
}

pub fn duration(milliseconds: u64) -> String {
    match milliseconds {
        ..1000 => format!("{milliseconds} ms"),
        1000..120_000 => format!("{:.1} s", milliseconds as f64 / 1000.0),
        _ => format!("{} min", grouped(milliseconds / 60_000)),
    }
}

/// A digest or a commitment by its first twelve digits, and any other text whole.
pub fn version(text: &str) -> &str {
    let is_digest = text.parse::<Hash>().is_ok() || text.parse::<Commitment>().is_ok();
    if is_digest { &text[..text.len() - 52] } else { text }
}

/// How a variant is spelled in JSON, with spaces.
pub fn name(variant: &impl Serialize) -> String {
    serde_json::to_value(variant).unwrap_or_default().as_str().unwrap_or_default().replace('_', " ")
}

pub fn clipped(text: &str, most: usize) -> Cow<'_, str> {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// In the order in which each first came.
pub(crate) fn distinct(items: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut seen = std::collections::BTreeSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}

/// Recorded text as one word of a command that the reader may paste.
pub(crate) fn shell_word(text: &str) -> Cow<'_, str> {
    shlex::try_quote(text).unwrap_or(Cow::Borrowed("KEY"))
}
