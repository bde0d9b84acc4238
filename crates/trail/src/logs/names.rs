//! The names of rotated files: ours, such as `trail.2026-03.2.jsonl.gz`, and logrotate's, such as `trail.jsonl.1`.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use crate::error::if_present;

/// The active file of the log that this is a rotated file of.
pub fn active(path: &Path) -> Option<PathBuf> {
    split(path.file_name()?.to_str()?).map(|(active, _)| path.with_file_name(active))
}

/// The rotated files of a log, oldest first. A plain file comes just before a gzipped one of the same name.
pub fn rotated(active: &Path) -> io::Result<Vec<PathBuf>> {
    let (Some(folder), Some(wanted)) = (active.parent(), active.file_name()) else { return Ok(Vec::new()) };
    let mut found = Vec::new();
    for child in if_present(fs::read_dir(folder))?.into_iter().flatten() {
        let name = child?.file_name();
        if let Some((active, age)) = name.to_str().and_then(split)
            && wanted == &*active
        {
            found.push((age, name));
        }
    }
    found.sort();
    Ok(found.into_iter().map(|(_, name)| folder.join(name)).collect())
}

/// A free name for the file that is rotated out in `month`, which sorts after the month's others.
pub fn next(active: &Path, month: &str) -> io::Result<PathBuf> {
    let age_of = |path: &PathBuf| Some(split(path.file_name()?.to_str()?)?.1);
    let last = rotated(active)?.iter().filter_map(age_of).filter(|age| age.0 == month).map(|age| age.1).max();
    let label = last.map_or_else(|| month.to_owned(), |last| format!("{month}.{}", last + 1));
    let name = active.file_name().and_then(|name| name.to_str());
    let name = name.ok_or_else(|| io::Error::other("the name of a log that rotates must be UTF-8"))?;
    Ok(active.with_file_name(match name.rsplit_once('.') {
        Some((stem, extension)) => format!("{stem}.{label}.{extension}"),
        None => format!("{name}.{label}"),
    }))
}

pub fn is_gzipped(path: &Path) -> bool {
    path.as_os_str().as_encoded_bytes().ends_with(b".gz")
}

/// A date, and the file's place among those of that date.
type Age = (String, i64);

fn split(name: &str) -> Option<(String, Age)> {
    let plain = name.strip_suffix(".gz").unwrap_or(name);
    let gzipped_whole = || (plain != name).then(|| (plain.to_owned(), Age::default()));
    dated(plain).or_else(|| numbered(plain)).or_else(gzipped_whole)
}

/// `trail.2026-03.jsonl`, `trail.2026-03.2.jsonl`, `trail.2026-03-31.jsonl`
fn dated(name: &str) -> Option<(String, Age)> {
    let (stem, rest) = name.rmatch_indices('.').map(|(at, _)| (&name[..at], &name[at + 1..])).find(|(_, rest)| {
        matches!(
            rest.as_bytes(),
            [b'1' | b'2', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'-', b'0' | b'1', b'0'..=b'9', ..]
        )
    })?;
    let (date, rest) = rest.split_once('.').unwrap_or((rest, ""));
    let (number, extension) = rest.split_once('.').unwrap_or((rest, ""));
    let (place, extension) = number.parse::<u32>().map_or((1, rest), |place| (place, extension));
    let active = if extension.is_empty() { stem.to_owned() } else { format!("{stem}.{extension}") };
    Some((active, (date.to_owned(), place.into())))
}

/// `trail.jsonl.1`, where higher is older, and `trail.jsonl-20260331`
fn numbered(name: &str) -> Option<(String, Age)> {
    let (active, suffix) = name.split_at(name.rfind(".jsonl")? + ".jsonl".len());
    let number = i64::from(suffix.get(1..)?.parse::<u32>().ok()?);
    match suffix.as_bytes()[0] {
        b'.' => Some((active.to_owned(), (String::new(), -number))),
        b'-' => Some((active.to_owned(), (String::new(), number))),
        _ => None,
    }
}
