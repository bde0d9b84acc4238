//! `sealtrail trail check`

use sealtrail_text::printable;
use sealtrail_trail::Problem;
use serde::Serialize;

use super::{Paths, warn_if_empty};
use crate::output::{Outcome, Output, answer};

#[derive(Serialize)]
struct Report<'a> {
    problems: &'a [Problem],
}

pub fn run(paths: &Paths, output: Output) -> Outcome {
    let reader = paths.reader()?;
    let problems = reader.check()?;
    warn_if_empty(&reader, problems.len() as u64)?;
    let here = std::env::current_dir().unwrap_or_default();
    output.print(&Report { problems: &problems }, |out| {
        for Problem { file, line, kind, message } in &problems {
            let file = file.strip_prefix(&here).unwrap_or(file).display();
            writeln!(out, "{}", printable(&format!("{file}:{line}: {kind}: {message}")))?;
        }
        match problems.len() {
            0 => writeln!(out, "No problems."),
            1 => writeln!(out, "1 problem."),
            count => writeln!(out, "{count} problems."),
        }
    })?;
    answer(problems.is_empty())
}
