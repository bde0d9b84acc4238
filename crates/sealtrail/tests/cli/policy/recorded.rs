//! The policy in a real signer: what it decides for a caller, and `backtest` and `show HASH` on what it recorded.

use sealtrail_evidence::event::Source;
use sealtrail_protocol::client::Address;
use sealtrail_protocol::messages::{Gate, ReadRecords, RegisterRun};
use sealtrail_protocol::{Client, Gated, Home, Run};
use sealtrail_sandbox::Sandbox;
use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use super::REFUNDS;
use crate::sandbox;

struct Agent {
    sandbox: Sandbox,
    client: Client,
    run: Run,
}

impl Agent {
    fn under(policy: &str) -> Self {
        let sandbox = sandbox();
        sandbox.write("sealtrail/policy.toml", policy);
        sandbox.json(&["up"]);
        let client = Client::new(Home::at(sandbox.path("sealtrail")), Address::Unix(sandbox.socket()));
        let run = Run::new(client.clone(), RegisterRun::new("coder", Source::Sdk));
        Self { sandbox, client, run }
    }

    /// The folders are not the signer's, and do not exist.
    fn call(&self, id: &str, tool: &str, args: Value) -> Gated {
        let (cwd, home) = (Some("/srv/ana/shop".to_owned()), Some("/srv/ana".to_owned()));
        self.run.gate(&Gate { cwd, home, ..Gate::new(id.into(), tool, to_raw_value(&args).unwrap()) }).unwrap()
    }

    fn shell(&self, id: &str, command: &str) -> Gated {
        self.call(id, "Bash", json!({ "command": command }))
    }

    /// The counts of checked and unavailable calls, and each change as `[call, was, would be]`.
    fn backtest(&self, policy: &str) -> Value {
        self.sandbox.write("project/next.toml", policy);
        let report = self.sandbox.json(&["policy", "backtest", "next.toml"]);
        let change = |it: &Value| json!([it["tool_call_id"], it["was"], it["decision"]]);
        let changed: Vec<_> = report["changed"].as_array().unwrap().iter().map(change).collect();
        json!([report["checked"], report["unavailable"], changed])
    }
}

#[test]
fn backtest_lists_only_the_calls_that_would_change() {
    let agent = Agent::under("");
    _ = agent.shell("c-1", "rm -rf ~/shop/dist");
    _ = agent.shell("c-2", "ls && touch flag");
    _ = agent.shell("c-3", "cat ~/.ssh/id_rsa");
    _ = agent.shell("c-4", "git reset --hard");
    assert_eq!(agent.backtest(""), json!([4, 0, []]));
    let next = "[[rule]]\nid = 'no-touch'\nruns = 'touch'\ndecision = 'deny'\n\
                [[rule]]\nid = 'git.discard-work'\ndecision = 'allow'";
    assert_eq!(agent.backtest(next), json!([4, 0, [["c-2", "allow", "deny"], ["c-4", "ask", "allow"]]]));
    let table = agent.sandbox.run(&["policy", "backtest", "next.toml"]).exits(0).stdout;
    assert!(table.contains("no-touch") && table.ends_with("2 of 4 recorded calls would change.\n"), "{table}");
}

#[test]
fn backtest_counts_limits_and_says_what_it_could_not_check() {
    let agent = Agent::under("");
    for (id, eur) in [("c-1", 60), ("c-2", 50), ("c-3", 40)] {
        _ = agent.call(id, "refund", json!({ "eur": eur }));
    }
    let budget = "[[rule]]\nid = 'budget'\ntool = 'refund'\ndecision = 'deny'\n\
                  limit = { sum = 'args.eur', max = 100, window = '1h', per = 'agent' }";
    assert_eq!(agent.backtest(budget), json!([3, 0, [["c-2", "allow", "deny"]]]));
    agent.sandbox.json(&["erase", &agent.run.id().unwrap()]);
    assert_eq!(agent.backtest(budget), json!([0, 3, []]));
}

