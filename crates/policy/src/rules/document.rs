//! Reads a policy file and merges it with the packs that it extends.

use std::collections::HashSet;
use std::path::Path;

use serde::Serialize;
use toml::Spanned;

use super::error::{Fault, PolicyError, line_at};
use super::spec::{Case, FileSpec, RuleSnapshot, RuleSpec};
use super::{Rule, packs};
use crate::Decision;

const VERSION: u32 = 1;
const MAX_ID_LENGTH: usize = 64;

pub(crate) struct Document {
    pub default: Decision,
    pub projects: Vec<String>,
    pub rules: Vec<Rule>,
    pub cases: Vec<Case>,
    pub snapshot: Vec<u8>,
}

#[derive(Serialize)]
struct Snapshot<'a> {
    version: u32,
    default: Decision,
    projects: &'a [String],
    rules: Vec<RuleSnapshot<'a>>,
}

/// A rule in effect, and the built-in one that it overrides.
struct Merged {
    spec: RuleSpec,
    built_in: Option<RuleSpec>,
}

impl Document {
    pub fn parse(text: &str, path: &Path) -> Result<Self, PolicyError> {
        Self::read(text).map_err(|fault| fault.locate(path, text))
    }

    fn read(text: &str) -> Result<Self, Fault> {
        let file: FileSpec = toml::from_str(text)?;
        if let Some(version) = file.version.filter(|version| *version.get_ref() != VERSION) {
            let cause = format!("this Sealtrail reads policies of version {VERSION}, not `{version}`; upgrade it");
            return Err(Fault::at(&version, cause));
        }
        check_ids(&file.rule)?;
        let projects = file.projects.into_iter().map(project).collect::<Result<Vec<_>, _>>()?;
        let merged = merge(file.rule, packs::rules(file.extends.as_deref())?)?;
        let rules =
            merged.iter().map(|rule| Rule::new(&rule.spec, rule.built_in.as_ref())).collect::<Result<_, _>>()?;
        let shown = merged.iter().map(|rule| rule.spec.snapshot(rule.built_in.as_ref().filter(|_| rule.is_partial())));
        let snapshot =
            Snapshot { version: VERSION, default: file.default, projects: &projects, rules: shown.collect() };
        let snapshot = serde_json::to_vec(&snapshot).map_err(|error| Fault { offset: 0, cause: error.to_string() })?;
        let located = |case: Spanned<Case>| Case { line: line_at(text, case.span().start), ..case.into_inner() };
        let cases = file.test.into_iter().map(located).collect();
        Ok(Self { default: file.default, projects, rules, cases, snapshot })
    }
}

impl Merged {
    fn is_partial(&self) -> bool {
        self.spec.tool.is_some() || self.spec.when.is_some()
    }
}

fn check_ids(rules: &[RuleSpec]) -> Result<(), Fault> {
    let mut seen = HashSet::new();
    for RuleSpec { id, .. } in rules {
        let text = id.get_ref();
        if text.trim().is_empty() || text.chars().count() > MAX_ID_LENGTH {
            return Err(Fault::at(id, format!("a rule's id must have 1 to {MAX_ID_LENGTH} characters")));
        }
        if !seen.insert(text) {
            return Err(Fault::at(id, format!("two rules have the id `{text}`; rename one")));
        }
    }
    Ok(())
}

fn project(folder: Spanned<String>) -> Result<String, Fault> {
    if crate::actions::is_rooted(folder.get_ref()) {
        return Ok(folder.into_inner());
    }
    Err(Fault::at(&folder, format!("the project `{folder}` must be an absolute path, or start with `~`")))
}

/// The file's rules come first, so that among equals their reason is the one given.
fn merge(own: Vec<RuleSpec>, mut built_in: Vec<RuleSpec>) -> Result<Vec<Merged>, Fault> {
    let mut merged = Vec::new();
    for spec in own {
        if let Some(index) = built_in.iter().position(|rule| rule.id == spec.id) {
            let overridden = built_in.remove(index);
            merged.push(Merged { spec: spec.inheriting(&overridden), built_in: Some(overridden) });
        } else if spec.tool.is_some() || spec.when.is_some() || spec.limit.is_some() || spec.targets().next().is_some()
        {
            merged.push(Merged { spec, built_in: None });
        } else {
            let cause = format!(
                "the rule `{}` selects no calls and overrides no built-in rule; \
                 give it `tool = \"*\"` for every call, or an id from `sealtrail policy show`",
                spec.id
            );
            return Err(Fault::at(&spec.id, cause));
        }
    }
    merged.extend(built_in.into_iter().map(|spec| Merged { spec, built_in: None }));
    Ok(merged)
}
