//! TRAIL logs: append-only JSONL records of what happened to each piece of content.
//!
//! A [`Writer`] appends to one server's log. A [`Reader`] answers across any number of logs, with their rotated
//! and gzipped files. Neither needs anything else of Sealtrail.
//!
//! ```
//! use sealtrail_trail::{Draft, Filter, Logs, Paging, Reader, Settings, Writer};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("data/trail.jsonl");
//! let writer = Writer::new(&path, "telegram-mcp", Settings::default())?;
//! let details = serde_json::json!({"platform": "telegram", "platform_id": "42"});
//! writer.append(Draft::new("civitai:image:12345", "posted", "daily-post").with_details(&details))?;
//!
//! let reader = Reader::new(Logs::file(&path));
//! assert!(reader.is_used("civitai:image:12345", None)?);
//! let images = Filter { content_id: Some("civitai:image:".into()), ..Filter::default() };
//! assert_eq!(reader.get(&images, Paging::default())?.total, 1);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![warn(missing_docs)]

mod check;
mod entry;
mod error;
mod index;
mod line;
mod logs;
mod parallel;
mod read;
pub mod time;
mod write;

pub use check::Problem;
pub use entry::{ACTIONS, Entry};
pub use error::{Error, Invalid, Result};
pub use index::Indexed;
pub use logs::Logs;
pub use read::{Cost, Cursor, Filter, Group, GroupBy, Id, Page, Paging, Reader, Selection, Stats, plain_trace_id};
pub use write::{Appended, BufferedWriter, Draft, MAX_LINE_BYTES, Settings, Writer, server_name};
