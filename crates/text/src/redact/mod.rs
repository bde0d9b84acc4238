//! Removes secrets from text and JSON. It takes one pass and compiles nothing, as every call goes through it.

mod json;
mod names;
mod scan;
#[cfg(test)]
mod tests;
mod tokens;

use std::borrow::Cow;
use std::ops::Range;

/// What stands where a secret was.
const MASK: &str = "[redacted]";

/// Text without its secrets. It is borrowed if there were none.
#[derive(Debug, PartialEq, Eq)]
pub struct Redacted<'a> {
    pub text: Cow<'a, str>,
    /// Each kind that was found, once, such as `github-token`.
    pub kinds: Vec<&'static str>,
    pub count: usize,
}

/// Replaces each secret in free text with `[redacted]`.
pub fn redact(text: &str) -> Redacted<'_> {
    let mut redaction = Redaction::of(text);
    scan::secrets(text.as_bytes()).for_each(|secret| redaction.replace(secret, MASK));
    redaction.finish()
}

/// Replaces each secret in valid JSON, however it is escaped. The result is valid, and keeps every other byte.
pub fn redact_json(json: &str) -> Redacted<'_> {
    let mut redaction = Redaction::of(json);
    json::redact(json.as_bytes(), &mut redaction);
    redaction.finish()
}

struct Secret {
    span: Range<usize>,
    kind: &'static str,
}

/// A copy in the making. Secrets arrive in order.
struct Redaction<'a> {
    source: &'a str,
    copied: usize,
    copy: String,
    kinds: Vec<&'static str>,
    count: usize,
}

impl<'a> Redaction<'a> {
    fn of(source: &'a str) -> Self {
        Self { source, copied: 0, copy: String::new(), kinds: Vec::new(), count: 0 }
    }

    fn replace(&mut self, secret: Secret, mask: &str) {
        self.copy.push_str(&self.source[self.copied..secret.span.start]);
        self.copy.push_str(mask);
        self.copied = secret.span.end;
        self.count += 1;
        if !self.kinds.contains(&secret.kind) {
            self.kinds.push(secret.kind);
        }
    }

    fn finish(self) -> Redacted<'a> {
        let text = match self.count {
            0 => Cow::Borrowed(self.source),
            _ => Cow::Owned(self.copy + &self.source[self.copied..]),
        };
        Redacted { text, kinds: self.kinds, count: self.count }
    }
}

/// Where the run of bytes that starts at `from` and passes `test` ends.
fn run_end(text: &[u8], from: usize, test: impl Fn(u8) -> bool) -> usize {
    from + text.get(from..).unwrap_or_default().iter().take_while(|&&byte| test(byte)).count()
}

fn is_word(byte: u8) -> bool {
    const WORD: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0u8);
        while byte < 128 {
            table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'-';
            byte += 1;
        }
        table
    };
    WORD[usize::from(byte)]
}
