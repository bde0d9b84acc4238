//! Strict JSON parsed for reading: one flat list of nodes that point into the text.

use std::ops::Range;

use super::scanner::{Piece, Quoted, Scanner, Token};
use super::{JsonError, Mode};

/// Bounds the memory that a hostile text can take. The largest file of an honest bundle has fewer.
pub(super) const MAX_VALUES: usize = 2_000_000;

pub(crate) struct Document<'a> {
    text: &'a str,
    /// The strings that had escapes, decoded. A span that starts past `text` points in here.
    decoded: String,
    /// Each value is followed by those inside it. Node 0 stands for a member that is not there.
    nodes: Vec<Node>,
}

/// One value of a document. Looking into a value of the wrong kind finds nothing, so lookups chain.
#[derive(Clone, Copy)]
pub(crate) struct Json<'a> {
    document: &'a Document<'a>,
    index: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    #[default]
    Missing,
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

#[derive(Default)]
struct Node {
    kind: Kind,
    key: Range<u32>,
    /// A string's characters, or another value's spelling.
    text: Range<u32>,
    /// The node after this value and all that is inside it.
    end: u32,
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a [u8]) -> Result<Self, JsonError> {
        if u32::try_from(text.len().saturating_mul(2)).is_err() {
            return Err(JsonError::TooManyValues);
        }
        let mut scanner = Scanner::new(text, Mode::Strict)?;
        let mut document = Self { text: scanner.text, decoded: String::new(), nodes: Vec::with_capacity(64) };
        document.nodes.push(Node::default());
        document.value(&mut scanner, 0..0, 0)?;
        scanner.end().map(|()| document)
    }

    pub fn root(&self) -> Json<'_> {
        Json { document: self, index: 1 }
    }

    fn value(&mut self, scanner: &mut Scanner<'a>, key: Range<u32>, depth: usize) -> Result<(), JsonError> {
        let index = self.nodes.len();
        if index > MAX_VALUES {
            return Err(JsonError::TooManyValues);
        }
        self.nodes.push(Node::default());
        let (kind, text) = match scanner.token(depth)? {
            Token::String(string) => (Kind::String, self.string(string)),
            Token::Number(token) => (Kind::Number, self.span(token)),
            Token::Word(word) => (if word == "null" { Kind::Null } else { Kind::Boolean }, self.span(word)),
            Token::Array => (Kind::Array, self.children(scanner, b']', depth + 1)?),
            Token::Object => (Kind::Object, self.children(scanner, b'}', depth + 1)?),
        };
        self.nodes[index] = Node { kind, key, text, end: self.nodes.len() as u32 };
        if kind == Kind::Object { self.check_keys(index) } else { Ok(()) }
    }

    fn children(&mut self, scanner: &mut Scanner<'a>, close: u8, depth: usize) -> Result<Range<u32>, JsonError> {
        let (start, first) = (scanner.at - 1, self.nodes.len());
        while scanner.has_next(close, self.nodes.len() == first)? {
            let key = if close == b'}' { self.string(scanner.key()?) } else { 0..0 };
            self.value(scanner, key, depth)?;
        }
        Ok(start as u32..scanner.at as u32)
    }

    fn check_keys(&self, index: usize) -> Result<(), JsonError> {
        let keys = || Json { document: self, index }.members().map(|(key, _)| key);
        if keys().is_sorted_by(|a, b| a < b) {
            return Ok(());
        }
        let mut keys: Vec<_> = keys().collect();
        keys.sort_unstable_by_key(|key| (key.len(), *key));
        match keys.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(JsonError::duplicate_key(pair[0])),
            None => Ok(()),
        }
    }

    fn string(&mut self, string: Quoted<'a>) -> Range<u32> {
        if !string.has_escapes {
            return self.span(string.raw);
        }
        let start = self.text.len() + self.decoded.len();
        for piece in string.pieces() {
            match piece {
                Piece::Plain(text) => self.decoded.push_str(text),
                Piece::Escaped(character) => self.decoded.push(character),
                Piece::LoneSurrogate(_) => self.decoded.push(char::REPLACEMENT_CHARACTER),
            }
        }
        start as u32..(self.text.len() + self.decoded.len()) as u32
    }

    fn span(&self, part_of_text: &str) -> Range<u32> {
        let start = part_of_text.as_ptr().addr() - self.text.as_ptr().addr();
        start as u32..(start + part_of_text.len()) as u32
    }

    #[inline]
    fn slice(&self, span: &Range<u32>) -> &str {
        let start = span.start as usize;
        match start.checked_sub(self.text.len()) {
            Some(start) => &self.decoded[start..start + span.len()],
            None => &self.text[start..span.end as usize],
        }
    }
}

impl<'a> Json<'a> {
    pub fn kind(self) -> Kind {
        self.node().kind
    }

    pub fn exists(self) -> bool {
        self.kind() != Kind::Missing
    }

    pub fn get(self, name: &str) -> Self {
        let is_named = |member: &Self| member.node().key.len() == name.len() && member.key() == name;
        self.children(Kind::Object).find(is_named).unwrap_or(Self { index: 0, ..self })
    }

    pub fn members(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.children(Kind::Object).map(|member| (member.key(), member))
    }

    pub fn elements(self) -> impl Iterator<Item = Self> {
        self.children(Kind::Array)
    }

    /// A string's characters, or any other value as it was written. Empty for a missing one.
    pub fn text(self) -> &'a str {
        self.document.slice(&self.node().text)
    }

    pub fn as_str(self) -> Option<&'a str> {
        (self.kind() == Kind::String).then(|| self.text())
    }

    /// A number written with no fraction and no exponent.
    pub fn as_integer<T: std::str::FromStr>(self) -> Option<T> {
        self.text().parse().ok().filter(|_| self.kind() == Kind::Number)
    }

    pub fn is_true(self) -> bool {
        self.kind() == Kind::Boolean && self.text() == "true"
    }

    fn key(self) -> &'a str {
        self.document.slice(&self.node().key)
    }

    fn node(self) -> &'a Node {
        &self.document.nodes[self.index]
    }

    fn children(self, kind: Kind) -> impl Iterator<Item = Self> {
        let end = if self.kind() == kind { self.node().end as usize } else { 0 };
        let child = move |index| (index < end).then_some(Self { index, ..self });
        std::iter::successors(child(self.index + 1), move |earlier| child(earlier.node().end as usize))
    }
}
