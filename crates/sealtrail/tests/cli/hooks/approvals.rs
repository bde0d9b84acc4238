//! An `ask` is held inside the hook, since hosts do not enforce their own.

use rustix::process::{Pid, Signal, kill_process};
use sealtrail_sandbox::eventually;
use serde_json::json;

use super::{agents, all_approvals, sandbox, waiting};

#[test]
fn a_held_call_runs_once_approved_and_not_once_rejected() {
    let sandbox = sandbox();
    for agent in agents(&sandbox) {
        let held = agent.hold(&agent.shell("c1", "deploy web"));
        sandbox.json(&["approvals", "approve", &waiting(&sandbox)]);
        assert_eq!(agent.outcome(held), None);

        let held = agent.hold(&agent.shell("c2", "deploy web"));
        sandbox.json(&["approvals", "reject", &waiting(&sandbox), "--reason", "Not on a Friday"]);
        assert!(agent.outcome(held).unwrap().contains("Not on a Friday"));
    }
}

#[test]
fn after_the_hold_the_same_call_runs_once_on_a_late_approval() {
    let sandbox = sandbox();
    for agent in agents(&sandbox) {
        let words = agent.ask(&agent.shell("c1", "deploy web")).unwrap();
        let approval = waiting(&sandbox);
        assert!(words.contains(&format!("sealtrail approvals approve {approval}")), "{words}");
        sandbox.json(&["approvals", "approve", &approval]);

        let again = agent.shell("c2", "deploy web");
        assert_eq!(agent.ask(&again), None);
        agent.tell(&agent.after(&again, json!({"stdout": "live"})));
        assert_eq!(agent.statuses(), ["ok"]);
        assert!(agent.ask(&agent.shell("c3", "deploy web")).is_some());
        sandbox.json(&["approvals", "reject", &waiting(&sandbox)]);
    }
}

#[test]
fn a_large_call_that_was_made_again_gets_its_result() {
    let sandbox = sandbox();
    let [agent, ..] = agents(&sandbox);
    let call = |id| agent.shell(id, &format!("deploy {}", "web".repeat(10_000)));
    assert!(agent.ask(&call("c1")).is_some());
    sandbox.json(&["approvals", "approve", &waiting(&sandbox)]);
    assert_eq!(agent.ask(&call("c2")), None);
    agent.tell(&agent.after(&call("c2"), json!({"stdout": "live"})));
    assert_eq!(agent.statuses(), ["ok"]);
}

#[test]
fn a_hook_that_its_host_interrupts_withdraws_the_approval() {
    let sandbox = sandbox();
    let [agent, ..] = agents(&sandbox);
    let held = agent.hold(&agent.shell("c1", "deploy web"));
    let approval = waiting(&sandbox);
    kill_process(Pid::from_child(&held), Signal::TERM).unwrap();
    assert!(agent.outcome(held).unwrap().contains("cancelled"));
    eventually("the withdrawal", || (all_approvals(&sandbox)[0]["state"] == "cancelled").then_some(()));
    assert_ne!(sandbox.run(&["approvals", "approve", &approval]).code, Some(0));
}

#[test]
fn an_event_that_cursor_also_gives_to_claude_codes_hook_is_one_call() {
    let sandbox = sandbox();
    let [claude, _, _, cursor] = agents(&sandbox);
    let event = cursor.shell("c1", "deploy web");
    let copies = [cursor.hold(&event), claude.hold(&event)];
    sandbox.json(&["approvals", "approve", &waiting(&sandbox)]);
    assert_eq!(copies.map(|held| cursor.outcome(held)), [None, None]);
    for agent in [cursor, claude] {
        agent.tell(&cursor.after(&event, json!({"exitCode": 0})));
    }
    assert_eq!((cursor.statuses(), claude.runs().len(), all_approvals(&sandbox).len()), (vec!["ok".into()], 0, 1));
}
