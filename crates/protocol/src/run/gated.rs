//! The three ways in which a call leaves the gate, and what a model is told of each.

use std::fmt;

use sealtrail_evidence::event::{ApprovalId, RunId};

use crate::frame::RunKey;
use crate::messages::{AbandonApproval, Ruling};
use crate::{Client, ClientError};

#[derive(Debug)]
#[must_use]
pub enum Gated {
    Permitted(Permit),
    Held(Held),
    Refused(Refusal),
}

/// Proof that a call may run. Only the gate makes one, and recording the result uses it up.
#[derive(Debug)]
pub struct Permit {
    pub(super) recorded: Option<(RunKey, Ruling)>,
}

impl Permit {
    /// `None` when the call runs under an open fail mode, with no signer to record it.
    pub fn decision(&self) -> Option<(&RunId, &Ruling)> {
        self.recorded.as_ref().map(|(run, ruling)| (&run.run_id, ruling))
    }
}

/// A call that waits for a person. Displays as the words for the model.
#[derive(Clone, Debug)]
pub struct Held {
    pub run: RunKey,
    pub approval_id: ApprovalId,
    pub ruling: Ruling,
}

/// Displays as the words for the model: rule, reason and remedy.
#[derive(Debug)]
pub struct Refusal {
    pub run: RunKey,
    pub ruling: Ruling,
}

impl Held {
    /// Gives the call up, so that a late approval runs nothing. This ends a [`super::Run::wait`] for it.
    pub fn cancel(&self, signer: &Client, reason: &str) -> Result<(), ClientError> {
        let abandon = AbandonApproval { approval_id: self.approval_id.clone(), reason: Some(reason.to_owned()) };
        signer.call_in(&self.run, &abandon).map(drop)
    }
}

impl fmt::Display for Held {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Sealtrail is holding this call for a person's approval. It has not run.")?;
        write_grounds(formatter, &self.ruling)?;
        write!(
            formatter,
            "\nApproval: {id}\nRemedy: Ask a person to run `sealtrail approvals approve {id}`, then make the same call again.",
            id = self.approval_id
        )
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Sealtrail denied this call. It did not run.")?;
        write_grounds(formatter, &self.ruling)?;
        let remedy = self.ruling.remedy.as_deref().unwrap_or("Go on without it, or ask the user to change the policy.");
        write!(formatter, "\nRemedy: {remedy}")
    }
}

/// The words for the model when the gate gave an error.
pub fn undecided(cause: impl fmt::Display) -> String {
    format!(
        "Sealtrail could not decide this call, so it did not run.\nCause: {cause}\n\
         Remedy: Tell the user. The same call may be made again once that is fixed."
    )
}

fn write_grounds(formatter: &mut fmt::Formatter<'_>, ruling: &Ruling) -> fmt::Result {
    if !ruling.rule_ids.is_empty() {
        write!(formatter, "\nRule: {}", ruling.rule_ids.join(", "))?;
    }
    if let Some(reason) = &ruling.reason {
        write!(formatter, "\nReason: {reason}")?;
    }
    ruling.findings.iter().try_for_each(|finding| write!(formatter, "\nFound: {finding}"))
}
