//! Finds what is wrong in logs: in single lines, and between entries.

mod fields;
mod history;
mod step;

use std::path::PathBuf;

use sealtrail_text::redact;
use serde::Serialize;

use self::history::{Finding, History};
pub(crate) use self::step::destination;
use crate::line::Fields;
use crate::logs::Part;
use crate::{Error, Reader, Result, parallel};

/// One thing that is wrong.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Problem {
    /// The file, which may be a rotated one.
    pub file: PathBuf,
    /// Counted from 1. It is 0 for a problem with the whole file.
    pub line: u64,
    /// `bad-line`, `bad-field`, `secret`, `dangling-cause`, `duplicate-entry-id`, `duplicate-post`, `stopped-trace`,
    /// `edited-file` or `unreadable-file`.
    pub kind: &'static str,
    /// A sentence about it.
    pub message: String,
}

/// A line: the file's place among all, and the line's number.
type Place = (u32, u32);

impl Reader {
    /// Reads every line, whatever the index says, and returns the problems by file and line.
    pub fn check(&self) -> Result<Vec<Problem>> {
        let parts = self.parts()?;
        let numbers: Vec<_> = (0..parts.len() as u32).collect();
        let is_large = parts.iter().map(|part| part.stamp.len).sum::<u64>() > 1 << 20;
        let read = parallel::fold(&numbers, is_large, <(Vec<_>, History)>::default, |(problems, history), number| {
            let part = &parts[*number as usize];
            if let Err(error) = self.check_file(part, *number, problems, history) {
                problems.push(Problem::new(part, 0, "unreadable-file", &error.to_string()));
            }
            Ok(())
        })?;
        let (problems, histories): (Vec<_>, Vec<_>) = read.into_iter().unzip();
        let findings = History::findings(histories);
        let by_file: Vec<_> = findings.chunk_by(|(one, _), (other, _)| one.0 == other.0).collect();
        let described = parallel::fold(&by_file, is_large, Vec::new, |problems, findings| {
            // A file that breaks off has been reported, and its findings come before the break.
            let _ = describe(&parts, findings, problems);
            Ok(())
        })?;
        let mut problems: Vec<_> = problems.into_iter().chain(described).flatten().collect();
        problems.sort();
        Ok(problems)
    }

    fn check_file(&self, part: &Part, number: u32, problems: &mut Vec<Problem>, history: &mut History) -> Result<()> {
        numbered_lines(part, |line, bytes| match Fields::parse(bytes) {
            Ok(fields) => {
                let found = fields::problems(&fields).into_iter();
                problems.extend(found.map(|(kind, message)| Problem::new(part, line, kind, &message)));
                history.add(&fields, &part.log, (number, line));
            }
            Err(stray) => problems.push(Problem::new(part, line, "bad-line", &fields::stray(bytes, stray))),
        })?;
        if !self.index.as_ref().map_or(Ok(true), |index| index.is_faithful(part))? {
            let message = "lines were changed in place after they were indexed; the index will be built again";
            problems.push(Problem::new(part, 0, "edited-file", message));
        }
        Ok(())
    }
}

impl Problem {
    fn new(part: &Part, line: u32, kind: &'static str, message: &str) -> Self {
        Self { file: part.path.clone(), line: line.into(), kind, message: redact(message).text.into_owned() }
    }
}

/// Only hashes were kept of each entry, so the lines with findings are read again to name their ids.
fn describe(parts: &[Part], mut findings: &[(Place, Finding)], problems: &mut Vec<Problem>) -> Result<()> {
    let Some(part) = findings.first().map(|((number, _), _)| &parts[*number as usize]) else { return Ok(()) };
    let name = |(number, line): Place| match &parts[number as usize].path {
        path if *path == part.path => format!("line {line}"),
        path => format!("`{}` line {line}", path.display()),
    };
    numbered_lines(part, |line, bytes| {
        while let Some(((_, finding), rest)) = findings.split_first().filter(|(((_, at), _), _)| *at == line) {
            if let Ok(fields) = Fields::parse(bytes) {
                let (kind, message) = finding.describe(&fields, &part.log, name);
                problems.push(Problem::new(part, line, kind, &message));
            }
            findings = rest;
        }
    })
}

fn numbered_lines(part: &Part, mut visit: impl FnMut(u32, &[u8])) -> Result<()> {
    let mut number = 0;
    part.lines(0..part.end(), |line| {
        number += 1;
        visit(number, line.bytes);
        Ok::<_, Error>(())
    })
}
