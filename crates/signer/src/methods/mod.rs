//! Finds a request's method, checks the caller's role, and turns the outcome into a line.

mod approvals;
mod approving;
mod batches;
mod consuming;
mod deciding;
mod effects;
mod halts;
mod handover;
mod judging;
mod limits;
mod lookups;
mod observations;
mod operations;
mod reads;
mod results;
mod runs;
mod shipping;
mod spine;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use sealtrail_protocol::frame::{self, Frame, RunKey, invalid};
use sealtrail_protocol::{ErrorCode, Request, RpcError};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use self::approvals::expire_approvals;
pub use self::effects::EffectKey;
pub use self::halts::Halts;
pub use self::runs::{begin_closing, finish, write_notes};
use crate::access::{Caller, Role};
use crate::log::{RunInfo, Ticket, Txn, Wants};
use crate::store::{FactKey, LogNumber};
use crate::{Result, Signer};

const METHODS: &[&[Method]] = &[
    deciding::METHODS,
    consuming::METHODS,
    results::METHODS,
    approvals::METHODS,
    runs::METHODS,
    observations::METHODS,
    approving::METHODS,
    halts::METHODS,
    effects::METHODS,
    batches::METHODS,
    lookups::METHODS,
    reads::METHODS,
    shipping::METHODS,
    spine::METHODS,
    operations::METHODS,
    crate::export::METHODS,
];

pub const AGENTS: &[Role] = &[Role::Agent];
pub const OPERATORS: &[Role] = &[Role::Operator];
/// Who may read a tenant's runs.
pub const READERS: &[Role] = &[Role::Approver, Role::Auditor, Role::Operator];
pub const EVERYONE: &[Role] = &[Role::Agent, Role::Approver, Role::Auditor, Role::Operator];
/// For what concerns every tenant.
pub const ONLY_THE_OWNER: &[Role] = &[];

pub trait Serve: Request {
    /// The caller needs one of these.
    const ROLES: &[Role];

    fn serve(self, context: &Context<'_>) -> Result<Self::Reply>;
}

pub struct Method {
    name: &'static str,
    serve: fn(&Signer, &Caller, Frame<'_>) -> Result<Vec<u8>>,
}

pub struct Context<'a> {
    pub signer: &'a Signer,
    pub caller: &'a Caller,
    run: Option<RunKey>,
    ticket: Ticket,
}

pub const fn method<R: Serve>() -> Method {
    Method { name: R::METHOD, serve: serve::<R> }
}

/// The line that answers a request.
pub fn answer(signer: &Signer, caller: &Caller, line: &[u8]) -> Vec<u8> {
    let (_busy, started) = (signer.activity.begin_request(), Instant::now());
    let served = catch_unwind(AssertUnwindSafe(|| {
        let (name, frame) = Frame::parse(line)?;
        let method = METHODS.iter().copied().flatten().find(|method| method.name == name);
        let method =
            method.ok_or_else(|| ErrorCode::Forbidden.because(format_args!("this signer does not serve `{name}`")))?;
        (method.serve)(signer, caller, frame)
    }));
    let served =
        served.unwrap_or_else(|_| Err(ErrorCode::Unavailable.because("the signer hit a bug, which its log describes")));
    signer.monitor.count(started.elapsed(), served.is_err());
    served.unwrap_or_else(|error| refusal(&error))
}

pub fn refusal(error: &RpcError) -> Vec<u8> {
    format!("{}\n", serde_json::json!({ "error": error })).into_bytes()
}

fn serve<R: Serve>(signer: &Signer, caller: &Caller, frame: Frame<'_>) -> Result<Vec<u8>> {
    if !caller.has_any(R::ROLES) {
        return Err(caller.forbid(format_args!("call `{}`", R::METHOD)));
    }
    let (envelope, request) = frame.decode::<R>()?;
    let ticket = Ticket::new(caller, R::METHOD, &envelope, &request)?;
    frame::to_line(&request.serve(&Context { signer, caller, run: envelope.run, ticket })?).map_err(invalid)
}

/// For a job that knows its facts before its turn.
fn known(keys: impl IntoIterator<Item = FactKey>) -> Wants {
    let keys = keys.into_iter().collect();
    Box::new(|_| keys)
}

/// What a job gives back. It is stored, so that a resent request gets it again.
pub trait Reply: Serialize + DeserializeOwned + Send + 'static {}

impl<T: Serialize + DeserializeOwned + Send + 'static> Reply for T {}

impl Context<'_> {
    /// The run that the request's token is for.
    pub fn run(&self) -> Result<Arc<RunInfo>> {
        self.signer.log.run_for_token(self.caller, self.run.as_ref().ok_or_else(|| invalid("missing field `run_id`"))?)
    }

    /// Changes a run, once for this request.
    pub fn write_in<T: Reply>(
        &self,
        run: Arc<RunInfo>,
        job: impl FnOnce(&mut Txn<'_>, &Arc<RunInfo>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        self.write_in_wanting(run, None, job)
    }

    pub fn write_in_wanting<T: Reply>(
        &self,
        run: Arc<RunInfo>,
        wants: Option<Wants>,
        job: impl FnOnce(&mut Txn<'_>, &Arc<RunInfo>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let ticket = self.ticket.clone();
        self.signer.log.write_to(run.log(), wants, move |txn| txn.once_in(&run, &ticket, |txn| job(txn, &run)))
    }

    /// Begins a run in one log, once for this request.
    pub fn write_to<T: Reply>(
        &self,
        log: LogNumber,
        job: impl FnOnce(&mut Txn<'_>, &Caller) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (ticket, caller) = (self.ticket.clone(), self.caller.clone());
        let wants = self.signer.log.wanting(|| known(ticket.answer_key()));
        self.signer.log.write_to(log, wants, move |txn| txn.once(&ticket, |txn| job(txn, &caller)))
    }

    /// Changes what belongs to no one run, once for this request.
    pub fn write<T: Reply>(&self, job: impl FnOnce(&mut Txn<'_>, &Caller) -> Result<T> + Send + 'static) -> Result<T> {
        let (ticket, caller) = (self.ticket.clone(), self.caller.clone());
        self.signer.log.write(move |txn| txn.once(&ticket, |txn| job(txn, &caller)))
    }
}
