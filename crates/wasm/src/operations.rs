//! What the module's exports do, on plain bytes.

use std::fmt::Display;
use std::io::Cursor;

use sealtrail_evidence::disclosure::Disclosure;
use sealtrail_evidence::json::{self, Mode};
use sealtrail_evidence::trust::Trust;
use sealtrail_evidence::verify::{self, Options, Report, Topic};
use sealtrail_narrative::{Material, Story, Subject, Telling};
use serde::Serialize;
use serde_json::{Value, json};

/// The error is `{"code", "message"}`.
pub type Answer = Result<Vec<u8>, Value>;

pub fn verify(bundle: &[u8], trust: Option<&[u8]>, disclosure: Option<&[u8]>, strict: bool) -> Answer {
    #[derive(Serialize)]
    struct WithText {
        text: String,
        #[serde(flatten)]
        report: Report,
    }
    let report = match (trust.map(Trust::parse).transpose(), disclosure.map(Disclosure::parse).transpose()) {
        (Err(error), _) => Report::unusable(Topic::Trust, error),
        (_, Err(error)) => Report::unusable(Topic::Disclosure, error),
        (Ok(trust), Ok(disclosure)) => verify::verify(
            Cursor::new(bundle),
            Options { trust: trust.as_ref(), disclosure: disclosure.as_ref(), strict },
        ),
    };
    to_json(&WithText { text: report.to_string(), report })
}

pub fn story(bundle: &[u8]) -> Answer {
    let intact =
        verify::open(Cursor::new(bundle), Options::default()).map_err(|report| error("failed", report.integrity))?;
    let subject = Subject { kind: "bundle".to_owned(), id: String::new() };
    to_json(&Telling::of(&Story::new(Material::from_events(subject, intact.events))))
}

pub fn canonicalize(text: &[u8], lossless: bool) -> Answer {
    let mode = if lossless { Mode::Lossless } else { Mode::Strict };
    json::canonicalize(text, mode).map_err(|refusal| error(refusal.code(), refusal))
}

pub fn args_digest(tool: &[u8], args: &[u8], lossless: bool) -> Answer {
    let digest = sealtrail_evidence::args_digest(&String::from_utf8_lossy(tool), &canonicalize(args, lossless)?);
    Ok(digest.to_string().into_bytes())
}

fn to_json(value: &impl Serialize) -> Answer {
    serde_json::to_vec(value).map_err(|cause| error("internal", cause))
}

fn error(code: &str, message: impl Display) -> Value {
    json!({ "code": code, "message": message.to_string() })
}
