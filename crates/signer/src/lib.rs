//! The signer: decides each call and records it durably before it answers.
