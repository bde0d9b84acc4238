//! Gathers witnesses' cosignatures in the background.

use std::sync::Arc;

use crate::Signer;

/// One `[[signer.witness]]` of the configuration.
#[derive(Debug, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WitnessConfig {}

pub fn start(signer: &Arc<Signer>) {
    let _ = &signer.config.witnesses;
}
