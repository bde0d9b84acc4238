//! Asks one witness for its cosignature, over the C2SP witness protocol.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use sealtrail_evidence::Hash;
use sealtrail_evidence::note::witness::{AddCheckpoint, PATH};
use sealtrail_evidence::note::{Note, Role, VerifierKey};
use sealtrail_evidence::trust::{Witness, WitnessClass};
use serde::{Deserialize, Deserializer};

use crate::store::StoreError;

/// An export waits for a few of these, and must end within a client's patience.
const TIMEOUT: Duration = Duration::from_secs(3);
const LARGEST_ANSWER: u64 = 16 << 10;

/// One `[[signer.witness]]` of the configuration.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WitnessConfig {
    url: String,
    #[serde(deserialize_with = "witness_key")]
    vkey: VerifierKey,
    /// Only what `trust` proposes: the auditor's own file decides.
    #[serde(default)]
    class: WitnessClass,
    /// By origin, the size that it last cosigned. It corrects a wrong one, so this need not outlive the process.
    #[serde(skip)]
    sizes: Mutex<HashMap<String, u64>>,
}

impl WitnessConfig {
    pub fn pinned(&self) -> Witness {
        Witness { vkey: self.vkey.clone(), class: self.class }
    }

    pub(super) fn has_cosigned(&self, note: &str) -> bool {
        self.line_in(note).is_some()
    }

    /// Its checked cosignature line for `note`, or a sentence on why there is none.
    pub(super) fn ask(
        &self,
        note: &str,
        size: u64,
        prove_from: impl Fn(u64) -> Result<Vec<Hash>, StoreError>,
    ) -> Result<String, String> {
        let origin = note.lines().next().unwrap_or_default();
        let send = |old_size| {
            let proof = prove_from(old_size).map_err(|error| error.to_string())?;
            self.post(&AddCheckpoint { old_size, proof, note: note.to_owned() })
                .map_err(|error| format!("it cannot be reached: {error}"))
        };
        let known = self.sizes.lock().get(origin).map_or(0, |known| size.min(*known));
        let answer = send(known).and_then(|(status, body)| match body.trim().parse() {
            Ok(theirs) if status == 409 && theirs > size => Err(format!(
                "it has cosigned size {theirs}, and the log is at {size}: the store was rolled back, as by a restore from a backup"
            )),
            Ok(theirs) if status == 409 => send(theirs),
            _ => Ok((status, body)),
        });
        let line = answer.and_then(|(status, body)| self.accept(note, status, &body));
        let line = line.map_err(|why| format!("the witness `{}` did not cosign: {why}", self.vkey.name()))?;
        self.sizes.lock().insert(origin.to_owned(), size);
        Ok(line)
    }

    fn accept(&self, note: &str, status: u16, body: &str) -> Result<String, String> {
        match status {
            200 => {
                let mut lines = body.lines().map(|line| format!("{note}{line}\n"));
                lines
                    .find_map(|note| self.line_in(&note))
                    .ok_or_else(|| "its answer is not signed by the configured `vkey`".into())
            }
            403 | 404 => Err("it does not know this log; give it the key that `sealtrail trust` prints".into()),
            409 | 422 => Err("it has cosigned another history, so this log is a fork".into()),
            _ => Err(format!("it answered HTTP {status}")),
        }
    }

    fn line_in(&self, note: &str) -> Option<String> {
        let note = Note::parse(note.as_bytes()).ok()?;
        note.cosigned_by(&self.vkey).ok()?.and(note.signature_line(&self.vkey))
    }

    fn post(&self, request: &AddCheckpoint) -> Result<(u16, String), ureq::Error> {
        let post = ureq::post(format!("{}{PATH}", self.url.trim_end_matches('/'))).config();
        let post = post.timeout_global(Some(TIMEOUT)).http_status_as_error(false).max_redirects(0).build();
        let mut answer = post.send(request.to_string())?;
        Ok((answer.status().as_u16(), answer.body_mut().with_config().limit(LARGEST_ANSWER).read_to_string()?))
    }
}

fn witness_key<'de, D: Deserializer<'de>>(deserializer: D) -> Result<VerifierKey, D::Error> {
    let key = Some(VerifierKey::deserialize(deserializer)?).filter(|key| key.role() == Role::Witness);
    key.ok_or_else(|| serde::de::Error::custom("this is a log's key; `vkey` takes the one that the witness prints"))
}
