//! Globs: `*` is any characters, `?` is one, `[a-c]` is one of some, and `|` parts alternatives.

use std::ops::Range;

pub(crate) struct Glob {
    text: Box<str>,
    /// Each alternative, and whether it has a wildcard.
    alternatives: Box<[(Range<usize>, bool)]>,
}

/// Globs over names that have no case. One that starts with `!` takes names out again.
pub(crate) struct NamePatterns {
    included: Vec<Glob>,
    excluded: Vec<Glob>,
}

impl Glob {
    pub fn new(text: &str) -> Self {
        let mut start = 0;
        let alternatives = text.split('|').map(|alternative| {
            let range = start..start + alternative.len();
            start = range.end + 1;
            (range, has_wildcard(alternative))
        });
        Self { alternatives: alternatives.collect(), text: text.into() }
    }

    pub fn matches(&self, text: &str) -> bool {
        self.alternatives.iter().any(|(range, wild)| {
            let pattern = &self.text.as_bytes()[range.clone()];
            if *wild { wildcard(pattern, text.as_bytes()) } else { pattern == text.as_bytes() }
        })
    }

    /// Whether a shell would expand `glob` to one of the names spelt out here. It skips hidden ones unless told.
    pub fn is_named_by(&self, glob: &str) -> bool {
        let names = self.alternatives.iter().map(|(range, _)| self.text[range.clone()].trim_end_matches('*'));
        names
            .filter(|name| !has_wildcard(name))
            .any(|name| (glob.starts_with('.') || !name.starts_with('.')) && wildcard(glob.as_bytes(), name.as_bytes()))
    }
}

impl NamePatterns {
    pub fn new(patterns: &[String]) -> Self {
        let (excluded, included): (Vec<_>, Vec<_>) = patterns.iter().partition(|pattern| pattern.starts_with('!'));
        let glob = |pattern: &String| Glob::new(&pattern.trim_start_matches('!').to_lowercase());
        Self { included: included.into_iter().map(glob).collect(), excluded: excluded.into_iter().map(glob).collect() }
    }

    pub fn matches(&self, name: &str) -> bool {
        self.included.iter().any(|glob| glob.matches(name)) && !self.excluded.iter().any(|glob| glob.matches(name))
    }
}

pub(crate) fn has_wildcard(text: &str) -> bool {
    text.bytes().any(|byte| matches!(byte, b'*' | b'?' | b'['))
}

/// Backtracks only to the last `*`, so it takes at most pattern × text steps.
pub(crate) fn wildcard(pattern: &[u8], text: &[u8]) -> bool {
    let (mut at, mut read, mut retry) = (0, 0, None);
    while read < text.len() {
        if pattern.get(at) == Some(&b'*') {
            at += 1;
            if at == pattern.len() {
                return true;
            }
            retry = Some((at, read));
        } else if let Some(length) = accepts(&pattern[at..], text[read]) {
            (at, read) = (at + length, read + 1);
        } else if let Some((after_star, from)) = retry {
            (at, read, retry) = (after_star, from + 1, Some((after_star, from + 1)));
        } else {
            return false;
        }
    }
    pattern[at..].iter().all(|&byte| byte == b'*')
}

/// The length of the pattern's first element, if that accepts the byte.
fn accepts(pattern: &[u8], byte: u8) -> Option<usize> {
    match pattern {
        [b'?', ..] => Some(1),
        [b'[', rest @ ..] if let Some(end) = rest.iter().position(|&byte| byte == b']') => {
            let negated = matches!(rest[0], b'!' | b'^');
            let set = &rest[usize::from(negated)..end];
            let in_range = set.windows(3).any(|range| range[1] == b'-' && (range[0]..=range[2]).contains(&byte));
            ((in_range || set.contains(&byte)) != negated).then_some(end + 2)
        }
        [first, ..] => (*first == byte).then_some(1),
        [] => None,
    }
}
