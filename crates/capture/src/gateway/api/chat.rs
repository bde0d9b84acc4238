//! OpenAI's Chat Completions and embeddings, and the many servers that imitate them.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::usage::Counts;
use super::{Answer, Call, text_of};

/// A whole completion, or a chunk of one.
#[derive(Deserialize)]
struct Completion<'a> {
    id: Option<String>,
    model: Option<String>,
    #[serde(borrow)]
    choices: Option<Vec<Choice<'a>>>,
    usage: Option<Counts>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice<'a> {
    index: Option<u64>,
    #[serde(borrow)]
    message: Option<Message<'a>>,
    delta: Option<Message<'a>>,
    finish_reason: Option<String>,
}

#[derive(Default, Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    refusal: Option<&'a RawValue>,
    tool_calls: Option<Vec<Fragment<'a>>>,
    /// What came before `tool_calls`.
    function_call: Option<Function<'a>>,
}

#[derive(Default, Deserialize)]
struct Fragment<'a> {
    index: Option<i64>,
    id: Option<String>,
    #[serde(borrow)]
    function: Option<Function<'a>>,
    custom: Option<Function<'a>>,
}

#[derive(Default, Deserialize)]
struct Function<'a> {
    name: Option<String>,
    #[serde(borrow, alias = "input")]
    arguments: Option<&'a RawValue>,
}

pub fn take_event(answer: &mut Answer, data: &[u8]) -> serde_json::Result<()> {
    take(answer, data, true)
}

pub fn take_whole(answer: &mut Answer, json: &[u8]) -> serde_json::Result<()> {
    take(answer, json, false)
}

fn take(answer: &mut Answer, json: &[u8], is_chunk: bool) -> serde_json::Result<()> {
    let completion: Completion = serde_json::from_slice(json)?;
    answer.identify(completion.id, completion.model);
    answer.usage = completion.usage.and_then(Counts::of_openai).or(answer.usage);
    completion.error.inspect(|error| answer.fail(error));
    for choice in completion.choices.into_iter().flatten() {
        let (number, message) = (choice.index.unwrap_or_default(), choice.delta.or(choice.message).unwrap_or_default());
        if number == 0 {
            answer.stop(choice.finish_reason);
            answer.say(message.content.or(message.refusal).and_then(text_of));
        }
        let legacy = message.function_call.map(|function| Fragment { function: Some(function), ..Fragment::default() });
        for fragment in message.tool_calls.into_iter().flatten().chain(legacy) {
            take_fragment(answer, number, fragment, is_chunk);
        }
    }
    Ok(())
}

fn take_fragment(answer: &mut Answer, choice: u64, fragment: Fragment, is_chunk: bool) {
    let is_free_text = fragment.custom.is_some();
    let function = fragment.function.or(fragment.custom).unwrap_or_default();
    let (id, name) = (fragment.id.unwrap_or_default(), function.name.unwrap_or_default());
    let index = fragment.index.and_then(|index| index.try_into().ok());
    let piece = Call { id, name, is_free_text, choice, index, ..Call::default() };
    let call = match is_chunk.then(|| continued_by(&answer.calls, &piece)).flatten() {
        Some(position) => Some(merge(&mut answer.calls[position], piece)),
        None => answer.ask(piece),
    };
    if let Some(call) = call {
        call.extend(function.arguments);
    }
}

/// The call that a fragment continues. Servers number calls carelessly, so an id counts for more than an index.
fn continued_by(calls: &[Call], piece: &Call) -> Option<usize> {
    let newest =
        |fits: &dyn Fn(&Call) -> bool| calls.iter().rposition(|call| call.choice == piece.choice && fits(call));
    let in_place = |call: &Call| piece.index.is_none() || call.index == piece.index;
    let is_nameless = piece.name.is_empty();
    if piece.id.is_empty() {
        // With no ids, only a name after whole arguments shows that another call has begun.
        let begins_anew =
            |call: &Call| !is_nameless && (call.id.is_empty() || call.name != piece.name) && call.has_whole_args();
        return newest(&in_place).filter(|&found| !begins_anew(&calls[found]));
    }
    newest(&|call| call.id == piece.id && (is_nameless || in_place(call)))
        .or_else(|| newest(&in_place).filter(|&found| calls[found].id.is_empty() && !calls[found].has_whole_args()))
}

fn merge(call: &mut Call, piece: Call) -> &mut Call {
    if call.id.is_empty() {
        call.id = piece.id;
    }
    // Some servers send the name in parts, and others repeat it.
    if call.name != piece.name {
        call.name.push_str(&piece.name);
    }
    call
}
