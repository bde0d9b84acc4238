//! Each run's records: signed, chained from the first to the last, and tied to the checkpoint at both ends.

use std::collections::BTreeMap;
use std::io::{Read, Seek};

use super::checkpoint::Tree;
use super::conduct::Conduct;
use super::findings::{Findings, Stop, counted};
use super::keys::{Fault, Keys};
use super::lines::each_record;
use super::record::{Record, count, hash};
use super::{Integrity, Place, Topic, Verifier};
use crate::Hash;
use crate::bundle::{part_name, run_stem};

/// A run, as far as its records have been read.
pub(super) struct Run {
    pub tenant: String,
    pub first: Hash,
    pub last: Hash,
    /// Of the last record.
    pub head: Place,
    /// The runs that this one evaluates or replays.
    is_about: Vec<String>,
}

impl<R: Read + Seek> Verifier<'_, R> {
    pub(super) fn check_runs(&mut self, tree: &Tree, keys: &Keys) -> Result<Vec<Run>, Stop> {
        let mut files: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for name in self.bundle.names_in("runs/") {
            files.entry(name.split('.').next().unwrap_or_default().to_owned()).or_default().push(name);
        }
        let runs = files.iter().map(|(stem, names)| self.check_run(stem, names, tree, keys));
        let runs = runs.collect::<Result<Vec<_>, _>>()?;
        if !self.findings.has_failed() {
            let which = match &runs[..] {
                [only] => format!("run {} of tenant {}", only.head.run_id, only.tenant),
                _ => counted(runs.len(), "run"),
            };
            let records = counted(runs.iter().map(|run| run.head.run_seq as usize + 1).sum(), "record");
            self.findings
                .pass(Topic::Signatures, format_args!("{records}, each signed by a key in force at its place"));
            self.findings.pass(Topic::RunChain, format_args!("{which}, unbroken from the first record on"));
            self.findings.pass(Topic::Inclusion, "the first and last record of each run are in the checkpointed log");
            self.totals.report(&mut self.findings);
        }
        Ok(runs)
    }

    fn check_run(&mut self, stem: &str, names: &[String], tree: &Tree, keys: &Keys) -> Result<Run, Stop> {
        self.check_part_names(stem, names)?;
        let (mut run, mut conduct, mut is_sound) = (None, Conduct::default(), true);
        for name in names {
            let mut is_empty = true;
            let take = |record: &Record<'_>, fault: Option<Fault>, findings: &mut Findings| {
                fault.inspect(|fault| findings.about(record, Topic::Signatures, fault));
                is_empty = false;
                is_sound &= follow(&mut run, record, tree, findings) && fault.is_none();
                // What a broken run seems to say is noise.
                if is_sound {
                    self.log.see(record, findings);
                    conduct.see(record, &mut self.totals, &mut self.grounds, findings);
                    self.content.see(record, findings);
                }
            };
            self.bundle.stream(name, |content| each_record(name, content, keys, &mut self.findings, take))?.0?;
            if is_empty {
                return Err(self.findings.stop(Topic::RunChain, format_args!("`{name}` holds no records")));
            }
        }
        let run = run.ok_or(Stop::Failed)?;
        run.finish(stem, tree, &mut self.findings);
        if is_sound {
            conduct.finish(&run.head, &mut self.totals, &mut self.findings);
        }
        Ok(run)
    }

    fn check_part_names(&mut self, stem: &str, names: &[String]) -> Result<(), Stop> {
        if names == [format!("{stem}.jsonl")] {
            return Ok(());
        }
        let mut expected = (1..).map(|number| part_name(stem, number)).zip(names);
        if let Some((expected, found)) = expected.find(|(expected, found)| expected != *found) {
            return Err(self.findings.stop(Topic::Parts, format_args!("`{found}` stands where `{expected}` should")));
        }
        self.findings.pass(Topic::Parts, "the parts of each long run are numbered without a gap");
        Ok(())
    }
}

