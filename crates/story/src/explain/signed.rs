//! The walk's side that reads the signed log.

use std::collections::{BTreeMap, BTreeSet};

use sealtrail_evidence::event::RunId;
use sealtrail_narrative::Run;
use sealtrail_protocol::ClientError;
use sealtrail_protocol::messages::{Follow, Key, MOST_KEYS_A_REQUEST, Match, ReadRecords, part_of};

use super::Error;
use super::walk::Walk;
use crate::runs::records;

/// Runs that hold only an eval or a rollout count too.
const MOST_RUNS: usize = 200;
const MOST_CALLS: usize = 200_000;
const CONTENT_BYTES: usize = 2000;

#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct RunName {
    pub tenant: String,
    pub run_id: RunId,
}

pub struct Fetched {
    pub run: Run,
    /// The id that was asked about names this run as a whole, or an ancestor of it.
    pub is_subject: bool,
    extent: Extent,
}

pub enum Extent {
    Whole,
    /// Of a long run, the calls that have a record at one of these `seq`s.
    Around(BTreeSet<u64>),
}

impl From<&Match> for RunName {
    fn from(found: &Match) -> Self {
        Self { tenant: found.tenant.clone(), run_id: found.run_id.clone() }
    }
}

impl Walk<'_> {
    /// Adds the calls that have these ids, with their runs. Gives the `seq`s of the records that matched.
    pub fn follow(&mut self, keys: &[Key]) -> Result<BTreeSet<u64>, Error> {
        let new: Vec<_> = keys.iter().filter(|key| self.followed.insert(key)).cloned().collect();
        let matches = self.matches(&new, self.tenant.clone())?;
        by_run(&matches).into_iter().try_for_each(|(name, seqs)| self.fetch(&name, Extent::Around(seqs)))?;
        Ok(matches.iter().map(|found| found.seq).collect())
    }

    pub fn matches(&mut self, keys: &[Key], tenant: Option<String>) -> Result<Vec<Match>, ClientError> {
        let mut matches = Vec::new();
        for keys in keys.chunks(MOST_KEYS_A_REQUEST).filter(|_| self.sources.signer.may_have_records()) {
            let found = self.sources.signer.call(&Follow { keys: keys.to_vec(), tenant: tenant.clone() })?;
            if found.cut {
                self.cut.insert(
                    "Its ids are in more signed records than a story holds, so older ones are left out.".into(),
                );
            }
            matches.extend(found.matches);
        }
        Ok(matches)
    }

    /// Adds a run, or more of one that is in the story.
    pub fn fetch(&mut self, name: &RunName, extent: Extent) -> Result<(), Error> {
        let is_subject = matches!(extent, Extent::Whole);
        if let Some(fetched) = self.read(name, extent)? {
            self.runs.insert(name.clone(), fetched);
        }
        self.runs.get_mut(name).into_iter().for_each(|fetched| fetched.is_subject |= is_subject);
        Ok(())
    }

    /// `None` if that would add nothing to the story, or the story is full.
    pub fn read(&mut self, name: &RunName, wanted: Extent) -> Result<Option<Fetched>, Error> {
        let known = self.runs.get(name);
        let extent = match (known.map(|known| &known.extent), wanted) {
            (Some(Extent::Whole), _) => return Ok(None),
            (Some(Extent::Around(had)), Extent::Around(seqs)) if seqs.is_subset(had) => return Ok(None),
            (Some(Extent::Around(had)), Extent::Around(seqs)) => Extent::Around(had | &seqs),
            (_, wanted) => wanted,
        };
        let calls: usize = self.runs.values().map(|fetched| fetched.run.calls.len()).sum();
        if (known.is_none() && self.runs.len() >= MOST_RUNS) || calls >= MOST_CALLS {
            self.cut.insert("It reaches more runs than a story holds. `sealtrail runs` can list them.".into());
            return Ok(None);
        }
        let is_subject = known.is_some_and(|known| known.is_subject);
        let (run, is_whole) = read_run(self.sources.signer, name, &extent, Some(CONTENT_BYTES))?;
        Ok(run.map(|run| Fetched { run, is_subject, extent: if is_whole { Extent::Whole } else { extent } }))
    }
}

/// The run with the most recent match comes first, so that a bound leaves out the oldest.
pub fn by_run(matches: &[Match]) -> Vec<(RunName, BTreeSet<u64>)> {
    let mut runs = BTreeMap::<_, BTreeSet<_>>::new();
    matches.iter().for_each(|found| _ = runs.entry(RunName::from(found)).or_default().insert(found.seq));
    let mut runs: Vec<_> = runs.into_iter().collect();
    runs.sort_by_key(|(_, seqs)| std::cmp::Reverse(seqs.last().copied()));
    runs
}

/// The run, and whether all of its records were read.
pub fn read_run(
    signer: &sealtrail_protocol::Client,
    name: &RunName,
    extent: &Extent,
    content_bytes: Option<usize>,
) -> Result<(Option<Run>, bool), ClientError> {
    let request = ReadRecords {
        run: name.run_id.to_string(),
        tenant: Some(name.tenant.clone()),
        with_content: true,
        content_bytes,
        around: match extent {
            Extent::Whole => None,
            Extent::Around(seqs) => Some(seqs.iter().copied().collect()),
        },
        ..ReadRecords::default()
    };
    let (read, summary) = records(signer, request)?;
    let is_whole = read.len() as u64 >= summary.records;
    let mut run = Run::from_records(&read);
    if let (Some(run), Extent::Around(seqs), false) = (&mut run, extent, is_whole) {
        // Other calls came only because an artifact changed with them.
        let meant = read.iter().filter(|record| seqs.contains(&record.event.seq));
        let parts: BTreeSet<_> = meant.filter_map(|record| part_of(&record.event)).collect();
        run.calls.retain(|call| parts.contains(&*call.tool_call_id));
        run.models.retain(|model| parts.contains(model.exchange_id.as_str()));
        run.calls_left_out = summary.calls.saturating_sub(run.calls.len() as u64);
    }
    Ok((run, is_whole))
}
