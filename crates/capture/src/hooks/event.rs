//! Reads a host's event. Arguments and results stay the text that they came in.

use std::borrow::Cow;
use std::path::Path;

use sealtrail_evidence::Hash;
use sealtrail_evidence::event::CallId;
use sealtrail_protocol::messages::Outcome;
use serde_json::value::RawValue;

use super::Host;
use crate::mcp::wire::{self, Object};

/// Members that carry something which is about to happen.
const ACTIONS: [&str; 3] = ["tool_name", "command", "file_path"];

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Moment {
    Before,
    After,
    AfterFailure,
    End,
    Other,
}

pub(super) struct Event<'a> {
    pub host: Host,
    pub moment: Moment,
    members: Object<'a>,
}

impl<'a> Event<'a> {
    /// An error completes "the hook's input …".
    pub fn read(host: Host, input: &'a str) -> Result<Self, String> {
        let members = Object::parse(input.trim_start_matches('\u{feff}')).ok_or("is not one JSON object")?;
        if let Some(name) = members.ambiguous(&["hook_event_name", "tool_name", "tool_input", "cwd"]) {
            return Err(format!("must have `{name}` once, in lower case"));
        }
        let name = members.string("hook_event_name").ok_or("has no `hook_event_name`")?;
        // Cursor also runs the hooks in Claude Code's settings.
        let is_cursor = members.has("cursor_version") || members.has("conversation_id");
        let host = if host == Host::ClaudeCode && is_cursor { Host::Cursor } else { host };
        let known = host.events().iter().find(|(known, _)| known.eq_ignore_ascii_case(&name));
        let moment = known.map_or(Moment::Other, |(_, moment)| *moment);

        // Silence would let the call through, and the user would believe that it was checked.
        let is_early = ["pre", "before"].iter().any(|start| name.to_ascii_lowercase().starts_with(start));
        if moment == Moment::Other && is_early && ACTIONS.iter().any(|member| members.has(member)) {
            let (host, wanted) = (host.name(), host.events()[0].0);
            return Err(format!("is a `{name}` event, but `sealtrail hook {host}` decides on `{wanted}`"));
        }
        Ok(Self { host, moment, members })
    }

    pub fn conversation(&self) -> String {
        let names = ["conversation_id", "session_id", "transcript_path", "cwd"];
        names.iter().find_map(|name| self.text(name)).unwrap_or_default().into_owned()
    }

    /// Gemini CLI sends none.
    pub fn call_id(&self) -> Option<CallId> {
        self.text("tool_use_id").map(|id| CallId::from_foreign(&id))
    }

    /// The same for each copy of an event that Cursor delivers to several hooks.
    pub fn shared_identity(&self) -> Option<Hash> {
        let call = self.text("tool_use_id").filter(|_| self.host == Host::Cursor)?;
        Some(Hash::of_parts(&[call.as_bytes(), b"\n", self.text("generation_id").unwrap_or_default().as_bytes()]))
    }

    /// The tool as policy names it: `mcp:SERVER/TOOL` for an MCP tool, as under `wrap`.
    pub fn tool(&self) -> Result<String, String> {
        let name = self.text("tool_name").ok_or("has no `tool_name`")?;
        let context = self.members.object("mcp_context").unwrap_or_default();
        let told = context.string("server_name").zip(context.string("tool_name"));
        let parts = told.as_ref().map(|(server, tool)| (&**server, &**tool)).or_else(|| match self.host {
            Host::ClaudeCode | Host::Codex => name.strip_prefix("mcp__")?.split_once("__"),
            Host::Gemini => name.strip_prefix("mcp_")?.split_once('_'),
            Host::Cursor => Some(("unknown", name.strip_prefix("MCP:")?)),
        });
        let Some((server, tool)) = parts else { return Ok(name.to_string()) };
        // Claude Code also gives the server's name as it is configured.
        let configured = self.members.object("mcp_server").and_then(|server| server.string("name"));
        Ok(format!("mcp:{}/{tool}", configured.as_deref().unwrap_or(server)))
    }

    pub fn arguments(&self) -> Result<Box<RawValue>, String> {
        self.members.get("tool_input").map(|input| self.unquoted(input)).ok_or_else(|| "has no `tool_input`".into())
    }

    /// The working folder and the project's.
    pub fn folders(&self) -> (Option<String>, Option<String>) {
        let cwd = self.text("cwd").map(Cow::into_owned);
        let own = || Some(std::env::current_dir().ok()?.to_string_lossy().into_owned());
        let project = match self.host {
            Host::ClaudeCode => std::env::var("CLAUDE_PROJECT_DIR").ok().filter(|folder| !folder.is_empty()),
            Host::Cursor => self.workspace_root(cwd.as_deref()),
            // Its `cwd` is wherever the model asked to run the command. Hooks start in the project, if that is here.
            Host::Codex => own().filter(|_| cwd.as_ref().is_some_and(|cwd| Path::new(cwd).exists())),
            Host::Gemini => None,
        };
        let cwd = cwd.or_else(|| project.clone()).or_else(own);
        (cwd.clone(), project.or(cwd))
    }

    /// Cursor also reports a call that a hook or the user turned down as a failure.
    pub fn never_ran(&self) -> bool {
        self.text("failure_type").is_some_and(|kind| kind == "permission_denied")
    }

    pub fn result(&self) -> (Outcome, Option<Box<RawValue>>) {
        let names = ["tool_response", "tool_output", "error", "error_message"];
        let result = names.iter().find_map(|name| self.members.get(name)).map(|result| self.unquoted(result));
        let told = result.as_ref().and_then(|result| Object::parse(result.get())).unwrap_or_default();
        let has_failed = self.moment == Moment::AfterFailure
            || told.is_true("isError")
            || self.host == Host::Gemini && (told.get("error").is_some() || tells_of_exit_code(&told))
            || self.host == Host::Cursor && told.get("exitCode").is_some_and(|code| code.get() != "0");
        (if has_failed { Outcome::Error } else { Outcome::Ok }, result)
    }

    pub fn duration_ms(&self) -> Option<u64> {
        let duration = self.members.get("duration_ms").or_else(|| self.members.get("duration"))?;
        duration.get().parse::<f64>().ok().map(|milliseconds| u64::from(milliseconds as u32))
    }

    fn workspace_root(&self, cwd: Option<&str>) -> Option<String> {
        let roots: Vec<String> = wire::lenient(self.members.get("workspace_roots")?.get())?;
        let around = roots.iter().find(|root| cwd.is_some_and(|cwd| Path::new(cwd).starts_with(root)));
        around.or(roots.first()).cloned()
    }

    /// Cursor sends some objects as JSON inside a string.
    fn unquoted(&self, value: &RawValue) -> Box<RawValue> {
        let inner = (self.host == Host::Cursor).then_some(value).and_then(wire::string);
        let inner = inner.filter(|text| text.trim_start().starts_with('{'));
        inner.and_then(|text| RawValue::from_string(text.into_owned()).ok()).unwrap_or_else(|| value.to_owned())
    }

    fn text(&self, name: &str) -> Option<Cow<'a, str>> {
        self.members.string(name).filter(|text| !text.is_empty())
    }
}

/// Gemini CLI reports a command that failed only in the last lines of the text for the model.
fn tells_of_exit_code(response: &Object) -> bool {
    let text = response.string("llmContent").filter(|text| text.contains("\nProcess Group PGID: ")).unwrap_or_default();
    text.lines().rev().take(4).any(|line| line.strip_prefix("Exit Code: ").is_some_and(|code| code != "0"))
}
