//! Interop checks: hooks.

use super::Check;

pub const CHECKS: &[Check] = &[];
