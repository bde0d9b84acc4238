//! Sealed batches, for any orchestrator. A batch is a run: register one, add its items, seal it, report, close.
//!
//! Adding and sealing need the run's token. The rest needs only the identity that registered it, or an operator's,
//! so that workers and a later process can carry on.

use std::borrow::Cow;

use sealtrail_evidence::Hash;
use sealtrail_evidence::batch::{Bindings, Ended, FailureClass, Outcome, Report, Seal, Tally};
use sealtrail_evidence::event::RunId;
use sealtrail_text::redact;
use serde::{Deserialize, Serialize};

use crate::frame::{check_items, check_length};
use crate::request;

pub const MOST_ITEMS_A_REQUEST: usize = 50_000;

/// How the signed log names an item: as it is, unless it holds a secret.
pub fn item_name(item: &str) -> Cow<'_, str> {
    match redact(item).text {
        // The digest keeps apart items that differ only in their secret.
        redacted if redacted != item => format!("#{} {redacted}", &Hash::of(item.as_bytes()).hex()[..12]).into(),
        _ => item.into(),
    }
}

/// Bindings as the signed log holds them, without their secrets.
pub fn bindings_in_clear(bindings: &Bindings) -> Bindings {
    let in_clear = |name: &str, value: &str| {
        // A name such as `api_key` is what marks its value as a secret.
        let pair = format!("{name}={value}");
        if item_name(&pair) == pair { value.to_owned() } else { item_name(&pair).into_owned() }
    };
    bindings.iter().map(|(name, value)| (name.clone(), in_clear(name, value))).collect()
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct AddToBatch {
    pub items: Vec<String>,
    /// One for each item, or none. A resumed batch reuses an item only if its fingerprint is the same.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fingerprints: Vec<String>,
}

request!(AddToBatch => Tally, "batch_add", Run, |add| { check_items("items", add.items.len(), MOST_ITEMS_A_REQUEST) });

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct SealBatch {
    #[serde(default)]
    pub bindings: Bindings,
    /// A closed batch with the same bindings. What its manifest confirms is reused.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resumes: Option<RunId>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub retry_interrupted: bool,
}

request!(SealBatch => Tally, "batch_seal", Run, |seal| {
    check_items("bindings", seal.bindings.len(), 64)?;
    let mut texts = seal.bindings.iter().flat_map(|(name, value)| [name, value]);
    texts.try_for_each(|text| check_length("bindings", text.as_str(), 256))
});

/// Taken whole or not at all. Sending it again is harmless.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ReportBatch {
    /// A run id, or the start of one.
    pub run: String,
    /// Items that are about to be dispatched.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub started: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ended: Vec<Ended<String>>,
}

request!(ReportBatch => Tally, "batch_report", Signer, |report| {
    check_items("started", report.started.len(), MOST_ITEMS_A_REQUEST)?;
    check_items("ended", report.ended.iter().map(|ended| ended.items.len()).sum(), MOST_ITEMS_A_REQUEST)?;
    report.ended.iter().try_for_each(|ended| match &ended.outcome {
        Outcome::Failed(failure) => check_length("detail", failure.detail.as_deref(), 256),
        Outcome::Waived { reason } if reason.trim().is_empty() => Err(crate::frame::invalid("a waiver needs a reason")),
        Outcome::Waived { reason } => check_length("reason", reason.as_str(), 256),
        Outcome::Completed | Outcome::Reused => Ok(()),
    })
});

/// Marks every unreported item failed, and ends the run. Closing again gives the same answer.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct CloseBatch {
    pub run: String,
    /// Why the run itself failed, if it did.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<FailureClass>,
}

request!(CloseBatch => Tally, "batch_close", Signer);

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct GetBatch {
    pub run: String,
    /// The position in the scope from which to name items. Without it, none are named.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<u32>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct BatchPage {
    pub run_id: RunId,
    pub tally: Tally,
    pub seal: Option<Seal>,
    /// A batch is resumed at most once, so that no item is dispatched by two successors.
    pub resumed_by: Option<RunId>,
    pub items: Report,
    /// The `from` of the next page.
    pub next: Option<u32>,
}

request!(GetBatch => BatchPage, "batch_status", Signer);
