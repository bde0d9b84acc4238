//! Serves the records, proofs and keys that a bundle is made of.

use crate::methods::Method;

pub const METHODS: &[Method] = &[];
