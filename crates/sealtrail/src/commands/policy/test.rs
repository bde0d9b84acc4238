//! `policy test`: runs the cases that are kept beside the rules.

use anyhow::ensure;
use sealtrail_policy::{Call, Case, Decision, Policy, Verdict};
use sealtrail_text::printable;
use serde::Serialize;

use super::surroundings::Surroundings;
use crate::output::{Outcome, Output, answer};

#[derive(Serialize)]
struct Report<'a> {
    passed: usize,
    failed: Vec<Failure<'a>>,
}

#[derive(Serialize)]
struct Failure<'a> {
    line: usize,
    name: &'a str,
    expected: Decision,
    expected_rule: Option<&'a str>,
    got: Verdict,
}

pub fn run(policy: &Policy, output: Output) -> Outcome {
    let cases = policy.cases();
    ensure!(!cases.is_empty(), "the policy has no cases; add a `[[test]]` table with `tool`, `args` and `expect`");
    let surroundings = Surroundings::of_this_process()?;
    let failed: Vec<_> = cases.iter().filter_map(|case| failure(policy, &surroundings, case)).collect();
    let report = Report { passed: cases.len() - failed.len(), failed };
    output.print(&report, |out| {
        for Failure { line, name, expected, expected_rule, got } in &report.failed {
            let from = expected_rule.map(|rule| format!(" from {rule}")).unwrap_or_default();
            let rules = if got.rule_ids.is_empty() { "no rule".to_owned() } else { got.rule_ids.join(", ") };
            let text = format!("line {line}: {name}: expected {expected}{from}, got {} from {rules}", got.decision);
            writeln!(out, "{}", printable(&text))?;
        }
        writeln!(out, "{} passed, {} failed", report.passed, report.failed.len())
    })?;
    answer(report.failed.is_empty())
}

fn failure<'a>(policy: &Policy, surroundings: &Surroundings, case: &'a Case) -> Option<Failure<'a>> {
    let got = policy.evaluate(&surroundings.complete(Call {
        tool: &case.tool,
        args: &case.args,
        cwd: case.cwd.as_deref(),
        agent: case.agent.as_deref().unwrap_or_default(),
        principal: case.principal.as_deref(),
        tenant: case.tenant.as_deref().unwrap_or_default(),
        ..Call::default()
    }));
    let passes = got.decision == case.expect && case.rule.iter().all(|rule| got.rule_ids.contains(rule));
    let name = case.name.as_deref().unwrap_or(&case.tool);
    (!passes).then_some(Failure {
        line: case.line,
        name,
        expected: case.expect,
        expected_rule: case.rule.as_deref(),
        got,
    })
}
