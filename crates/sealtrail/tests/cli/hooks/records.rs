//! What a conversation leaves in the signed log.

use sealtrail_sandbox::merged;
use serde_json::json;

use super::{Agent, agents, sandbox};

#[track_caller]
fn verifies_strictly(agent: Agent) {
    let run = agent.runs()[0]["run_id"].as_str().unwrap().to_owned();
    agent.sandbox.json(&["trust", "-o", "trust.json"]);
    agent.sandbox.json(&["export", &run, "-o", "run.tkb"]);
    agent.sandbox.run(&["verify", "run.tkb", "--trust", "trust.json", "--strict"]).exits(0);
}

#[test]
fn one_conversation_is_one_run_with_each_result_at_its_call() {
    let sandbox = sandbox();
    for agent in agents(&sandbox) {
        let calls = [agent.shell("c1", "ls one"), agent.shell("c2", "ls two"), agent.shell("c3", "touch flag")];
        assert_eq!(calls.each_ref().map(|call| agent.ask(call).is_some()), [false, false, true]);
        agent.tell(&agent.after(&calls[1], json!({"stdout": "second"})));
        agent.tell(&agent.after(&calls[0], json!({"stdout": "first"})));
        agent.tell(&agent.end());

        assert_eq!(agent.statuses(), ["ok", "ok", "denied"]);
        assert_eq!(agent.calls()[0]["result"], r#"{"stdout":"first"}"#);
        assert_ne!(agent.runs()[0]["state"], "open");
    }
}

#[test]
fn another_conversation_is_another_run_and_a_resumed_one_goes_on() {
    let sandbox = sandbox();
    let [agent, ..] = agents(&sandbox);
    agent.ask(&agent.shell("c1", "ls"));
    agent.ask(&merged(&agent.shell("c1", "ls"), json!({"session_id": "talk-2"})));
    agent.tell(&agent.end());
    agent.tell(&agent.end());
    assert_eq!(agent.runs().len(), 2);
    assert_eq!(agent.ask(&agent.shell("c2", "ls")), None);
    assert_eq!(agent.runs().len(), 3);
}

#[test]
fn a_conversation_without_calls_leaves_no_run() {
    let sandbox = sandbox();
    let [agent, ..] = agents(&sandbox);
    agent.tell(&agent.event(["SessionStart"; 3], json!({"source": "startup"})));
    agent.tell(&agent.end());
    assert!(!sandbox.socket().exists());
    sandbox.json(&["up"]);
    agent.tell(&agent.end());
    assert_eq!(agent.runs().len(), 0);
}

#[test]
fn a_failure_is_recorded_as_each_host_reports_it() {
    let sandbox = sandbox();
    let [claude, codex, gemini, cursor] = agents(&sandbox);
    for (agent, told) in [
        (claude, json!({"hook_event_name": "PostToolUseFailure", "error": "Exit code 2", "is_interrupt": false})),
        (codex, json!({"hook_event_name": "PostToolUse", "tool_response": {"content": [], "isError": true}})),
        (gemini, json!({"hook_event_name": "AfterTool", "tool_response": {"error": {"message": "no such file"}}})),
        (cursor, json!({"hook_event_name": "postToolUseFailure", "error_message": "Late", "failure_type": "timeout"})),
    ] {
        let call = agent.shell("c1", "ls gone");
        agent.ask(&call);
        agent.tell(&merged(&call, told));
        assert_eq!(agent.statuses(), ["error"], "{}", agent.host);
    }
}

#[test]
fn a_call_that_the_user_declines_raises_no_alarm() {
    let sandbox = sandbox();
    let [claude, _, _, cursor] = agents(&sandbox);
    claude.ask(&claude.shell("c1", "make docs"));
    for call in [cursor.shell("c1", "make docs"), cursor.shell("c2", "touch flag")] {
        cursor.ask(&call);
        cursor.tell(&merged(
            &call,
            json!({"hook_event_name": "postToolUseFailure", "failure_type": "permission_denied"}),
        ));
    }
    for agent in [claude, cursor] {
        agent.tell(&agent.end());
        verifies_strictly(agent);
    }
}

#[test]
fn a_denied_call_that_the_host_ran_anyway_is_on_record() {
    let sandbox = sandbox();
    let [agent, ..] = agents(&sandbox);
    let call = agent.shell("c1", "touch flag");
    agent.ask(&call);
    agent.tell(&agent.after(&call, json!({})));
    assert_eq!(agent.calls()[0]["ran_against_policy"], true);
}

#[test]
fn a_command_that_failed_in_gemini_is_no_success() {
    let sandbox = sandbox();
    let [_, _, gemini, _] = agents(&sandbox);
    for (command, status) in [("false", "Exit Code: 1\n"), ("true", "")] {
        let call = gemini.shell("", command);
        gemini.ask(&call);
        let text = format!("<untrusted_context>\nOutput: (empty)\n{status}Process Group PGID: 7\n</untrusted_context>");
        gemini.tell(&gemini.after(&call, json!({"llmContent": text})));
    }
    assert_eq!(gemini.statuses(), ["error", "ok"]);
}
