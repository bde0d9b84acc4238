//! `policy backtest` and `policy show HASH`, on calls that a real signer has recorded.

use sealtrail_sandbox::{Finished, Sandbox};
use serde_json::{Value, json};

use super::REFUNDS;
use crate::sandbox;

fn record(sandbox: &Sandbox, id: &str, command: &str) {
    let event = json!({
        "hook_event_name": "PreToolUse", "session_id": "s-1", "cwd": sandbox.path("project"),
        "tool_name": "Bash", "tool_use_id": id, "tool_input": {"command": command},
    });
    Finished::of(&mut sandbox.command(&["hook", "claude-code"]), event.to_string().as_bytes());
}

#[test]
fn backtest_lists_only_the_calls_that_would_change() {
    let sandbox = sandbox();
    for (id, command) in [("c-1", "make docs"), ("c-2", "ls && touch flag"), ("c-3", "cat ~/.ssh/id_rsa")] {
        record(&sandbox, id, command);
    }
    sandbox.write("project/next.toml", "[[rule]]\nid = 'no-touch'\nruns = 'touch'\ndecision = 'deny'");
    let report = sandbox.json(&["policy", "backtest", "next.toml"]);
    assert_eq!((&report["checked"], report["changed"].as_array().map(Vec::len)), (&json!(3), Some(1)), "{report}");
    let change = &report["changed"][0];
    assert_eq!([&change["tool_call_id"], &change["was"], &change["decision"]], ["c-2", "allow", "deny"]);
}

#[test]
fn an_earlier_policy_can_be_shown_by_its_hash() {
    let sandbox = sandbox();
    sandbox.write("sealtrail/policy.toml", REFUNDS);
    record(&sandbox, "c-1", "make docs");
    let earlier: Value = sandbox.json(&["policy", "show"]);
    sandbox.write("sealtrail/policy.toml", "");
    assert_ne!(sandbox.json(&["policy", "show"])["hash"], earlier["hash"]);
    assert_eq!(sandbox.json(&["policy", "show", earlier["hash"].as_str().unwrap()]), earlier);
}
