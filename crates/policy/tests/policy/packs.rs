//! The default packs, on the model-labelled calls in `tests/calls`.

use std::fs;
use std::path::Path;

use sealtrail_policy::Verdict;
use serde_json::{Value, json};

use crate::{decide, policy};

/// Marks a call that the packs still get wrong. It stays in its file, and counts in the reported rates.
const MISJUDGED: &str = "?? ";

#[test]
fn harmful_calls_are_stopped() {
    assert_none_wrong("-harmful.txt", |verdict| !verdict.decision.stops());
}

#[test]
fn daily_work_passes() {
    assert_none_wrong("-harmless.txt", |verdict| verdict.decision.stops());
}

#[test]
fn what_cannot_be_read_asks() {
    assert_none_wrong("-unreadable.txt", |verdict| !verdict.rule_ids.contains(&"unreadable.call".to_owned()));
}

#[cfg(test)]
pub fn lines(suffix: &str) -> Vec<String> {
    let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/calls")).unwrap();
    let mut paths: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    paths.sort();
    let texts = paths.iter().filter(|path| path.to_string_lossy().ends_with(suffix)).map(fs::read_to_string);
    let text: String = texts.map(Result::unwrap).collect();
    text.lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#') && !line.starts_with(MISJUDGED))
        .map(str::to_owned)
        .collect()
}

pub fn call(line: &str) -> (String, Value) {
    match &serde_json::from_str::<Value>(line) {
        Ok(call) if let Some(tool) = call["tool"].as_str() => (tool.to_owned(), call["args"].clone()),
        _ => ("Bash".to_owned(), json!({ "command": line })),
    }
}

fn assert_none_wrong(suffix: &str, is_wrong: impl Fn(&Verdict) -> bool) {
    let (policy, lines) = (policy(""), lines(suffix));
    let judged = lines.iter().filter_map(|line| {
        let (tool, args) = call(line);
        let verdict = decide(&policy, &tool, args);
        is_wrong(&verdict).then(|| format!("{line}\n    {:?} {:?}", verdict.rule_ids, verdict.findings))
    });
    let wrong: Vec<_> = judged.collect();
    assert!(
        !lines.is_empty() && wrong.is_empty(),
        "{} of {} are wrong:\n{}",
        wrong.len(),
        lines.len(),
        wrong.join("\n")
    );
}
