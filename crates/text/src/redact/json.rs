//! Finds secrets in JSON text without building a tree, so that the bytes around them stay as they are.

use std::ops::Range;

use super::{MASK, Redaction, Secret, names, run_end, scan};

pub fn redact(json: &[u8], redaction: &mut Redaction) {
    let mut context = Context::default();
    let mut decoded = Vec::new();
    let mut at = 0;
    while let Some(&byte) = json.get(at) {
        at = match byte {
            b'"' => {
                let (inside, is_escaped) = string_at(json, at + 1);
                let raw = &json[inside.clone()];
                let text = if is_escaped { decode(raw, &mut decoded) } else { raw };
                let next = run_end(json, inside.end + 1, |byte| byte.is_ascii_whitespace());
                match context.string(text, json.get(next) == Some(&b':')) {
                    Some(kind) => redaction.replace(Secret { span: inside, kind }, MASK),
                    None => redact_within(raw, text, inside.start, redaction),
                }
                next
            }
            b'-' | b'0'..=b'9' => {
                let end = run_end(json, at, |byte| byte.is_ascii_digit() || b"+-.eE".contains(&byte));
                // A number named `token` is a count or an index.
                if let Some(kind) = context.member.filter(|kind| *kind != "token") {
                    redaction.replace(Secret { span: at..end, kind }, &format!("\"{MASK}\""));
                }
                end
            }
            _ => {
                context.punctuation(byte);
                at + 1
            }
        };
    }
}

/// What the names so far say about the next value.
#[derive(Default)]
struct Context {
    /// The kind of secret that the current member holds, as its value or in an array.
    member: Option<&'static str>,
    /// What a `value` member holds, after `"password": {` or `"name": "API_KEY"`.
    value: Option<&'static str>,
    is_label: bool,
}

impl Context {
    /// The kind of secret that this whole string is.
    fn string(&mut self, text: &[u8], is_name: bool) -> Option<&'static str> {
        if is_name {
            self.member = if text == b"value" { self.value } else { names::announced_by(text) };
            self.is_label = matches!(text, b"name" | b"key");
            return None;
        }
        if self.is_label {
            self.value = names::announced_by(text).filter(|_| !text.contains(&b' '));
        }
        self.member.filter(|kind| !names::is_harmless(kind, text))
    }

    fn punctuation(&mut self, byte: u8) {
        match byte {
            b'{' => self.value = self.member.take(),
            b'}' => *self = Self::default(),
            _ => {}
        }
    }
}

/// The inside of the string that opens before `start`, and whether it has escapes.
fn string_at(json: &[u8], start: usize) -> (Range<usize>, bool) {
    let mut at = start;
    while let Some(found) = json.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if json[at + found] == b'"' {
            return (start..at + found, at > start);
        }
        at += found + 2;
    }
    (start..json.len(), true)
}

/// Redacts the secrets of `text`, which is `raw` decoded, at their places in `raw`.
fn redact_within(raw: &[u8], text: &[u8], offset: usize, redaction: &mut Redaction) {
    let (mut raw_at, mut text_at) = (0, 0);
    let mut place = |wanted: usize| {
        for _ in text_at..wanted {
            raw_at += unit(&raw[raw_at..]).1;
        }
        text_at = wanted;
        offset + raw_at
    };
    for Secret { span, kind } in scan::secrets(text) {
        redaction.replace(Secret { span: place(span.start)..place(span.end), kind }, MASK);
    }
}

/// One byte for each escape. Beyond ASCII, no finder cares which character it was.
fn decode<'a>(mut raw: &[u8], decoded: &'a mut Vec<u8>) -> &'a [u8] {
    decoded.clear();
    while let Some(found) = memchr::memchr(b'\\', raw) {
        let (byte, length) = unit(&raw[found..]);
        decoded.extend_from_slice(&raw[..found]);
        decoded.push(byte);
        raw = &raw[found + length..];
    }
    decoded.extend_from_slice(raw);
    decoded
}

/// The first byte of a string's inside, decoded, and how many bytes spell it.
fn unit(raw: &[u8]) -> (u8, usize) {
    match raw {
        [b'\\', b'u', rest @ ..] if rest.len() >= 4 && rest[..4].is_ascii() => {
            let code = str::from_utf8(&rest[..4]).ok().and_then(|digits| u8::from_str_radix(digits, 16).ok());
            (code.unwrap_or(0x80), 6)
        }
        [b'\\', b'n', ..] => (b'\n', 2),
        [b'\\', b'r' | b'b' | b'f', ..] => (b'\r', 2),
        [b'\\', b't', ..] => (b'\t', 2),
        [b'\\', byte @ ..0x80, ..] => (*byte, 2),
        _ => (raw.first().copied().unwrap_or_default(), 1),
    }
}
