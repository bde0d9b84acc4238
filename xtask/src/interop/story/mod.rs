//! Interop checks: story.

use super::Check;

pub const CHECKS: &[Check] = &[];
