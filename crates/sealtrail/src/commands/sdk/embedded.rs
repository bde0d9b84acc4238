//! TRAIL inside somebody's own MCP server. The SDK shows us each request and its response, and does as we say.

use anyhow::{Context, Result};
use sealtrail_capture::mcp::proxy::{Ending, ToolSettings, TrailContext, of_error, of_success};
use sealtrail_capture::mcp::server::{TRAIL_TOOLS, Tools, TrailTools, advertise};
use sealtrail_capture::mcp::wire::{Message, Object, codes, lenient, tool_error};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};

const PARAMETER: &str = "_trail";

#[derive(Deserialize)]
pub struct Exchange {
    request: Box<RawValue>,
    response: Option<Box<RawValue>>,
    /// The publishing tools. With none named, any tool takes `_trail`.
    auto_log: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// Answer with this result; the server does not see the request.
    Result(Value),
    /// Pass the call on with these arguments.
    Arguments(Box<RawValue>),
}

/// For a `tools/call`. `None` passes it on as it is.
pub fn request(trail: &TrailTools, exchange: &Exchange) -> Result<Option<Step>> {
    let request = exchange.request()?;
    let name = request.params.string("name").unwrap_or_default();
    let arguments = request.params.object("arguments").unwrap_or_default();
    let result = match exchange.context(&request) {
        _ if TRAIL_TOOLS.contains(&&*name) => trail.call(&name, arguments.text()),
        Err(problem) => Some(tool_error(format_args!("The call did not run, as `{PARAMETER}` is wrong: {problem}."))),
        Ok(Some(_)) => return Ok(Some(Step::Arguments(RawValue::from_string(arguments.without(&[PARAMETER]))?))),
        Ok(None) => None,
    };
    Ok(result.map(|result| Step::Result(request.era().complete("tools/call", result))))
}

/// The result to send instead of the server's own, if any.
pub fn response(trail: &TrailTools, exchange: &Exchange) -> Result<Option<Value>> {
    let request = exchange.request()?;
    let response = exchange.response.as_ref().and_then(|response| Object::parse(response.get()));
    let ending = response.as_ref().and_then(Ending::of).context("the response has no result and no error")?;
    Ok(match (request.method.as_deref().unwrap_or_default(), &ending) {
        ("tools/call", _) => log(trail, exchange, &request, &ending).map(|()| None)?,
        ("tools/list", Ending::Result(page)) => lenient(page.text()).map(|page| listed(trail, exchange, page)),
        ("tools/list", Ending::Error(error)) if is_unknown_method(error) => {
            Some(request.era().complete("tools/list", listed(trail, exchange, json!({ "tools": [] }))))
        }
        (_, Ending::Result(greeting)) => lenient(greeting.text()).map(|mut greeting: Value| {
            let capabilities = &mut greeting["capabilities"];
            if capabilities["tools"].is_null() {
                capabilities["tools"] = json!({});
            }
            advertise(capabilities, &trail.capability(&exchange.auto_log));
            greeting
        }),
        _ => None,
    })
}

impl Exchange {
    fn request(&self) -> Result<Message<'_>> {
        Message::parse(self.request.get()).context("the request is not an MCP message")
    }

    fn logs(&self, tool: &str) -> bool {
        self.auto_log.is_empty() || self.auto_log.iter().any(|name| name == tool)
    }

    fn context(&self, request: &Message) -> Result<Option<TrailContext>, String> {
        if !self.logs(&request.params.string("name").unwrap_or_default()) || !TrailContext::may_be_in(request) {
            return Ok(None);
        }
        let arguments = request.params.object("arguments").unwrap_or_default();
        // A tool that only reads may take a `content_id` too, so top-level parameters count for named tools alone.
        let reads_top_level = !self.auto_log.is_empty() && arguments.has("requester");
        match TrailContext::take(request, &arguments, reads_top_level, |_| false)?.context {
            context if context.idempotency_key.is_none() => Ok(Some(context)),
            _ => Err("only `sealtrail wrap` enforces `idempotency_key`; leave it out".to_owned()),
        }
    }
}

fn listed(trail: &TrailTools, exchange: &Exchange, mut page: Value) -> Value {
    let is_last = page["nextCursor"].as_str().is_none_or(str::is_empty);
    let is_standard = |tool: &Value| TRAIL_TOOLS.iter().any(|name| tool["name"] == *name);
    if let Some(tools) = page["tools"].as_array_mut() {
        tools.retain(|tool| !is_standard(tool));
        for tool in tools.iter_mut().filter(|tool| tool["name"].as_str().is_some_and(|name| exchange.logs(name))) {
            tool["inputSchema"]["properties"][PARAMETER] = parameter();
        }
        tools.extend(trail.definitions().into_iter().filter(|tool| is_last && is_standard(tool)));
    }
    page
}

fn parameter() -> Value {
    let text = json!({ "type": "string" });
    json!({
        "type": "object",
        "description": "Optional log entry. Needs content_id (source:type:id) and requester.",
        "properties": {
            "content_id": text, "requester": text, "trace_id": text, "action": text, "caused_by": text,
            "tags": { "type": "array", "items": text },
        },
    })
}

fn log(trail: &TrailTools, exchange: &Exchange, request: &Message, ending: &Ending) -> Result<()> {
    let Ok(Some(context)) = exchange.context(request) else { return Ok(()) };
    let (asked, settings) = (context.action.as_deref().unwrap_or("posted"), ToolSettings::default());
    let (action, mut details) = match ending {
        // The tool asks for input or goes on as a task, so nothing is posted yet.
        Ending::Result(result) if result.has("task") || !is_complete(result) => return Ok(()),
        Ending::Result(result) if !result.is_true("isError") => {
            (asked, of_success(ending, &settings, asked == "posted"))
        }
        _ => ("failed", json!({ "error": of_error(ending, &settings) })),
    };
    let writer = trail.writer();
    (details["platform"], details["tool"]) = (json!(writer.server()), json!(request.params.string("name")));
    details.as_object_mut().into_iter().for_each(|details| details.retain(|_, value| !value.is_null()));
    context.draft(action).map(|draft| writer.append(draft.with_details(&details))).transpose()?;
    Ok(())
}

fn is_complete(result: &Object) -> bool {
    result.string("resultType").is_none_or(|kind| kind == "complete")
}

fn is_unknown_method(error: &Object) -> bool {
    error.get("code").and_then(|code| code.get().parse().ok()) == Some(codes::METHOD_NOT_FOUND)
}
