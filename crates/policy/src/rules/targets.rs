//! The keys of a rule that match what a call does: `runs`, `writes`, `sql` and the like.

use super::error::Fault;
use super::spec::RuleSpec;
use crate::actions::{Access, Actions, Hazard};
use crate::pattern::{CommandPatterns, NamePatterns, PathPatterns};

const MAX_FINDINGS: usize = 3;
const MAX_FINDING_LENGTH: usize = 200;

pub(super) struct Targets(Vec<Target>);

enum Target {
    Runs(CommandPatterns),
    Calls(CommandPatterns),
    Files(&'static [Access], PathPatterns),
    Sql(NamePatterns),
    Hosts(NamePatterns),
    Hazards(Vec<Hazard>),
}

/// Hears of each action that a target looks at: whether it matches, and how to describe it.
type Listener<'a> = dyn FnMut(bool, &dyn Fn() -> String) + 'a;

impl Targets {
    pub fn new(spec: &RuleSpec) -> Result<Self, Fault> {
        let targets = spec.targets().map(|(key, patterns)| {
            Target::new(key, patterns.get_ref().as_slice()).map_err(|cause| Fault::at(patterns, cause))
        });
        targets.collect::<Result<_, _>>().map(Self)
    }

    /// Describes the actions that match, if any does. A rule with no such keys matches every call.
    pub fn find(&self, actions: &Actions) -> Option<Vec<String>> {
        let mut findings = Vec::new();
        self.visit(actions, &mut |matches, describe| {
            if matches && findings.len() < MAX_FINDINGS {
                findings.push(shortened(describe()));
            }
        });
        (self.0.is_empty() || !findings.is_empty()).then_some(findings)
    }

    /// Whether all that the keys look at matches. Allowing `npm test` must not allow `npm test; anything`.
    pub fn cover(&self, actions: &Actions) -> bool {
        let (mut any, mut all) = (false, actions.hazards.is_empty());
        self.visit(actions, &mut |matches, _| (any, all) = (true, all && matches));
        self.0.is_empty() || (any && all)
    }

    fn visit(&self, actions: &Actions, listener: &mut Listener<'_>) {
        for target in &self.0 {
            target.visit(actions, listener);
        }
    }
}

impl Target {
    fn new(key: &str, patterns: &[String]) -> Result<Self, String> {
        use Access::{Delete, Read, Show, Upload, Wipe, Write};
        let files = |accesses| PathPatterns::new(patterns).map(|patterns| Self::Files(accesses, patterns));
        match key {
            "runs" => CommandPatterns::of_programs(patterns).map(Self::Runs),
            "calls" => CommandPatterns::of_names(patterns).map(Self::Calls),
            "sql" => Ok(Self::Sql(NamePatterns::new(patterns))),
            "hosts" => Ok(Self::Hosts(NamePatterns::new(patterns))),
            "hazards" => patterns.iter().map(|name| Hazard::named(name)).collect::<Result<_, _>>().map(Self::Hazards),
            "reads" => files(&[Read, Upload]),
            "shows" => files(&[Show]),
            "writes" => files(&[Write]),
            "deletes" => files(&[Delete, Wipe]),
            "wipes" => files(&[Wipe]),
            "uploads" => files(&[Upload]),
            _ => files(&[Read, Write, Delete, Wipe, Upload]),
        }
    }

    fn visit(&self, actions: &Actions, listener: &mut Listener<'_>) {
        match self {
            Self::Runs(patterns) => {
                actions.commands.iter().for_each(|it| listener(patterns.matches(it), &|| format!("runs `{it}`")));
            }
            Self::Calls(patterns) => {
                let calls = actions.calls.iter();
                calls.for_each(|it| listener(patterns.matches(it), &|| format!("calls `{}`", it.program)));
            }
            Self::Files(accesses, patterns) => {
                for (access, path) in actions.files.iter().filter(|(access, _)| accesses.contains(access)) {
                    listener(patterns.matches(path), &|| format!("{access} `{path}`"));
                }
            }
            Self::Sql(patterns) => {
                actions.sql.iter().for_each(|it| listener(patterns.matches(it), &|| format!("runs SQL: {it}")));
            }
            Self::Hosts(patterns) => {
                actions.hosts.iter().for_each(|it| listener(patterns.matches(it), &|| format!("contacts `{it}`")));
            }
            Self::Hazards(wanted) => {
                actions.hazards.iter().for_each(|(hazard, what)| listener(wanted.contains(hazard), &|| what.clone()));
            }
        }
    }
}

fn shortened(mut text: String) -> String {
    if text.len() > MAX_FINDING_LENGTH {
        text.truncate(text.floor_char_boundary(MAX_FINDING_LENGTH));
        text.push('…');
    }
    text
}
