//! What every command prints through: text or JSON on stdout, warnings and errors on stderr, and exit codes.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::process::ExitCode;

use sealtrail_text::printable;
use serde::Serialize;

/// An error ends the command with exit code 2: wrong usage or unusable input.
pub type Outcome = anyhow::Result<ExitCode>;

#[derive(Clone, Copy)]
pub struct Output {
    json: bool,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json }
    }

    pub fn is_json(self) -> bool {
        self.json
    }

    /// Prints `value` as one line of JSON, or lets `for_people` write it.
    pub fn print<T: Serialize + ?Sized>(
        self,
        value: &T,
        for_people: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let mut out = BufWriter::new(io::stdout().lock());
        if self.json {
            serde_json::to_writer(&mut out, value)?;
            writeln!(out)?;
        } else {
            for_people(&mut out)?;
        }
        out.flush()
    }

    /// Says that a listener is ready.
    pub fn listening(self, url: &str) -> io::Result<()> {
        self.print(&serde_json::json!({ "url": url }), |out| writeln!(out, "Listening on {url}"))
    }
}

/// Exit code 0 for yes and 1 for no.
pub fn answer(yes: bool) -> Outcome {
    Ok(ExitCode::from(u8::from(!yes)))
}

pub fn warn(message: impl Display) {
    to_stderr("warning", &message.to_string());
}

pub fn report(error: anyhow::Error) -> ExitCode {
    // `sealtrail runs | head` is not a failure.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    to_stderr("error", &format!("{error:#}"));
    ExitCode::from(2)
}

fn to_stderr(label: &str, message: &str) {
    let lines: Vec<_> = message.lines().map(printable).collect();
    let _ = writeln!(io::stderr(), "{label}: {}", lines.join("\n"));
}

/// A record's time, to the second.
pub fn to_seconds(time: &str) -> String {
    time.split_once('.').map_or_else(|| time.to_owned(), |(seconds, _)| format!("{seconds}Z"))
}

/// Writes aligned columns. Cells are recorded text, so they are made printable.
pub fn table<const N: usize>(
    out: &mut dyn Write,
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> io::Result<()> {
    let cells = rows.into_iter().map(|row| row.map(|cell| printable(&cell).into_owned()));
    let rows: Vec<_> = [header.map(str::to_owned)].into_iter().chain(cells).collect();
    // One long cell must not push its column off the screen for every other row.
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).max().unwrap_or_default().min(60)
    });
    for row in &rows {
        let line: String = row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}
