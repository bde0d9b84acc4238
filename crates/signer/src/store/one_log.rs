//! One log of a store: its records by `seq`, its trees, and the facts that are about it alone.

use std::ops::Range;

use sealtrail_evidence::Hash;
use sealtrail_evidence::merkle::{Frontier, leaf_hash};

use super::{Fact, LogNumber, Record, Result, Store, StoreError};

/// The record tree's nodes below this level are recomputed from their records instead of stored.
pub const LOWEST_STORED_LEVEL: u8 = 4;

#[derive(Clone, Copy)]
pub struct OneLog<'a> {
    pub store: &'a Store,
    pub number: LogNumber,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Tree<'a> {
    Records,
    Registry { tenant: &'a str },
}

impl<'a> OneLog<'a> {
    pub fn id(self) -> &'a str {
        &self.store.log_ids()[usize::from(self.number)]
    }

    /// The name that its checkpoints go by.
    pub fn origin(self) -> String {
        let ids = self.store.log_ids();
        sealtrail_evidence::fleet::origin(&format!("sealtrail.local/{}", ids[0]), self.number.into(), ids.len())
    }

    /// The number of records, which is the next `seq`.
    pub fn size(self) -> Result<u64> {
        Ok(self.store.sizes()?[usize::from(self.number)])
    }

    pub fn records(self, seqs: Range<u64>) -> Result<Vec<Record>> {
        self.store.log_records(self.number, seqs)
    }

    pub fn record(self, seq: u64) -> Result<Record> {
        let missing = || StoreError::damaged(format_args!("record {seq}{} is missing", self.suffix()));
        self.records(seq..seq + 1)?.pop().ok_or_else(missing)
    }

    /// The hash of a perfect subtree, as [`sealtrail_evidence::merkle`] asks for it.
    pub fn node(self, tree: Tree<'_>, level: u8, index: u64) -> Result<Hash> {
        let node = match tree {
            Tree::Registry { tenant } => self.store.stored_node(self.number, tenant, level, index)?,
            Tree::Records if level >= LOWEST_STORED_LEVEL => self.store.stored_node(self.number, "", level, index)?,
            Tree::Records => {
                let mut subtree = Frontier::default();
                for record in self.records(index << level..(index + 1) << level)? {
                    subtree.push(leaf_hash(&record.hash().0), |_, _, _| ());
                }
                (subtree.size() == 1 << level).then(|| subtree.root())
            }
        };
        node.ok_or_else(|| StoreError::damaged(format_args!("tree node {level}/{index}{} is missing", self.suffix())))
    }

    pub fn registry_size(self, tenant: &str) -> Result<u64> {
        self.store.registry_size(self.number, tenant)
    }

    pub fn registry_leaves(self, tenant: &str, range: Range<u64>) -> Result<Vec<Vec<u8>>> {
        self.store.registry_leaves(self.number, tenant, range)
    }

    pub fn tenants(self) -> Result<Vec<String>> {
        self.store.tenants_in(Some(self.number))
    }

    /// The key of a fact that each log has its own of.
    pub fn key(self, key: &str) -> String {
        if self.number == 0 { key.to_owned() } else { format!("{}/{key}", self.number) }
    }

    pub fn fact<F: Fact>(self, key: &str) -> Result<Option<F>> {
        self.store.fact(&self.key(key))
    }

    /// Names the log in a message, where there are several.
    pub fn suffix(self) -> String {
        if self.store.log_ids().len() == 1 { String::new() } else { format!(" of log {}", self.number) }
    }
}