/// Takes `record` as the run's next, and says whether it is.
fn follow(run: &mut Option<Run>, record: &Record<'_>, tree: &Tree, findings: &mut Findings) -> bool {
    let problem = break_before(run.as_ref(), record).or_else(|| wrong_head(record));
    problem.as_ref().inspect(|problem| findings.about(record, Topic::RunChain, problem));
    match run {
        Some(run) => run.advance(record),
        None => {
            if !tree.includes(record) {
                findings.about(record, Topic::Inclusion, "the run's first record has no proof that holds");
            }
            *run = Some(Run::starting_at(record));
        }
    }
    problem.is_none()
}

fn break_before(run: Option<&Run>, record: &Record<'_>) -> Option<String> {
    let here = &record.position;
    let (due, last) = run.map_or((0, Hash::ZERO), |run| (run.head.run_seq + 1, run.last));
    Some(match run {
        Some(run) if (here.tenant, here.run_id) != (&run.tenant, &run.head.run_id) => "it is from another run".into(),
        Some(run) if run.is_final() => "it comes after the run's final record".into(),
        _ if here.run_seq != due => format!("it stands where run_seq {due} should"),
        _ if here.run_prev_hash != last => "it does not follow the record before it".into(),
        Some(run) if here.seq <= run.head.seq => "it is earlier in the log than the record before it".into(),
        _ => return None,
    })
}

fn wrong_head(record: &Record<'_>) -> Option<String> {
    let named = || (count(record.data.get("head_run_seq")) + 1, hash(record.data.get("head_hash")));
    let is_wrong = record.kind == "run.final" && named() != (record.position.run_seq, record.position.run_prev_hash);
    is_wrong.then(|| "the head that it names is not the record before it".to_owned())
}

impl Run {
    pub fn is_final(&self) -> bool {
        self.head.event_type == "run.final"
    }

    fn starting_at(record: &Record<'_>) -> Self {
        let links = ["analyzes", "replay_of"].into_iter().filter(|_| record.kind == "run.registered");
        Self {
            tenant: record.position.tenant.to_owned(),
            first: record.hash,
            last: record.hash,
            head: record.place(),
            is_about: links.filter_map(|link| record.data.get(link).as_str()).map(str::to_owned).collect(),
        }
    }

    fn advance(&mut self, record: &Record<'_>) {
        (self.last, self.head.seq, self.head.run_seq) = (record.hash, record.position.seq, record.position.run_seq);
        record.kind.clone_into(&mut self.head.event_type);
    }

    fn finish(&self, stem: &str, tree: &Tree, findings: &mut Findings) {
        if !tree.includes_hash(self.head.seq, &self.last) {
            let problem = "the run's last record has no proof that holds, so later ones may have been cut off";
            findings.at(self.head.clone(), Topic::Inclusion, problem);
        }
        if stem != run_stem(&self.tenant, &self.head.run_id) {
            findings.add(Topic::RunChain, format_args!("`{stem}` is not the file of run {}", self.head.run_id));
        }
        if !self.is_final() {
            findings.at(self.head.clone(), Topic::OpenRuns, "the run has no final record after this one");
        }
    }
}

/// Whether these are one run, and others of its tenant that evaluate or replay it.
pub(super) fn are_about_one(runs: &[Run]) -> bool {
    let mut mains = runs.iter().filter(|run| run.is_about.is_empty());
    let (Some(main), None) = (mains.next(), mains.next()) else { return runs.len() == 1 };
    let mut others = runs.iter().filter(|run| !run.is_about.is_empty());
    others.all(|run| run.tenant == main.tenant && run.is_about.contains(&main.head.run_id))
}

/// The verdict on these runs, if nothing is found against them.
pub(super) fn integrity(runs: &[Run]) -> Integrity {
    match (runs, runs.iter().filter(|run| !run.is_final()).count()) {
        (_, 0) => Integrity::Verified,
        ([only], _) => Integrity::VerifiedToHead(only.head.run_seq),
        (_, open) => Integrity::VerifiedWithOpenRuns(open),
    }
}
