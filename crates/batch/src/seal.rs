//! Signs a batch's scope and bindings before any work, as a new batch or as the resumption of one.

use sealtrail_evidence::batch::{BatchError, Bindings, INPUT, Status, input_digest};
use sealtrail_evidence::event::{RunId, Source};
use sealtrail_protocol::Client;
use sealtrail_protocol::frame::RunKey;
use sealtrail_protocol::messages::{
    AddToBatch, CloseBatch, GetBatch, GetHealth, RegisterRun, SealBatch, bindings_in_clear, item_name,
};
use sealtrail_story::context;

use crate::claim::Claim;
use crate::{Error, Scope};

/// With the longest items and fingerprints, a request still fits its frame.
pub(crate) const ITEMS_A_REQUEST: usize = 2500;

pub struct Plan<'a> {
    /// The agent name under which the batch is listed.
    pub name: &'a str,
    pub scope: &'a Scope<'a>,
    /// `input` and `policy` are added, unless they are given.
    pub bindings: Bindings,
    pub resume: Option<Resume<'a>>,
}

pub struct Resume<'a> {
    /// A batch that was resumed before stands for its latest resumption.
    pub run: &'a str,
    pub retry_interrupted: bool,
}

pub fn seal(signer: &Client, plan: Plan) -> Result<RunId, Error> {
    seal_with(signer, plan, |_| Ok(())).map(|(run, ())| run)
}

/// `before_seal` runs when the batch has its id, and nobody can resume it yet.
pub(crate) fn seal_with<T>(
    signer: &Client,
    Plan { name, scope, mut bindings, resume }: Plan,
    before_seal: impl FnOnce(&RunId) -> Result<T, Error>,
) -> Result<(RunId, T), Error> {
    let input = || input_digest(scope.items.iter().map(|item| item_name(item))).to_string();
    bindings.entry(INPUT.to_owned()).or_insert_with(input);
    if let Some(policy) = signer.call(&GetHealth {})?.policy_hash {
        bindings.entry("policy".to_owned()).or_insert(policy.to_string());
    }
    let mut seal = SealBatch { bindings, ..SealBatch::default() };
    sealtrail_protocol::Request::check(&seal).map_err(sealtrail_protocol::ClientError::from)?;
    if let Some(resume) = resume {
        seal.resumes = Some(close_parent(signer, resume.run, &seal.bindings)?);
        seal.retry_interrupted = resume.retry_interrupted;
    }
    let run = signer.call(&context::from_env(RegisterRun::new(name, Source::Sdk)))?.key();
    let kept = before_seal(&run.run_id)?;
    add_items(signer, &run, scope)?;
    signer.call_in(&run, &seal)?;
    Ok((run.run_id, kept))
}

/// Every refusal comes before anything is changed.
fn close_parent(signer: &Client, run: &str, bindings: &Bindings) -> Result<RunId, Error> {
    let mut parent = signer.call(&GetBatch { run: run.to_owned(), from: None })?;
    while let Some(next) = &parent.resumed_by {
        parent = signer.call(&GetBatch { run: next.to_string(), from: None })?;
    }
    let claim = Claim::take_over(signer.home(), &parent.run_id)?;
    parent.seal.ok_or(BatchError::NotSealed)?.check_bindings(&parent.run_id, &bindings_in_clear(bindings))?;
    match claim {
        Some(claim) => {
            signer.call(&CloseBatch { run: parent.run_id.to_string(), cause: None })?;
            claim.release();
        }
        // Another orchestrator has it, and nothing here can tell whether that still works on it.
        None if parent.tally.status == Status::Open => return Err(BatchError::ParentOpen(parent.run_id).into()),
        None => {}
    }
    Ok(parent.run_id)
}

fn add_items(signer: &Client, run: &RunKey, scope: &Scope) -> Result<(), Error> {
    let mut fingerprints = scope.fingerprints.chunks(ITEMS_A_REQUEST);
    for items in scope.items.chunks(ITEMS_A_REQUEST) {
        let fingerprints = owned(fingerprints.next().unwrap_or_default());
        signer.call_in(run, &AddToBatch { items: owned(items), fingerprints })?;
    }
    Ok(())
}

pub(crate) fn owned(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|&text| text.to_owned()).collect()
}
