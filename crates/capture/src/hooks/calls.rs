//! What a hook asks of the signer. It keeps no state: the signer finds the run by the host's conversation id.

use std::time::Instant;

use sealtrail_evidence::event::{CallId, Source};
use sealtrail_platform::{Signal, process};
use sealtrail_protocol::messages::{Gate, RegisterRun, Settle};
use sealtrail_protocol::{Client, ClientError, ErrorCode, Gated, Held, Run, new_id};

use super::event::{Event, Moment};
use super::{HookError, PATIENCE};

/// The words that stop the call, or `None` if it may run.
pub(super) fn decide(event: &Event, hold_until: Instant) -> Result<Option<String>, HookError> {
    let (tool, arguments) = (event.tool().map_err(HookError::Input)?, event.arguments().map_err(HookError::Input)?);
    let (cwd, project) = event.folders();
    let call = Gate {
        tool_class_hint: Some(sealtrail_policy::tool_class(&tool).to_owned()),
        home: std::env::home_dir().map(|home| home.to_string_lossy().into_owned()),
        cwd,
        project,
        ..Gate::new(event.call_id().unwrap_or_else(|| CallId(new_id("call"))), tool, arguments)
    };
    let run = run_of(event)?;
    let gated = match run.gate(&call)? {
        Gated::Held(held) => hold(&run, held, &call, hold_until)?,
        gated => gated,
    };
    Ok(match gated {
        Gated::Permitted(_) => None,
        Gated::Held(held) => Some(held.to_string()),
        Gated::Refused(refusal) => Some(refusal.to_string()),
    })
}

pub(super) fn record(event: &Event) -> Result<(), HookError> {
    if event.never_ran() {
        return Ok(());
    }
    let (outcome, result) = event.result();
    let settle = Settle {
        outcome,
        tool_call_id: event.call_id(),
        // These find a call that has no id, or that was made again under a new one after its approval.
        tool: event.tool().ok(),
        args: event.arguments().ok(),
        duration_ms: event.duration_ms(),
        ..Settle::default()
    };
    unless_unknown(run_of(event)?.settle_by_call(result.as_deref(), settle))
}

pub(super) fn close(event: &Event) -> Result<(), HookError> {
    let run = run_of(event)?;
    match run.client().may_have_records() {
        true => unless_unknown(run.key().and_then(|_| run.close())),
        false => Ok(()),
    }
}

fn run_of(event: &Event) -> Result<Run, ClientError> {
    let client = event.shared_identity().into_iter().fold(Client::from_env()?, Client::for_event);
    let run = RegisterRun {
        conversation: Some(event.conversation()),
        only_find: event.moment != Moment::Before,
        ..RegisterRun::new(event.host.name(), Source::Hook)
    };
    Ok(Run::new(client.with_timeout(PATIENCE), sealtrail_story::context::from_env(run)))
}

/// Waits for a person. A host that gives up on the call signals its hook, which withdraws the approval.
fn hold(run: &Run, held: Held, call: &Gate, until: Instant) -> Result<Gated, HookError> {
    let (client, withdrawn) = (run.client().clone(), held.clone());
    let cancel = move |_| _ = withdrawn.cancel(&client, "the agent cancelled the call");
    process::on_signals(&[Signal::HANG_UP, Signal::INTERRUPT, Signal::TERMINATE], cancel)?;
    loop {
        match run.wait(&held, call, until.saturating_duration_since(Instant::now()))? {
            Gated::Held(_) if Instant::now() < until => {}
            gated => return Ok(gated),
        }
    }
}

/// It is no fault that a conversation made no call, or that an event comes twice or after its run has ended.
fn unless_unknown(result: Result<(), ClientError>) -> Result<(), HookError> {
    use ErrorCode::{RunClosed, UnknownDecision, UnknownRun};
    match result {
        Err(error) if matches!(error.code(), Some(UnknownRun | UnknownDecision | RunClosed)) => Ok(()),
        result => Ok(result?),
    }
}
