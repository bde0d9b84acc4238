//! The Merkle trees over the log and over each tenant's runs, and the checkpoint that signs the first.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;

use sealtrail_evidence::Hash;
use sealtrail_evidence::event::{Body, Event, RunId};
use sealtrail_evidence::merkle::{Frontier, leaf_hash};
use sealtrail_evidence::note::Checkpoint;
use sealtrail_evidence::registry::{self, Leaf, LeafKind};
use serde::{Deserialize, Serialize};

use super::{SINGLETON, Txn};
use crate::Result;
use crate::store::{Fact, LOWEST_STORED_LEVEL, LogNumber, Node, RegistryLeaf, StoreError, Tree};

#[derive(Clone, Deserialize, Serialize)]
pub struct LastCheckpoint {
    pub size: u64,
    pub note: String,
}

impl Fact for LastCheckpoint {
    const SPACE: &'static str = "checkpoint";
}

pub(super) struct PendingLeaf {
    log: LogNumber,
    kind: LeafKind,
    /// `None` for every tenant.
    tenant: Option<String>,
    run_id: RunId,
    seq: u64,
    record_hash: Hash,
}

impl Txn<'_> {
    /// Signs the log as it stands. It commits with the records that it covers, so none leaves before they are durable.
    pub fn checkpoint(&mut self) -> Result<LastCheckpoint> {
        let (size, key) = (self.size(), self.stored().key(SINGLETON));
        if let Some(last) = self.fact::<LastCheckpoint>(&key)?.filter(|last| last.size == size) {
            return Ok(last);
        }
        let note =
            Checkpoint { origin: self.stored().origin(), size, root: self.state.tree.root() }.sign(&self.log.keys.log);
        let checkpoint = LastCheckpoint { size, note };
        self.put(&key, &checkpoint).map(|()| checkpoint)
    }

    pub(super) fn grow_trees(&mut self, event: &Event, record_hash: Hash) {
        let log = self.state.log;
        self.state.tree.push(leaf_hash(&record_hash.0), |level, index, hash| {
            self.batch.nodes.extend((level >= LOWEST_STORED_LEVEL).then_some(Node {
                log,
                tenant: None,
                level,
                index,
                hash,
            }));
        });
        let (kind, tenant) = match &event.body {
            Body::RunRegistered(_) => (LeafKind::RunRegistered, Some(event.tenant.clone())),
            Body::RunFinal { .. } => (LeafKind::RunFinal, Some(event.tenant.clone())),
            Body::KeyRetire { .. } => (LeafKind::KeyRetire, None),
            Body::Gap(gap) if gap.tenant_level => (LeafKind::CaptureGap, None),
            _ => return,
        };
        self.leaves.push(PendingLeaf { log, kind, tenant, run_id: event.run_id.clone(), seq: event.seq, record_hash });
    }

    /// Left to the commit, because it reads the store and an error must fail the whole batch.
    pub(super) fn grow_registries(&mut self) -> Result<(), StoreError> {
        for leaf in std::mem::take(&mut self.leaves) {
            self.enter(leaf.log)?;
            let tenants: BTreeSet<_> = match &leaf.tenant {
                Some(tenant) => [tenant.clone()].into(),
                None => self.stored().tenants()?.into_iter().chain(self.state.registries.keys().cloned()).collect(),
            };
            tenants.into_iter().try_for_each(|tenant| self.grow_registry(tenant, &leaf))?;
        }
        Ok(())
    }

    fn grow_registry(&mut self, tenant: String, leaf: &PendingLeaf) -> Result<(), StoreError> {
        let (store, log) = (self.stored(), leaf.log);
        let tree = match self.state.registries.entry(tenant.clone()) {
            Entry::Occupied(tree) => tree.into_mut(),
            Entry::Vacant(absent) => {
                let nodes = |level, index| store.node(Tree::Registry { tenant: &tenant }, level, index);
                absent.insert(Frontier::load(store.registry_size(&tenant)?, nodes)?)
            }
        };
        let mut log_id = [0; 16];
        hex::decode_to_slice(store.id(), &mut log_id).map_err(StoreError::damaged)?;
        let run_hash = registry::run_hash(&self.log.keys.tenant_salt(&tenant), &leaf.run_id);
        let bytes = Leaf { kind: leaf.kind, run_hash, log_id, seq: leaf.seq, record_hash: leaf.record_hash }.to_bytes();
        self.batch.leaves.push(RegistryLeaf { log, tenant: tenant.clone(), index: tree.size(), bytes: bytes.to_vec() });
        tree.push(leaf_hash(&bytes), |level, index, hash| {
            self.batch.nodes.push(Node { log, tenant: Some(tenant.clone()), level, index, hash })
        });
        Ok(())
    }
}
