//! The policy engine, through its public interface. Commands in these tests are data: none is ever run.

mod hostile;
mod packs;
mod rules;

use std::path::Path;

use sealtrail_policy::{Call, Policy, Verdict};
use serde_json::Value;

#[cfg(test)]
fn policy(text: &str) -> Policy {
    Policy::parse(text, Path::new("policy.toml")).unwrap()
}

fn decide(policy: &Policy, tool: &str, args: Value) -> Verdict {
    policy.evaluate(&Call { tool, args: &args, cwd: Some("/home/dev/app"), home: Some("/home/dev"), ..Call::default() })
}
