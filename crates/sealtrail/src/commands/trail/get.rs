//! `sealtrail trail get`

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use jiff::Timestamp;
use sealtrail_trail::{ACTIONS, Entry, Filter, Paging, Reader, Selection, time};

use super::columns::Columns;
use super::{Paths, warn_if_empty, warn_if_skipped};
use crate::output::{Outcome, Output, answer, warn};

const FOLLOW_INTERVAL: Duration = Duration::from_millis(100);
const ROWS_MEASURED: usize = 500;

#[derive(clap::Args)]
pub struct Get {
    #[command(flatten)]
    paths: Paths,
    #[command(flatten)]
    conditions: Conditions,
    /// The most entries to list; 0 for all
    #[arg(long, value_name = "N", default_value_t = Paging::default().limit)]
    limit: usize,
    /// Skip this many of the newest
    #[arg(long, value_name = "N", default_value_t = 0)]
    offset: usize,
    /// List oldest first and go on as entries are written; with --json, one entry a line
    #[arg(long, short, conflicts_with = "offset")]
    follow: bool,
}

#[derive(clap::Args)]
pub struct Conditions {
    /// A whole id, or a prefix that ends in a colon
    #[arg(long, value_name = "ID")]
    content_id: Option<String>,
    /// This action; repeat, or use commas, for any of several
    #[arg(long = "action", value_name = "ACTION", value_delimiter = ',')]
    actions: Vec<String>,
    /// This workflow or person
    #[arg(long)]
    requester: Option<String>,
    /// This pipeline run
    #[arg(long, value_name = "ID")]
    trace_id: Option<String>,
    /// This server
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// This tag; repeat for all of several
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// Strictly after this: RFC 3339, a date, or how long ago, such as 24h
    #[arg(long, value_name = "TIME", value_parser = time::parse)]
    since: Option<Timestamp>,
    /// Up to and including this
    #[arg(long, value_name = "TIME", value_parser = time::parse)]
    until: Option<Timestamp>,
}

impl From<Conditions> for Filter {
    fn from(conditions: Conditions) -> Self {
        let Conditions { content_id, actions, requester, trace_id, server, tags, since, until } = conditions;
        Self { content_id, actions, requester, trace_id, server, tags, since, until, ids: Vec::new() }
    }
}

impl Get {
    pub fn run(self, output: Output) -> Outcome {
        let (reader, filter) = (self.paths.reader()?, self.conditions.into());
        let selection = reader.select(&filter, Paging { limit: self.limit, offset: self.offset })?;
        warn_if_empty(&reader, selection.total())?;
        if selection.total() == 0 {
            likely_slip(&filter).into_iter().for_each(warn);
        }
        warn_if_skipped(selection.skipped_lines());
        // An answer can be larger than memory, so it is printed as it is read.
        let out = BufWriter::with_capacity(64 << 10, io::stdout().lock());
        let mut printer = Printer { out, has_warned: false, columns: Columns::default() };
        match (self.follow, output.is_json()) {
            (true, _) => printer.follow(&reader, &filter, selection, output)?,
            (false, true) => printer.document(selection)?,
            (false, false) => printer.list(selection, self.offset)?,
        }
        printer.out.flush()?;
        answer(true)
    }
}

/// Why a filter that matches nothing may not say what was meant.
fn likely_slip(filter: &Filter) -> Option<String> {
    let partial = filter.content_id.as_ref().filter(|id| !id.contains(':'));
    let custom = filter.actions.iter().find(|action| !ACTIONS.contains(&action.as_str()));
    (partial.map(|id| format!("`{id}` is matched as a whole id; a prefix ends in a colon, as in `{id}:`")))
        .or(custom.map(|action| format!("`{action}` is none of the standard actions: {}", ACTIONS.join(", "))))
}

struct Printer<W> {
    out: W,
    has_warned: bool,
    columns: Columns,
}

impl<W: Write> Printer<W> {
    fn document(&mut self, selection: Selection) -> anyhow::Result<()> {
        let total = selection.total();
        self.out.write_all(br#"{"entries":["#)?;
        for (place, entry) in selection.enumerate() {
            self.out.write_all(if place == 0 { b"" } else { b"," })?;
            self.json(&entry?)?;
        }
        Ok(writeln!(self.out, r#"],"total":{total}}}"#)?)
    }

    fn list(&mut self, mut selection: Selection, offset: usize) -> anyhow::Result<()> {
        let (total, mut next) = (selection.total(), offset as u64);
        let first = selection.by_ref().take(ROWS_MEASURED).collect::<Result<Vec<_>, _>>()?;
        self.columns.widen_for(&first);
        for entry in first.into_iter().map(Ok).chain(selection) {
            self.row(&entry?)?;
            next += 1;
        }
        match next - offset as u64 {
            _ if total == 0 => writeln!(self.out, "No entry matches.")?,
            shown if next < total => writeln!(self.out, "{shown} of {total}. For more: --offset {next}, or --limit 0")?,
            shown if shown < total => writeln!(self.out, "{shown} of {total}.")?,
            _ => {}
        }
        Ok(())
    }

    fn follow(&mut self, reader: &Reader, filter: &Filter, selection: Selection, output: Output) -> anyhow::Result<()> {
        let mut cursor = selection.cursor()?;
        let mut entries = selection.collect::<Result<Vec<_>, _>>()?;
        entries.reverse();
        loop {
            self.columns.widen_for(&entries);
            for entry in entries.drain(..) {
                if output.is_json() { self.json(&entry).and_then(|()| writeln!(self.out)) } else { self.row(&entry) }?;
            }
            self.out.flush()?;
            std::thread::sleep(FOLLOW_INTERVAL);
            reader.read_new(&mut cursor, usize::MAX, |new, _| -> anyhow::Result<()> {
                entries.extend(new.into_iter().filter(|entry| filter.matches(entry)));
                Ok(())
            })?;
            entries.sort_by_key(|entry| entry.time);
        }
    }

    fn json(&mut self, entry: &Entry) -> io::Result<()> {
        self.note_version(entry);
        self.out.write_all(entry.json().as_bytes())
    }

    fn row(&mut self, entry: &Entry) -> io::Result<()> {
        self.note_version(entry);
        writeln!(self.out, "{}", self.columns.row(entry))
    }

    fn note_version(&mut self, entry: &Entry) {
        if let Some(version) = entry.version.filter(|version| *version > 2 && !self.has_warned) {
            warn(format_args!("some entries are of TRAIL version {version}; their known fields are read as version 2"));
            self.has_warned = true;
        }
    }
}
