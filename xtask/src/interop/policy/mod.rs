//! Interop checks: policy.

use super::Check;

pub const CHECKS: &[Check] = &[];
