//! Homes that releases have stored. Each must open, whole, for good: see `tests/stored/README.md`.

use std::fs;
use std::path::Path;

use sealtrail_sandbox::{Finished, Sandbox};
use serde_json::Value;

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored");

/// A sandbox whose home is a copy of the one that this release stored.
pub fn home_of(release: impl AsRef<Path>) -> Sandbox {
    let sandbox = crate::embedded_sandbox();
    let mut copy = sandbox.program("cp");
    Finished::of(copy.arg("-R").arg(Path::new(STORED).join(release)).arg(sandbox.path("sealtrail")), b"").exits(0);
    Finished::of(sandbox.program("chmod").args(["-R", "go=", "../sealtrail"]), b"").exits(0);
    sandbox
}

/// A later release may add members, and may change or drop none.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(_), Value::Object(then)) => then.iter().all(|(name, value)| holds(&now[name], value)),
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| holds(now, then))
        }
        _ => now == then,
    }
}

#[test]
fn what_each_release_stored_opens_whole() {
    let releases: Vec<_> = fs::read_dir(STORED).unwrap().flatten().filter(|entry| entry.path().is_dir()).collect();
    assert!(!releases.is_empty());
    for release in releases {
        let sandbox = home_of(release.file_name());
        let then: Value = serde_json::from_slice(&fs::read(sandbox.path("sealtrail/story.json")).unwrap()).unwrap();
        let now = sandbox.json(&["explain", "gallery:photo:1042"]);
        assert!(holds(&now, &then), "{release:?} now tells {now:#}");
        sandbox.json(&["signer", "fsck"]);
        sandbox.json(&["trail", "check"]);
        assert_eq!(sandbox.json(&["effects", "list"])["effects"][0]["state"], "done");
        let decided = sandbox.run(&["--json", "policy", "check", "--tool", "mcp:blog/publish", "--args", "{}"]);
        assert_eq!(decided.json()["decision"], "ask");

        sandbox.json(&["export", "--run-set", "-o", "now.tkb"]);
        for bundle in ["../sealtrail/run.tkb", "now.tkb"] {
            sandbox.json(&["verify", bundle, "--trust", "../sealtrail/trust.json"]);
        }
    }
}
