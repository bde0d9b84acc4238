//! The parser's place in the text, and the limits that keep it quick and off the end of the stack.

use super::Script;
use super::redirect::PendingDocument;

const MAX_DEPTH: usize = 32;
const MAX_PIECES: usize = 100_000;

pub(super) struct Parser<'a> {
    pub text: &'a str,
    pub at: usize,
    pub documents: Vec<PendingDocument>,
    depth: usize,
    pieces: usize,
    fault: Option<&'static str>,
}

/// Gives all that could be read, and what stopped it if that is not the whole text.
pub(crate) fn parse(text: &str) -> (Script, Option<&'static str>) {
    let mut parser = Parser { text, at: 0, documents: Vec::new(), depth: 0, pieces: 0, fault: None };
    (parser.whole_script(), parser.fault)
}

pub(crate) fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit()) && text.bytes().all(is_name_byte)
}

pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

/// A carriage return counts as a blank, so that a script with CRLF line ends reads the same.
pub(super) fn ends_word(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b';' | b'&' | b'|' | b'(' | b')' | b'<' | b'>')
}

impl<'a> Parser<'a> {
    pub fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token.as_bytes());
        self.at += if found { token.len() } else { 0 };
        found
    }

    pub fn expect(&mut self, token: &str, fault: &'static str) {
        if !self.eat(token) {
            self.fail(fault);
        }
    }

    /// Takes text up to the first byte that `stops`, which must say the same of all bytes beyond ASCII.
    pub fn take_until(&mut self, stops: impl Fn(u8) -> bool) -> &'a str {
        let (start, rest) = (self.at, self.rest());
        self.at += rest.iter().position(|&byte| stops(byte)).unwrap_or(rest.len());
        &self.text[start..self.at]
    }

    pub fn take_char(&mut self) -> &'a str {
        let start = self.at;
        self.at = self.text.ceil_char_boundary((start + 1).min(self.text.len()));
        &self.text[start..self.at]
    }

    /// Skips blanks, joined lines and a comment, but not the end of the line.
    pub fn skip_blanks(&mut self) {
        loop {
            self.take_until(|byte| !matches!(byte, b' ' | b'\t' | b'\r'));
            if !(self.eat("\\\n") || self.eat("\\\r\n")) {
                break;
            }
        }
        if self.rest().starts_with(b"#") {
            self.take_until(|byte| byte == b'\n');
        }
    }

    pub fn skip_lines(&mut self) {
        self.skip_blanks();
        while self.eat("\n") {
            self.read_documents();
            self.skip_blanks();
        }
    }

    /// Jumps to the end, where every loop stops.
    pub fn fail(&mut self, fault: &'static str) {
        self.fault.get_or_insert(fault);
        self.at = self.text.len();
    }

    pub fn count_piece(&mut self) {
        self.pieces += 1;
        if self.pieces > MAX_PIECES {
            self.fail("it has too many words");
        }
    }

    pub fn nested<T: Default>(&mut self, parse: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth == MAX_DEPTH {
            self.fail("it nests too deep");
            return T::default();
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Parses other text, such as a here-document's, under the same limits.
    pub fn within<T: Default>(&mut self, text: &str, parse: impl FnOnce(&mut Parser<'_>) -> T) -> T {
        let (depth, pieces) = (self.depth, self.pieces);
        let mut inner = Parser { text, at: 0, documents: Vec::new(), depth, pieces, fault: None };
        let parsed = inner.nested(parse);
        self.pieces = inner.pieces;
        if let Some(fault) = inner.fault {
            self.fail(fault);
        }
        parsed
    }
}
