//! The digests of the TRAIL entries that were signed, for `trail check`.

use sealtrail_protocol::export::{Entries, ExportEntries, SignedEntry};

use crate::Result;
use crate::access::Role;
use crate::methods::{Context, READERS, Serve};

const RECORDS_A_READ: u64 = 64;
const RECORDS_A_PAGE: u64 = 256 * RECORDS_A_READ;

impl Serve for ExportEntries {
    const ROLES: &[Role] = READERS;

    fn serve(self, context: &Context<'_>) -> Result<Entries> {
        let (store, finder) = (&context.signer.log.store, memchr::memmem::Finder::new(r#""entries":["#));
        let size = store.size()?;
        let (end, mut entries) = (size.min(self.from_seq.saturating_add(RECORDS_A_PAGE)), Vec::new());
        for start in (self.from_seq..end).step_by(RECORDS_A_READ as usize) {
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
        Ok(Entries { entries, next_seq: (end < size).then_some(end) })
    }
}
