//! Compares TRAIL lines with the digests that the signer holds, which shows an edited or a removed line.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::Arc;

use sealtrail_evidence::Hash;
use sealtrail_protocol::export::{ExportEntries, SignedEntry};
use sealtrail_protocol::{Client, ClientError};
use sealtrail_trail::{Entry, Filter, Paging, Problem, Reader};

use crate::Error;

/// What the logs hold of the signed entries.
struct Audit<'a> {
    signed: &'a [SignedEntry],
    /// By server and entry id, the places in `signed`. A writer may have used an id twice.
    places: HashMap<(&'a str, &'a str), Vec<usize>>,
    /// For each signed entry, the log that holds it, changed or not.
    found_in: Vec<Option<Arc<Path>>>,
    /// Lines with a signed entry's id and another digest.
    differing: Vec<(Entry, Vec<usize>)>,
    log_of_server: HashMap<String, Arc<Path>>,
}

/// Problems of the kinds `edited-line` and `removed-line`. With no signed records there are none, and no signer starts.
pub fn audit(signer: &Client, logs: &Reader) -> Result<Vec<Problem>, Error> {
    // The signer is asked first: a line is written before it is signed, so none can be signed and still to come.
    let signed = signed_entries(signer)?;
    if signed.is_empty() {
        return Ok(Vec::new());
    }
    let mut audit = Audit::new(&signed);
    for entry in logs.select(&Filter::default(), Paging::ALL)? {
        audit.see(entry?);
    }
    // A log that was emptied no longer says whose it is, but a server's usual one is known by its path.
    for server in signed.iter().map(|entry| &entry.link.server).collect::<std::collections::BTreeSet<_>>() {
        let usual = signer.home().trail_file(server);
        if logs.reads(&usual)? {
            audit.log_of_server.insert(server.clone(), usual.into());
        }
    }
    let mut problems = audit.edited();
    problems.extend(audit.removed());
    problems.sort();
    Ok(problems)
}

fn signed_entries(signer: &Client) -> Result<Vec<SignedEntry>, ClientError> {
    let (mut entries, mut next_seq) = (Vec::new(), signer.may_have_records().then_some(0));
    while let Some(from_seq) = next_seq {
        let page = signer.call(&ExportEntries { from_seq })?;
        entries.extend(page.entries);
        next_seq = page.next_seq;
    }
    Ok(entries)
}

impl<'a> Audit<'a> {
    fn new(signed: &'a [SignedEntry]) -> Self {
        let mut places: HashMap<_, Vec<_>> = HashMap::new();
        for (place, SignedEntry { link, .. }) in signed.iter().enumerate() {
            places.entry((&*link.server, &*link.entry_id)).or_default().push(place);
        }
        let (differing, log_of_server) = Default::default();
        Self { signed, places, found_in: vec![None; signed.len()], differing, log_of_server }
    }

    fn see(&mut self, entry: Entry) {
        let (Some(server), Some(id)) = (&entry.server, &entry.entry_id) else { return };
        if !self.log_of_server.contains_key(server) {
            self.log_of_server.insert(server.clone(), Arc::clone(&entry.log));
        }
        let Some(places) = self.places.get(&(server.as_str(), id.as_str())).cloned() else { return };
        let digest = Hash::of(entry.line());
        let same: Vec<_> = places.iter().filter(|place| self.signed[**place].link.digest == digest).collect();
        same.iter().for_each(|place| self.found_in[**place] = Some(Arc::clone(&entry.log)));
        if same.is_empty() {
            self.differing.push((entry, places));
        }
    }

    /// A differing line is an edit only if the line that was signed is gone.
    fn edited(&mut self) -> Vec<Problem> {
        let (mut problems, mut numbers) = (Vec::new(), HashMap::new());
        for (entry, places) in &self.differing {
            let Some(place) = places.iter().find(|place| self.found_in[**place].is_none()) else { continue };
            self.found_in[*place] = Some(Arc::clone(&entry.log));
            let SignedEntry { link, run_id } = &self.signed[*place];
            let numbers = numbers.entry(&entry.log).or_insert_with(|| line_numbers(&entry.log));
            problems.push(Problem {
                file: entry.log.to_path_buf(),
                line: numbers.get(&Hash::of(entry.line().trim_ascii())).copied().unwrap_or_default(),
                kind: "edited-line",
                message: format!("entry `{}` is not as it was when run `{run_id}` signed it", link.entry_id),
            });
        }
        problems
    }

    /// Entries of servers whose log was not read are passed over.
    fn removed(&self) -> Vec<Problem> {
        let entries = || self.signed.iter().zip(&self.found_in);
        let log_of_run: HashMap<_, _> =
            entries().filter_map(|(entry, log)| Some((&entry.run_id, log.as_ref()?))).collect();
        let problem = |SignedEntry { link, run_id }: &SignedEntry| {
            let (log, doubt) = match log_of_run.get(run_id) {
                Some(log) => (*log, ""),
                None => {
                    (self.log_of_server.get(&link.server)?, "; if that run wrote to another log, check both together")
                }
            };
            let message = format!("entry `{}`, which run `{run_id}` signed, is not in the log{doubt}", link.entry_id);
            Some(Problem { file: log.to_path_buf(), line: 0, kind: "removed-line", message })
        };
        entries().filter(|(_, log)| log.is_none()).filter_map(|(entry, _)| problem(entry)).collect()
    }
}

/// The number of each line of a log's active file, by its digest.
fn line_numbers(log: &Path) -> HashMap<Hash, u64> {
    let lines = File::open(log).into_iter().flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok));
    let digest = |line: Vec<u8>| Hash::of(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line).trim_ascii());
    lines.map(digest).zip(1..).collect()
}
