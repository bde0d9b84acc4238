//! The digests of the TRAIL entries that were signed, for `trail check`.

use sealtrail_protocol::export::{Entries, ExportEntries, SignedEntry};

use crate::Result;
use crate::access::Role;
use crate::methods::{Context, READERS, Serve};

const RECORDS_A_READ: u64 = 64;
const RECORDS_A_PAGE: u64 = 256 * RECORDS_A_READ;
/// A cursor has the log's number above this many bits of `seq`.
const SEQ_BITS: u32 = 46;

impl Serve for ExportEntries {
    const ROLES: &[Role] = READERS;

    fn serve(self, context: &Context<'_>) -> Result<Entries> {
        let (store, finder) = (&context.signer.log.store, memchr::memmem::Finder::new(r#""entries":["#));
        let (number, from_seq) = (self.from_seq >> SEQ_BITS, self.from_seq % (1 << SEQ_BITS));
        let Some(store) = store.logs().nth(number as usize) else {
            return Ok(Entries { entries: Vec::new(), next_seq: None });
        };
        let size = store.size()?;
        let (end, mut entries) = (size.min(from_seq + RECORDS_A_PAGE), Vec::new());
        for start in (from_seq..end).step_by(RECORDS_A_READ as usize) {
            let records = store.records(start..end.min(start + RECORDS_A_READ))?;
            for record in records.iter().filter(|record| finder.find(&record.event).is_some()) {
                let event = record.parse()?;
                let links = event
                    .facts()
                    .filter(|_| context.caller.sees(&event.tenant))
                    .into_iter()
                    .flat_map(|facts| &facts.entries);
                entries.extend(links.map(|link| SignedEntry { link: link.clone(), run_id: event.run_id.clone() }));
            }
        }
        let next_log = store.store.log_numbers().contains(&(store.number + 1)).then_some((number + 1) << SEQ_BITS);
        Ok(Entries { entries, next_seq: (end < size).then_some(number << SEQ_BITS | end).or(next_log) })
    }
}
