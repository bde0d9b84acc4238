//! `get_trail`, `mark_trail`, `get_trail_stats` and `get_unused_ids`.

use std::error::Error;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sealtrail_protocol::Home;
use sealtrail_trail::{Draft, Entry, Filter, Logs, Paging, Reader, Writer};
use serde_json::{Value, json};

use super::{Arguments, Tools, definitions, spelled_result, tool_result};
use crate::mcp::wire::tool_error;

/// About the 25,000 tokens at which hosts cut a result. A longer answer comes in pages.
const LARGEST_ANSWER: usize = 100_000;
const MOST_GROUPS: usize = 500;

type Answer = Result<Value, Box<dyn Error>>;

/// The tools over one server's log, and any others that it reads.
pub struct TrailTools {
    writer: Writer,
    reader: Reader,
    /// When the current minute began, and the queries in it.
    queries: Mutex<(Instant, u32)>,
}

impl TrailTools {
    /// The reading tools answer from the writer's log and `also_read`.
    pub fn new(home: &Home, writer: Writer, also_read: Logs) -> Self {
        let reader = Reader::new(Logs::file(writer.path()).and(also_read)).with_index(home.cache_dir());
        Self { writer, reader, queries: Mutex::new((Instant::now(), 0)) }
    }

    pub fn writer(&self) -> &Writer {
        &self.writer
    }

    pub fn reader(&self) -> &Reader {
        &self.reader
    }

    /// The `trail` capability, for [`advertise`](super::advertise).
    pub fn capability(&self, auto_log_tools: &[String]) -> Value {
        definitions::capability(&self.writer, auto_log_tools)
    }

    fn get(&self, json: &str) -> Answer {
        let names =
            ["content_id", "action", "requester", "trace_id", "server", "tags", "since", "until", "limit", "offset"];
        let arguments = self.query(json, &names)?;
        let limit = arguments.count("limit")?.unwrap_or(Paging::default().limit);
        let offset = arguments.count("offset")?.unwrap_or_default();
        // No entry is under 32 bytes, so no answer can hold more.
        let limit = if limit == 0 { usize::MAX } else { limit }.min(LARGEST_ANSWER / 32);
        let filter = filter(&arguments)?;
        let selection = self.reader.select(&filter, Paging { limit, offset })?;

        let (total, mut entries, mut spelled, mut paging) = (selection.total(), Vec::new(), String::new(), None);
        for entry in selection {
            let entry = entry?;
            if !entries.is_empty() && spelled.len() + entry.line().len() > LARGEST_ANSWER {
                paging = Some(offset + entries.len());
                break;
            }
            spelled = spelled + if entries.is_empty() { "" } else { "," } + &entry.json();
            entries.push(structured(&entry));
        }
        let mut answer = json!({ "entries": [], "total": total });
        if let Some(next) = paging {
            answer["next_offset"] = next.into();
            answer["note"] =
                format!("Too large for one answer. For the next page call again with offset={next}, or add filters.")
                    .into();
        }
        // The text has the lines as they are, where a number past 64 bits is still exact.
        let text = answer.to_string().replacen("[]", &format!("[{spelled}]"), 1);
        answer["entries"] = entries.into();
        Ok(spelled_result(text, answer))
    }

    fn mark(&self, json: &str) -> Answer {
        let names = ["content_id", "action", "requester", "details", "trace_id", "entry_id", "caused_by", "tags"];
        let arguments = Arguments::parse(json, &names)?;
        let appended = self.writer.append(Draft {
            content_id: arguments.text("content_id")?.unwrap_or_default(),
            action: arguments.text("action")?.unwrap_or_default(),
            requester: arguments.text("requester")?.unwrap_or_default(),
            details: arguments.object("details")?,
            trace_id: arguments.text("trace_id")?,
            entry_id: arguments.text("entry_id")?,
            caused_by: arguments.text("caused_by")?,
            tags: arguments.texts("tags")?.unwrap_or_default(),
            server: None,
        })?;
        let mut result = spelled_result(appended.entry.json().into_owned(), structured(&appended.entry));
        if let Some(content) = result["content"].as_array_mut().filter(|_| !appended.warnings.is_empty()) {
            content.push(
                json!({ "type": "text", "text": format!("Stored, with a warning: {}", appended.warnings.join("; ")) }),
            );
        }
        Ok(result)
    }

    fn stats(&self, json: &str) -> Answer {
        let arguments = self.query(json, &["requester", "since", "by"])?;
        let mut stats =
            self.reader.stats(&filter(&arguments)?, arguments.text("by")?.map(|by| by.parse()).transpose()?)?;
        let left_out = stats.groups.as_mut().map_or(0, |groups| groups.drain(groups.len().min(MOST_GROUPS)..).count());
        let mut answer = json!(stats);
        if left_out > 0 {
            answer["note"] = format!("{left_out} more groups are left out. Narrow it with since or requester.").into();
        }
        Ok(tool_result(answer))
    }

    fn unused(&self, json: &str) -> Answer {
        let arguments = self.query(json, &["content_ids", "requester"])?;
        let candidates = arguments.texts("content_ids")?;
        let candidates = candidates.ok_or(r#"`content_ids` is required; for example ["civitai:image:12345"]"#)?;
        Ok(tool_result(json!({ "unused": self.reader.unused(candidates, arguments.text("requester")?.as_deref())? })))
    }

    /// The arguments of a reading tool, if the operator's rate allows another query.
    fn query<'a>(&self, json: &'a str, names: &[&str]) -> Result<Arguments<'a>, String> {
        if let Some(most) = self.writer.settings().queries_per_minute {
            let (minute, (began, count)) = (Duration::from_mins(1), &mut *self.queries.lock());
            if began.elapsed() >= minute {
                (*began, *count) = (Instant::now(), 0);
            }
            if *count >= most.get() {
                let wait = minute.saturating_sub(began.elapsed()).as_secs() + 1;
                return Err(format!("this server answers {most} queries a minute; try again in {wait} seconds"));
            }
            *count += 1;
        }
        Arguments::parse(json, names)
    }
}

impl Tools for TrailTools {
    fn definitions(&self) -> Vec<Value> {
        definitions::all()
    }

    fn call(&self, name: &str, arguments: &str) -> Option<Value> {
        let answer = match name {
            "get_trail" => self.get(arguments),
            "mark_trail" => self.mark(arguments),
            "get_trail_stats" => self.stats(arguments),
            "get_unused_ids" => self.unused(arguments),
            _ => return None,
        };
        Some(answer.unwrap_or_else(tool_error))
    }
}

/// The filter that a reading tool's arguments spell.
pub fn filter(arguments: &Arguments) -> Result<Filter, String> {
    Ok(Filter {
        content_id: arguments.text("content_id")?,
        actions: arguments.texts("action")?.unwrap_or_default(),
        requester: arguments.text("requester")?,
        trace_id: arguments.text("trace_id")?,
        server: arguments.text("server")?,
        tags: arguments.texts("tags")?.unwrap_or_default(),
        since: arguments.time("since")?,
        until: arguments.time("until")?,
        ids: Vec::new(),
    })
}

/// A line that serde cannot hold whole, as with `1e999` in it, still gives its required fields.
fn structured(entry: &Entry) -> Value {
    serde_json::from_str(&entry.json()).unwrap_or_else(|_| {
        let Entry { version, timestamp, content_id, action, requester, .. } = entry;
        json!({
            "version": version, "timestamp": timestamp, "content_id": content_id, "action": action,
            "requester": requester, "details": entry.details(),
        })
    })
}
