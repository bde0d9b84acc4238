//! Path patterns: a starting point, then a glob for each name. They ignore case, as macOS and Windows do.

use super::glob::{Glob, has_wildcard};
use crate::actions::{Location, Place};

/// A path matches if one pattern includes it and none with a leading `!` excludes it.
pub(crate) struct PathPatterns {
    included: Vec<Pattern>,
    excluded: Vec<Pattern>,
}

enum Pattern {
    Place(Place),
    Sealtrail,
    Under(Anchor, Vec<Segment>),
}

enum Anchor {
    Root,
    Home,
    Project,
    Anywhere,
}

enum Segment {
    Name(Glob),
    /// `**`: any number of names, or none.
    Any,
}

/// How far a wildcard in the call's own path is taken to name what a pattern spells out.
#[derive(Clone, Copy, PartialEq)]
enum Expansion {
    None,
    /// Nothing says that such a file is there: `cat *` is no attempt on a key, but `cat id_*` or `cat .env*` is.
    Pointed,
    Any,
}

impl PathPatterns {
    pub fn new(patterns: &[String]) -> Result<Self, String> {
        let (mut included, mut excluded) = (Vec::new(), Vec::new());
        for pattern in patterns {
            match pattern.strip_prefix('!') {
                Some(pattern) => excluded.push(Pattern::new(pattern)?),
                None => included.push(Pattern::new(pattern)?),
            }
        }
        Ok(Self { included, excluded })
    }

    pub fn matches(&self, path: &Location) -> bool {
        let expansion = if path.has_wildcard { Expansion::Any } else { Expansion::None };
        self.included.iter().any(|pattern| pattern.matches(path, expansion))
            && !self.excluded.iter().any(|pattern| pattern.matches(path, Expansion::None))
    }
}

impl Pattern {
    fn new(text: &str) -> Result<Self, String> {
        let text = text.to_lowercase().replace('\\', "/");
        let (anchor, rest) = match text.as_bytes() {
            b"@sealtrail" => return Ok(Self::Sealtrail),
            [b'@', ..] => return Place::named(&text).map(Self::Place),
            [b'/', ..] | [_, b':'] | [_, b':', b'/', ..] => (Anchor::Root, &*text),
            [b'~'] | [b'~', b'/', ..] => (Anchor::Home, &text[1..]),
            [b'*', b'*', ..] => (Anchor::Anywhere, &*text),
            _ => (Anchor::Project, &*text),
        };
        let names = rest.split('/').filter(|name| !matches!(*name, "" | "."));
        let segment = |name| if name == "**" { Segment::Any } else { Segment::Name(Glob::new(name)) };
        Ok(Self::Under(anchor, names.map(segment).collect()))
    }

    fn matches(&self, path: &Location, expansion: Expansion) -> bool {
        match self {
            Self::Place(place) => path.place == *place,
            Self::Sealtrail => path.in_sealtrail_home,
            Self::Under(anchor, segments) => {
                let names = match anchor {
                    Anchor::Root => path.below_root(),
                    Anchor::Home => path.below_home(),
                    Anchor::Project => path.below_project(),
                    Anchor::Anywhere => Some(path.names()),
                };
                let is_open = matches!(anchor, Anchor::Project) && expansion == Expansion::Any;
                names
                    .is_some_and(|names| matches(segments, names, if is_open { Expansion::Pointed } else { expansion }))
            }
        }
    }
}

fn matches(segments: &[Segment], names: &[String], expansion: Expansion) -> bool {
    let within = |level| if expansion == Expansion::None { expansion } else { level };
    match (segments, names) {
        ([], _) => names.is_empty(),
        ([Segment::Any], _) => true,
        ([Segment::Any, rest @ ..], _) => {
            // With no further `**`, only one length of tail can fit.
            let open = rest.iter().any(|segment| matches!(segment, Segment::Any));
            let last = if open { names.len() } else { names.len().saturating_sub(rest.len()) };
            (if open { 0 } else { last }..=last).any(|skip| matches(rest, &names[skip..], within(Expansion::Pointed)))
        }
        ([Segment::Name(glob), rest @ ..], [name, names @ ..]) => {
            (glob.matches(name) || (expands(name, expansion) && glob.is_named_by(name)))
                && matches(rest, names, within(Expansion::Any))
        }
        (_, []) => false,
    }
}

fn expands(name: &str, expansion: Expansion) -> bool {
    match expansion {
        Expansion::None => false,
        Expansion::Pointed => {
            has_wildcard(name) && name.get(..3).is_some_and(|start| !has_wildcard(start) && start.contains(['.', '_']))
        }
        Expansion::Any => has_wildcard(name),
    }
}
