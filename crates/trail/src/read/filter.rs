//! Which entries a query is about.

use std::borrow::Cow;
use std::ops::RangeInclusive;

use foldhash::HashSet;
use jiff::Timestamp;

use crate::line::{self, Fields, Shape};
use crate::time::{self, Nanos};

/// An entry matches if it passes every condition that is set.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// A whole id, or a prefix that ends in `:`.
    pub content_id: Option<String>,
    /// Any of these actions.
    pub actions: Vec<String>,
    /// This requester.
    pub requester: Option<String>,
    /// This trace. The dashed and plain forms of a UUID are one id.
    pub trace_id: Option<String>,
    /// This server.
    pub server: Option<String>,
    /// All of these tags.
    pub tags: Vec<String>,
    /// Strictly after this time.
    pub since: Option<Timestamp>,
    /// At or before this time.
    pub until: Option<Timestamp>,
    /// Any of these ids.
    pub ids: Vec<Id>,
}

/// An id in one of the four fields that the index finds entries by.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Id {
    /// `content_id`, whole.
    Content(String),
    /// `trace_id`, in either form of a UUID.
    Trace(String),
    /// `entry_id`
    Entry(String),
    /// `caused_by`
    CausedBy(String),
}

/// A UUID or W3C trace id as 32 digits in lower case. Any other trace id is unchanged.
pub fn plain_trace_id(id: &str) -> Cow<'_, str> {
    let is_plain = |id: &str| id.len() == 32 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
    let has = |test: fn(&u8) -> bool| id.as_bytes().iter().any(test);
    let is_dashed = id.len() == 36 && [8, 13, 18, 23].iter().all(|at| id.as_bytes()[*at] == b'-');
    // Mixed case is left alone, so that a scan knows every spelling to search for.
    if (is_dashed || id.len() == 32 && has(u8::is_ascii_uppercase))
        && !(has(u8::is_ascii_uppercase) && has(u8::is_ascii_lowercase))
    {
        let plain = id.replace('-', "").to_ascii_lowercase();
        if is_plain(&plain) {
            return Cow::Owned(plain);
        }
    }
    Cow::Borrowed(id)
}

/// A field's place in [`ids_of`], and its value.
pub type Key<'a> = (usize, Cow<'a, str>);

const CONTENT: usize = 0;
const TRACE: usize = 1;

pub fn ids_of<'a>(fields: &'a Fields) -> [Cow<'a, str>; 4] {
    let Fields { content_id, trace_id, entry_id, caused_by, .. } = fields;
    [Cow::Borrowed(content_id), plain_trace_id(trace_id), Cow::Borrowed(entry_id), Cow::Borrowed(caused_by)]
}

impl Id {
    fn key(&self) -> Key<'_> {
        match self {
            Self::Content(id) => (CONTENT, id.into()),
            Self::Trace(id) => (TRACE, plain_trace_id(id)),
            Self::Entry(id) => (2, id.into()),
            Self::CausedBy(id) => (3, id.into()),
        }
    }
}

/// A filter, made ready to judge many entries.
pub struct Matcher<'a> {
    pub times: RangeInclusive<Nanos>,
    /// Every match has one of these. Empty if the filter names no id.
    pub keys: HashSet<Key<'a>>,
    filter: &'a Filter,
    prefix: Option<&'a str>,
    trace: Option<Cow<'a, str>>,
}

impl<'a> Matcher<'a> {
    pub fn new(filter: &'a Filter) -> Self {
        let prefix = filter.content_id.as_deref().filter(|id| id.ends_with(':'));
        let trace = filter.trace_id.as_deref().map(plain_trace_id);
        let content = filter.content_id.as_deref().filter(|_| prefix.is_none());
        let keys = match filter.ids.is_empty() {
            true => {
                content.map(|id| (CONTENT, id.into())).or(trace.clone().map(|id| (TRACE, id))).into_iter().collect()
            }
            false => filter.ids.iter().map(Id::key).collect(),
        };
        let earliest = match (filter.since, filter.until) {
            (Some(since), _) => time::nanos(since).saturating_add(1),
            (None, until) => time::UNKNOWN + i64::from(until.is_some()),
        };
        Self { times: earliest..=filter.until.map_or(Nanos::MAX, time::nanos), keys, filter, prefix, trace }
    }

    /// The entry's time, if it matches.
    #[inline]
    pub fn time_of_match(&self, fields: &Fields) -> Option<Nanos> {
        let is_match =
            self.has_ids(fields) && self.has_labels(&fields.action, &fields.requester, &fields.server, fields.tags);
        is_match.then(|| fields.time()).filter(|time| self.times.contains(time))
    }

    /// Whether an entry's shape and time decide the match.
    pub fn is_about_shapes(&self) -> bool {
        self.keys.is_empty() && self.prefix.is_none_or(|prefix| line::prefix(prefix) == prefix)
    }

    /// Whether an index is no help, as with a prefix that is longer than a shape's.
    pub fn needs_scan(&self) -> bool {
        self.keys.is_empty() && !self.is_about_shapes()
    }

    pub fn allows(&self, shape: &Shape) -> bool {
        self.prefix.is_none_or(|prefix| shape.prefix.starts_with(prefix))
            && self.has_labels(shape.action, shape.requester, shape.server, shape.tags)
    }

    /// Texts of which every matching line holds one, unless it is escaped. Empty if there are none to rely on.
    pub fn needles(&self) -> Vec<String> {
        let Filter { actions, requester, tags, .. } = self.filter;
        let spellings = |(field, id): &Key| match id.get(20..) {
            Some(last_group) if *field == TRACE && id.len() == 32 => vec![last_group.into(), last_group.to_uppercase()],
            _ => vec![id.to_string()],
        };
        let one = |text: Option<&str>| text.map(str::to_owned).into_iter().collect();
        let choices: [Vec<String>; 5] = [
            self.keys.iter().flat_map(spellings).collect(),
            actions.clone(),
            one(tags.first().map(String::as_str)),
            one(requester.as_deref()),
            one(self.prefix),
        ];
        choices.into_iter().find(|needles| !needles.is_empty()).unwrap_or_default()
    }

    fn has_ids(&self, fields: &Fields) -> bool {
        let is_content = |wanted: &String| match self.prefix {
            Some(prefix) => fields.content_id.starts_with(prefix),
            None => fields.content_id == *wanted,
        };
        let is_trace = |wanted: &Cow<str>| !wanted.is_empty() && plain_trace_id(&fields.trace_id) == *wanted;
        let has_key =
            || ids_of(fields).into_iter().enumerate().any(|key| !key.1.is_empty() && self.keys.contains(&key));
        self.filter.content_id.as_ref().is_none_or(is_content)
            && self.trace.as_ref().is_none_or(is_trace)
            && (self.filter.ids.is_empty() || has_key())
    }

    fn has_labels(&self, action: &str, requester: &str, server: &str, tags: &str) -> bool {
        let filter = self.filter;
        let has_all = |tags: Vec<Cow<str>>| filter.tags.iter().all(|wanted| tags.iter().any(|tag| tag == wanted));
        (filter.actions.is_empty() || filter.actions.iter().any(|wanted| wanted == action))
            && filter.requester.as_ref().is_none_or(|wanted| wanted == requester)
            && filter.server.as_ref().is_none_or(|wanted| wanted == server)
            && (filter.tags.is_empty() || has_all(line::strings(tags)))
    }
}
