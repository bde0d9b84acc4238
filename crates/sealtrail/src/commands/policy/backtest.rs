//! `policy backtest`: which recorded calls another policy would decide differently.

use std::io::{self, Write};

use anyhow::Result;
use sealtrail_evidence::event::{self, Body};
use sealtrail_policy::{Call, Decision, Policy, Replay, Verdict};
use sealtrail_protocol::Client;
use sealtrail_protocol::messages::{ListRuns, ReadRecord, ReadRecords, RunSummary};
use sealtrail_text::mend_surrogates;
use serde::Serialize;

use super::surroundings::Surroundings;
use crate::output::{Outcome, Output, answer, table};
use crate::progress;

#[derive(Default, Serialize)]
struct Report {
    checked: usize,
    /// Calls whose arguments were not kept whole, or have been erased.
    unavailable: usize,
    changed: Vec<Change>,
}

#[derive(Serialize)]
struct Change {
    #[serde(flatten)]
    call: Recorded,
    #[serde(flatten)]
    verdict: Verdict,
}

#[derive(Serialize)]
struct Recorded {
    run_id: String,
    tool_call_id: String,
    decision_id: String,
    tool: String,
    was: Decision,
}

struct Backtest<'a> {
    replay: Replay<'a, Recorded>,
    surroundings: Surroundings,
    report: Report,
}

pub fn run(policy: &Policy, output: Output) -> Outcome {
    let surroundings = Surroundings::of_this_process()?;
    let mut backtest = Backtest { replay: Replay::new(policy), surroundings, report: Report::default() };
    let client = Client::from_env()?;
    let mut runs = Vec::new();
    sealtrail_story::runs::each_run(&client, ListRuns::default(), |run| runs.push(run))?;
    progress::waiting("Replaying", || runs.iter().try_for_each(|run| backtest.add_run(&client, run)))?;
    let Backtest { replay, mut report, .. } = backtest;
    let changed = replay.verdicts().filter(|(call, verdict)| call.was != verdict.decision);
    report.changed = changed.map(|(call, verdict)| Change { call, verdict }).collect();
    output.print(&report, |out| describe(out, &report))?;
    answer(true)
}

impl Backtest<'_> {
    fn add_run(&mut self, client: &Client, run: &RunSummary) -> Result<()> {
        let (id, tenant) = (run.run_id.to_string(), Some(run.tenant.clone()));
        let mut request = ReadRecords { run: id, tenant, with_content: true, ..ReadRecords::default() };
        loop {
            let page = client.call(&request)?;
            page.records.into_iter().try_for_each(|record| self.add(run, record))?;
            let Some(next) = page.next_seq else { return Ok(()) };
            request.from_seq = next;
        }
    }

    fn add(&mut self, run: &RunSummary, ReadRecord { event, content, .. }: ReadRecord) -> Result<()> {
        let Body::Decision(decided) = event.body else { return Ok(()) };
        // A halt, a repeated effect or a spent approval is the signer's doing, under any policy.
        if decided.rule_ids.iter().any(|id| id.starts_with("ST-") || id.starts_with("TK-")) {
            return Ok(());
        }
        let Some(content) = content.filter(|content| !content.cut) else {
            self.report.unavailable += 1;
            return Ok(());
        };
        let (args, place) = (
            serde_json::from_slice(&mend_surrogates(content.json.get().as_bytes()))?,
            content.place.unwrap_or_default(),
        );
        let call = Call {
            tool: &decided.tool,
            args: &args,
            class_hint: None,
            cwd: place.cwd.as_deref(),
            home: place.home.as_deref(),
            project: place.project.as_deref(),
            sealtrail_home: self.surroundings.sealtrail_home.as_deref(),
            agent: &run.agent,
            principal: run.principal.as_deref(),
            tenant: &run.tenant,
        };
        let recorded = Recorded {
            run_id: run.run_id.to_string(),
            tool_call_id: decided.tool_use_id.to_string(),
            decision_id: decided.decision_id.to_string(),
            tool: decided.tool.clone(),
            was: match decided.decision {
                event::Decision::Allow => Decision::Allow,
                event::Decision::Flag => Decision::Flag,
                event::Decision::Ask => Decision::Ask,
                event::Decision::Deny => Decision::Deny,
            },
        };
        self.replay.add(recorded, &call, &run.run_id.to_string(), event.ts.parse()?);
        self.report.checked += 1;
        Ok(())
    }
}

fn describe(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    if !report.changed.is_empty() {
        let rows = report.changed.iter().map(|Change { call, verdict }| {
            let (was, now) = (call.was.to_string(), verdict.decision.to_string());
            [call.decision_id.clone(), call.tool.clone(), was, now, verdict.rule_ids.join(", ")]
        });
        table(out, ["DECISION", "TOOL", "WAS", "WOULD BE", "RULES"], rows)?;
        writeln!(out)?;
    }
    writeln!(out, "{} of {} recorded calls would change.", report.changed.len(), report.checked)?;
    if report.unavailable > 0 {
        writeln!(out, "{} more could not be checked: their arguments are not kept in full.", report.unavailable)?;
    }
    Ok(())
}
