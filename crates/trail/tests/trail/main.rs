//! The library as a server author uses it.

#![expect(clippy::unwrap_used, reason = "a test fails by panicking, in its helpers too")]

mod check;
mod read;
mod rotate;
mod write;

use std::fs;
use std::path::PathBuf;

use sealtrail_trail::{Draft, Entry, Filter, Logs, Paging, Reader, Settings, Writer};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A server's folder, with its log at `data/trail.jsonl`.
struct Server(TempDir);

impl Server {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn holding(log: impl AsRef<[u8]>) -> Self {
        let server = Self::new();
        server.put("trail.jsonl", log);
        server
    }

    fn file(&self, name: &str) -> PathBuf {
        self.0.path().join("data").join(name)
    }

    fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.file(name).parent().unwrap()).unwrap();
        fs::write(self.file(name), content).unwrap();
    }

    fn names(&self) -> Vec<String> {
        let files = fs::read_dir(self.file("")).unwrap();
        let mut names: Vec<_> = files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn writer(&self, settings: Settings) -> Writer {
        Writer::new(self.file("trail.jsonl"), "test-mcp", settings).unwrap()
    }

    fn append(&self, draft: Draft) -> Entry {
        self.writer(Settings::default()).append(draft).unwrap().entry
    }

    fn reader(&self) -> Reader {
        Reader::new(Logs::at(&[self.0.path().to_owned()]).unwrap())
    }

    /// The content ids of the entries that match, oldest first.
    fn ids(&self, filter: Filter) -> Vec<String> {
        self.reader()
            .get(&filter, Paging::ALL)
            .unwrap()
            .entries
            .into_iter()
            .rev()
            .map(|entry| entry.content_id)
            .collect()
    }

    fn all_ids(&self) -> Vec<String> {
        self.ids(Filter::default())
    }
}

fn post(id: impl std::fmt::Display) -> Draft {
    Draft::new(format!("a:b:{id}"), "posted", "daily")
}

/// A line about `a:b:ID`, written `second` seconds into a day, with `more` fields or other values.
fn line(id: u32, second: u32, more: Value) -> String {
    let timestamp = format!("2026-04-05T00:00:{second:02}.000Z");
    let mut entry = json!({"version": 2, "timestamp": timestamp, "content_id": format!("a:b:{id}"), "action": "posted", "requester": "daily"});
    entry.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    format!("{entry}\n")
}

fn plain(id: u32) -> String {
    line(id, id, Value::Null)
}
