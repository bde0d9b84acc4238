//! A run's records a page at a time, with the content and salts of those that are to be disclosed.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use sealtrail_evidence::disclosure::{Field, Item, redacted_args_salt};
use sealtrail_evidence::event::{Body, Event};
use sealtrail_evidence::{Commitment, Hash};
use sealtrail_protocol::export::{Disclose, ExportRecords, Page};
use serde_json::value::RawValue;

use crate::Result;
use crate::access::Role;
use crate::content::RunSecret;
use crate::log::KeyEpochs;
use crate::methods::{Context, READERS, Serve};
use crate::store::{Record, RunRow, Store, StoreError, log_of};

const PAGE_BYTES: usize = 512 << 10;
/// Few, because one record may hold 1 MiB.
const RECORDS_A_READ: u64 = 64;

/// Events are canonical, so this finds the member without parsing them.
static POLICY_HASH: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(r#""policy_hash":""#));

impl Serve for ExportRecords {
    const ROLES: &[Role] = READERS;

    fn serve(self, context: &Context<'_>) -> Result<Page> {
        let store = &context.signer.log.store;
        let run = context.signer.log.find_run(context.caller, Some(&self.tenant), &self.run_id)?;
        let log = store.log(log_of(run.number));
        let size = log.size()?;
        let (epochs, mut page, mut bytes) = (KeyEpochs::load(log)?, Page::default(), 0);
        for start in self.run_seqs.clone().step_by(RECORDS_A_READ as usize) {
            let mut records =
                store.run_records(run.number, start..self.run_seqs.end.min(start.saturating_add(RECORDS_A_READ)))?;
            records.retain(|record| record.seq < size);
            for record in &records {
                page.records.push(epochs.line(record)?);
                page.policies.extend(policy_of(record));
                let disclosed = self.disclose.as_ref().map(|chosen| disclose(store, &run, record, chosen, &mut page));
                bytes += record.event.len() + disclosed.transpose()?.unwrap_or_default();
                if bytes >= PAGE_BYTES {
                    return Ok(page);
                }
            }
            if records.is_empty() {
                break;
            }
        }
        Ok(page)
    }
}

fn policy_of(record: &Record) -> Option<Hash> {
    let is_decision = record.event.ends_with(br#""type":"policy.decision"}"#);
    let start = is_decision.then(|| POLICY_HASH.find(&record.event))?? + POLICY_HASH.needle().len();
    str::from_utf8(record.event[start..].split(|byte| *byte == b'"').next()?).ok()?.parse().ok()
}

/// Adds the record's content to the page if it is chosen, and gives its size.
fn disclose(
    store: &Store,
    run: &RunRow,
    record: &Record,
    chosen: &Disclose,
    page: &mut Page,
) -> Result<usize, StoreError> {
    let event = record.parse()?;
    let named: Vec<_> = chosen.calls.iter().filter(|id| is_of_call(&event, id)).cloned().collect();
    if commitment_in(&event).is_none() || (named.is_empty() && !chosen.calls.is_empty()) {
        return Ok(0);
    }
    page.calls_found.extend(named);
    let content = run.secret.zip(store.content(record.position)?);
    let item = content.and_then(|(secret, sealed)| disclosed_item(&secret, &event, secret.open(sealed)?.json));
    // Content that was cut to fit the store opens nothing.
    let item = item.and_then(|(item, matches)| matches.then_some(item));
    let size = item.as_ref().map_or(0, |item| item.content.get().len());
    page.undisclosed += u64::from(item.is_none());
    page.disclosed.extend(item);
    Ok(size)
}

/// The item that discloses this content, and whether the record commits to it. `None` if it commits to no content.
pub fn disclosed_item(secret: &RunSecret, event: &Event, content: Box<RawValue>) -> Option<(Item, bool)> {
    let (field, tool, committed) = commitment_in(event)?;
    let salt = secret.salt_of(event);
    // The call's own salt would let the reader test guesses at what was redacted.
    let salt = if field == Field::RedactedArgs { redacted_args_salt(&salt) } else { salt };
    let item = Item { seq: event.seq, field, salt: hex::encode(salt), content };
    let matches = item.commitment(tool) == Some(committed);
    Some((item, matches))
}

/// What the record commits to of its stored content, and the tool whose arguments that is.
fn commitment_in(event: &Event) -> Option<(Field, &str, Commitment)> {
    match (&event.body, event.facts().and_then(|facts| facts.redacted_args)) {
        (Body::Decision(decision), Some(redacted)) => Some((Field::RedactedArgs, &decision.tool, redacted)),
        (Body::Decision(decision), None) => Some((Field::Args, &decision.tool, event.args_commitment?)),
        (Body::Result(result), _) => Some((Field::Output, "", result.output.hash)),
        (Body::Input(input), _) => Some((Field::Output, "", input.output.hash)),
        (Body::Model(exchange), _) => Some((Field::Output, "", exchange.content_digest?)),
        _ => None,
    }
}

/// A decision id must be whole: a start that fits several would disclose more than was meant.
fn is_of_call(event: &Event, id: &str) -> bool {
    let (call, decision) = match &event.body {
        Body::Decision(decision) => (&decision.tool_use_id, &decision.decision_id),
        Body::Result(result) => (&result.tool_use_id, &result.decision_id),
        _ => return false,
    };
    **call == *id || **decision == *id
}
