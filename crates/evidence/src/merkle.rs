//! RFC 6962 Merkle trees: growing one, proving against it, and checking proofs.
//!
//! A store keeps the hash of each perfect subtree. `nodes(level, index)` gives the one that covers the
//! `2^level` leaves from `index * 2^level` on.

use std::ops::Range;

use crate::Hash;

pub fn leaf_hash(data: &[u8]) -> Hash {
    Hash::of_parts(&[&[0], data])
}

pub fn node_hash(left: &Hash, right: &Hash) -> Hash {
    Hash::of_parts(&[&[1], &left.0, &right.0])
}

/// The right edge of a tree: all that is needed to append to it and to know its root.
#[derive(Clone, Debug, Default)]
pub struct Frontier {
    size: u64,
    /// The perfect subtrees that make up the tree, largest first.
    peaks: Vec<Hash>,
}

impl Frontier {
    pub fn load<E>(size: u64, mut nodes: impl FnMut(u8, u64) -> Result<Hash, E>) -> Result<Self, E> {
        Ok(Self { size, peaks: peaks(0..size, &mut nodes)? })
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn root(&self) -> Hash {
        join(&self.peaks)
    }

    /// Appends a leaf hash, and reports each perfect subtree that it completes, the leaf first.
    pub fn push(&mut self, leaf: Hash, mut completed: impl FnMut(u8, u64, Hash)) {
        let (mut level, mut index, mut hash) = (0, self.size, leaf);
        completed(level, index, hash);
        while let Some(left) = self.peaks.pop_if(|_| index % 2 == 1) {
            (level, index, hash) = (level + 1, index / 2, node_hash(&left, &hash));
            completed(level, index, hash);
        }
        self.peaks.push(hash);
        self.size += 1;
    }
}

/// The root that the tree had at `size` leaves.
pub fn root_at<E>(size: u64, nodes: impl FnMut(u8, u64) -> Result<Hash, E>) -> Result<Hash, E> {
    Ok(Frontier::load(size, nodes)?.root())
}

/// Proves that leaf `index` is in the tree of `size` leaves.
pub fn inclusion_proof<E>(
    index: u64,
    size: u64,
    mut nodes: impl FnMut(u8, u64) -> Result<Hash, E>,
) -> Result<Vec<Hash>, E> {
    let (_, siblings) = descend(index, size, |_| false);
    siblings.into_iter().map(|sibling| Ok(join(&peaks(sibling, &mut nodes)?))).collect()
}

/// Proves that the tree of `old` leaves is the start of the tree of `new` leaves.
pub fn consistency_proof<E>(
    old: u64,
    new: u64,
    mut nodes: impl FnMut(u8, u64) -> Result<Hash, E>,
) -> Result<Vec<Hash>, E> {
    if old == 0 || old >= new {
        return Ok(Vec::new());
    }
    let (edge, siblings) = descend(old - 1, new, |subtree| subtree.end == old);
    let subtrees = (edge.start > 0).then_some(edge).into_iter().chain(siblings);
    subtrees.map(|subtree| Ok(join(&peaks(subtree, &mut nodes)?))).collect()
}

pub fn verify_inclusion(leaf: &Hash, index: u64, size: u64, proof: &[Hash], root: &Hash) -> bool {
    let (_, siblings) = descend(index, size, |_| false);
    let climb = |hash, (sibling, other): (&Range<u64>, _)| match sibling.start > index {
        true => node_hash(&hash, other),
        false => node_hash(other, &hash),
    };
    index < size && siblings.len() == proof.len() && siblings.iter().zip(proof).fold(*leaf, climb) == *root
}

/// Every tree extends the empty one, so a proof from size 0 shows nothing and is refused.
pub fn verify_consistency(old: u64, new: u64, proof: &[Hash], old_root: &Hash, new_root: &Hash) -> bool {
    if old == 0 || old > new {
        return false;
    }
    let (edge, siblings) = descend(old - 1, new, |subtree| subtree.end == old);
    let start = if edge.start == 0 { Some((old_root, proof)) } else { proof.split_first() };
    let Some((start, proof)) = start else { return false };
    let climb = |(before, after), (sibling, other): (&Range<u64>, _)| match sibling.start >= old {
        true => (before, node_hash(&after, other)),
        false => (node_hash(other, &before), node_hash(other, &after)),
    };
    siblings.len() == proof.len() && siblings.iter().zip(proof).fold((*start, *start), climb) == (*old_root, *new_root)
}

/// Walks from the root towards a leaf until `stop`. Gives the subtree reached and its siblings, lowest first.
fn descend(leaf: u64, size: u64, stop: impl Fn(&Range<u64>) -> bool) -> (Range<u64>, Vec<Range<u64>>) {
    let (mut subtree, mut siblings) = (0..size, Vec::new());
    while subtree.end - subtree.start > 1 && !stop(&subtree) {
        let split = subtree.start + (1 << (subtree.end - subtree.start - 1).ilog2());
        let (left, right) = (subtree.start..split, split..subtree.end);
        let (next, sibling) = if leaf < split { (left, right) } else { (right, left) };
        siblings.push(sibling);
        subtree = next;
    }
    siblings.reverse();
    (subtree, siblings)
}

fn peaks<E>(mut leaves: Range<u64>, nodes: &mut impl FnMut(u8, u64) -> Result<Hash, E>) -> Result<Vec<Hash>, E> {
    let mut peaks = Vec::new();
    while let Some(level) = (leaves.end - leaves.start).checked_ilog2() {
        peaks.push(nodes(level as u8, leaves.start >> level)?);
        leaves.start += 1 << level;
    }
    Ok(peaks)
}

fn join(peaks: &[Hash]) -> Hash {
    peaks.iter().copied().rev().reduce(|right, left| node_hash(&left, &right)).unwrap_or_else(|| Hash::of(b""))
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    #[test]
    fn every_proof_of_a_small_tree_holds_and_no_other_does() {
        let (mut frontier, mut stored) = (Frontier::default(), HashMap::new());
        let mut roots = vec![frontier.root()];
        for leaf in 0..21 {
            frontier.push(leaf_hash(&[leaf]), |level, index, hash| _ = stored.insert((level, index), hash));
            roots.push(frontier.root());
        }
        let nodes = |level, index| stored.get(&(level, index)).copied().ok_or(());
        for (size, root) in (0..).zip(&roots) {
            assert_eq!(root_at(size, nodes), Ok(*root));
            for index in 0..size {
                let (leaf, proof) = (leaf_hash(&[index as u8]), inclusion_proof(index, size, nodes).unwrap());
                assert!(verify_inclusion(&leaf, index, size, &proof, root));
                assert!(!verify_inclusion(&leaf, index + 1, size, &proof, root));
                let (old, proof) = (index + 1, consistency_proof(index + 1, size, nodes).unwrap());
                assert!(verify_consistency(old, size, &proof, &roots[old as usize], root));
                assert!(!verify_consistency(old, size, &proof, &roots[index as usize], root));
            }
        }
    }
}
