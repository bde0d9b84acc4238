//! The index never changes an answer. Under test its size limits are tiny, so small logs reach every path.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use flate2::write::GzEncoder;
use jiff::Timestamp;
use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::{Filter, GroupBy, Id, Logs, Paging, Reader};

const CONTENT: [&str; 6] = ["a:img:1", "a:img:12", "a:vid:1", "repo:o/n", "news:https://e.com:8/é", "a:img:x:1"];
const PREFIXES: [&str; 4] = ["a:", "a:img:", "a:img:x:", "news:https:"];
const ACTIONS: [&str; 3] = ["posted", "failed", "fetched"];
const TRACES: [&str; 4] = [
    "t/1",
    "d4c5f6a7-8b9c-4d0e-a1f2-b3c4d5e6f7a8",
    "D4C5F6A7-8B9C-4D0E-A1F2-B3C4D5E6F7A8",
    "d4c5f6a78b9c4d0ea1f2b3c4d5e6f7a8",
];
const WORDS: [&str; 3] = ["x", "y", "é/z"];
const SPLITS: [GroupBy; 6] =
    [GroupBy::Requester, GroupBy::Server, GroupBy::Action, GroupBy::Day, GroupBy::Platform, GroupBy::Hour];

#[derive(Clone, Debug)]
enum Change {
    Append(Vec<String>),
    Tear,
    Rotate { gzip: bool },
    Truncate,
    Replace(Vec<String>),
    DamageIndex,
}

fn instant(step: i64) -> Timestamp {
    Timestamp::from_second(1_775_000_000 + step * 20_000).unwrap()
}

fn word() -> impl Strategy<Value = String> + Clone {
    select(&WORDS[..]).prop_map(String::from)
}

/// A line as one of several writers would spell it, or now and then a stray one.
fn line() -> impl Strategy<Value = String> {
    let ids = (select(&CONTENT[..]), option::of(select(&TRACES[..])), option::of(word()), option::of(word()));
    let labels = (select(&ACTIONS[..]), word(), option::of(word()), vec(word(), 0..3), option::of(0..9));
    (ids, labels, 0..20i64, 0..12).prop_map(|(ids, (action, requester, server, tags, cents), step, style)| {
        let timestamp = match style {
            0 => instant(step).display_with_offset(jiff::tz::offset(3)).to_string(),
            1 => "soon".to_owned(),
            _ => crate::time::format(instant(step)),
        };
        let details = cents.map(|cents| json!({"platform": WORDS[cents as usize % 3], "cost": {"usd": f64::from(cents) / 100.0}}));
        let line = json!({
            "version": 2, "timestamp": timestamp, "content_id": ids.0, "action": action, "requester": requester,
            "server": server, "trace_id": ids.1, "entry_id": ids.2, "caused_by": ids.3, "tags": tags, "details": details,
        })
        .to_string();
        match style {
            2 => line.replace("\":", "\" : ").replace(",\"", ",\t\"") + "\r",
            3 => line.replace('é', "\\u00e9").replace('/', "\\/").replace("img", "\\u0069mg").replace("post", "p\\u006fst"),
            4 => line[..20].to_owned(),
            _ => line,
        }
    })
}

fn change() -> impl Strategy<Value = Change> {
    prop_oneof![
        6 => vec(line(), 1..30).prop_map(Change::Append),
        1 => Just(Change::Tear),
        2 => any::<bool>().prop_map(|gzip| Change::Rotate { gzip }),
        1 => Just(Change::Truncate),
        1 => vec(line(), 1..30).prop_map(Change::Replace),
        1 => Just(Change::DamageIndex),
    ]
}

