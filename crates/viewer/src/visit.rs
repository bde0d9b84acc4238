//! What a request reads from, and the pulse by which an open page learns that something changed.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn_with_state};
use axum::routing::get;
use axum::{Extension, Router};
use jiff::Timestamp;
use sealtrail_protocol::client::Address;
use sealtrail_protocol::messages::{GetHealth, Health, ListRuns, Runs};
use sealtrail_protocol::{Client, ClientError};
use sealtrail_trail::Reader;

use crate::kept::Kept;
use crate::pages;

/// The script sends this with what it asks for by itself.
const UNPROMPTED: &str = "sealtrail-live";

/// The signer and the TRAIL logs.
pub struct Records {
    pub signer: Client,
    pub logs: Reader,
    /// Logs have no tenants, so an identity that has one is shown only those that were asked for by path.
    pub named_logs: Reader,
}

pub struct Shared {
    records: Records,
    pub kept: Kept,
    /// How many kept answers were replaced by newer ones.
    pub renewals: AtomicU64,
}

/// One request's view of the records.
pub struct Visit {
    pub shared: Arc<Shared>,
    pub signer: Client,
    /// `None` if there is no signer, or it did not answer.
    pub health: Option<Health>,
    pub signer_error: Option<ClientError>,
    pub logs_revision: u64,
    pub pulse: String,
    /// Set if the page shows an answer that is being renewed.
    pub as_of: OnceLock<Timestamp>,
}

pub type Visiting = Extension<Arc<Visit>>;

pub fn with_records(pages: Router, records: Records) -> Router {
    let shared = Arc::new(Shared { records, kept: Kept::default(), renewals: AtomicU64::new(0) });
    let early = shared.clone();
    std::thread::spawn(move || pages::prepare(&Visit::new(early, false)));
    let pulse = get(|Extension(visit): Visiting| async move { visit.pulse.clone() });
    pages.route("/pulse", pulse).layer(from_fn_with_state(shared, begin))
}

async fn begin(State(shared): State<Arc<Shared>>, mut request: Request, next: Next) -> axum::response::Response {
    // A page that was left open must not undo `sealtrail down`.
    let may_start = !request.headers().contains_key(UNPROMPTED);
    request.extensions_mut().insert(Visit::new(shared, may_start));
    next.run(request).await
}

impl Visit {
    fn new(shared: Arc<Shared>, may_start: bool) -> Arc<Self> {
        let signer = shared.records.signer.clone();
        let signer = if may_start { signer } else { signer.without_starting() };
        let (health, signer_error) = match signer.may_have_records().then(|| signer.call(&GetHealth {})).transpose() {
            Ok(health) => (health, None),
            Err(error) => (None, Some(error)),
        };
        // A page is better served with older copies than not at all.
        let _ = health.as_ref().map(|_| sealtrail_story::shipping::fetch(&signer));
        let (logs_revision, pulse, as_of) = Default::default();
        let mut visit = Self { shared, signer, health, signer_error, logs_revision, pulse, as_of };
        // The page that reads an unreadable log says why.
        visit.logs_revision = visit.logs().revision().unwrap_or_default();
        // The minute is there because pages say how long ago things were.
        let (renewals, minute) = (visit.shared.renewals.load(Ordering::Acquire), Timestamp::now().as_second() / 60);
        visit.pulse = format!("{}-{}-{:x}-{renewals}-{minute}", visit.waiting(), visit.records(), visit.logs_revision);
        Arc::new(visit)
    }

    pub fn logs(&self) -> &Reader {
        let is_owner = match &self.health {
            Some(health) => health.tenant.is_none(),
            None => matches!(self.signer.address(), Address::Personal(_)),
        };
        if is_owner { &self.shared.records.logs } else { &self.shared.records.named_logs }
    }

    pub fn tenant(&self) -> Option<&str> {
        self.health.as_ref()?.tenant.as_deref()
    }

    pub fn records(&self) -> u64 {
        self.health.as_ref().map_or(0, |health| health.records)
    }

    pub fn waiting(&self) -> usize {
        self.health.as_ref().map_or(0, |health| health.waiting_approvals)
    }

    pub fn may_approve(&self) -> bool {
        self.health.as_ref().is_some_and(|health| health.may_approve)
    }

    pub fn may_operate(&self) -> bool {
        self.health.as_ref().map_or(self.signer_error.is_none(), |health| health.may_operate)
    }

    /// For a page on which an empty list would be a lie if the signer did not answer.
    pub fn ask<R: sealtrail_protocol::Request>(&self, request: &R) -> Result<Option<R::Reply>, ClientError> {
        self.signer.may_have_records().then(|| self.signer.call(request)).transpose()
    }

    pub fn runs(&self, filter: &ListRuns) -> Result<Runs, ClientError> {
        Ok(self.ask(filter)?.unwrap_or(Runs { runs: Vec::new(), next: None }))
    }
}
