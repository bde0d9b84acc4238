//! Anthropic's Messages API.

use sealtrail_evidence::event::Executor;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::usage::Counts;
use super::{Answer, Call};

#[derive(Deserialize)]
struct Event<'a> {
    #[serde(rename = "type", default)]
    kind: String,
    #[serde(borrow)]
    message: Option<Message<'a>>,
    index: Option<u64>,
    content_block: Option<Block<'a>>,
    delta: Option<Delta<'a>>,
    usage: Option<Counts>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Message<'a> {
    id: Option<String>,
    model: Option<String>,
    stop_reason: Option<String>,
    #[serde(borrow)]
    content: Option<Vec<Block<'a>>>,
    usage: Option<Counts>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Block<'a> {
    #[serde(rename = "type", default)]
    kind: String,
    id: Option<String>,
    name: Option<String>,
    text: Option<String>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    /// The model that takes over, in a `fallback` block.
    to: Option<Successor>,
}

#[derive(Deserialize)]
struct Successor {
    model: Option<String>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    text: Option<String>,
    #[serde(borrow)]
    partial_json: Option<&'a RawValue>,
    stop_reason: Option<String>,
}

pub fn take_event(answer: &mut Answer, data: &[u8]) -> serde_json::Result<()> {
    let event: Event = serde_json::from_slice(data)?;
    event.message.into_iter().for_each(|message| take_message(answer, message));
    event.content_block.into_iter().for_each(|block| take_block(answer, event.index, block));
    if let Some(delta) = event.delta {
        answer.say(delta.text);
        answer.stop(delta.stop_reason);
        answer.call_at(event.index).into_iter().for_each(|call| call.extend(delta.partial_json));
    }
    take_usage(answer, event.usage);
    event.error.inspect(|error| answer.fail(error));
    answer.has_last_event |= event.kind == "message_stop";
    Ok(())
}

pub fn take_whole(answer: &mut Answer, json: &[u8]) -> serde_json::Result<()> {
    serde_json::from_slice(json).map(|message| take_message(answer, message))
}

fn take_message(answer: &mut Answer, message: Message) {
    message.content.into_iter().flatten().for_each(|block| take_block(answer, None, block));
    answer.identify(message.id, message.model);
    answer.stop(message.stop_reason);
    take_usage(answer, message.usage);
    message.error.inspect(|error| answer.fail(error));
}

fn take_block(answer: &mut Answer, index: Option<u64>, block: Block) {
    answer.say(block.text);
    answer.identify(None, block.to.and_then(|successor| successor.model));
    let executor = match &*block.kind {
        "tool_use" => Executor::Client,
        kind if kind.ends_with("_tool_use") => Executor::Provider,
        _ => return,
    };
    let args = block.input.map(RawValue::get).unwrap_or_default().to_owned();
    let (id, name) = (block.id.unwrap_or_default(), block.name.unwrap_or_default());
    answer.ask(Call { id, name, first_args: args, executor, index, ..Call::default() });
}

fn take_usage(answer: &mut Answer, counts: Option<Counts>) {
    answer.usage = counts.and_then(|counts| counts.of_anthropic(answer.usage)).or(answer.usage);
}