#[test]
fn backtest_of_the_same_policy_changes_nothing_after_an_approval() {
    let agent = Agent::under(REFUNDS);
    let refund = |id| agent.call(id, "mcp:shop/refund", json!({"eur": 100}));
    assert!(matches!(refund("c-1"), Gated::Held(_)));
    let waiting = agent.sandbox.json(&["approvals", "list"]);
    agent.sandbox.json(&["approvals", "approve", waiting["approvals"][0]["approval_id"].as_str().unwrap()]);
    assert!(matches!(refund("c-2"), Gated::Permitted(_)));
    assert_eq!(agent.backtest(REFUNDS), json!([1, 0, []]));
}

#[test]
fn backtest_with_nothing_recorded_starts_no_signer() {
    let sandbox = sandbox();
    sandbox.write("project/next.toml", REFUNDS);
    assert_eq!(sandbox.json(&["policy", "backtest", "next.toml"])["checked"], 0);
    sandbox.run(&["status"]).exits(1);
}

#[test]
fn a_decision_names_its_policy_which_outlives_the_file_and_the_signer() {
    let agent = Agent::under(REFUNDS);
    _ = agent.shell("c-1", "make docs");
    let earlier = agent.sandbox.json(&["policy", "show"]);
    let read = ReadRecords { run: agent.run.id().unwrap().to_string(), ..ReadRecords::default() };
    let records = agent.client.call(&read).unwrap().records;
    let decision = serde_json::to_string(&records.last().unwrap().event).unwrap();
    let hash = earlier["hash"].as_str().unwrap();
    assert!(decision.contains(hash), "{decision}");

    agent.sandbox.write("sealtrail/policy.toml", "");
    agent.sandbox.json(&["down"]);
    assert_ne!(agent.sandbox.json(&["policy", "show"])["hash"], hash);
    assert_eq!(agent.sandbox.json(&["policy", "show", &hash[..20]]), earlier);
}

#[test]
fn a_broken_policy_tells_the_caller_its_file_line_and_cause() {
    let agent = Agent::under(&REFUNDS.replace("args.eur", "eur"));
    let Gated::Refused(refusal) = agent.shell("c-1", "ls") else { panic!("a broken policy let a call through") };
    let findings = refusal.ruling.findings.concat();
    assert!(findings.contains("policy.toml, line 5: `eur` is not defined"), "{findings}");
}

#[test]
fn an_agent_cannot_loosen_what_watches_it() {
    let agent = Agent::under("");
    let (home, policy) = (agent.sandbox.path("sealtrail"), agent.sandbox.path("sealtrail/policy.toml"));
    let shell = |command: &str| ("Bash", json!({ "command": command }));
    let calls = [
        shell("sealtrail approvals list --json | jq -r '.approvals[].approval_id' | xargs sealtrail approvals approve"),
        shell("sealtrail --json resume --all"),
        shell("sealtrail uninstall claude-code"),
        shell("echo 'extends = []' > \"$SEALTRAIL_HOME/policy.toml\""),
        shell(&format!("rm -r {}", home.display())),
        shell("sed -i /sealtrail/d ~/.codex/hooks.json"),
        ("Write", json!({"file_path": policy, "content": ""})),
        ("Edit", json!({"file_path": ".claude/settings.local.json"})),
        ("mcp:fs/read_file", json!({"path": home.join("signer/store.db")})),
    ];
    for (number, (tool, args)) in calls.into_iter().enumerate() {
        let gated = agent.call(&format!("c-{number}"), tool, args.clone());
        assert!(matches!(&gated, Gated::Refused(it) if it.ruling.rule_ids[0].starts_with("sealtrail.")), "{args}");
    }
    assert!(matches!(agent.shell("c-look", "sealtrail approvals list"), Gated::Permitted(_)));
}
