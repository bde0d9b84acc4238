//! The trust file: the keys that whoever verifies has chosen to believe. Nothing in a bundle can add to it.

use serde::{Deserialize, Serialize};

use crate::json::{Document, Json};
use crate::note::{NoteError, Role, VerifierKey};
use crate::shape::Shape::{self, Any, Integer, List, OneOf, Spelled};
use crate::shape::{POSITIVE, TEXT, is_word, object};

#[derive(Clone, Debug, Default)]
pub struct Trust {
    pub logs: Vec<VerifierKey>,
    pub witnesses: Vec<Witness>,
    /// How many of the witnesses must have cosigned a checkpoint.
    pub witnesses_required: usize,
    pub(crate) beyond: Beyond,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Witness {
    pub vkey: VerifierKey,
    pub class: WitnessClass,
}

/// Who runs a witness. All but the operator's own count as independent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum WitnessClass {
    Public,
    Customer,
    Tracekit,
    #[default]
    Operator,
}

/// What a trust file may ask for that this verifier cannot give.
#[derive(Clone, Debug, Default)]
pub(crate) struct Beyond {
    pub refuses_ed25519: bool,
    /// The logs whose checkpoints must also carry an SLH-DSA signature.
    pub slh_dsa_origins: Vec<String>,
    pub pins_rekor: bool,
    pub pins_issuers: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("not a usable trust file: {0}")]
pub struct TrustError(String);

impl Trust {
    pub const MAX_BYTES: usize = 1 << 20;

    pub fn new(log: VerifierKey, witnesses: Vec<Witness>, witnesses_required: usize) -> Self {
        Self { logs: vec![log], witnesses, witnesses_required, beyond: Beyond::default() }
    }

    pub fn parse(text: &[u8]) -> Result<Self, TrustError> {
        if text.len() > Self::MAX_BYTES {
            return Err(TrustError::new("it is over 1 MiB"));
        }
        let document = Document::parse(crate::json::without_bom(text)).map_err(TrustError::new)?;
        let file = document.root();
        shape().check(file).map_err(TrustError::new)?;
        let mut trust =
            Self { witnesses_required: file.get("witnesses_required").as_integer().unwrap_or(0), ..Self::default() };
        file.get("logs").elements().try_for_each(|log| trust.pin_log(log.text()))?;
        file.get("witnesses").elements().try_for_each(|witness| trust.pin_witness(witness))?;
        trust.beyond.refuses_ed25519 = !file.get("algs").elements().any(|alg| alg.text() == "ed25519");
        trust.beyond.pins_rekor = file.get("rekor").members().next().is_some();
        trust.beyond.pins_issuers = file.get("issuers").elements().next().is_some();
        Ok(trust)
    }

    /// The file that pins these logs and witnesses.
    pub fn to_json(&self) -> serde_json::Value {
        serde_json::json!({
            "logs": self.logs,
            "witnesses": self.witnesses,
            "algs": ["ed25519"],
            "witnesses_required": self.witnesses_required,
        })
    }

    fn pin_log(&mut self, vkey: &str) -> Result<(), TrustError> {
        match vkey.parse::<VerifierKey>() {
            Ok(key) if key.role() == Role::Log => self.logs.push(key),
            Ok(key) => return Err(TrustError(format!("`{}` is a witness's key; move it to `witnesses`", key.name()))),
            Err(NoteError::UnsupportedKey(origin)) => self.beyond.slh_dsa_origins.push(origin),
            Err(error) => return Err(TrustError(format!("in `logs`: {error}"))),
        }
        Ok(())
    }

    fn pin_witness(&mut self, entry: Json<'_>) -> Result<(), TrustError> {
        let vkey: VerifierKey =
            entry.get("vkey").text().parse().map_err(|error| TrustError(format!("in `witnesses`: {error}")))?;
        if vkey.role() != Role::Witness {
            return Err(TrustError(format!("`{}` is a log's key; move it to `logs`", vkey.name())));
        }
        // A cosignature does not cover the witness's name, so one key under two names would count twice.
        if self.witnesses.iter().any(|earlier| earlier.vkey.public() == vkey.public()) {
            return Err(TrustError(format!("the key of witness `{}` is listed twice; remove one", vkey.name())));
        }
        let class = serde_json::from_value(entry.get("class").text().into()).map_err(TrustError::new)?;
        self.witnesses.push(Witness { vkey, class });
        Ok(())
    }
}

impl TrustError {
    fn new(problem: impl ToString) -> Self {
        Self(problem.to_string())
    }
}

fn shape() -> Shape {
    const MAX: usize = 10_000;
    const CLASS: Shape = OneOf("public customer tracekit operator");
    const KEY: Shape = Spelled("a verifier key", |text| text.parse::<VerifierKey>().is_ok());
    const IDENTITY: Shape = Spelled("`scheme:subject`", |text| {
        text.split_once(':').is_some_and(|(scheme, subject)| is_word(scheme, b"_") && !subject.is_empty())
    });
    object! {
        logs: List(1, MAX, Box::new(TEXT)), algs: List(1, MAX, Box::new(TEXT)),
        witnesses?: object! { vkey: TEXT, class: CLASS }.up_to(MAX), witnesses_required?: Integer(0, MAX as i64),
        rekor?: object! { trusted_root: object! { ; ..Any }, publishing_key: TEXT, class: CLASS }.or(object! {}),
        monitors?: object! { vkey: KEY, class: CLASS, max_age_s: POSITIVE }.up_to(MAX),
        issuers?: object! { vkey: KEY, issuance_log_vkey: KEY }.up_to(MAX),
        analyzers?: IDENTITY.up_to(MAX)
    }
}
