//! Skips the lines that cannot match, without parsing them.

use memchr::memmem::Finder;
use memchr::{memchr, memrchr};

use super::filter::Matcher;
use crate::logs::Line;

/// Past this many, searching for each costs more than parsing every line.
const MOST_NEEDLES: usize = 8;

pub struct Sieve(Vec<Finder<'static>>);

impl Sieve {
    pub fn new(matcher: &Matcher) -> Self {
        let mut needles = matcher.needles();
        if needles.is_empty() || needles.len() > MOST_NEEDLES {
            return Self(Vec::new());
        }
        // Another writer may have escaped any character.
        needles.push("\\".into());
        Self(needles.iter().map(|needle| Finder::new(needle).into_owned()).collect())
    }

    pub fn pass(&self, offset: u64, block: &[u8], visit: &mut impl FnMut(Line)) {
        if self.0.is_empty() {
            return Line::all(offset, block).for_each(visit);
        }
        let find = |finder: &Finder, from: usize| Some(from + finder.find(block.get(from..)?)?);
        let mut next: Vec<_> = self.0.iter().map(|finder| find(finder, 0)).collect();
        while let Some(&found) = next.iter().flatten().min() {
            let start = memrchr(b'\n', &block[..found]).map_or(0, |at| at + 1);
            let end = memchr(b'\n', &block[found..]).map_or(block.len(), |at| found + at);
            visit(Line { offset: offset + start as u64, bytes: &block[start..end] });
            for (next, finder) in next.iter_mut().zip(&self.0).filter(|(next, _)| next.is_some_and(|at| at <= end)) {
                *next = find(finder, end + 1);
            }
        }
    }
}
