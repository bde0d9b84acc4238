//! What taking our entries out of a file cannot bring back: its layout, its empty members, and its absence.
//!
//! A backup would copy the file's secrets, and would undo the user's later changes. A receipt does neither.

use std::fs;
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};

use sealtrail_evidence::Hash;
use sealtrail_platform::files::create_private_dir;
use sealtrail_protocol::{ConfigError, Home};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::document::Document;
use super::members::Members;
use super::storage;

#[derive(Default, Deserialize, Serialize)]
pub(super) struct Receipt {
    #[serde(skip)]
    location: PathBuf,
    /// How much of the file's path was made for it: 1 is the file, 2 also its folder.
    made: usize,
    /// Of the file as it reads without our entries. While it still does, `original` spells it as it was.
    stripped: Option<Hash>,
    original: Vec<Piece>,
    /// For a file that has changed since: the members that go along with our entries, by their paths.
    lost: Vec<(Vec<String>, Value)>,
}

#[derive(Deserialize, Serialize)]
#[serde(untagged)]
enum Piece {
    Copy(Range<usize>),
    Text(String),
}

impl Receipt {
    /// The stored one, if the file exists and has one.
    pub fn of(home: &Home, file: &Path) -> Result<Self, ConfigError> {
        let name = Hash::of(file.as_os_str().as_encoded_bytes()).to_string();
        let location = home.root().join("installs").join(format!("{}.v1.json", &name[name.len() - 32..]));
        let made = file.ancestors().take_while(|path| !path.exists()).count();
        let receipt = match storage::read(&location).map_err(|error| ConfigError::new(&location, error))? {
            Some(text) if made == 0 => serde_json::from_str(&text)
                .map_err(|error| ConfigError::new(&location, format_args!("{error}; delete it")))?,
            _ => Self { made, ..Self::default() },
        };
        Ok(Self { location, ..receipt })
    }

    /// The file as it would be had we never been there, given what was `found` and that `stripped` of our entries.
    pub fn restore(&self, found: &Document, stripped: Document) -> Result<Document, String> {
        if stripped.value() == found.value() {
            return Ok(stripped);
        }
        if self.stripped == Some(Hash::of(stripped.text().as_bytes())) {
            let pieces = self.original.iter().map(|piece| match piece {
                Piece::Copy(range) => stripped.text().get(range.clone()).unwrap_or_default(),
                Piece::Text(text) => text,
            });
            return stripped.respelled(pieces.collect());
        }
        let mut value = stripped.value().clone();
        for (path, member) in &self.lost {
            let Some((name, parents)) = path.split_last() else { continue };
            let parent = parents.iter().try_fold(&mut value, |parent, name| parent.get_mut(name)?.as_object_mut());
            parent.into_iter().for_each(|parent| _ = parent.entry(name).or_insert_with(|| member.clone()));
        }
        stripped.changed_to(&value)
    }

    pub fn renewed(self, original: &Document, stripped: &Document) -> Self {
        let mut lost = Vec::new();
        find_lost(&[], original.value(), stripped.value(), &mut lost);
        let hash = Hash::of(stripped.text().as_bytes());
        Self { stripped: Some(hash), original: spell(original.text(), stripped.text()), lost, ..self }
    }

    pub fn made_the_file(&self) -> bool {
        self.made > 0
    }

    pub fn save(&self) -> io::Result<()> {
        self.location.parent().map(create_private_dir).transpose()?;
        let old = storage::read(&self.location)?;
        storage::replace(&self.location, old.as_deref(), Some(&serde_json::to_string(self)?))
    }

    /// Removes the receipt, and the folders that were made for the file if they are empty.
    pub fn close(&self, file: &Path) -> io::Result<()> {
        let _ = file.ancestors().take(self.made).skip(1).try_for_each(fs::remove_dir);
        if self.location.exists() { fs::remove_file(&self.location) } else { Ok(()) }
    }
}

fn find_lost(path: &[String], original: &Members, stripped: &Members, lost: &mut Vec<(Vec<String>, Value)>) {
    for (name, member) in original.iter().filter(|(name, member)| stripped.get(*name) != Some(member)) {
        let path = [path, std::slice::from_ref(name)].concat();
        match (member, stripped.get(name)) {
            (_, None) => lost.push((path, member.clone())),
            (Value::Object(original), Some(Value::Object(stripped))) => find_lost(&path, original, stripped, lost),
            _ => {}
        }
    }
}

/// `wanted` in pieces of `source`. A word that merely moved is copied too, since it may be a secret.
fn spell(wanted: &str, source: &str) -> Vec<Piece> {
    let (from, to) = (words(source), words(wanted));
    let mut pieces = Vec::new();
    let mut at = 0;
    for (tag, old, new) in capture_diff_slices(Algorithm::Myers, &from, &to).iter().map(|step| step.as_tag_tuple()) {
        let start = at;
        at += from[old].iter().map(|word| word.len()).sum::<usize>();
        match tag {
            DiffTag::Equal => pieces.push(Piece::Copy(start..at)),
            _ => pieces.extend(to[new].iter().map(|word| match source.find(word).filter(|_| word.len() > 1) {
                Some(start) => Piece::Copy(start..start + word.len()),
                None => Piece::Text((*word).to_owned()),
            })),
        }
    }
    pieces
}

/// Runs of letters and digits, and each other character alone.
fn words(mut text: &str) -> Vec<&str> {
    let next = || {
        let first = text.chars().next()?.len_utf8();
        let run = text.find(|character: char| !character.is_alphanumeric()).unwrap_or(text.len());
        let word;
        (word, text) = text.split_at(run.max(first));
        Some(word)
    };
    std::iter::from_fn(next).collect()
}
