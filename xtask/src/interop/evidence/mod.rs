//! Interop checks: evidence.

use super::Check;

pub const CHECKS: &[Check] = &[];
