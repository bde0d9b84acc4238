//! Interop checks: trail.

use super::Check;

pub const CHECKS: &[Check] = &[];
