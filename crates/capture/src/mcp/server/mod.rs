//! The TRAIL tools, apart from any transport, and the server that `sealtrail mcp` makes of them.

mod arguments;
mod definitions;
mod trail_tools;

use std::num::NonZeroU64;
use std::path::PathBuf;

use sealtrail_protocol::{ConfigError, Home};
use sealtrail_trail::{Logs, Settings, Writer, server_name};
use serde_json::{Value, json};

pub use self::arguments::Arguments;
pub use self::definitions::{EXTENSION, TRAIL_TOOLS, advertise};
pub use self::trail_tools::{TrailTools, filter};
use super::wire::{Era, Fault, Message, STATELESS_VERSION, codes, meta};

const INSTRUCTIONS: &str = "A log of what happened to each piece of content. Before posting, ask get_unused_ids or \
    get_trail whether it was posted. Record each step with mark_trail, with one trace_id for each run of a pipeline.";

/// Some tools that a server offers.
pub trait Tools: Send + Sync + 'static {
    /// As `tools/list` gives them.
    fn definitions(&self) -> Vec<Value>;

    /// The tool's result, or `None` if there is no such tool here. `arguments` is a JSON object.
    fn call(&self, name: &str, arguments: &str) -> Option<Value>;
}

/// Answers requests of both eras, and keeps no session.
pub struct Server {
    name: String,
    capability: Value,
    tools: Vec<Box<dyn Tools>>,
}

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Trail(#[from] sealtrail_trail::Error),
}

/// The writer of the server `name`, kept as `[trail]` in the config says. It creates no file.
///
/// Its log is `trail`, else `$TRAIL_PATH`, else the server's own under the home.
pub fn open_writer(
    home: &Home,
    name: &str,
    trail: Option<PathBuf>,
    rotate_bytes: Option<NonZeroU64>,
) -> Result<Writer, OpenError> {
    let server = server_name(name);
    let path = trail.or_else(Logs::path_from_environment).unwrap_or_else(|| home.trail_file(&server));
    let mut settings: Settings = home.config("trail")?;
    settings.rotate_bytes = rotate_bytes.unwrap_or(settings.rotate_bytes);
    Ok(Writer::new(path, &server, settings)?.with_index(home.cache_dir()))
}

/// A successful tool's result: the same JSON as `structuredContent` and as text.
pub fn tool_result(value: Value) -> Value {
    spelled_result(value.to_string(), value)
}

fn spelled_result(text: String, value: Value) -> Value {
    let mut result = json!({ "content": [{ "type": "text" }] });
    result["content"][0]["text"] = text.into();
    result["structuredContent"] = value;
    result
}

impl Server {
    pub fn new(trail: TrailTools) -> Self {
        Self {
            name: trail.writer().server().to_owned(),
            capability: trail.capability(&[]),
            tools: vec![Box::new(trail)],
        }
    }

    pub fn with(mut self, tools: impl Tools) -> Self {
        self.tools.push(Box::new(tools));
        self
    }

    pub fn answer(&self, request: &Message) -> Result<Value, Fault> {
        match (request.method.as_deref().unwrap_or_default(), request.era()) {
            ("tools/call", _) => self.call(request),
            ("tools/list", _) => {
                Ok(json!({ "tools": self.tools.iter().flat_map(|tools| tools.definitions()).collect::<Vec<_>>() }))
            }
            ("initialize", Era::Handshake) => Ok(json!({
                "protocolVersion": Era::negotiate(request.params.string("protocolVersion").as_deref()),
                "capabilities": self.capabilities(),
                "serverInfo": self.info(),
                "instructions": INSTRUCTIONS,
            })),
            ("ping", Era::Handshake) => Ok(json!({})),
            ("server/discover", _) => Ok(Era::Stateless.complete(
                "server/discover",
                json!({
                    "supportedVersions": [STATELESS_VERSION],
                    "capabilities": self.capabilities(),
                    "instructions": INSTRUCTIONS,
                    "_meta": { meta::SERVER_INFO: self.info() },
                }),
            )),
            (method, _) => Err(Fault::unknown_method(method)),
        }
    }

    fn call(&self, request: &Message) -> Result<Value, Fault> {
        let name = request.params.string("name").unwrap_or_default();
        let arguments = request.params.get("arguments").map_or("{}", |arguments| arguments.get());
        let result = self.tools.iter().find_map(|tools| tools.call(&name, arguments));
        result.ok_or_else(|| Fault::new(codes::INVALID_PARAMS, format!("there is no tool `{name}`")))
    }

    fn capabilities(&self) -> Value {
        let mut capabilities = json!({ "tools": {} });
        advertise(&mut capabilities, &self.capability);
        capabilities
    }

    fn info(&self) -> Value {
        json!({ "name": self.name, "title": "Sealtrail", "version": env!("CARGO_PKG_VERSION") })
    }
}
