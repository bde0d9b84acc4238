//! Reads the known fields of one line, generously and without copying.

mod json;

use std::borrow::Cow;

use sealtrail_text::mend_surrogates;
use serde_json::{Map, Value};

pub use self::json::Scanner;
use crate::Cost;
use crate::time::{self, Nanos};

/// The fields of an entry. One that is missing, or of a type that makes no sense, is empty.
#[derive(Default)]
pub struct Fields<'a> {
    pub line: &'a str,
    pub version: Cow<'a, str>,
    pub timestamp: Cow<'a, str>,
    pub content_id: Cow<'a, str>,
    pub action: Cow<'a, str>,
    pub requester: Cow<'a, str>,
    pub server: Cow<'a, str>,
    pub trace_id: Cow<'a, str>,
    pub entry_id: Cow<'a, str>,
    pub caused_by: Cow<'a, str>,
    /// As JSON, like `details`.
    pub tags: &'a str,
    pub details: &'a str,
}

/// Why a line is not an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stray {
    NotUtf8,
    NotAnObject,
    Missing(&'static str),
}

/// The fields that few entries differ in. Most of a filter is decided on these, once for all entries that share them.
pub struct Shape<'a> {
    pub action: &'a str,
    pub requester: &'a str,
    pub server: &'a str,
    /// The content id up to its second colon.
    pub prefix: &'a str,
    /// As JSON.
    pub tags: &'a str,
    pub platform: &'a str,
}

/// The details that statistics use.
#[derive(Default)]
pub struct Figures<'a> {
    pub platform: Cow<'a, str>,
    pub cost: Cost,
}

impl<'a> Fields<'a> {
    #[inline]
    pub fn parse(line: &'a [u8]) -> Result<Self, Stray> {
        let line = str::from_utf8(trim(line)).map_err(|_| Stray::NotUtf8)?;
        let mut fields = Self { line, ..Self::default() };
        let mut scanner = Scanner::new(line);
        if scanner.object(|scanner, name| fields.read(&name, scanner)).is_none() || !scanner.is_done() {
            return Err(Stray::NotAnObject);
        }
        match (fields.content_id.is_empty(), fields.action.is_empty()) {
            (true, _) => Err(Stray::Missing("content_id")),
            (_, true) => Err(Stray::Missing("action")),
            _ => Ok(fields),
        }
    }

    pub fn time(&self) -> Nanos {
        time::of_entry(&self.timestamp)
    }

    pub fn shape<'s>(&'s self, platform: &'s str) -> Shape<'s> {
        let Self { action, requester, server, tags, .. } = self;
        Shape { action, requester, server, prefix: prefix(&self.content_id), tags, platform }
    }

    pub fn figures(&self) -> Figures<'a> {
        let mut figures = Figures::default();
        Scanner::new(self.details).object(|scanner, name| match &*name {
            "platform" => scanner.text().map(|platform| figures.platform = platform),
            "cost" => scanner.raw().map(|cost| figures.cost = Cost::parse(cost)),
            _ => scanner.skip(),
        });
        figures
    }

    /// A member that serde cannot hold, such as `1e999`, is left out alone.
    pub fn detail_map(&self) -> Map<String, Value> {
        let parse = |json: &str| serde_json::from_slice(&mend_surrogates(json.as_bytes())).ok();
        members(self.details).into_iter().filter_map(|(name, json)| Some((name.into_owned(), parse(json)?))).collect()
    }

    #[inline]
    fn read(&mut self, name: &str, scanner: &mut Scanner<'a>) -> Option<()> {
        let field = match name {
            "version" => &mut self.version,
            "timestamp" => &mut self.timestamp,
            "content_id" => &mut self.content_id,
            "action" => &mut self.action,
            "requester" => &mut self.requester,
            "server" => &mut self.server,
            "trace_id" => &mut self.trace_id,
            "entry_id" => &mut self.entry_id,
            "caused_by" => &mut self.caused_by,
            "tags" => return scanner.raw().map(|tags| self.tags = tags),
            "details" => return scanner.raw().map(|details| self.details = details),
            _ => return scanner.skip(),
        };
        scanner.text().map(|text| *field = text)
    }
}

/// The line without what Windows adds.
pub fn trim(line: &[u8]) -> &[u8] {
    let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

/// The strings of a JSON array.
pub fn strings(array: &str) -> Vec<Cow<'_, str>> {
    let mut strings = Vec::new();
    Scanner::new(array).array(|scanner| scanner.text().map(|text| strings.push(text)));
    strings.retain(|text| !text.is_empty());
    strings
}

/// The names and unparsed values of a JSON object, in order.
pub fn members(object: &str) -> Vec<(Cow<'_, str>, &str)> {
    let mut members = Vec::new();
    Scanner::new(object).object(|scanner, name| scanner.raw().map(|value| members.push((name, value))));
    members
}

/// The unparsed items of a JSON array.
pub fn items(array: &str) -> Vec<&str> {
    let mut items = Vec::new();
    Scanner::new(array).array(|scanner| scanner.raw().map(|item| items.push(item)));
    items
}

pub fn prefix(content_id: &str) -> &str {
    let colons = content_id.bytes().enumerate().filter(|(_, byte)| *byte == b':');
    colons.take(2).last().map_or("", |(at, _)| &content_id[..=at])
}
