//! One rule, ready to match: which calls it selects, and what it then adds to the verdict.

use toml::Spanned;

use super::Subject;
use super::condition::{Expression, Failure};
use super::error::Fault;
use super::limit::Limit;
use super::spec::RuleSpec;
use super::targets::Targets;
use crate::pattern::Glob;
use crate::{Charge, Decision, Verdict};

pub(crate) struct Rule {
    id: String,
    decision: Decision,
    reason: Option<String>,
    remedy: Option<String>,
    tools: Option<Vec<Glob>>,
    when: Option<Expression>,
    targets: Targets,
    limit: Option<Limit>,
    /// The built-in rule that this one overrides. It still holds for the calls that this one does not select.
    built_in: Option<Box<Rule>>,
}

impl Rule {
    pub(super) fn new(spec: &RuleSpec, built_in: Option<&RuleSpec>) -> Result<Self, Fault> {
        fn compile<T, U>(
            item: Option<&Spanned<T>>,
            compile: impl Fn(&T) -> Result<U, String>,
        ) -> Result<Option<U>, Fault> {
            item.map(|item| compile(item.get_ref()).map_err(|cause| Fault::at(item, cause))).transpose()
        }
        if let Some(limit) = spec.limit.as_ref().filter(|_| spec.decision == Decision::Allow) {
            return Err(Fault::at(limit, "a limit's decision applies once it is passed: make it deny, ask or flag"));
        }
        Ok(Self {
            id: spec.id.get_ref().clone(),
            decision: spec.decision,
            reason: spec.reason.clone(),
            remedy: spec.remedy.clone(),
            tools: spec.tool.as_ref().map(|tools| tools.get_ref().as_slice().iter().map(|t| tool_glob(t)).collect()),
            when: compile(spec.when.as_ref(), |source| Expression::parse(source))?,
            targets: Targets::new(spec)?,
            limit: compile(spec.limit.as_ref(), Limit::new)?,
            built_in: built_in.map(|spec| Self::new(spec, None).map(Box::new)).transpose()?,
        })
    }

    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.when.iter().chain(self.limit.iter().flat_map(|limit| &limit.sum))
    }

    pub fn apply(&self, subject: &Subject<'_>, verdict: &mut Verdict) {
        match (self.selects(subject), &self.built_in) {
            // Overriding with `allow` switches a built-in rule off. It permits nothing that the default would stop.
            (Ok(true), Some(_)) if self.decision == Decision::Allow => {}
            (Ok(true), _) => self.apply_selected(subject, None, verdict),
            (Ok(false), None) => {}
            (Ok(false), Some(built_in)) => built_in.apply(subject, verdict),
            (Err(_), Some(built_in)) if built_in.decision > self.decision => built_in.apply(subject, verdict),
            (Err(failure), _) => self.apply_selected(subject, Some(failure), verdict),
        }
    }

    fn selects(&self, subject: &Subject<'_>) -> Result<bool, Failure> {
        if self.tools.as_ref().is_some_and(|tools| !tools.iter().any(|glob| glob.matches(subject.call.tool))) {
            return Ok(false);
        }
        self.when.as_ref().map_or(Ok(true), |when| when.holds(subject))
    }

    fn apply_selected(&self, subject: &Subject<'_>, failure: Option<Failure>, verdict: &mut Verdict) {
        let matched = match self.decision {
            Decision::Allow => self.targets.cover(subject.actions).then(Vec::new),
            _ => self.targets.find(subject.actions),
        };
        let Some(findings) = matched else { return };
        let reason = match failure.map_or_else(|| self.charge(subject), Err) {
            Ok(Some(charge)) => return verdict.charges.push(charge),
            Ok(None) => self.reason.clone(),
            Err(failure) if self.decision.stops() => Some(self.unevaluated(&failure)),
            Err(_) => return,
        };
        verdict.add(&self.id, self.decision, reason, self.remedy.clone());
        for finding in findings {
            if !verdict.findings.contains(&finding) {
                verdict.findings.push(finding);
            }
        }
    }

    fn charge(&self, subject: &Subject<'_>) -> Result<Option<Charge>, Failure> {
        let Some(limit) = &self.limit else { return Ok(None) };
        let passed = || format!("This call would pass the limit of {} per {}.", limit.max, limit.per.as_str());
        Ok(Some(Charge {
            rule_id: self.id.clone(),
            per: limit.per,
            window: limit.window,
            amount: limit.amount(subject)?,
            max: limit.max,
            decision: self.decision,
            reason: Some(self.reason.clone().unwrap_or_else(passed)),
            remedy: self.remedy.clone(),
        }))
    }

    fn unevaluated(&self, Failure(why): &Failure) -> String {
        let note = format!("The rule could not be evaluated ({why}), so it counts as matched.");
        self.reason.as_ref().map_or_else(|| note.clone(), |reason| format!("{reason} {note}"))
    }
}

/// Codex tells its hooks of `mcp:my-shop/send-note` as `mcp:my_shop/send_note`, so a rule covers that spelling too.
fn tool_glob(pattern: &str) -> Glob {
    let of_mcp =
        pattern.split('|').filter(|one| one.contains(['-', '.', ' ']) && one.contains('/') && !one.contains('['));
    Glob::new(&of_mcp.fold(pattern.to_owned(), |all, one| format!("{all}|{}", one.replace(['-', '.', ' '], "_"))))
}
