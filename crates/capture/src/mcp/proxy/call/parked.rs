//! Calls that outlive their request: the server asked for input, or answered with a task handle.

use std::collections::VecDeque;

use sealtrail_evidence::Hash;

use super::{Call, Ending, Loss, Running};
use crate::mcp::proxy::Proxy;
use crate::mcp::wire::{Message, Object};

/// Clients need not come back, so past this many the oldest is given up.
const MOST_PARKED: usize = 1024;

#[derive(Default)]
pub struct Parked(VecDeque<(Awaits, Box<Running>)>);

#[derive(PartialEq)]
enum Awaits {
    /// The same call from the same client, with its answers.
    Input {
        tool: String,
        arguments: String,
        state: Option<String>,
        credential: Option<Hash>,
    },
    Task(String),
    /// A task of the handshake era that completed. Its result takes a request of its own.
    TaskResult(String),
}

impl Parked {
    pub fn abandon(self, proxy: &Proxy) {
        self.0.into_iter().for_each(|(awaits, running)| give_up(proxy, &awaits, *running));
    }

    fn take(&mut self, is_it: impl Fn(&Awaits) -> bool) -> Option<Box<Running>> {
        let index = self.0.iter().position(|(awaits, _)| is_it(awaits))?;
        self.0.remove(index).map(|(_, running)| running)
    }

    fn take_task(&mut self, id: &str) -> Option<Box<Running>> {
        self.take(|awaits| matches!(awaits, Awaits::Task(task) | Awaits::TaskResult(task) if task == id))
    }
}

impl Call {
    /// The running call of which this request is the next round. Each answer of the server allows one.
    pub fn earlier_round(&self, proxy: &Proxy, request: &Message) -> Option<Box<Running>> {
        if request.params.get("inputResponses").is_none() && request.params.get("requestState").is_none() {
            return None;
        }
        let wanted = self.awaits_input(&request.params);
        proxy.parked.lock().take(|awaits| *awaits == wanted)
    }

    fn awaits_input(&self, holder_of_state: &Object) -> Awaits {
        Awaits::Input {
            tool: self.tool.clone(),
            arguments: super::once::suffix(self.gate.args.get()),
            state: holder_of_state.string("requestState").map(Into::into),
            credential: self.caller.credential,
        }
    }
}

impl Running {
    pub(super) fn park(self: Box<Self>, proxy: &Proxy, result: &Object) {
        let awaits = task_id(result).map_or_else(|| self.call.awaits_input(result), Awaits::Task);
        self.wait_for(proxy, awaits);
        proxy.hear_of_task(result.text(), &result.object("task").unwrap_or_else(|| result.clone()));
    }

    fn wait_for(self: Box<Self>, proxy: &Proxy, awaits: Awaits) {
        let mut parked = proxy.parked.lock();
        parked.0.push_back((awaits, self));
        let oldest = (parked.0.len() > MOST_PARKED).then(|| parked.0.pop_front()).flatten();
        drop(parked);
        if let Some((awaits, running)) = oldest {
            give_up(proxy, &awaits, *running);
        }
    }
}

impl Proxy {
    /// Takes a task's state, found in the message `whole`. Returns another message, if items had to be left out.
    pub(in crate::mcp::proxy) fn hear_of_task(&self, whole: &str, task: &Object) -> Option<String> {
        let (id, status) = (task.string("taskId")?, task.string("status")?);
        if !matches!(&*status, "completed" | "failed" | "cancelled") {
            return None;
        }
        let running = self.parked.lock().take_task(&id)?;
        match (Ending::of(task), &*status) {
            (Some(ending), _) => return running.finish(self, whole, Some(ending)),
            (None, "completed") => running.wait_for(self, Awaits::TaskResult(id.into_owned())),
            (None, "failed") => {
                let error =
                    serde_json::json!({ "message": task.string("statusMessage").unwrap_or("the task failed".into()) });
                running.end(self, &Ending::Error(Object::parse(&error.to_string()).unwrap_or_default()));
            }
            (None, _) => running.end(self, &Ending::Lost(&Loss::unknown("its task was cancelled"))),
        }
        None
    }

    /// Like [`Proxy::hear_of_task`], for the response to `tasks/result`. An error there may be about that request alone.
    pub(in crate::mcp::proxy) fn hear_task_result(&self, id: &str, response: &Message) -> Option<String> {
        let result = response.object.object("result")?;
        let running = self.parked.lock().take_task(id)?;
        running.finish(self, response.text(), Some(Ending::Result(result)))
    }
}

/// Whether a result says that the call goes on.
pub fn is_interim(result: &Object) -> bool {
    result.string("resultType").as_deref() == Some("input_required") || task_id(result).is_some()
}

fn task_id(result: &Object) -> Option<String> {
    match result.string("resultType").as_deref() {
        Some("task") => result.string("taskId").map(Into::into),
        None => result.object("task")?.string("taskId").map(Into::into),
        Some(_) => None,
    }
}

fn give_up(proxy: &Proxy, awaits: &Awaits, running: Running) {
    match awaits {
        Awaits::Input { .. } => {
            running.end(proxy, &Ending::Lost(&Loss::unknown("the input that it asked for never came")))
        }
        Awaits::Task(_) => running.end(proxy, &Ending::Lost(&Loss::unknown("its task was not seen to end"))),
        Awaits::TaskResult(_) => running.end(proxy, &Ending::Result(Object::default())),
    }
}
