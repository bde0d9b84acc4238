//! Signed records, Merkle trees, checkpoints, bundles and their verifier, with no I/O and no clock.
