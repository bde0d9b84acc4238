//! Drives the real binary, as its users do. One test program, so that it links once.

#![expect(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a test fails by panicking, in its helpers too"
)]

mod capture;
mod demo;
mod evidence;
mod gateway;
mod hooks;
mod policy;
mod signer;
mod story;
mod trail;
mod viewer;

use sealtrail_sandbox::Sandbox;

fn sandbox() -> Sandbox {
    Sandbox::new(env!("CARGO_BIN_EXE_sealtrail"))
}
