//! The parts of a run that are off its hot path: finding the signer, registering, fail modes, words and closing.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use parking_lot::Mutex;
use sealtrail_evidence::args_digest;
use sealtrail_evidence::event::{ArgsSource, CallId, Decision, Executor, FailModes};
use sealtrail_evidence::json::{Mode, canonicalize};
use sealtrail_protocol::client::Address;
use sealtrail_protocol::frame::RunKey;
use sealtrail_protocol::messages::{
    ApprovalState, AskedCall, CloseRun, Gate, Hello, ListApprovals, RegisterRun, Registered, Ruling,
};
use sealtrail_protocol::{Client, ClientError, Held, RPC_VERSION, Refusal, fail_open};
use sealtrail_story::context;
use serde::Deserialize;

/// A dead signer must not keep a process from ending.
const LONGEST_CLOSE: Duration = Duration::from_secs(3);

/// The runs to close when the application ends, however it ends.
#[derive(Default)]
pub struct OwnedRuns(Mutex<Vec<RunKey>>);

#[derive(Debug)]
pub struct Incompatible([u32; 2]);

#[derive(Deserialize)]
pub struct Registration {
    run: RegisterRun,
    /// The application's variables as they are now.
    environment: BTreeMap<String, String>,
    close_at_exit: bool,
}

#[derive(Deserialize)]
pub struct Undecided {
    fail_modes: Option<FailModes>,
    call: Gate,
}

#[derive(Deserialize)]
pub struct Stopped {
    run: RunKey,
    ruling: Ruling,
}

/// A call that a model asked for.
#[derive(Deserialize)]
pub struct Ask {
    id: String,
    name: String,
    /// JSON text.
    args: Option<String>,
    #[serde(default)]
    executed_by: Executor,
}

/// The socket on which the SDK can reach the signer itself, if there is one. Starts the personal signer.
pub fn locate(signer: &Client) -> Result<Option<PathBuf>> {
    let [oldest, newest] = signer.call(&Hello {})?.proto;
    if !(oldest..=newest).contains(&RPC_VERSION) {
        return Err(Incompatible([oldest, newest]).into());
    }
    Ok(match signer.address() {
        Address::Unix(socket) => Some(std::path::absolute(socket)?),
        // Outside the private home, every connection needs a check of its peer, which Node cannot make.
        Address::Personal(socket) if socket.starts_with(signer.home().root()) => Some(socket.clone()),
        _ => None,
    })
}

pub fn register(signer: &Client, owned: &OwnedRuns, registration: Registration) -> Result<Registered> {
    let Registration { run, environment, close_at_exit } = registration;
    let variable = |name: &str| environment.get(name).filter(|value| !value.is_empty()).cloned();
    let registered = signer.call(&context::fill(run, variable))?;
    signer.remember_signer();
    fail_open::report(signer, &registered.key());
    owned.0.lock().extend(close_at_exit.then(|| registered.key()));
    Ok(registered)
}

/// Whether a fail mode lets the call run without the signer.
pub fn admit(signer: &Client, Undecided { fail_modes, call }: Undecided) -> bool {
    fail_open::admit(signer, fail_modes, &call)
}

pub fn report_admitted(signer: &Client, run: &RunKey) -> Result<()> {
    fail_open::report(signer, run);
    Ok(())
}

/// What a model is told of a call that did not run.
pub fn words(Stopped { run, ruling }: Stopped) -> String {
    match ruling.approval.clone().filter(|_| ruling.decision == Decision::Ask) {
        Some(approval) => Held { run, approval_id: approval.approval_id, ruling }.to_string(),
        None => Refusal { run, ruling }.to_string(),
    }
}

pub fn tool_uses(asks: Vec<Ask>) -> Vec<AskedCall> {
    let digested = |Ask { id, name, args, executed_by }| {
        let canonical = args.and_then(|args: String| canonicalize(args.as_bytes(), Mode::Lossless).ok());
        let (call_id, is_for_client) = (CallId::from_foreign(&id), executed_by == Executor::Client);
        AskedCall {
            args_source: (is_for_client || canonical.is_some()).then_some(ArgsSource::Raw),
            args_unparseable: is_for_client && canonical.is_none(),
            args_digest: canonical.map(|args| args_digest(&name, &args)),
            id_synthetic: *call_id != id,
            id: call_id,
            name,
            executed_by,
        }
    };
    asks.into_iter().map(digested).collect()
}

impl OwnedRuns {
    /// Leaves open those in which an approval waits for a person, or for the process that resumes.
    pub fn close(&self, signer: &Client) -> usize {
        let signer = signer.clone().with_timeout(LONGEST_CLOSE).without_starting();
        let close = |run: &RunKey| -> Result<bool, ClientError> {
            for state in [ApprovalState::Requested, ApprovalState::Approved] {
                let live = ListApprovals { run_id: Some(run.run_id.clone()), state: Some(state), ..Default::default() };
                if !signer.call(&live)?.approvals.is_empty() {
                    return Ok(false);
                }
            }
            signer.call_in(run, &CloseRun::default()).map(|_| true)
        };
        self.0.lock().drain(..).filter(|run| close(run).unwrap_or(false)).count()
    }
}

impl std::error::Error for Incompatible {}

impl std::fmt::Display for Incompatible {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self([oldest, newest]) = self;
        write!(
            formatter,
            "the signer speaks RPC {oldest} to {newest} and this SDK {RPC_VERSION}; upgrade the older one"
        )
    }
}
