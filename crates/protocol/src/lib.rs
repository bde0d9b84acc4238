//! The signer's RPC: its messages and its client.
