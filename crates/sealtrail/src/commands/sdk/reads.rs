//! Stories, digests and batches.

use std::path::PathBuf;

use anyhow::{Result, bail};
use sealtrail_batch::{Plan, Resume, Scope};
use sealtrail_evidence::Hash;
use sealtrail_evidence::batch::Bindings;
use sealtrail_evidence::event::RunId;
use sealtrail_evidence::json::{Mode, canonicalize};
use sealtrail_protocol::Client;
use sealtrail_story::explain::{Explained, Sources};
use sealtrail_story::shipping;
use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Deserialize)]
pub struct Explain {
    id: String,
    read: Vec<PathBuf>,
}

#[derive(Deserialize)]
pub struct Digest {
    value: Box<RawValue>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sealing {
    name: String,
    items: Vec<String>,
    #[serde(default)]
    fingerprints: Vec<String>,
    #[serde(default)]
    bindings: Bindings,
    resume: Option<String>,
    #[serde(default)]
    retry_interrupted: bool,
}

/// `None` if nothing has the id.
pub fn explain(signer: &Client, Explain { id, read }: Explain) -> Result<Option<Explained>> {
    let logs = shipping::with_usual_logs(signer, &read)?;
    let explained = Sources { signer, logs: &logs, tenant: None }.explain(&id)?;
    match (explained.why_not(&id), explained) {
        (None, explained) => Ok(Some(explained)),
        (Some(why), Explained::Candidates(_)) => bail!(why),
        (Some(_), _) => Ok(None),
    }
}

/// The same however a store orders the value's keys.
pub fn digest(Digest { value }: &Digest) -> Result<Hash> {
    Ok(Hash::of(&canonicalize(value.get().as_bytes(), Mode::Lossless)?))
}

pub fn seal_batch(signer: &Client, sealing: Sealing) -> Result<RunId> {
    let scope = Scope { items: borrowed(&sealing.items), fingerprints: borrowed(&sealing.fingerprints), repeats: 0 };
    let resume = sealing.resume.as_deref().map(|run| Resume { run, retry_interrupted: sealing.retry_interrupted });
    let plan = Plan { name: &sealing.name, scope: &scope, bindings: sealing.bindings, resume };
    Ok(sealtrail_batch::seal(signer, plan)?)
}

fn borrowed(texts: &[String]) -> Vec<&str> {
    texts.iter().map(String::as_str).collect()
}
