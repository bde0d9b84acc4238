//! Interop checks: signer.

use super::Check;

pub const CHECKS: &[Check] = &[];
