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
mod manual;
mod policy;
mod signer;
mod stored;
mod story;
mod trail;
mod viewer;

use sealtrail_sandbox::Sandbox;

/// With `TEST_STORE`, each gets a fleet of its own in that database, so that one suite covers both stores.
fn sandbox() -> Sandbox {
    let sandbox = embedded_sandbox();
    if let Some(database) = fleet_database() {
        let schema = sealtrail_protocol::new_id("test").replace('-', "_");
        let keys = sandbox.path("sealtrail/signer/keys");
        let membership = format!("version = 1\nstore = '{database}?schema={schema}'\nkeys = '{}'", keys.display());
        sealtrail_platform::files::create_private_dir(&sandbox.path("sealtrail/signer")).unwrap();
        sandbox.write("sealtrail/signer/fleet.toml", membership);
    }
    sandbox
}

fn fleet_database() -> Option<String> {
    std::env::var("TEST_STORE").ok()
}

fn embedded_sandbox() -> Sandbox {
    Sandbox::new(env!("CARGO_BIN_EXE_sealtrail"))
}
