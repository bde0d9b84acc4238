//! OpenAI's Responses API.

use sealtrail_evidence::event::Executor;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::usage::Counts;
use super::{Answer, Call, string, text_of};

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type", default)]
    kind: String,
    #[serde(borrow)]
    response: Option<Response<'a>>,
    output_index: Option<u64>,
    item: Option<Item<'a>>,
    delta: Option<&'a RawValue>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Response<'a> {
    id: Option<String>,
    model: Option<String>,
    status: Option<String>,
    incomplete_details: Option<Incomplete>,
    #[serde(borrow)]
    output: Option<Vec<Item<'a>>>,
    usage: Option<Counts>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Incomplete {
    reason: Option<String>,
}

/// Each kind of call has its arguments under a name of its own.
#[derive(Deserialize)]
struct Item<'a> {
    #[serde(rename = "type", default)]
    kind: String,
    id: Option<String>,
    call_id: Option<String>,
    name: Option<String>,
    execution: Option<String>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    arguments: Option<&'a RawValue>,
    input: Option<&'a RawValue>,
    code: Option<&'a RawValue>,
    action: Option<&'a RawValue>,
    actions: Option<&'a RawValue>,
    operation: Option<&'a RawValue>,
    queries: Option<&'a RawValue>,
}

pub fn take_event(answer: &mut Answer, data: &[u8]) -> serde_json::Result<()> {
    let event: Event = serde_json::from_slice(data)?;
    match event.kind.trim_start_matches("response.") {
        "output_text.delta" | "refusal.delta" => answer.say(event.delta.and_then(string)),
        "function_call_arguments.delta" | "custom_tool_call_input.delta" | "mcp_call_arguments.delta" => {
            answer.call_at(event.output_index).into_iter().for_each(|call| call.extend(event.delta));
        }
        "output_item.added" | "output_item.done" => {
            event.item.into_iter().for_each(|item| take_item(answer, event.output_index, item));
        }
        "completed" | "incomplete" | "failed" => {
            event.response.into_iter().for_each(|response| take_response(answer, response));
            answer.has_last_event = true;
        }
        "error" => answer.fail(&event.error.map_or_else(|| serde_json::from_slice(data), Ok)?),
        _ => {
            event.error.inspect(|error| answer.fail(error));
            event.response.into_iter().for_each(|response| answer.identify(response.id, response.model));
        }
    }
    Ok(())
}

pub fn take_whole(answer: &mut Answer, json: &[u8]) -> serde_json::Result<()> {
    serde_json::from_slice(json).map(|response| take_response(answer, response))
}

fn take_response(answer: &mut Answer, response: Response) {
    answer.identify(response.id, response.model);
    answer.stop(response.incomplete_details.and_then(|details| details.reason).or(response.status));
    answer.usage = response.usage.and_then(Counts::of_openai);
    response.error.inspect(|error| answer.fail(error));
    // The last event repeats every item, except from servers that leave its output empty.
    let Some(output) = response.output.filter(|output| !output.is_empty()) else { return };
    (answer.calls, answer.text) = Default::default();
    for (index, item) in (0..).zip(output) {
        answer.say(item.content.filter(|_| item.kind == "message").and_then(text_of));
        take_item(answer, Some(index), item);
    }
}

fn take_item(answer: &mut Answer, index: Option<u64>, item: Item) {
    let Some(tool) = item.kind.strip_suffix("_call") else { return };
    // Only a call that the client must answer has a `call_id`.
    let is_for_client = item.call_id.is_some() && item.execution.as_deref() != Some("server");
    let mut call = Call {
        id: item.call_id.or(item.id).unwrap_or_default(),
        name: item.name.unwrap_or_else(|| tool.to_owned()),
        is_free_text: item.input.or(item.code).is_some(),
        executor: if is_for_client { Executor::Client } else { Executor::Provider },
        index,
        ..Call::default()
    };
    let args = [item.arguments, item.input, item.code, item.action, item.actions, item.operation, item.queries];
    call.extend(args.into_iter().flatten().next());
    match answer.calls.iter_mut().rfind(|known| known.id == call.id && known.index == index) {
        Some(known) => *known = call,
        None => drop(answer.ask(call)),
    }
}
