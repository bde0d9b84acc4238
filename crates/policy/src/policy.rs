//! A loaded policy, and how its rules combine into one verdict.

use std::path::Path;
use std::{fs, io};

use sha2::{Digest, Sha256};

use crate::rules::{Case, Conditions, Document, PolicyError, Rule, Subject};
use crate::{Call, Decision, Verdict, reader};

pub struct Policy {
    default: Decision,
    projects: Vec<String>,
    rules: Vec<Rule>,
    conditions: Conditions,
    cases: Vec<Case>,
    snapshot: Vec<u8>,
    hash: [u8; 32],
}

impl Policy {
    /// Reads a policy file. A missing one is the default policy.
    pub fn load(path: &Path) -> Result<Self, PolicyError> {
        match fs::read_to_string(path) {
            Ok(text) => Self::parse(&text, path),
            // A link whose target is gone is a policy that cannot be read, and must not loosen into the default.
            Err(error) if error.kind() == io::ErrorKind::NotFound && !path.is_symlink() => Self::parse("", path),
            Err(error) => Err(PolicyError::unreadable(path, &error)),
        }
    }

    /// Reads the text of a policy file. `path` is only for errors.
    pub fn parse(text: &str, path: &Path) -> Result<Self, PolicyError> {
        let Document { default, projects, rules, cases, snapshot } = Document::parse(text, path)?;
        let conditions = Conditions::new(rules.iter().flat_map(Rule::expressions));
        let hash = Sha256::digest(&snapshot).into();
        Ok(Self { default, projects, rules, conditions, cases, snapshot, hash })
    }

    /// The SHA-256 of [`Self::snapshot`].
    pub fn hash(&self) -> [u8; 32] {
        self.hash
    }

    /// The effective rules as one JSON object. The same rules always give the same bytes.
    pub fn snapshot(&self) -> &[u8] {
        &self.snapshot
    }

    /// The file's `[[test]]` tables.
    pub fn cases(&self) -> &[Case] {
        &self.cases
    }

    /// Decides a call. It reads no file and no clock, and keeps no state.
    pub fn evaluate(&self, call: &Call<'_>) -> Verdict {
        let actions = reader::read(call, &self.projects);
        let subject = Subject::new(call, &actions, &self.conditions);
        let mut verdict = Verdict::allow(actions.class);
        for rule in &self.rules {
            rule.apply(&subject, &mut verdict);
        }
        if verdict.rule_ids.is_empty() && self.default != Decision::Allow {
            verdict.decision = self.default;
            verdict.reason = Some(format!("No rule matches this call, and the policy's default is {}.", self.default));
        }
        verdict
    }
}
