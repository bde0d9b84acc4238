//! Messages that take evidence out of the signer.
