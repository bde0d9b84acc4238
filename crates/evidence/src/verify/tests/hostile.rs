//! Seeded fuzzing of the bundle, JSON and note readers. `SEALTRAIL_FUZZ_ROUNDS` makes it longer.

use serde_json::Value;

use super::forge::{check, key, trust};
use super::*;
use crate::json::{Document, Mode, canonicalize};
use crate::note::witness::AddCheckpoint;
use crate::note::{Checkpoint, Note, Role, VerifierKey};
use crate::trust::Trust;

/// Copies of `seed` with a few bytes changed, added, dropped or repeated.
fn mutants(seed: &[u8], share: usize) -> impl Iterator<Item = Vec<u8>> {
    const TOKENS: &[u8] = b"{}[]\",:\\u0189dD-+.eE \n\x00\xff\xc3\xa9";
    let rounds = std::env::var("SEALTRAIL_FUZZ_ROUNDS").map_or(10_000, |rounds| rounds.parse().unwrap());
    (0..rounds / share).map(move |round| {
        let mut bytes = seed.to_vec();
        let dice = Hash::of(&round.to_le_bytes()).0;
        for [low, high, how, what] in dice.as_chunks().0.iter().take(1 + round % 3) {
            let at = usize::from(u16::from_le_bytes([*low, *high])) % bytes.len();
            let (token, end) =
                (TOKENS[usize::from(*what) % TOKENS.len()], bytes.len().min(at + usize::from(what % 16)));
            match how % 5 {
                0 => bytes[at] ^= 1 << (what % 8),
                1 => bytes[at] = token,
                2 => bytes.insert(at, token),
                3 => _ = bytes.drain(at..end),
                _ => _ = bytes.splice(at..at, bytes[at..end].to_vec()),
            }
        }
        bytes
    })
}

#[test]
fn the_json_readers_agree_with_serde_json_and_each_other() {
    let seed = r#"{"b":[1,-0.5e3,true,null,{"":"\u00e9\ud83c\udf4e\n"}],"a":9007199254740991,"é":{"a":[[]],"d":"x"}}"#;
    let mut accepted = 0;
    for text in mutants(seed.as_bytes(), 1) {
        let (strict, theirs) = (canonicalize(&text, Mode::Strict), serde_json::from_slice::<Value>(&text));
        let shown = String::from_utf8_lossy(&text);
        assert_eq!(Document::parse(&text).is_ok(), strict.is_ok(), "{shown}");
        if let Ok(lossless) = canonicalize(&text, Mode::Lossless) {
            assert_eq!(canonicalize(&lossless, Mode::Lossless).as_ref(), Ok(&lossless), "{shown}");
        }
        match strict {
            Ok(canonical) => {
                assert_eq!(crate::json::to_canonical(&theirs.unwrap()).unwrap(), canonical, "{shown}");
                accepted += 1;
            }
            Err(error) => assert!(theirs.is_err() || ["duplicate_key", "int_range"].contains(&error.code()), "{shown}"),
        }
    }
    assert!(accepted > 100);
}

#[test]
fn no_changed_note_or_request_passes_for_another_checkpoint() {
    let checkpoint = Checkpoint { origin: "log".to_owned(), size: 12, root: Hash::of(b"root") };
    let (note, log) = (checkpoint.sign(&key(0)), VerifierKey::new("log", Role::Log, key(0).public()));
    for note in mutants(note.as_bytes(), 2).filter_map(|text| Note::parse(&text).ok()) {
        assert!(note.signed_by(&log) != Ok(true) || note.checkpoint == checkpoint);
    }
    let request = AddCheckpoint { old_size: 3, proof: vec![Hash::ZERO], note }.to_string();
    for request in mutants(request.as_bytes(), 4).filter_map(|text| AddCheckpoint::parse(&text)) {
        assert!(request.checkpoint(std::slice::from_ref(&log)).ok().is_none_or(|signed| signed == checkpoint));
    }
    for changed in mutants(trust().to_json().to_string().as_bytes(), 4).filter_map(|text| Trust::parse(&text).ok()) {
        assert_eq!(changed.logs, trust().logs);
    }
}

#[test]
fn a_changed_zip_is_refused_or_says_the_same() {
    let bundle = Forge::honest(1).bundle();
    let expected = check(&bundle, &trust()).to_string();
    for report in mutants(&bundle, 8).map(|bytes| check(&bytes, &trust())) {
        assert!(!report.integrity.is_verified() || report.to_string() == expected, "{report}");
    }
}

#[test]
fn a_changed_record_never_verifies() {
    let mut forge = Forge::honest(1);
    let original = forge.records[3].line.clone();
    let meaning = |line: &str| canonicalize(line.as_bytes(), Mode::Strict);
    for line in mutants(original.as_bytes(), 50).filter_map(|line| String::from_utf8(line).ok()) {
        let is_same = meaning(&line) == meaning(&original);
        forge.records[3].line = line;
        assert!(is_same || forge.report().exit_code == 1, "{}", forge.records[3].line);
    }
}
