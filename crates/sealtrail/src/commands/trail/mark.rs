//! `sealtrail trail mark`

use std::num::NonZeroU64;
use std::path::PathBuf;

use anyhow::anyhow;
use sealtrail_capture::mcp::server::open_writer;
use sealtrail_protocol::Home;
use sealtrail_text::printable;
use sealtrail_trail::{Draft, Writer};
use serde_json::value::RawValue;

use crate::output::{Outcome, Output, answer, warn};

/// The server of entries that name none.
pub const OUR_NAME: &str = "sealtrail";

#[derive(clap::Args)]
pub struct Mark {
    /// source:type:id, such as civitai:image:12345
    content_id: String,
    /// fetched, selected, posted, failed, skipped, another standard action, or a lower-case word of your own
    action: String,
    /// The workflow or person that asked
    #[arg(long)]
    requester: String,
    /// A JSON object, such as {"platform": "telegram", "platform_id": "42"}
    #[arg(long, value_name = "JSON")]
    details: Option<String>,
    /// The same for all steps of one pipeline run
    #[arg(long, value_name = "ID")]
    trace_id: Option<String>,
    /// Makes a retry safe: an id is stored once [default: a new UUIDv7]
    #[arg(long, value_name = "ID")]
    entry_id: Option<String>,
    /// The entry id of the step that led to this one
    #[arg(long, value_name = "ID")]
    caused_by: Option<String>,
    /// A free label; repeat for more
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// The server that the entry is from
    #[arg(long, value_name = "NAME", default_value = OUR_NAME)]
    server: String,
    #[command(flatten)]
    log: Log,
}

#[derive(clap::Args)]
pub struct Log {
    /// The log to write [default: $TRAIL_PATH, else the server's own under the home]
    #[arg(long, value_name = "FILE")]
    trail: Option<PathBuf>,
    /// Start a new file at this size [default: 10 MiB]
    #[arg(long, value_name = "N")]
    rotate_bytes: Option<NonZeroU64>,
}

impl Log {
    pub fn writer(self, home: &Home, server: &str) -> anyhow::Result<Writer> {
        Ok(open_writer(home, server, self.trail, self.rotate_bytes)?)
    }
}

impl Mark {
    pub fn run(self, output: Output) -> Outcome {
        let Self { content_id, action, requester, details, trace_id, entry_id, caused_by, tags, server, log } = self;
        let details = details.map(RawValue::from_string).transpose();
        let details =
            details.map_err(|error| anyhow!(r#"`details` is not JSON ({error}); for example `{{"url": "…"}}`"#))?;
        let writer = log.writer(&Home::from_env()?, &server)?;
        let server = Some(server);
        let appended = writer.append(Draft {
            content_id,
            action,
            requester,
            details,
            trace_id,
            entry_id,
            caused_by,
            tags,
            server,
        })?;
        appended.warnings.iter().for_each(warn);
        output.print(&appended.entry, |out| {
            let id = printable(appended.entry.entry_id.as_deref().unwrap_or_default());
            let verb = if appended.is_retry { "was already" } else { "is" };
            writeln!(out, "Entry {id} {verb} in {}", writer.path().display())
        })?;
        answer(true)
    }
}
