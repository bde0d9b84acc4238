//! The verifier. It trusts nothing in a bundle, and reads it once, as a stream.

mod assurance;
mod checkpoint;
mod conduct;
mod content;
mod findings;
mod keys;
mod lines;
mod log;
mod record;
mod report;
mod run_set;
mod runs;
mod shares;
#[cfg(test)]
mod tests;
mod topic;

use std::io::{Read, Seek};

pub use assurance::{Assurance, Level};
pub use report::{Check, Failure, Integrity, Place, Report, Status};
pub use shares::Share;
pub use topic::Topic;

use self::findings::{Findings, Stop};
use crate::bundle::{BundleReader, RUN_SET, ReadError, policy_name};
use crate::disclosure::Disclosure;
use crate::event::Event;
use crate::json::{Document, Json};
use crate::trust::Trust;

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// Without it, a bundle can fail but never verify.
    pub trust: Option<&'a Trust>,
    pub disclosure: Option<&'a Disclosure>,
    /// Whether a warning makes the exit code 3.
    pub strict: bool,
}

/// A bundle in which no check failed. Whether it is also verified, its report says.
pub struct IntactBundle {
    pub report: Report,
    /// Those of its runs, in the order of the log.
    pub events: Vec<Event>,
}

/// Verifies a bundle from a file, or from bytes in a [`std::io::Cursor`].
pub fn verify(bundle: impl Read + Seek, options: Options<'_>) -> Report {
    examine(bundle, options, false).0
}

/// Verifies a bundle and keeps its events. A bundle that fails gives only its report.
pub fn open(bundle: impl Read + Seek, options: Options<'_>) -> Result<IntactBundle, Box<Report>> {
    match examine(bundle, options, true) {
        (report, Some(mut events)) if report.failures.is_empty() => {
            events.sort_by_key(|event| event.seq);
            Ok(IntactBundle { report, events })
        }
        (report, _) => Err(Box::new(report)),
    }
}

struct Verifier<'a, R> {
    bundle: BundleReader<R>,
    options: Options<'a>,
    findings: Findings,
    grounds: assurance::Grounds,
    log: log::Log,
    totals: conduct::Totals,
    content: content::Content<'a>,
    share: Option<Share>,
}

fn examine(source: impl Read + Seek, options: Options<'_>, keep_events: bool) -> (Report, Option<Vec<Event>>) {
    let bundle = match BundleReader::open(source) {
        Ok(bundle) => bundle,
        Err(error) => return (unread(&error), None),
    };
    let (findings, grounds, log, totals) = Default::default();
    let content = content::Content::new(options.disclosure, keep_events);
    let mut verifier = Verifier { bundle, options, findings, grounds, log, totals, content, share: None };
    let outcome = verifier.check_all();
    let Verifier { bundle, mut findings, grounds, content, share, .. } = verifier;
    match &outcome {
        Ok(_) | Err(Stop::Failed) => {}
        Err(Stop::Read(missing @ ReadError::Missing(_))) => findings.add(Topic::Structure, missing),
        Err(Stop::Read(error)) => return (unread(error), None),
    }
    // The manifest comes last, so that the first failure names the record and not just its file.
    bundle.differences().for_each(|difference| findings.add(Topic::Manifest, difference));
    if outcome.is_ok() {
        findings.pass(Topic::Manifest, "the files are exactly those listed");
    }
    let report = Report::new(findings, outcome.unwrap_or(Integrity::Failed), grounds.assurance(), options.strict);
    (Report { share, ..report }, content.events)
}

fn unread(error: &ReadError) -> Report {
    match error {
        ReadError::Newer(_) => Report::of_one(Topic::NotChecked, error, Integrity::Unverifiable(error.to_string())),
        _ => Report::unusable(Topic::Readable, error),
    }
}

impl<R: Read + Seek> Verifier<'_, R> {
    fn check_all(&mut self) -> Result<Integrity, Stop> {
        let tree = self.check_checkpoint()?;
        let keys = self.check_keys(&tree)?;
        let runs = self.check_runs(&tree, &keys)?;
        if self.bundle.has(RUN_SET) {
            self.check_run_set(&tree, &keys, &runs)?;
        } else if !runs::are_about_one(&runs) {
            self.findings.add(Topic::Structure, "it must hold one run, one run with those about it, or a run-set");
        }
        if self.findings.has_failed() {
            return Err(Stop::Failed);
        }
        self.log.finish(&mut self.findings);
        self.content.finish(&mut self.findings);
        self.check_other_files(tree.checkpoint.size)?;
        Ok(runs::integrity(&runs))
    }

    /// A file that nothing signs must not ride along in a verified bundle.
    fn check_other_files(&mut self, tree_size: u64) -> Result<(), Stop> {
        let anchors = [format!("rekor/{tree_size}.json"), format!("tsa/{tree_size}.tsr")];
        let mut policies = 0;
        for name in self.bundle.unread() {
            let is_policy = name.starts_with("policies/");
            if !is_policy && !anchors.contains(&name) {
                return Err(self.findings.stop(Topic::Structure, format_args!("`{name}` has no place in a bundle")));
            }
            if name != policy_name(&self.bundle.digest(&name)?) && is_policy {
                return Err(self.findings.stop(Topic::Policies, format_args!("`{name}` is not named by its digest")));
            }
            policies += usize::from(is_policy);
        }
        if policies > 0 {
            self.findings.pass(
                Topic::Policies,
                format_args!("{}, each named by its digest", findings::counted(policies, "file")),
            );
        }
        Ok(())
    }

    fn read_json<T>(&mut self, name: &str, read: impl FnOnce(Json<'_>) -> Option<T>) -> Result<T, Stop> {
        let text = self.bundle.read(name)?;
        let document = Document::parse(&text).map_err(|error| error.to_string());
        let value = document
            .and_then(|document| read(document.root()).ok_or_else(|| "a member is missing or malformed".into()));
        value.map_err(|problem| self.findings.stop(Topic::Structure, format_args!("`{name}`: {problem}")))
    }
}
