//! Entries as aligned rows.

use sealtrail_text::printable;
use sealtrail_trail::{Entry, time};

/// One long id must not push the rest off the screen in every row.
const WIDEST: usize = 60;

/// The widths of the action, the content id, the requester and the server.
#[derive(Default)]
pub struct Columns([usize; 4]);

impl Columns {
    pub fn widen_for(&mut self, entries: &[Entry]) {
        for entry in entries {
            for (width, cell) in self.0.iter_mut().zip(cells(entry)) {
                *width = cell.chars().count().min(WIDEST).max(*width);
            }
        }
    }

    /// An entry on one line, with the detail that says most about it.
    pub fn row(&self, entry: &Entry) -> String {
        let time = entry.time.map_or("unknown time".into(), time::format);
        let cells: String = cells(entry).iter().zip(self.0).map(|(cell, width)| format!("{cell:width$}  ")).collect();
        let details = serde_json::Value::from(entry.details());
        let telling = ["/error/message", "/error/type", "/error", "/reason", "/url", "/transformation", "/platform"];
        let detail = telling.iter().find_map(|pointer| details.pointer(pointer)?.as_str()).unwrap_or_default();
        printable(format!("{time:24}  {cells}{detail:.100}").trim_end_matches(' ')).into_owned()
    }
}

fn cells(entry: &Entry) -> [&str; 4] {
    [&entry.action, &entry.content_id, &entry.requester, entry.server.as_deref().unwrap_or("-")]
}
