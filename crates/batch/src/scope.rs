//! A scope file: one item a line.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use sealtrail_evidence::batch::{BatchError, LONGEST_ITEM, MOST_ITEMS, MOST_SCOPE_BYTES};

use crate::Error;

#[derive(Debug, Default, PartialEq)]
pub struct Scope<'a> {
    pub items: Vec<&'a str>,
    /// One for each item, or none.
    pub fingerprints: Vec<&'a str>,
    /// Lines that only repeat an earlier one.
    pub repeats: usize,
}

/// A file's text, or standard input's for `-`.
pub fn read_text(path: &Path) -> Result<String, Error> {
    let source: Box<dyn Read> = match path == Path::new("-") {
        true => Box::new(io::stdin()),
        false => Box::new(File::open(path).map_err(Error::at(path))?),
    };
    let mut bytes = Vec::new();
    if source.take(MOST_SCOPE_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(Error::at(path))? > MOST_SCOPE_BYTES {
        return Err(BatchError::TooLarge.into());
    }
    String::from_utf8(bytes).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        Error::Line { line: valid.split(|&byte| byte == b'\n').count(), problem: NOT_UTF8 }
    })
}

const NOT_UTF8: &str = "is not UTF-8 text; save the file as UTF-8";

impl<'a> Scope<'a> {
    /// Blank lines are no items. With `has_fingerprints`, a line is an item, a tab and its fingerprint.
    pub fn parse(text: &'a str, has_fingerprints: bool) -> Result<Self, Error> {
        let (mut scope, mut positions) = (Self::default(), HashMap::<&str, u32>::new());
        let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
        for (index, line) in lines.enumerate().filter(|(_, line)| !line.trim().is_empty()) {
            let refuse = |problem| Error::Line { line: index + 1, problem };
            let (item, fingerprint) = split(line, has_fingerprints).map_err(refuse)?;
            let position = *positions.entry(item).or_insert(scope.items.len() as u32) as usize;
            if position == MOST_ITEMS {
                return Err(BatchError::TooLarge.into());
            } else if position == scope.items.len() {
                scope.items.push(item);
                scope.fingerprints.extend(fingerprint);
            } else if scope.fingerprints.get(position).copied() == fingerprint {
                scope.repeats += 1;
            } else {
                return Err(refuse("gives an earlier item another fingerprint; keep one of the two lines"));
            }
        }
        Ok(scope)
    }
}

fn split(line: &str, has_fingerprints: bool) -> Result<(&str, Option<&str>), &'static str> {
    if line.contains('\0') {
        return Err(NOT_UTF8);
    }
    if line.len() > LONGEST_ITEM {
        return Err("is longer than 4096 bytes; name the item by a path or an id");
    }
    match line.rsplit_once('\t') {
        _ if !has_fingerprints => Ok((line, None)),
        Some((item, fingerprint)) if !item.is_empty() && !fingerprint.is_empty() => Ok((item, Some(fingerprint))),
        _ => Err("is not an item, a tab and a fingerprint"),
    }
}

#[cfg(test)]
mod tests {
    use super::Scope;

    #[test]
    fn a_file_as_people_save_it_gives_the_clean_scope() {
        let saved = Scope::parse("\u{feff}a b\r\n\r\n \r\nc\td\ra b", false).unwrap();
        assert_eq!(saved, Scope { items: vec!["a b", "c\td"], fingerprints: vec![], repeats: 1 });
    }

    #[test]
    fn a_bad_line_is_named_by_its_number() {
        let error = |text| Scope::parse(text, true).unwrap_err().to_string();
        assert_eq!(error("a\t1\n\nb\n"), "line 3 of the scope is not an item, a tab and a fingerprint");
        assert!(error("a\t1\na\t2\n").starts_with("line 2 of the scope gives an earlier item another fingerprint"));
    }
}
