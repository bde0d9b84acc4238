//! What a run learns from its surroundings: its trace, principal, tenant, artifact versions and batch item.

use std::fs;
use std::str::FromStr;

use sealtrail_evidence::Hash;
use sealtrail_evidence::event::{Artifacts, BatchItem, RunId};
use sealtrail_protocol::messages::RegisterRun;

/// `batch run` sets these two for each command that it starts.
pub const BATCH_RUN_VARIABLE: &str = "SEALTRAIL_BATCH_RUN";
pub const BATCH_ITEM_VARIABLE: &str = "SEALTRAIL_BATCH_ITEM";

const LONGEST_ARTIFACT_TEXT: usize = 256;

/// Fills what `run` leaves unset from `TRACEPARENT`, `SEALTRAIL_PRINCIPAL`, `SEALTRAIL_TENANT` and the batch variables.
pub fn from_env(run: RegisterRun) -> RegisterRun {
    fill(run, |name| std::env::var(name).ok().filter(|value| !value.is_empty()))
}

/// The trace id in a W3C `traceparent`. An invalid one is ignored, as that standard requires.
pub fn trace_id(traceparent: &str) -> Option<String> {
    let mut fields = traceparent.trim().split('-');
    let mut field = |length| fields.next().filter(|field| field.len() == length && field.bytes().all(is_lower_hex));
    let (version, trace, parent, _flags) = (field(2)?, field(32)?, field(16)?, field(2)?);
    let is_zero = |id: &str| id.bytes().all(|digit| digit == b'0');
    // Only a later version may add fields.
    let is_valid =
        version != "ff" && !is_zero(trace) && !is_zero(parent) && (version != "00" || fields.next().is_none());
    is_valid.then(|| trace.to_owned())
}

/// `NAME=VERSION`, or `NAME=@FILE` for the file's SHA-256.
#[derive(Clone, Debug, PartialEq)]
pub struct Artifact {
    pub name: String,
    pub version: String,
}

#[derive(Debug, thiserror::Error)]
pub enum ArtifactError {
    #[error("write it as NAME=VERSION or NAME=@FILE, such as `prompt=v7`")]
    Shape,
    #[error("a name or version may hold at most {LONGEST_ARTIFACT_TEXT} characters; use NAME=@FILE for longer text")]
    TooLong,
    #[error("cannot read `{file}`: {cause}")]
    File { file: String, cause: std::io::Error },
}

impl FromStr for Artifact {
    type Err = ArtifactError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parts = text.split_once('=').filter(|(name, version)| !name.is_empty() && !version.is_empty());
        let (name, version) = parts.ok_or(ArtifactError::Shape)?;
        let version = match version.strip_prefix('@') {
            Some(file) => {
                let bytes = fs::read(file).map_err(|cause| ArtifactError::File { file: file.to_owned(), cause })?;
                Hash::of(&bytes).to_string()
            }
            None => version.to_owned(),
        };
        if name.chars().count().max(version.chars().count()) > LONGEST_ARTIFACT_TEXT {
            return Err(ArtifactError::TooLong);
        }
        Ok(Self { name: name.to_owned(), version })
    }
}

/// Of two versions of one name, the later counts.
impl FromIterator<Artifact> for Artifacts {
    fn from_iter<I: IntoIterator<Item = Artifact>>(artifacts: I) -> Self {
        artifacts.into_iter().map(|artifact| (artifact.name, artifact.version)).collect()
    }
}

/// Like [`from_env`], for the variables of another process.
pub fn fill(run: RegisterRun, variable: impl Fn(&str) -> Option<String>) -> RegisterRun {
    let batch_item =
        || Some(BatchItem { run_id: RunId(variable(BATCH_RUN_VARIABLE)?), item: variable(BATCH_ITEM_VARIABLE)? });
    RegisterRun {
        trace_id: run.trace_id.or_else(|| trace_id(&variable("TRACEPARENT")?)),
        principal: run.principal.or_else(|| variable("SEALTRAIL_PRINCIPAL")),
        tenant: run.tenant.or_else(|| variable("SEALTRAIL_TENANT")),
        batch_item: run.batch_item.or_else(batch_item),
        ..run
    }
}

fn is_lower_hex(byte: u8) -> bool {
    matches!(byte, b'0'..=b'9' | b'a'..=b'f')
}

#[cfg(test)]
mod tests {
    use super::*;

    const TRACE: &str = "5be1c0de5be1c0de5be1c0de5be1c0de";

    #[test]
    fn only_a_valid_traceparent_gives_a_trace() {
        for valid in [format!("00-{TRACE}-00000000000000a1-01\r"), format!("01-{TRACE}-00000000000000a1-00-more")] {
            assert_eq!(trace_id(&valid).as_deref(), Some(TRACE));
        }
        for invalid in [
            format!("00-{TRACE}-00000000000000a1-01-more"),
            format!("ff-{TRACE}-00000000000000a1-01"),
            format!("00-{TRACE}-0000000000000000-01"),
            format!("00-{}-00000000000000a1-01", "0".repeat(32)),
            format!("00-{}-00000000000000a1-01", TRACE.to_uppercase()),
            TRACE.to_owned(),
        ] {
            assert_eq!(trace_id(&invalid), None, "{invalid}");
        }
    }

    #[test]
    fn the_environment_fills_only_what_is_unset() {
        let run = RegisterRun { principal: Some("given".into()), ..RegisterRun::default() };
        let run = fill(run, |name| Some(name.to_lowercase()));
        assert_eq!(run.principal.as_deref(), Some("given"));
        assert_eq!(run.tenant.as_deref(), Some("sealtrail_tenant"));
        assert_eq!(run.batch_item.unwrap().item, "sealtrail_batch_item");
        assert_eq!(run.trace_id, None);
    }

    #[test]
    fn an_artifact_is_a_version_or_the_digest_of_a_file() {
        assert_eq!("prompt=a=b".parse::<Artifact>().unwrap().version, "a=b");
        let hashed: Artifact = "config=@Cargo.toml".parse().unwrap();
        assert_eq!(hashed.version, Hash::of(include_bytes!("../Cargo.toml")).to_string());
        assert!("prompt".parse::<Artifact>().unwrap_err().to_string().contains("NAME=VERSION"));
        assert!("prompt=@gone.md".parse::<Artifact>().unwrap_err().to_string().contains("`gone.md`"));
    }
}
