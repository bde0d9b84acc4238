//! One call with nothing cut, and what its run did just before. A long run costs no more than a short one.

use sealtrail_narrative::{Call, Material, Story};
use sealtrail_protocol::messages::{Follow, Key, ReadRecords};
use sealtrail_protocol::{Client, ClientError};

use super::signed::{Extent, by_run, read_run};
use super::subject_of;

/// A story of one run, with few of its calls.
pub struct Excerpt(pub Story);

impl Excerpt {
    /// The call that has this decision or approval id, and the calls of up to `records_before` earlier records.
    pub fn read(signer: &Client, key: &Key, records_before: u64) -> Result<Self, ClientError> {
        let mut material = Material { subject: subject_of(key), ..Material::default() };
        let matches = signer.call(&Follow { keys: vec![key.clone()], tenant: None })?.matches;
        // A proxy that adopts a decision names it too, but later.
        if let Some((name, mut seqs)) = by_run(&matches).pop() {
            let (run, tenant) = (name.run_id.to_string(), Some(name.tenant.clone()));
            let request = ReadRecords { run, tenant, ..ReadRecords::default() };
            let around = Some(seqs.iter().copied().collect());
            let own = signer.call(&ReadRecords { around, ..request.clone() })?.records;
            if let Some(first) = own.iter().find(|record| seqs.contains(&record.event.seq)) {
                let from_seq = first.event.run_seq.saturating_sub(records_before);
                let limit = Some((first.event.run_seq - from_seq) as usize + 1);
                let before = signer.call(&ReadRecords { from_seq, limit, ..request })?.records;
                seqs.extend(before.iter().map(|record| record.event.seq));
            }
            material.runs.extend(read_run(signer, &name, &Extent::Around(seqs), None)?.0);
        }
        Ok(Self(Story::new(material)))
    }

    pub fn call(&self) -> Option<&Call> {
        self.0.calls().find(|call| call.has_id(&self.0.subject.id))
    }
}
