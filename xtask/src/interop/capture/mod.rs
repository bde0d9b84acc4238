//! Interop checks: capture.

use super::Check;

pub const CHECKS: &[Check] = &[];
