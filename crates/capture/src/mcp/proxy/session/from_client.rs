//! What becomes of a client's messages. Only a permitted tool call reaches the server.

use std::borrow::Cow;
use std::sync::Arc;

use hyper::HeaderMap;
use serde_json::value::RawValue;

use super::{Hold, Route, Session, Step, Watch};
use crate::mcp::http::headers::{self, PARAM_PREFIX};
use crate::mcp::proxy::call::{Call, Verdict};
use crate::mcp::wire::{self, Era, Fault, Frame, Id, Message, codes};

impl Session {
    /// Blocks while the signer decides, so that messages keep their order.
    pub fn take_from_client<'a>(self: &Arc<Self>, frame: &Frame<'a>, route: &Route) -> Step<'a> {
        match frame.single() {
            Some(message) => self.admit(message, route),
            None => self.admit_batch(frame, route),
        }
    }

    /// The server gets the batch without the refused calls, and the client one array with every answer.
    fn admit_batch<'a>(self: &Arc<Self>, frame: &Frame<'a>, route: &Route) -> Step<'a> {
        let (mut forwarded, mut answers, mut carrier) = (Vec::new(), Vec::new(), None);
        for message in &frame.messages {
            match self.admit(message, route) {
                Step::Forward(text) => {
                    forwarded.push(text);
                    carrier = carrier.or(message.request_id());
                }
                Step::Answer(answer) | Step::Both { answer, .. } => answers.push(answer),
                // Waiting would hold the rest of the batch too.
                Step::Hold(hold) => answers.push(hold.give_up()),
                Step::Nothing => {}
            }
        }
        if forwarded.len() == frame.messages.len() && forwarded.iter().all(|text| matches!(text, Cow::Borrowed(_))) {
            return Step::Forward(frame.text.into());
        }
        if let Some(pending) = self.pending.lock().get_mut(&carrier.unwrap_or_else(Id::fresh)) {
            pending.companions = std::mem::take(&mut answers);
        }
        match (forwarded.is_empty(), answers.is_empty()) {
            (true, true) => Step::Nothing,
            (true, false) => Step::Answer(wire::batch(&answers)),
            (false, true) => Step::Forward(wire::batch(&forwarded).into()),
            (false, false) => Step::Both { forward: wire::batch(&forwarded), answer: wire::batch(&answers) },
        }
    }

    fn admit<'a>(self: &Arc<Self>, message: &Message<'a>, route: &Route) -> Step<'a> {
        let invalid = |problem, id| Step::Answer(Fault::new(codes::INVALID_REQUEST, problem).response(id));
        match (message.request_id(), message.id) {
            (Some(id), _) if self.would_confuse(&id, message) => {
                return invalid("a request with this `id` is still in flight; give each its own", message.id);
            }
            (_, Some(id)) if message.is_tool_call() => return self.admit_call(message, id, route),
            (_, None) if message.is_tool_call() => return invalid("a tool call needs an `id`", None),
            (Some(id), _) => self.expect(id, watch_for(message)),
            (None, _) => match message.cancels() {
                Some(id) if self.cancel_held(&id) => return Step::Nothing,
                Some(id) => self.mark_cancelled(&id),
                None => {}
            },
        }
        Step::Forward(message.text().into())
    }

    /// With two requests under one id, a call could be recorded with the other's result.
    fn would_confuse(&self, id: &Id, request: &Message) -> bool {
        let in_flight = self.pending.lock().get(id).is_some_and(|other| {
            other.cancelled_at.is_none() && (request.is_tool_call() || matches!(other.watch, Watch::Call(_)))
        });
        in_flight || self.held.lock().contains_key(id)
    }

    fn admit_call<'a>(self: &Arc<Self>, request: &Message<'a>, id: &RawValue, route: &Route) -> Step<'a> {
        if let Err(fault) = self.check_against_definition(request, route) {
            return Step::Answer(fault.response(Some(id)));
        }
        let call = match Call::read(&self.proxy, request, id, route.headers.unwrap_or(&HeaderMap::new())) {
            Ok(call) => call,
            Err(response) => return Step::Answer(response),
        };
        let verdict = match call.earlier_round(&self.proxy, request) {
            Some(mut running) => {
                (running.call.caller, running.call.rewritten) = (call.caller, call.rewritten);
                Verdict::Forward(running)
            }
            None => call.decide(&self.proxy),
        };
        self.follow(verdict, request.text().into())
    }

    /// Fetches the tool's definition if the call depends on it, and compares the headers that it declares.
    fn check_against_definition(&self, request: &Message, route: &Route) -> Result<(), Fault> {
        let tool = request.params.string("name").unwrap_or_default();
        let has_params =
            route.headers.is_some_and(|headers| headers.keys().any(|name| name.as_str().starts_with(PARAM_PREFIX)));
        let needs_params = has_params || route.mirrors_params && request.era() == Era::Stateless;
        let may_lack = self.proxy.catalog.lock().may_lack(&tool);
        if may_lack && (needs_params || Call::needs_definition(&self.proxy, request, &tool)) {
            self.list_tools(request, route);
        }
        let definition = self.proxy.catalog.lock().tool(&tool);
        match route.headers.zip(definition) {
            Some((given, tool)) => headers::check_params(given, request, &tool.header_params),
            None => Ok(()),
        }
    }

    pub(super) fn follow<'a>(self: &Arc<Self>, verdict: Verdict, request: Cow<'a, str>) -> Step<'a> {
        match verdict {
            Verdict::Forward(mut running) => {
                let text = running.call.rewritten.take().map_or(request, Cow::Owned);
                self.expect(running.call.caller.id.clone(), Watch::Call(running));
                Step::Forward(text)
            }
            Verdict::Answer(response) => Step::Answer(response),
            Verdict::Hold(call, held) if self.proxy.hold.is_zero() => Step::Answer(call.caller.refusal(held)),
            Verdict::Hold(call, held) => Step::Hold(Hold::begin(self, call, held, request.into_owned())),
        }
    }
}

fn watch_for(request: &Message) -> Watch {
    match request.method.as_deref().unwrap_or_default() {
        "initialize" | "server/discover" => Watch::Greeting,
        "tools/list" => {
            Watch::Listing { is_first_page: request.params.get("cursor").is_none_or(|cursor| cursor.get() == r#""""#) }
        }
        "tasks/get" | "tasks/cancel" => Watch::TaskState,
        "tasks/result" => Watch::TaskResult(request.params.string("taskId").unwrap_or_default().into_owned()),
        "subscriptions/listen" => Watch::Subscription,
        _ => Watch::Plain,
    }
}
