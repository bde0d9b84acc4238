//! The items of a batch, packed into one string so that a million of them take little more than their text.

use std::hash::{BuildHasher, RandomState};

use hashbrown::HashTable;
use sha2::{Digest, Sha256};

use super::{BatchError, LONGEST_ITEM, MOST_ITEMS, MOST_SCOPE_BYTES};
use crate::Hash;

/// The SHA-256 of the items, each on a line. Fingerprints are left out: a changed one affects only its item.
pub fn input_digest(items: impl IntoIterator<Item = impl AsRef<str>>) -> Hash {
    let add = |digest: Sha256, item: &str| digest.chain_update(item).chain_update("\n");
    Hash(items.into_iter().fold(Sha256::new(), |digest, item| add(digest, item.as_ref())).finalize().into())
}

#[derive(Clone, Debug, Default)]
pub struct Scope {
    text: String,
    spans: Vec<Span>,
    positions: HashTable<u32>,
    hasher: RandomState,
}

/// An item, and right after it its fingerprint.
#[derive(Clone, Copy, Debug)]
struct Span {
    start: u32,
    item: u16,
    fingerprint: u16,
}

impl Scope {
    pub fn len(&self) -> u32 {
        self.spans.len() as u32
    }

    pub fn item(&self, position: u32) -> &str {
        self.spans[position as usize].item(&self.text)
    }

    pub fn fingerprint(&self, position: u32) -> &str {
        let span = self.spans[position as usize];
        &self.text[span.start as usize + usize::from(span.item)..][..span.fingerprint.into()]
    }

    pub fn position(&self, item: &str) -> Option<u32> {
        self.positions.find(self.hasher.hash_one(item), |&position| self.item(position) == item).copied()
    }

    pub fn push(&mut self, item: &str, fingerprint: &str) -> Result<(), BatchError> {
        if item.is_empty() || item.len().max(fingerprint.len()) > LONGEST_ITEM {
            return Err(BatchError::ItemLength);
        }
        if self.spans.len() == MOST_ITEMS || self.text.len() + item.len() + fingerprint.len() > MOST_SCOPE_BYTES {
            return Err(BatchError::TooLarge);
        }
        if self.position(item).is_some() {
            return Err(BatchError::Repeated(item.to_owned()));
        }
        let (position, Self { text, spans, positions, hasher }) = (self.len(), self);
        spans.push(Span { start: text.len() as u32, item: item.len() as u16, fingerprint: fingerprint.len() as u16 });
        text.extend([item, fingerprint]);
        positions.insert_unique(hasher.hash_one(item), position, |&at| hasher.hash_one(spans[at as usize].item(text)));
        Ok(())
    }

    pub fn digest(&self) -> Hash {
        input_digest(self.spans.iter().map(|span| span.item(&self.text)))
    }
}

impl Span {
    fn item(self, text: &str) -> &str {
        &text[self.start as usize..][..self.item.into()]
    }
}