fn query() -> impl Strategy<Value = (Filter, Paging, GroupBy)> {
    let rarely = |choices: Vec<&'static str>| option::weighted(0.2, select(choices).prop_map(String::from));
    let ids = (rarely([&CONTENT[..], &PREFIXES].concat()), rarely(TRACES.into()), rarely(WORDS.into()));
    let labels = (vec(select(&ACTIONS[..]), 0..3), rarely(WORDS.into()), rarely(WORDS.into()), rarely(WORDS.into()));
    let times = [(); 2].map(|()| option::weighted(0.3, (0..20i64).prop_map(instant)));
    (ids, labels, times, select(vec![0, 1, 5, 40]), select(vec![0, 0, 3, 20]), select(&SPLITS[..])).prop_map(
        |((content_id, trace_id, id), (actions, requester, server, tag), [since, until], limit, offset, by)| {
            let ids = id.into_iter().flat_map(|id| [Id::Entry(id.clone()), Id::CausedBy(id)]).collect();
            let (actions, tags) = (actions.into_iter().map(String::from).collect(), tag.into_iter().collect());
            let filter = Filter { content_id, actions, requester, trace_id, server, tags, since, until, ids };
            (filter, Paging { limit, offset }, by)
        },
    )
}

/// A log, and all the text that it should hold.
struct Model {
    path: PathBuf,
    rotated: Vec<Vec<u8>>,
}

impl Model {
    fn active(&self) -> Vec<u8> {
        fs::read(&self.path).unwrap_or_default()
    }

    fn apply(&mut self, change: Change, cache: &Path) {
        let mut file = File::options().append(true).create(true).open(&self.path).unwrap();
        match change {
            Change::Append(lines) => file.write_all((lines.join("\n") + "\n").as_bytes()).unwrap(),
            Change::Tear => file.set_len(self.active().len().saturating_sub(1) as u64).unwrap(),
            Change::Truncate => file.set_len(self.active().len() as u64 / 2).unwrap(),
            Change::Replace(lines) => fs::write(&self.path, lines.join("\n")).unwrap(),
            Change::Rotate { gzip } => self.rotate(gzip),
            Change::DamageIndex => {
                let folders = fs::read_dir(cache.join("trail")).into_iter().flatten().flatten();
                let files = folders
                    .filter(|folder| folder.path().is_dir())
                    .flat_map(|folder| fs::read_dir(folder.path()).unwrap().flatten());
                files.step_by(2).for_each(|file| fs::write(file.path(), "rubbish").unwrap());
            }
        }
    }

    fn rotate(&mut self, gzip: bool) {
        self.rotated.push(self.active());
        let name = self.path.with_extension(format!("2026-03.{}.jsonl", self.rotated.len()));
        fs::rename(&self.path, &name).unwrap();
        if gzip {
            let mut packed = GzEncoder::new(File::create(name.with_added_extension("gz")).unwrap(), Default::default());
            packed.write_all(&fs::read(&name).unwrap()).unwrap();
            packed.finish().unwrap();
            fs::remove_file(name).unwrap();
        }
    }

    fn entries(&self) -> Vec<Value> {
        let text = [self.rotated.join(&b'\n'), self.active()].join(&b'\n');
        text.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
    }
}

fn time_of(entry: &Value) -> Option<Timestamp> {
    entry["timestamp"].as_str()?.parse().ok()
}

