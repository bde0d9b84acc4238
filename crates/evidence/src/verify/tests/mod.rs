//! The verifier against bundles from a signer that can be made to lie.

mod conduct;
mod forge;
mod hostile;
mod integrity;

use serde_json::{Value, json};

use self::forge::Forge;
use super::{Report, Topic};
use crate::{Commitment, Hash};

impl Forge {
    fn decide(&mut self, call: &str, decision: &str) -> &mut Self {
        self.decide_with(call, decision, json!({"tool_call_id": call, "args_commitment": Commitment([1; 32])}))
    }

    fn decide_with(&mut self, call: &str, decision: &str, more: Value) -> &mut Self {
        let data = json!({
            "tool_use_id": call, "tool": "pay", "decision": decision, "decision_id": format!("dec-{call}"),
            "rule_ids": [], "policy_hash": Hash::ZERO,
        });
        self.add_with("policy.decision", data, more)
    }

    fn complete(&mut self, call: &str) -> &mut Self {
        let output = json!({"hash": Commitment::new(&[9; 32], &Hash::of(b"\"paid\"")), "size": 6, "redacted": false});
        let data = json!({"tool_use_id": call, "decision_id": format!("dec-{call}"), "ok": true, "output": output});
        self.add_with("tool.result", data, json!({"tool_call_id": call}))
    }

    /// A finished run of this many allowed calls.
    fn honest(calls: usize) -> Self {
        let mut forge = Self::new();
        (0..calls).map(|call| format!("c{call}")).for_each(|call| _ = forge.decide(&call, "allow").complete(&call));
        forge.end();
        forge
    }
}

#[track_caller]
fn assert_clean(report: &Report) {
    assert_eq!((report.exit_code, report.integrity.to_string().as_str()), (0, "VERIFIED"), "{report}");
}

#[track_caller]
fn assert_fails(report: &Report, topic: Topic, words: &str) {
    assert_eq!(report.exit_code, 1, "{report}");
    let first = report.first_failure.as_ref().unwrap();
    assert!(first.check == topic && first.message.contains(words), "{report}");
}

#[track_caller]
fn assert_warns(report: &Report, topic: Topic) {
    assert_eq!((report.exit_code, &report.warnings[..]), (3, &[topic][..]), "{report}");
}
