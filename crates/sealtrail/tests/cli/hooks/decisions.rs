//! What each host is told before a call.

use sealtrail_sandbox::{Finished, merged};
use serde_json::json;

use super::{agents, sandbox};

#[test]
fn a_call_that_no_rule_stops_is_left_to_the_hosts_own_prompt() {
    let sandbox = sandbox();
    for agent in agents(&sandbox) {
        assert_eq!(agent.ask(&agent.shell("c1", "make docs")), None);
    }
}

#[test]
fn a_compound_command_is_denied_with_its_rule_and_reason_also_after_a_bom() {
    let sandbox = sandbox();
    for agent in agents(&sandbox) {
        let words = agent.ask(&agent.shell("c1", "ls docs && touch flag")).unwrap();
        assert!(words.contains("Rule: no-touch\nReason: Flags are set by hand."), "{words}");
        let from_windows = format!("\u{feff}{:#}\n", agent.shell("c2", "ls docs && touch flag")).replace('\n', "\r\n");
        assert_eq!(agent.refusal(agent.send(from_windows)), Some(words));
    }
}

#[test]
fn text_is_checked_only_when_a_shell_reads_it() {
    let sandbox = sandbox();
    let [agent, ..] = agents(&sandbox);
    assert_eq!(agent.ask(&agent.shell("c1", "cat > tips.md <<'T'\ngit clean -fd\nT")), None);
    assert!(agent.ask(&agent.shell("c2", "bash <<'T'\ngit clean -fd\nT")).is_some());
}

#[test]
fn a_file_tool_and_its_mcp_twin_are_both_denied() {
    let sandbox = sandbox();
    let [claude, codex, gemini, cursor] = agents(&sandbox);
    let keys = sandbox.path(".ssh/authorized_keys");
    let (own, twin) = (json!({"file_path": keys, "content": "k"}), json!({"path": "../.ssh/authorized_keys"}));
    let patch = format!("*** Begin Patch\n*** Add File: {}\n+k\n*** End Patch", keys.display());
    for (agent, tool, input) in [
        (claude, "Write", own.clone()),
        (claude, "mcp__fs__write_file", twin.clone()),
        (codex, "apply_patch", json!({"command": patch})),
        (codex, "mcp__fs__write_file", twin.clone()),
        (gemini, "write_file", own.clone()),
        (gemini, "mcp_fs_write_file", twin.clone()),
        (cursor, "Write", own),
        (cursor, "MCP:write_file", twin.to_string().into()),
    ] {
        let words = agent.ask(&agent.before(tool, tool, input));
        assert!(words.is_some_and(|words| words.contains("denied")), "{tool} in {}", agent.host);
    }
}

#[test]
fn an_mcp_tool_has_the_name_that_wrap_gives_it() {
    let sandbox = sandbox();
    let [claude, _, gemini, _] = agents(&sandbox);
    claude.ask(&claude.before("c1", "mcp__my_shop__list__all", json!({})));
    let context = json!({"mcp_context": {"server_name": "my_shop", "tool_name": "list__all"}});
    gemini.ask(&merged(&gemini.before("c1", "mcp_my_shop_list__all", json!({})), context));
    for agent in [claude, gemini] {
        assert_eq!(agent.calls()[0]["tool"], "mcp:my_shop/list__all");
    }
}

#[test]
fn the_project_stays_the_project_after_the_agent_changes_folder() {
    let sandbox = sandbox();
    let [claude, ..] = agents(&sandbox);
    let event = merged(&claude.shell("c1", "rm -r ../../build"), json!({"cwd": "/srv/app/web/src"}));
    let mut hook = sandbox.command(&["hook", "claude-code", "--hold", "0"]);
    let in_project = Finished::of(hook.env("CLAUDE_PROJECT_DIR", "/srv/app"), event.to_string().as_bytes());
    assert_eq!(claude.refusal(in_project), None);
    assert!(claude.ask(&event).is_some());
}

#[test]
fn half_an_emoji_and_a_large_number_are_decided_as_they_came() {
    let sandbox = sandbox();
    let [agent, ..] = agents(&sandbox);
    let event = agent.before("c1", "Note", json!({"text": "HALF", "n": 9_007_199_254_740_995_u64})).to_string();
    assert_eq!(agent.refusal(agent.send(event.replace("HALF", r"ripe \ud83c"))), None);
    assert!(agent.calls()[0]["args"].as_str().unwrap().contains("9007199254740995"));
}

#[test]
fn a_halt_stops_the_conversation() {
    let sandbox = sandbox();
    let [agent, ..] = agents(&sandbox);
    assert_eq!(agent.ask(&agent.shell("c1", "ls")), None);
    sandbox.json(&["halt", "--agent", "claude-code", "--reason", "Under review"]);
    assert!(agent.ask(&agent.shell("c1", "ls")).unwrap().contains("Under review"));
}

#[test]
fn a_folder_that_the_model_picks_in_codex_is_not_the_project() {
    let sandbox = sandbox();
    let [_, codex, ..] = agents(&sandbox);
    assert!(codex.ask(&merged(&codex.shell("c1", "rm -r share"), json!({"cwd": "/usr"}))).is_some());
}

#[test]
fn a_rule_covers_the_name_as_codex_respells_it() {
    let sandbox = sandbox();
    sandbox.write("sealtrail/policy.toml", "[[rule]]\nid = 'notes'\ntool = 'mcp:my-shop/send-*'\ndecision = 'deny'");
    let [_, codex, ..] = agents(&sandbox);
    assert!(codex.ask(&codex.before("c1", "mcp__my_shop__send_note", json!({}))).is_some());
}
