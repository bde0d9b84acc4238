//! A call that passes a hook and then `wrap` asks a person once.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use sealtrail_sandbox::Sandbox;
use serde_json::{Value, json};

use super::{agents, all_approvals, sandbox, waiting};

/// Answers each request with an empty list of tools, which also serves as a tool's result.
pub const SERVER: &str = r#"while read -r line; do
  printf '%s\n' "$line" | sed -n 's/.*"id":\([^,}]*\).*/{"jsonrpc":"2.0","id":\1,"result":{"tools":[],"content":[]}}/p'
done"#;

/// Whether the call reached the server.
fn through_wrap(sandbox: &Sandbox, tool: &str, arguments: Value, meta: Value) -> bool {
    let mut wrap = sandbox.command(&["wrap", "--name", "shop", "--hold", "0", "--", "sh", "-c", SERVER]);
    let mut wrap = wrap.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let params = json!({"name": tool, "arguments": arguments, "_meta": meta});
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    writeln!(wrap.stdin.as_ref().unwrap(), "{request}").unwrap();
    let response = BufReader::new(wrap.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    wrap.wait().unwrap();
    let result = serde_json::from_str::<Value>(&response).unwrap()["result"].take();
    assert!(result["tools"].is_array() || response.contains("holding this call"), "{response}");
    result["tools"].is_array()
}

#[test]
fn wrap_adopts_the_approval_by_call_id_or_by_tool_and_arguments() {
    let sandbox = sandbox();
    let [claude, codex, gemini, _] = agents(&sandbox);
    let arguments = json!({"eur": 120, "_trail": {"content_id": "shop:order:7", "requester": "support"}});
    for (agent, tool, meta) in [
        (claude, "mcp__shop__refund-all", json!({"claudecode/toolUseId": "c1"})),
        (codex, "mcp__shop__refund_all", json!({"callId": "c1"})),
        (gemini, "mcp_shop_refund-all", json!({})),
    ] {
        let held = agent.hold(&agent.before("c1", tool, arguments.clone()));
        sandbox.json(&["approvals", "approve", &waiting(&sandbox)]);
        assert_eq!(agent.outcome(held), None);
        assert!(through_wrap(&sandbox, "refund-all", arguments.clone(), meta), "{}", agent.host);
    }
    assert_eq!(all_approvals(&sandbox).len(), 3);
}

#[test]
fn the_approval_covers_those_arguments_once() {
    let sandbox = sandbox();
    let [agent, ..] = agents(&sandbox);
    let held = agent.hold(&agent.before("c1", "mcp__shop__refund", json!({"eur": 12})));
    sandbox.json(&["approvals", "approve", &waiting(&sandbox)]);
    assert_eq!(agent.outcome(held), None);
    let refund = |eur| through_wrap(&sandbox, "refund", json!({"eur": eur}), json!({"claudecode/toolUseId": "c1"}));
    assert_eq!([120, 12, 12].map(refund), [false, true, false]);
}
