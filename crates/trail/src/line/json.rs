//! A strict JSON scanner that borrows from its text. Reading logs is mostly this.

use std::borrow::Cow;

use sealtrail_text::mend_surrogates;

const DEEPEST: usize = 256;

/// A place in JSON text. Each method reads one value, and returns `None` if it is malformed.
pub struct Scanner<'a> {
    text: &'a str,
    at: usize,
    levels_left: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a str) -> Self {
        Self::at_most(text, DEEPEST)
    }

    pub fn at_most(text: &'a str, levels: usize) -> Self {
        Self { text, at: 0, levels_left: levels }
    }

    pub fn is_done(&mut self) -> bool {
        self.peek().is_none()
    }

    /// Calls `member` with each name. It must read the value.
    #[inline]
    pub fn object(&mut self, mut member: impl FnMut(&mut Self, Cow<'a, str>) -> Option<()>) -> Option<()> {
        self.sequence(b'{', b'}', |scanner| {
            let name = scanner.string()?;
            scanner.take(b':')?;
            member(scanner, name)
        })
    }

    pub fn array(&mut self, item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.sequence(b'[', b']', item)
    }

    /// A string's text or a number's digits. Any other value reads as empty.
    #[inline]
    pub fn text(&mut self) -> Option<Cow<'a, str>> {
        match self.peek()? {
            b'"' => self.string(),
            b'-' | b'0'..=b'9' => self.raw().map(Cow::Borrowed),
            _ => self.skip().map(|()| Cow::Borrowed("")),
        }
    }

    /// Any value, as it is written.
    pub fn raw(&mut self) -> Option<&'a str> {
        self.peek()?;
        let start = self.at;
        self.skip()?;
        self.text.get(start..self.at)
    }

    pub fn skip(&mut self) -> Option<()> {
        match self.peek()? {
            b'"' => self.skip_string().map(drop),
            b'{' => self.sequence(b'{', b'}', |scanner| {
                scanner.skip_string()?;
                scanner.take(b':')?;
                scanner.skip()
            }),
            b'[' => self.array(Self::skip),
            b't' => self.word("true"),
            b'f' => self.word("false"),
            b'n' => self.word("null"),
            _ => self.number(),
        }
    }

    #[inline]
    fn sequence(&mut self, open: u8, close: u8, mut item: impl FnMut(&mut Self) -> Option<()>) -> Option<()> {
        self.take(open)?;
        self.levels_left = self.levels_left.checked_sub(1)?;
        if self.peek()? != close {
            loop {
                item(self)?;
                if self.take(b',').is_none() {
                    break;
                }
            }
        }
        self.levels_left += 1;
        self.take(close)
    }

    #[inline(always)]
    fn string(&mut self) -> Option<Cow<'a, str>> {
        let (start, is_escaped) = self.skip_string()?;
        match is_escaped {
            false => self.text.get(start..self.at - 1).map(Cow::Borrowed),
            true => unescape(self.text.get(start - 1..self.at)?).map(Cow::Owned),
        }
    }

    /// Returns where the string's inside starts, and whether it has escapes.
    #[inline(always)]
    fn skip_string(&mut self) -> Option<(usize, bool)> {
        self.take(b'"')?;
        let (start, mut is_escaped) = (self.at, false);
        loop {
            self.at = plain_end(self.text.as_bytes(), self.at);
            if self.byte()? == b'"' {
                self.at += 1;
                return Some((start, is_escaped));
            }
            self.at += escape_length(self.text.as_bytes().get(self.at..)?)?;
            is_escaped = true;
        }
    }

    fn number(&mut self) -> Option<()> {
        self.take_any(b"-");
        if !self.take_any(b"0") {
            self.digits()?;
        }
        if self.take_any(b".") {
            self.digits()?;
        }
        if self.take_any(b"eE") {
            self.take_any(b"+-");
            self.digits()?;
        }
        Some(())
    }

    fn digits(&mut self) -> Option<()> {
        let start = self.at;
        while self.byte().is_some_and(|byte| byte.is_ascii_digit()) {
            self.at += 1;
        }
        (self.at > start).then_some(())
    }

    fn word(&mut self, word: &str) -> Option<()> {
        self.text.get(self.at..)?.starts_with(word).then(|| self.at += word.len())
    }

    #[inline(always)]
    fn take_any(&mut self, bytes: &[u8]) -> bool {
        let is_next = self.byte().is_some_and(|next| bytes.contains(&next));
        self.at += usize::from(is_next);
        is_next
    }

    #[inline(always)]
    fn take(&mut self, byte: u8) -> Option<()> {
        (self.byte()? == byte || self.peek()? == byte).then(|| self.at += 1)
    }

    /// The next byte that is not white space.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match self.byte()? {
                b' ' | b'\t' | b'\r' | b'\n' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline(always)]
    fn byte(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }
}

/// The next quote, backslash or control character, found eight bytes at a time.
#[inline(always)]
fn plain_end(bytes: &[u8], mut at: usize) -> usize {
    const ONES: u64 = u64::from_ne_bytes([1; 8]);
    let below = |word: u64, limit: u8| word.wrapping_sub(ONES * u64::from(limit)) & !word;
    while let Some(chunk) = bytes.get(at..).and_then(<[u8]>::first_chunk) {
        let word = u64::from_le_bytes(*chunk);
        let equal = |byte: u8| below(word ^ (ONES * u64::from(byte)), 1);
        let found = (equal(b'"') | equal(b'\\') | below(word, b' ')) & (ONES << 7);
        if found != 0 {
            return at + found.trailing_zeros() as usize / 8;
        }
        at += 8;
    }
    while bytes.get(at).is_some_and(|byte| !matches!(byte, b'"' | b'\\' | ..b' ')) {
        at += 1;
    }
    at
}

fn escape_length(bytes: &[u8]) -> Option<usize> {
    match bytes {
        [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => Some(2),
        [b'\\', b'u', digits @ ..] => digits.get(..4)?.iter().all(u8::is_ascii_hexdigit).then_some(6),
        _ => None,
    }
}

#[cold]
fn unescape(quoted: &str) -> Option<String> {
    serde_json::from_slice(&mend_surrogates(quoted.as_bytes())).ok()
}

#[cfg(test)]
mod tests {
    use serde::de::IgnoredAny;

    use super::Scanner;

    #[test]
    fn mutated_lines_are_valid_exactly_when_serde_says_so() {
        let line = r#"{"a":"é\u00e9\ud83c\n","n":[-0.5e+3,10,true,null,false,{}],"details":{"deep":[[],{"k":"long plain text"}]}}"#;
        let alphabet = b"\"\\{}[],: \t\r\x01-+.0123eEutfn/";
        let mut state = 1u64;
        let mut below = |limit: usize| {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (state >> 33) as usize % limit
        };
        let rounds = std::env::var("FUZZ_ROUNDS").map_or(30_000, |rounds| rounds.parse().unwrap());
        for _ in 0..rounds {
            let mut bytes = line.as_bytes().to_vec();
            for _ in 0..=below(3) {
                let at = below(bytes.len() - 1);
                bytes.splice(at..at + below(2), (below(3) > 0).then(|| alphabet[below(alphabet.len())]));
            }
            let Ok(text) = str::from_utf8(&bytes) else { continue };
            let mut scanner = Scanner::new(text);
            let is_valid = scanner.object(|scanner, _| scanner.text().map(drop)).is_some() && scanner.is_done();
            assert_eq!(is_valid, serde_json::from_str::<IgnoredAny>(text).is_ok(), "{text}");
        }
    }
}
