//! Sets the versions of one artifact side by side, and says what else changed with each.

mod table;

use std::collections::{BTreeMap, BTreeSet};

use sealtrail_protocol::messages::{IdKind, ListRuns, RunOutcome, RunSummary, Sample};
use sealtrail_protocol::{Client, ClientError};
use serde::Serialize;

pub use self::table::{rows, what_changed};
use crate::runs::each_run;

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub artifact: String,
    /// In the order in which each first ran.
    pub versions: Vec<Version>,
    /// Runs in which the version changed. Their figures belong to no one version, so they are left out.
    pub mixed_runs: u64,
}

#[derive(Debug, Default, Serialize)]
pub struct Version {
    pub version: String,
    pub first_at: String,
    pub runs: u64,
    pub failed_runs: u64,
    pub calls: u64,
    pub failures: u64,
    pub denials: u64,
    pub evals: u64,
    pub evals_passed: u64,
    pub eval_score: Mean,
    /// For each model call.
    pub input_tokens: Mean,
    pub output_tokens: Mean,
    pub model_ms: Mean,
    pub call_ms: Mean,
    /// Against the version before.
    pub changed_with: Vec<Change>,
    /// The other artifacts' versions, by agent and name.
    #[serde(skip)]
    others: BTreeMap<String, BTreeMap<String, BTreeSet<String>>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Mean(pub Sample);

#[derive(Debug, PartialEq, Serialize)]
pub struct Change {
    pub artifact: String,
    pub from: BTreeSet<String>,
    pub to: BTreeSet<String>,
}

/// Compares over the runs that `filter` selects.
pub fn compare(signer: &Client, artifact: &str, mut filter: ListRuns) -> Result<Comparison, ClientError> {
    filter.having.push(IdKind::Artifact.of(&format!("{artifact}=")));
    let (mut by_version, mut mixed_runs) = (BTreeMap::<String, Version>::new(), 0);
    each_run(signer, filter, |mut run| match run.artifacts.remove(artifact) {
        Some(_) if run.changed.contains(artifact) => mixed_runs += 1,
        Some(version) => by_version.entry(version).or_default().add(run),
        None => {}
    })?;
    let mut versions: Vec<_> = by_version.into_iter().map(|(version, rest)| Version { version, ..rest }).collect();
    versions.sort_by(|one, other| one.first_at.cmp(&other.first_at));
    for index in 1..versions.len() {
        versions[index].changed_with = changes(&versions[index - 1], &versions[index]);
    }
    Ok(Comparison { artifact: artifact.to_owned(), versions, mixed_runs })
}

impl Version {
    /// Runs come newest first.
    fn add(&mut self, run: RunSummary) {
        self.runs += 1;
        self.failed_runs += u64::from(run.has(RunOutcome::Failed));
        self.calls += run.calls;
        self.failures += run.failed;
        self.denials += run.denied;
        self.evals += run.measures.eval_passes.n;
        self.evals_passed += run.measures.eval_passes.sum as u64;
        self.eval_score.0.merge(run.measures.eval_scores);
        self.input_tokens.0.merge(run.measures.input_tokens);
        self.output_tokens.0.merge(run.measures.output_tokens);
        self.model_ms.0.merge(run.measures.model_ms);
        self.call_ms.0.merge(run.measures.call_ms);
        self.first_at = run.started_at;
        let others = self.others.entry(run.agent).or_default();
        run.artifacts.into_iter().for_each(|(name, version)| _ = others.entry(name).or_default().insert(version));
    }

    fn others_of(&self, is_counted: impl Fn(&str) -> bool) -> BTreeMap<&str, BTreeSet<String>> {
        let mut others = BTreeMap::<_, BTreeSet<_>>::new();
        for (name, versions) in self.others.iter().filter(|(agent, _)| is_counted(agent)).flat_map(|(_, all)| all) {
            others.entry(name.as_str()).or_default().extend(versions.iter().cloned());
        }
        others
    }
}

/// Each agent has tools of its own, so only those that ran both versions are compared, if any did.
fn changes(before: &Version, after: &Version) -> Vec<Change> {
    let ran_both = |agent: &str| before.others.contains_key(agent) && after.others.contains_key(agent);
    let has_common = before.others.keys().any(|agent| ran_both(agent));
    let [before, after] = [before, after].map(|version| version.others_of(|agent| !has_common || ran_both(agent)));
    let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let change = |name: &&str| {
        let [from, to] = [&before, &after].map(|others| others.get(name).cloned().unwrap_or_default());
        (from != to).then(|| Change { artifact: (*name).to_owned(), from, to })
    };
    names.into_iter().filter_map(change).collect()
}

impl Serialize for Mean {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serde_json::json!({ "mean": self.0.mean(), "n": self.0.n }).serialize(serializer)
    }
}
