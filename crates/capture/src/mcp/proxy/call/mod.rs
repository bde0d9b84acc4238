//! One tool call, from its request to its record.
//!
//! A [`Call`] is read and decided. Only a permitted one becomes [`Running`], which ends in exactly one record.

mod context;
mod decide;
mod details;
mod ending;
mod journal;
mod once;
mod parked;
mod running;
mod unused;

use std::fmt::Display;
use std::path::PathBuf;
use std::sync::LazyLock;

use hyper::HeaderMap;
use sealtrail_evidence::event::CallId;
use sealtrail_protocol::messages::Gate;
use sealtrail_protocol::new_id;
use sealtrail_story::context::trace_id;
use serde_json::value::RawValue;

use self::context::Context;
pub use self::context::Context as TrailContext;
pub use self::decide::Verdict;
pub use self::details::{of_error, of_success};
pub use self::ending::{Ending, Loss};
pub use self::parked::Parked;
pub use self::running::Running;
use super::Proxy;
use super::catalog::Tool;
use crate::mcp::server::TRAIL_TOOLS;
use crate::mcp::wire::{self, Era, Fault, Id, Message, Object, codes};

/// Where hosts put the model's own id for the call.
const HOST_CALL_IDS: [&str; 2] = ["claudecode/toolUseId", "callId"];

pub struct Call {
    pub caller: Caller,
    pub gate: Gate,
    /// The request as the server is to get it, where that is not as it came.
    pub rewritten: Option<String>,
    tool: String,
    context: Context,
    /// What a success is logged as, unless the caller says.
    usual_action: String,
    served_by: ServedBy,
}

/// What it takes to answer a request.
pub struct Caller {
    pub id: Id,
    pub progress_token: Option<Id>,
    spelled_id: String,
    era: Era,
    wants_task: bool,
    /// A digest of the authorization, so that one HTTP client cannot continue another's call.
    credential: Option<sealtrail_evidence::Hash>,
}

#[derive(Clone, Copy, PartialEq)]
enum ServedBy {
    Server,
    /// It writes the entry for the call's result, so we do not.
    ServerThatLogs,
    Proxy,
}

impl Call {
    /// Whether what becomes of this request depends on how the server defines the tool.
    pub fn needs_definition(proxy: &Proxy, request: &Message, tool: &str) -> bool {
        let may_be_ours = proxy.settings.trail_tools && TRAIL_TOOLS.contains(&tool);
        may_be_ours || Context::may_be_in(request)
    }

    /// An error is the response to send.
    pub fn read(proxy: &Proxy, request: &Message, id: &RawValue, headers: &HeaderMap) -> Result<Self, String> {
        let caller = Caller::of(request, id, headers);
        let malformed = |problem| Fault::new(codes::INVALID_PARAMS, problem).response(Some(id));
        let tool = request.params.string("name").ok_or_else(|| malformed("a tool call needs a `name`"))?.into_owned();
        let arguments =
            request.params.get("arguments").map_or(Some(Object::default()), |json| Object::parse(json.get()));
        let arguments = arguments.ok_or_else(|| malformed("`arguments` must be an object"))?;

        let (definition, served_by) = find_tool(proxy, &tool);
        let declares = |name: &str| {
            served_by == ServedBy::Proxy && name != "_trail"
                || definition.as_ref().is_some_and(|tool| tool.declares(name))
        };
        let is_known = definition.is_some() || served_by == ServedBy::Proxy;
        let taken = Context::take(request, &arguments, is_known, declares).map_err(|problem| {
            caller.refusal(format_args!(
                "Sealtrail did not run this call, because its `_trail` cannot be logged: {problem}.\n\
                 Remedy: Correct that, or leave `_trail` out, and call again."
            ))
        })?;
        let forwarded = taken.arguments.unwrap_or_else(|| arguments.text().to_owned());
        let forwarded = RawValue::from_string(forwarded).map_err(|_| malformed("`arguments` must be JSON"))?;

        let is_read_only = definition.is_some_and(|tool| tool.is_read_only);
        let configured = proxy.settings.tool(&tool).action.as_ref().map(|action| &*action.0);
        let mut call = Self {
            caller,
            gate: gate(proxy, request, &tool, forwarded),
            rewritten: taken.request,
            usual_action: configured.unwrap_or(if is_read_only { "fetched" } else { "posted" }).to_owned(),
            served_by: if served_by == ServedBy::ServerThatLogs && !taken.server_sees_it {
                ServedBy::Server
            } else {
                served_by
            },
            context: taken.context,
            tool,
        };
        let traceparent = request.meta.string("traceparent");
        let traceparent = traceparent.as_deref().or_else(|| headers.get("traceparent")?.to_str().ok());
        call.gate.trace_id = call.context.trace_id.clone().or_else(|| trace_id(traceparent?));
        call.gate.content_id = call.context.content_id.clone();
        Ok(call)
    }
}

impl Caller {
    /// Tells the model why its call did not run.
    pub fn refusal(&self, words: impl Display) -> String {
        match self.wants_task {
            // Such a client accepts only a task handle as a result.
            true => Fault::new(codes::INTERNAL_ERROR, words.to_string()).response_to(&self.spelled_id),
            false => self.answer(wire::tool_error(words)),
        }
    }

    fn answer(&self, result: serde_json::Value) -> String {
        wire::success(&self.spelled_id, self.era.complete("tools/call", result))
    }

    fn of(request: &Message, id: &RawValue, headers: &HeaderMap) -> Self {
        Self {
            id: Id::of(id),
            progress_token: request.meta.get("progressToken").map(Id::of),
            spelled_id: id.get().to_owned(),
            era: request.era(),
            wants_task: request.era() == Era::Handshake && request.params.get("task").is_some(),
            credential: headers.get("authorization").map(|value| sealtrail_evidence::Hash::of(value.as_bytes())),
        }
    }
}

fn find_tool(proxy: &Proxy, name: &str) -> (Option<std::sync::Arc<Tool>>, ServedBy) {
    let catalog = proxy.catalog.lock();
    let definition = catalog.tool(name);
    let served_by = match &definition {
        Some(tool) if catalog.logs_itself(tool) => ServedBy::ServerThatLogs,
        None if proxy.settings.trail_tools && TRAIL_TOOLS.contains(&name) && !catalog.has_trail_tools() => {
            ServedBy::Proxy
        }
        _ => ServedBy::Server,
    };
    (definition, served_by)
}

fn gate(proxy: &Proxy, request: &Message, tool: &str, arguments: Box<RawValue>) -> Gate {
    static FOLDERS: LazyLock<[Option<String>; 3]> = LazyLock::new(|| {
        let cwd = std::env::current_dir().ok();
        let project = std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from).or_else(|| cwd.clone());
        [cwd, std::env::home_dir(), project].map(|folder| Some(folder?.to_string_lossy().into_owned()))
    });
    let [cwd, home, project] = FOLDERS.clone();
    let from_host = HOST_CALL_IDS.iter().find_map(|name| request.meta.string(name));
    let id = from_host.map_or_else(|| CallId(new_id("call")), |id| CallId::from_foreign(&id));
    let tool = format!("mcp:{}/{tool}", proxy.name);
    let tool_class_hint = Some(sealtrail_policy::tool_class(&tool).to_owned());
    Gate { tool_class_hint, cwd, home, project, ..Gate::new(id, tool, arguments) }
}
