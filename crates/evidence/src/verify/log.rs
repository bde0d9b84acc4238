//! What is checked of every record, whichever file it comes from: its links in the log, and its extensions.

use std::collections::BTreeSet;

use super::Topic;
use super::findings::Findings;
use super::record::Record;
use crate::Hash;
use crate::event::EXT_NAME;

const MAX_NAMED_EXTENSIONS: usize = 100;

#[derive(Default)]
pub(super) struct Log {
    links: Vec<Link>,
    foreign_extensions: BTreeSet<String>,
}

#[derive(PartialEq)]
struct Link {
    seq: u64,
    hash: Hash,
    prev_hash: Hash,
}

impl Log {
    pub fn see(&mut self, record: &Record<'_>, findings: &mut Findings) {
        self.links.push(Link { seq: record.position.seq, hash: record.hash, prev_hash: record.position.prev_hash });
        let names = record.event.get("ext").members().map(|(name, _)| name);
        for name in names.chain((record.kind == "ext").then(|| record.field("name"))).filter(|name| *name != EXT_NAME) {
            if self.foreign_extensions.len() < MAX_NAMED_EXTENSIONS && self.foreign_extensions.insert(name.to_owned()) {
                findings.about(record, Topic::NotInterpreted, format_args!("the first with `{name}`"));
            }
        }
    }

    pub fn last_seq(&self) -> Option<u64> {
        self.links.iter().map(|link| link.seq).max()
    }

    /// A bundle holds only some of the log, so only records that are neighbours there can be compared.
    pub fn finish(&mut self, findings: &mut Findings) {
        self.links.sort_unstable_by_key(|link| link.seq);
        self.links.dedup();
        if self.links.first().is_some_and(|first| first.seq == 0 && first.prev_hash != Hash::ZERO) {
            findings.add(Topic::LogChain, "record seq 0 names a record before it");
        }
        for [earlier, Link { seq, prev_hash, .. }] in self.links.array_windows() {
            if *seq == earlier.seq {
                findings.add(Topic::LogChain, format_args!("two different records have seq {seq}"));
            } else if *seq == earlier.seq + 1 && *prev_hash != earlier.hash {
                findings.add(Topic::LogChain, format_args!("record seq {seq} does not name the record before it"));
            }
        }
        findings.pass(Topic::LogChain, "records that are neighbours in the log name each other");
    }
}
