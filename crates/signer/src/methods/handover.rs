//! A call that passes a hook and then the proxy is asked about once, and counted against limits once.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use sealtrail_evidence::Commitment;
use sealtrail_evidence::event::{Adoption, CallId, DecisionId, Source};
use sealtrail_protocol::messages::RunState;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::judging::Judged;
use crate::keys::Keys;
use crate::log::{RunInfo, Txn};
use crate::store::{Fact, FactKey};
use crate::{Result, clock};

/// Long enough for the user to answer the host's own prompt in between.
const OFFERS_LAST: Duration = Duration::from_secs(600);

#[derive(Default, Deserialize, Serialize)]
struct Offers(Vec<Offer>);

#[derive(Deserialize, Serialize)]
struct Offer {
    decision: Adoption,
    call_id: CallId,
    was_approved: bool,
    charged_rules: Vec<String>,
    expires: Timestamp,
}

impl Fact for Offers {
    const SPACE: &'static str = "handovers";

    fn expires(&self) -> Option<Timestamp> {
        Some(self.0.last().map_or(Timestamp::UNIX_EPOCH, |offer| offer.expires))
    }
}

/// What is the same at both gates. The server's name need not be, and the proxy has taken `_trail` off.
pub fn key(keys: &Keys, run: &RunInfo, tool: &str, canonical_args: &str) -> Option<Commitment> {
    let (_server, tool) = tool.strip_prefix("mcp:")?.split_once('/')?;
    // Hosts respell a tool's name to suit their models.
    let tool: &str = &tool.replace(|character: char| !character.is_ascii_alphanumeric(), "_");
    let mut args: BTreeMap<String, &RawValue> = serde_json::from_str(canonical_args).ok()?;
    args.remove("_trail");
    let args = serde_json::to_string(&args).ok()?;
    Some(keys.keyed("handover", &[&run.tenant, &run.origin.owner, tool, &args].map(str::as_bytes)))
}

pub fn fact_key(run: &RunInfo, judged: &Judged) -> Option<FactKey> {
    judged.handover.filter(|_| matches!(run.origin.source, Source::Hook | Source::Proxy)).map(Offers::key)
}

pub fn offer(
    txn: &mut Txn<'_>,
    run: &Arc<RunInfo>,
    judged: &Judged,
    decision: &DecisionId,
    was_approved: bool,
) -> Result<()> {
    let Some(key) = judged.handover.filter(|_| run.origin.source == Source::Hook) else { return Ok(()) };
    let mut offers = offers(txn, &key)?;
    offers.0.push(Offer {
        decision: Adoption { run_id: run.run_id.clone(), decision_id: decision.clone() },
        call_id: judged.call_id.clone(),
        was_approved,
        charged_rules: judged.verdict.charges.iter().map(|charge| charge.rule_id.clone()).collect(),
        expires: clock::after(txn.now, OFFERS_LAST),
    });
    txn.put(&key.to_string(), &offers)
}

/// Uses up the hook's decision on this call, if there is one. True if a person approved it there.
pub fn adopt(txn: &mut Txn<'_>, run: &Arc<RunInfo>, judged: &mut Judged) -> Result<bool> {
    let Some(key) = judged.handover.filter(|_| run.origin.source == Source::Proxy) else { return Ok(false) };
    let mut offers = Offers::default();
    for offer in self::offers(txn, &key)?.0 {
        if is_in_flight(txn, &run.tenant, &offer.decision)? {
            offers.0.push(offer);
        }
    }
    if offers.0.is_empty() {
        return Ok(false);
    }
    let offer = offers.0.remove(offers.0.iter().position(|offer| offer.call_id == judged.call_id).unwrap_or(0));
    txn.put(&key.to_string(), &offers)?;
    judged.verdict.charges.retain(|charge| !offer.charged_rules.contains(&charge.rule_id));
    judged.facts.adopts = Some(offer.decision);
    Ok(offer.was_approved)
}

fn offers(txn: &Txn<'_>, key: &Commitment) -> Result<Offers> {
    let mut offers: Offers = txn.fact(&key.to_string())?.unwrap_or_default();
    offers.0.retain(|offer| txn.now < offer.expires);
    Ok(offers)
}

fn is_in_flight(txn: &mut Txn<'_>, tenant: &str, decision: &Adoption) -> Result<bool> {
    let Some(run) = txn.run(tenant, &decision.run_id)? else { return Ok(false) };
    Ok(txn.state_of(&run)? != RunState::Closed
        && txn.inspect(&run, |ledger| ledger.held_by.is_empty() && ledger.call(&decision.decision_id).is_some())?)
}
