//! `approvals list|show|approve|reject`.

use std::io::{self, Write};

use sealtrail_evidence::event::ApprovalId;
use sealtrail_protocol::messages::{AnswerApproval, ApprovalDetail, ApprovalState, Approvals, Choice, ShowApproval};
use sealtrail_text::printable;

use super::ask;
use crate::output::{Outcome, Output, table, to_seconds};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List the calls that wait, newest first
    List {
        /// Also those that were answered, used, cancelled or expired
        #[arg(long)]
        all: bool,
        #[arg(long, default_value_t = 100)]
        limit: usize,
    },
    /// Show the signer's copy of a call, and why it waits
    Show { id: String },
    /// Let the call run, once, with exactly these arguments
    Approve(Answer),
    /// Refuse the call
    Reject(Answer),
}

#[derive(clap::Args)]
pub struct Answer {
    /// The approval's id, or the start of it
    id: String,
    /// For the record. The model reads the reason for a rejection
    #[arg(long)]
    reason: Option<String>,
}

impl Command {
    pub fn run(self, output: Output) -> Outcome {
        match self {
            Self::List { all, limit } => {
                ask(output, &Approvals { all, limit: Some(limit) }, |out, found| list(out, &found.approvals))
            }
            Self::Show { id } => ask(output, &ShowApproval { id }, show),
            Self::Approve(answer) => answer.send(output, Choice::Approve),
            Self::Reject(answer) => answer.send(output, Choice::Reject),
        }
    }
}

impl Answer {
    fn send(self, output: Output, decision: Choice) -> Outcome {
        let answer = AnswerApproval {
            approval_id: ApprovalId(self.id),
            decision,
            reason: self.reason,
            channel: Some("cli".to_owned()),
        };
        ask(output, &answer, |out, status| match decision {
            Choice::Approve => writeln!(out, "Approved {}. The call may now run once.", status.approval_id),
            Choice::Reject => writeln!(out, "Rejected {}.", status.approval_id),
        })
    }
}

fn list(out: &mut dyn Write, approvals: &[ApprovalDetail]) -> io::Result<()> {
    if approvals.is_empty() {
        return writeln!(out, "No call waits for approval.");
    }
    let row = |ApprovalDetail { summary, agent, requested_at, .. }: &ApprovalDetail| {
        [
            summary.approval_id.to_string(),
            summary.state.to_string(),
            to_seconds(requested_at),
            agent.clone(),
            summary.tool.clone(),
            summary.rule_ids.join(", "),
        ]
    };
    table(out, ["APPROVAL", "STATE", "ASKED", "AGENT", "TOOL", "RULE"], approvals.iter().map(row))?;
    writeln!(out, "\n`sealtrail approvals show ID` gives a call's arguments.")
}

fn show(out: &mut dyn Write, approval: &ApprovalDetail) -> io::Result<()> {
    let summary = &approval.summary;
    let is_waiting = summary.state == ApprovalState::Requested;
    let lines = [
        ("Approval", Some(format!("{} ({})", summary.approval_id, summary.state))),
        ("Tool", Some(summary.tool.clone())),
        ("Arguments", Some(approval.args.clone().unwrap_or_else(|| "no longer stored".to_owned()))),
        ("Rule", Some(summary.rule_ids.join(", "))),
        ("Why", approval.rule_reason.clone()),
        ("Agent says", approval.agent_reason.as_ref().map(|reason| format!("(unverified) {reason}"))),
        ("Asked by", Some(format!("{} ({}), tenant {}", approval.agent, summary.requester, approval.tenant))),
        ("Run", Some(summary.run_id.to_string())),
        ("Asked at", Some(to_seconds(&approval.requested_at))),
        ("Expires at", is_waiting.then(|| to_seconds(&summary.expires_at))),
        ("Answered by", approval.approver.clone()),
        ("They said", approval.approver_reason.clone()),
    ];
    for (label, text) in lines {
        text.iter().try_for_each(|text| writeln!(out, "{label:<12} {}", printable(text)))?;
    }
    match is_waiting {
        true => writeln!(
            out,
            "\nAnswer with `sealtrail approvals approve {0}` or `sealtrail approvals reject {0}`.",
            summary.approval_id
        ),
        false => Ok(()),
    }
}
