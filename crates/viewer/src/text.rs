//! Recorded text and times, as a page shows them.

use std::borrow::Cow;
use std::fmt::{self, Write};

use askama::filters::Html;
use jiff::Timestamp;
use sealtrail_narrative::words::{clipped, count};
use sealtrail_text::{is_hidden, printable};

/// Templates pass every value through this, so text is text unless one says otherwise.
#[derive(Clone, Copy)]
pub struct Escaper;

impl askama::filters::Escaper for Escaper {
    fn write_escaped_str<W: Write>(&self, out: W, text: &str) -> fmt::Result {
        Html.write_escaped_str(out, &printable(text))
    }
}

/// For a list, in which one huge value must not bury the rest.
pub fn short(text: &str) -> Cow<'_, str> {
    clipped(text, 200)
}

/// For a sentence, which may quote a few such values.
pub fn long(text: &str) -> Cow<'_, str> {
    clipped(text, 600)
}

/// An error's message, which is written to follow `error: `, as a sentence.
pub fn sentence(message: &str) -> String {
    let (first, rest) = message.split_at_checked(1).unwrap_or(("", message));
    format!("{}{}.", first.to_uppercase(), clipped(rest, 2000).trim_end_matches('.'))
}

/// The URL, if it may become a link: http or https, with nothing in it that the reader cannot see.
pub fn web_link(url: &str) -> Option<&str> {
    let (scheme, rest) = url.split_once("://")?;
    let is_web = ["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web));
    let is_plain = !url.contains(|character: char| is_hidden(character) || character.is_whitespace());
    (is_web && is_plain && !rest.is_empty() && url.len() <= 2048).then_some(url)
}

/// An instant as records spell it, or as a story holds it.
pub trait Time {
    fn instant(&self) -> Option<Timestamp>;

    /// `2026-04-05 14:07:09 UTC`
    fn exact(&self) -> String {
        self.instant().map_or_else(|| "no time".to_owned(), |at| at.strftime("%F %T UTC").to_string())
    }

    /// `3 minutes ago` or `in 2 hours`, and the date for what is further off than a day.
    fn relative(&self) -> String {
        let Some(at) = self.instant() else { return self.exact() };
        let seconds = Timestamp::now().as_second() - at.as_second();
        let span = match seconds.abs() {
            ..60 if seconds >= 0 => return "just now".to_owned(),
            ..60 => "under a minute".to_owned(),
            span @ ..3600 => count(span / 60, "minute"),
            span @ ..86_400 => count(span / 3600, "hour"),
            _ => return at.strftime("%F %R").to_string(),
        };
        if seconds < 0 { format!("in {span}") } else { format!("{span} ago") }
    }
}

impl Time for Timestamp {
    fn instant(&self) -> Option<Timestamp> {
        Some(*self)
    }
}

impl Time for Option<Timestamp> {
    fn instant(&self) -> Option<Timestamp> {
        *self
    }
}

impl Time for String {
    fn instant(&self) -> Option<Timestamp> {
        self.parse().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::web_link;

    #[test]
    fn only_plain_web_addresses_become_links() {
        assert!(["https://example.com/a?b=c", "HTTP://example.com"].into_iter().all(|url| web_link(url).is_some()));
        for url in
            ["javascript://%0aalert(1)", " https://a.test", "data:,x", "//a.test", "https://a\u{202e}b", "http://"]
        {
            assert_eq!(web_link(url), None, "{url}");
        }
    }
}
