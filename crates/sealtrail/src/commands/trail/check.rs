//! `sealtrail trail check`

use sealtrail_protocol::Client;
use sealtrail_story::audit::audit;
use sealtrail_text::printable;
use sealtrail_trail::Problem;
use serde::Serialize;

use super::{Paths, warn_if_empty};
use crate::output::{Outcome, Output, answer};
use crate::progress;

#[derive(Serialize)]
struct Report<'a> {
    problems: &'a [Problem],
}

pub fn run(paths: &Paths, output: Output) -> Outcome {
    let reader = paths.reader()?;
    let (mut problems, signer) = (progress::waiting("Checking", || reader.check())?, Client::from_env()?);
    // A comparison that could not be made is no pass.
    problems.extend(progress::waiting("Comparing with signed digests", || audit(&signer, &reader)).unwrap_or_else(
        |error| {
            let message = format!("the lines could not be compared with their signed digests: {error}");
            vec![Problem { file: signer.home().root().to_owned(), line: 0, kind: "not-compared", message }]
        },
    ));
    problems.sort();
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
