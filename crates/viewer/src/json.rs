//! Lays JSON text out without parsing it, so that every digit, key and character stays as it was recorded.

use std::fmt::{self, Write};

use askama::filters::{Escaper, Html, Safe};
use sealtrail_text::is_hidden;

const DEEPEST_INDENT: usize = 12;
/// Line breaks weigh more than the text in a call this large, so the rest goes without.
const MOST_LINES: usize = 5000;

pub fn whole(json: &str) -> Safe<Layout<'_>> {
    Safe(Layout { json, most_bytes: usize::MAX })
}

/// Ends in `…` if there is more.
pub fn beginning(json: &str) -> Safe<Layout<'_>> {
    Safe(Layout { json, most_bytes: 1200 })
}

/// How many characters are spelled out because they could not be seen.
pub fn hidden_in(json: &str) -> usize {
    json.chars().filter(|&character| is_unseen(character)).count()
}

pub struct Layout<'a> {
    json: &'a str,
    most_bytes: usize,
}

impl fmt::Display for Layout<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (mut html, mut depth, mut lines) = (String::new(), 0_usize, 0);
        let mut new_line = |html: &mut String, depth: usize| {
            lines += 1;
            if lines < MOST_LINES {
                html.push('\n');
                html.push_str(&"  ".repeat(depth.min(DEEPEST_INDENT)));
            }
        };
        let mut rest = self.json.chars().peekable();
        while let Some(character) = rest.next_if(|_| html.len() < self.most_bytes) {
            match character {
                '"' => self.string(&mut html, &mut rest)?,
                '{' | '[' => {
                    html.push(character);
                    match rest.next_if(|next| matches!(next, '}' | ']')) {
                        Some(close) => html.push(close),
                        None => {
                            depth += 1;
                            new_line(&mut html, depth);
                        }
                    }
                }
                '}' | ']' => {
                    depth = depth.saturating_sub(1);
                    new_line(&mut html, depth);
                    html.push(character);
                }
                ',' => {
                    html.push(',');
                    new_line(&mut html, depth);
                }
                ':' => html.push_str(": "),
                _ => shown(&mut html, character)?,
            }
        }
        write!(formatter, "{html}{}", if rest.peek().is_some() { "…" } else { "" })
    }
}

impl Layout<'_> {
    /// Each string is isolated, so that right-to-left text cannot change places with its neighbours.
    fn string(&self, html: &mut String, rest: &mut std::iter::Peekable<std::str::Chars<'_>>) -> fmt::Result {
        let (mut text, mut is_escaped) = (String::from('"'), false);
        while let Some(character) = rest.next_if(|_| html.len() + text.len() < self.most_bytes) {
            shown(&mut text, character)?;
            if character == '"' && !is_escaped {
                break;
            }
            is_escaped = character == '\\' && !is_escaped;
        }
        let tag = if rest.peek() == Some(&':') { "i" } else { "b" };
        write!(html, "<{tag}>{text}</{tag}>")
    }
}

fn shown(html: &mut String, character: char) -> fmt::Result {
    match character {
        '"' => html.write_char('"'),
        _ if is_unseen(character) => write!(html, "<mark>{}</mark>", character.escape_unicode()),
        _ => Html.write_escaped_char(html, character),
    }
}

/// Stricter than for prose: a person may be about to approve exactly these characters.
fn is_unseen(character: char) -> bool {
    is_hidden(character)
        || matches!(character, '\u{fe0e}' | '\u{fe0f}')
        || (character.is_whitespace() && character != ' ')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_every_digit_and_strings_stay_text() {
        let html = whole("{\"n\":[9007199254740995,{}],\"s\":\"<b>\\\",\u{202e}\\\\\"}").0.to_string();
        let expected = "{\n  <i>\"n\"</i>: [\n    9007199254740995,\n    {}\n  ],\n  \
                        <i>\"s\"</i>: <b>\"&#60;b&#62;\\\",<mark>\\u{202e}</mark>\\\\\"</b>\n}";
        assert_eq!(html, expected);
    }

    #[test]
    fn a_beginning_is_light_whatever_it_holds() {
        for json in ["[".repeat(100_000), format!("\"{}\"", "\u{200b}<".repeat(100_000))] {
            let html = beginning(&json).0.to_string();
            assert!(html.len() < 1300 && html.ends_with('…'), "{html}");
        }
    }
}
