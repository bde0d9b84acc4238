//! Counts calls, or sums an argument, over a sliding window. The counters are durable.

use std::sync::Arc;

use jiff::Timestamp;
use sealtrail_policy::{Charge, Per, Verdict};
use serde::{Deserialize, Serialize};

use crate::log::{RunInfo, Txn};
use crate::store::{Fact, FactKey};
use crate::{Result, clock};

/// Amounts are pooled into this many parts of the window. A part counts until its newest amount is too old.
const PARTS: u32 = 64;

#[derive(Default, Deserialize, Serialize)]
struct Usage(Vec<Part>);

#[derive(Deserialize, Serialize)]
struct Part {
    takes_until: Timestamp,
    counts_until: Timestamp,
    amount: f64,
}

impl Fact for Usage {
    const SPACE: &'static str = "limits";

    fn expires(&self) -> Option<Timestamp> {
        self.0.iter().map(|part| part.counts_until).max()
    }
}

pub fn fact_keys(run: &RunInfo, verdict: &Verdict) -> impl Iterator<Item = FactKey> {
    verdict.charges.iter().map(|charge| Usage::key(key(run, charge)))
}

pub fn check(txn: &Txn<'_>, run: &RunInfo, verdict: &mut Verdict) -> Result<()> {
    for charge in verdict.charges.clone() {
        let used: f64 = usage(txn, run, &charge)?.0.iter().map(|part| part.amount).sum();
        // Sums of decimal amounts pick up rounding errors, which must not make 0.1 + 0.2 exceed 0.3.
        if used + charge.amount > charge.max * (1.0 + 1e-12) {
            verdict.exceed(&charge);
        }
    }
    Ok(())
}

pub fn charge(txn: &mut Txn<'_>, run: &Arc<RunInfo>, verdict: &Verdict) -> Result<()> {
    for charge in &verdict.charges {
        let mut usage = usage(txn, run, charge)?;
        let counts_until = clock::after(txn.now, charge.window);
        let mut part = usage.0.pop_if(|part| txn.now < part.takes_until).unwrap_or(Part {
            takes_until: clock::after(txn.now, charge.window / PARTS),
            counts_until,
            amount: 0.0,
        });
        // JSON has no infinity.
        (part.counts_until, part.amount) = (counts_until, (part.amount + charge.amount).min(f64::MAX));
        usage.0.push(part);
        txn.put(&key(run, charge), &usage)?;
    }
    Ok(())
}

fn usage(txn: &Txn<'_>, run: &RunInfo, charge: &Charge) -> Result<Usage> {
    let mut usage: Usage = txn.fact(&key(run, charge))?.unwrap_or_default();
    usage.0.retain(|part| txn.now < part.counts_until);
    Ok(usage)
}

fn key(run: &RunInfo, charge: &Charge) -> String {
    let subject: &str = match charge.per {
        Per::Run => run.chain(),
        Per::Agent => &run.origin.agent,
        Per::Principal => run.origin.principal.as_deref().unwrap_or_default(),
        Per::Tenant => "",
    };
    serde_json::json!([run.tenant, charge.rule_id, charge.per.as_str(), subject]).to_string()
}