/// The filter's meaning, written plainly over serde's values.
fn is_match(filter: &Filter, entry: &Value) -> bool {
    let is = |name: &str, wanted: &Option<String>| wanted.as_ref().is_none_or(|wanted| entry[name] == **wanted);
    let plain = |id: &str| id.replace('-', "").to_lowercase();
    let content = entry["content_id"].as_str().unwrap();
    filter.content_id.as_ref().is_none_or(|id| content == id || id.ends_with(':') && content.starts_with(id))
        && filter.trace_id.as_deref().is_none_or(|id| entry["trace_id"].as_str().map(plain) == Some(plain(id)))
        && (filter.actions.is_empty() || filter.actions.iter().any(|action| entry["action"] == **action))
        && is("requester", &filter.requester)
        && is("server", &filter.server)
        && filter.tags.iter().all(|tag| entry["tags"].as_array().unwrap().contains(&json!(tag)))
        && filter.since.is_none_or(|since| time_of(entry).is_some_and(|time| time > since))
        && filter.until.is_none_or(|until| time_of(entry).is_some_and(|time| time <= until))
        && match filter.ids.first() {
            Some(Id::Entry(id)) => entry["entry_id"] == **id || entry["caused_by"] == **id,
            _ => true,
        }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Default::default() })]

    #[test]
    fn an_indexed_reader_a_scan_and_a_plain_model_agree(history in vec((0..2usize, change(), vec(query(), 3)), 1..12)) {
        let folder = tempfile::tempdir().unwrap();
        let cache = folder.path().join("cache");
        let mut models = ["a.jsonl", "b.jsonl"].map(|name| Model { path: folder.path().join(name), rotated: Vec::new() });
        let logs = Logs::file(&models[0].path).and(Logs::file(&models[1].path));
        let (scanning, lasting) = (Reader::new(logs.clone()), Reader::new(logs.clone()).with_index(&cache));
        for (log, change, queries) in history {
            models[log].apply(change, &cache);
            for (filter, paging, by) in queries {
                let mut all: Vec<_> = models.iter().flat_map(Model::entries).filter(|entry| is_match(&filter, entry)).collect();
                all.sort_by_key(time_of);
                let limit = if paging.limit == 0 { usize::MAX } else { paging.limit };
                let page: Vec<_> = all.iter().rev().skip(paging.offset).take(limit).collect();
                let stats = scanning.stats(&filter, Some(by)).unwrap();
                let contents: std::collections::HashSet<_> = all.iter().map(|entry| &entry["content_id"]).collect();
                prop_assert_eq!((stats.total_entries, stats.unique_content_ids), (all.len() as u64, contents.len() as u64));
                for reader in [&scanning, &lasting, &Reader::new(logs.clone()).with_index(&cache)] {
                    prop_assert_eq!(json!(reader.get(&filter, paging).unwrap()), json!({"entries": page, "total": all.len()}));
                    prop_assert_eq!(json!(reader.stats(&filter, Some(by)).unwrap()), json!(stats));
                }
            }
        }
    }
}

fn posts(count: usize) -> String {
    (0..count).map(|id| format!("{{\"content_id\":\"a:b:{id:04}\",\"action\":\"posted\"}}\n")).collect()
}

#[test]
fn the_index_builds_and_catches_up_by_itself_in_few_segments() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trail.jsonl");
    let reader = Reader::new(Logs::file(&path)).with_index(folder.path().join("cache"));
    let mut file = File::create(&path).unwrap();
    for round in 1..=30 {
        file.write_all(posts(20).as_bytes()).unwrap();
        let segments = reader.snapshot().unwrap().segments.remove(0);
        let indexed = segments.last().map(|last| last.range().end);
        assert_eq!(indexed, (round > 1).then(|| file.metadata().unwrap().len()));
        assert!(segments.len() <= 2 + round / 3, "{} segments after {round} rounds", segments.len());
    }
}

#[test]
fn check_finds_an_edit_that_metadata_head_and_tail_miss() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trail.jsonl");
    let reader = Reader::new(Logs::file(&path)).with_index(folder.path().join("cache"));
    fs::write(&path, posts(400)).unwrap();
    assert_eq!(reader.build_index().unwrap().entries, 400);
    let is_edited = || reader.check().unwrap().iter().any(|problem| problem.kind == "edited-file");
    assert!(!is_edited());
    fs::write(&path, posts(401).replace("a:b:0200", "a:b:edit")).unwrap();
    assert!(is_edited());
    assert!(reader.is_used("a:b:edit", None).unwrap());
}

#[test]
fn content_ids_are_counted_once_when_there_are_too_many_to_hold() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("trail.jsonl");
    fs::write(&path, posts(700) + &posts(900)).unwrap();
    assert_eq!(Reader::new(Logs::file(path)).stats(&Filter::default(), None).unwrap().unique_content_ids, 900);
}
