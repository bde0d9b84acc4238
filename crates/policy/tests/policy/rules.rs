//! How rules are read, combined and overridden.

use std::path::Path;
use std::time::Duration;

use sealtrail_policy::Decision::{Allow, Ask, Deny, Flag};
use sealtrail_policy::{Call, Per, Policy};
use serde_json::json;

use crate::{decide, policy};

fn refund_rule(decision: &str, rest: &str) -> String {
    format!("[[rule]]\nid = 'refund-{decision}'\ntool = 'mcp:shop/*'\ndecision = '{decision}'\n{rest}\n")
}

#[test]
fn a_policy_can_be_shared_between_threads() {
    let policy = policy(&refund_rule("ask", "when = 'args.eur >= 100'"));
    let ask = || decide(&policy, "mcp:shop/refund", json!({"eur": 100})).decision;
    assert_eq!(std::thread::scope(|scope| scope.spawn(ask).join().unwrap()), Ask);
}

#[test]
fn numbers_compare_whatever_their_spelling() {
    let policy = policy(&refund_rule("ask", "when = 'args.eur >= 100 && args.items - 1 > 0'"));
    for (eur, decision) in [(json!(100), Ask), (json!(99.5), Allow), (json!(1e3), Ask), (json!(u64::MAX), Ask)] {
        assert_eq!(decide(&policy, "mcp:shop/refund", json!({"eur": eur, "items": 2})).decision, decision, "{eur}");
    }
}

#[test]
fn the_strictest_match_wins_and_comes_first() {
    let rules =
        ["allow", "flag", "deny", "ask"].map(|decision| refund_rule(decision, &format!("reason = '{decision}'")));
    let verdict = decide(&policy(&rules.concat()), "mcp:shop/a:b/c", json!({}));
    assert_eq!((verdict.decision, verdict.reason.as_deref()), (Deny, Some("deny")));
    assert_eq!((verdict.rule_ids[0].as_str(), verdict.rule_ids.len()), ("refund-deny", 4));
}

#[test]
fn a_rule_that_cannot_be_evaluated_stops_the_call_without_quoting_it() {
    let strict = policy(&refund_rule("deny", "when = 'args.eur >= 100'"));
    let missing = decide(&strict, "mcp:shop/refund", json!({}));
    assert!(missing.decision == Deny && missing.reason.unwrap().contains("`eur` is missing"));
    let mistyped = decide(&strict, "mcp:shop/refund", json!({"eur": "hunter2"}));
    assert!(mistyped.decision == Deny && !mistyped.reason.unwrap().contains("hunter2"));

    let lenient = policy(&format!("default = 'ask'\n{}", refund_rule("allow", "when = 'args.eur < 100'")));
    assert_eq!(decide(&lenient, "mcp:shop/refund", json!({})).decision, Ask);
    assert_eq!(decide(&lenient, "mcp:shop/refund", json!({"eur": 5})).decision, Allow);
}

#[test]
fn conditions_see_the_caller_and_regular_expressions() {
    let when = r#"when = "class == 'mcp' && agent.matches('^bot-[0-9]+$') && principal == '' && tenant.lowerAscii() == 'eu' && args.to.exists(t, t.endsWith('.test'))""#;
    let policy = policy(&refund_rule("flag", when));
    let args = json!({"to": ["a@shop.test"]});
    let call = Call { tool: "mcp:shop/mail", args: &args, agent: "bot-7", tenant: "EU", ..Call::default() };
    assert_eq!(policy.evaluate(&call).decision, Flag);
    assert_eq!(policy.evaluate(&Call { agent: "bot-x", ..call }).decision, Allow);
}

#[test]
fn a_limit_charges_its_sum_and_decides_only_once_exceeded() {
    let policy = policy(&refund_rule("ask", "limit = { max = 500, sum = 'args.eur', per = 'tenant', window = '7d' }"));
    let mut verdict = decide(&policy, "mcp:shop/refund", json!({"eur": 12.5}));
    let charge = verdict.charges[0].clone();
    assert_eq!((verdict.decision, verdict.rule_ids.len()), (Allow, 0));
    assert_eq!((charge.amount, charge.per, charge.window), (12.5, Per::Tenant, Duration::from_secs(7 * 86_400)));
    verdict.exceed(&charge);
    assert_eq!((verdict.decision, verdict.rule_ids), (Ask, vec!["refund-ask".to_owned()]));
    assert_eq!(decide(&policy, "mcp:shop/refund", json!({"eur": -400})).decision, Ask);
}

#[test]
fn an_override_holds_only_for_the_calls_that_it_selects() {
    let key = json!({"path": "~/.ssh/id_rsa"});
    let policy = policy("[[rule]]\nid = 'credentials.files'\ntool = 'mcp:vault/*'\ndecision = 'allow'");
    assert_eq!(decide(&policy, "mcp:vault/read_file", key.clone()).decision, Allow);
    assert_eq!(decide(&policy, "mcp:fs/read_file", key).decision, Deny);
}

#[test]
fn an_override_keeps_what_it_leaves_out() {
    let policy = policy("[[rule]]\nid = 'credentials.files'\ndecision = 'flag'");
    let verdict = decide(&policy, "Read", json!({"file_path": "~/.ssh/id_rsa"}));
    assert!(verdict.decision == Flag && verdict.reason.unwrap().contains("private keys"));
    assert!(decide(&policy, "Read", json!({"file_path": "README.md"})).rule_ids.is_empty());
}

#[test]
fn switching_a_rule_off_does_not_get_past_the_default() {
    let policy = policy("default = 'deny'\n[[rule]]\nid = 'credentials.files'\ndecision = 'allow'");
    assert_eq!(decide(&policy, "Read", json!({"file_path": "~/.ssh/id_rsa"})).decision, Deny);
}

#[test]
fn credentials_are_protected_with_no_folders_given() {
    let (default, bare) = (policy(""), policy("extends = []"));
    for path in [".ssh/authorized_keys", "~/.ssh/authorized_keys", "/srv/x/../.SSH//authorized_keys", "../.npmrc"] {
        let args = json!({"path": path, "content": "x"});
        let call = Call { tool: "mcp:fs/write_file", args: &args, ..Call::default() };
        assert_eq!(default.evaluate(&call).decision, Deny, "{path}");
        assert_eq!(bare.evaluate(&call).decision, Allow, "{path}");
    }
}

#[test]
fn the_hash_follows_the_rules_and_not_their_layout() {
    let text = refund_rule("ask", "when = 'args.eur >= 100'");
    let resaved = format!("\u{feff}# Shop\nextends = ['default']\n\n{text}").replace('\n', "\r\n");
    assert_eq!(policy(&text).hash(), policy(&resaved).hash());
    assert_ne!(policy(&text).hash(), policy(&text.replace("100", "101")).hash());
}

#[test]
fn a_broken_policy_names_the_line_and_the_cause() {
    for (rest, cause) in [
        ("when = 'args.eur >='", "not valid CEL"),
        ("when = 'eur > 1'", "`eur` is not defined"),
        ("when = 'tool.matches(\"(\")'", "unclosed group"),
        ("wen = 'true'", "unknown field `wen`"),
        ("writes = 7", "a string or a list of strings"),
        ("writes = '@elsewhere'", "no place `@elsewhere`"),
        ("hazards = 'fire'", "no hazard `fire`"),
        ("limit = { max = 1, per = 'run', window = 'soon' }", "`soon` is not a window"),
        (&format!("when = '{}'", "(".repeat(5000)), "not valid CEL"),
        (&format!("when = '1{} > 0'", " + 1".repeat(2000)), "nests over"),
    ] {
        let error = Policy::parse(&refund_rule("ask", rest), Path::new("p.toml")).err().unwrap().to_string();
        assert!(error.starts_with("p.toml, line 5: ") && error.contains(cause), "{error}");
    }
    for (text, cause) in [
        ("extends = ['defualt']", "no pack `defualt`"),
        ("version = 2", "upgrade"),
        ("rule = [{ id = 'git.tpyo', decision = 'allow' }]", "overrides no built-in rule"),
        (
            "rule = [{ id = 'a', tool = '*', decision = 'ask' }, { id = 'a', tool = '*', decision = 'ask' }]",
            "two rules",
        ),
    ] {
        let error = Policy::parse(text, Path::new("p.toml")).err().unwrap().to_string();
        assert!(error.starts_with("p.toml, line 1: ") && error.contains(cause), "{error}");
    }
}

#[test]
fn a_replay_counts_limits_in_time_order_and_forgets_what_has_left_the_window() {
    let policy = policy(&refund_rule("deny", "limit = { max = 2, per = 'run', window = '1m' }"));
    let mut replay = sealtrail_policy::Replay::new(&policy);
    for (run, second) in [("a", 61), ("a", 20), ("b", 30), ("a", 10), ("a", 0)] {
        let call = Call { tool: "mcp:shop/refund", ..Call::default() };
        replay.add(second, &call, run, jiff::Timestamp::from_second(second).unwrap());
    }
    let decisions: Vec<_> = replay.verdicts().map(|(second, verdict)| (second, verdict.decision)).collect();
    assert_eq!(decisions, [(0, Allow), (10, Allow), (20, Deny), (30, Allow), (61, Allow)]);
}

#[test]
fn allowing_a_command_does_not_allow_what_is_chained_to_it() {
    let policy =
        policy("default = 'ask'\n[[rule]]\nid = 'daily'\nruns = ['npm test', 'git status']\ndecision = 'allow'");
    let decision = |command| decide(&policy, "Bash", json!({ "command": command })).decision;
    assert_eq!(decision("git status && npm test"), Allow);
    assert_eq!(decision("npm test; make deploy"), Ask);
    assert_eq!(decision("npm test $(make deploy)"), Ask);
}

#[test]
fn a_rule_over_programs_sees_through_lists_and_wrappers_but_not_into_text() {
    let policy = policy("[[rule]]\nid = 'no-touch'\nruns = 'touch'\ndecision = 'deny'");
    let decision = |command| decide(&policy, "Bash", json!({ "command": command })).decision;
    for command in
        ["ls docs && touch flag", "env A=1 nice -n 5 /usr/bin/touch x", "bash <<'T'\ntouch x\nT", "t=touch; $t x"]
    {
        assert_eq!(decision(command), Deny, "{command}");
    }
    for command in ["echo touch flag", "cat > tips.md <<'T'\ntouch x\nT", "ls # touch x", "touch --help"] {
        assert_eq!(decision(command), Allow, "{command}");
    }
}

#[test]
fn a_wrapped_server_is_held_to_a_project_only_when_one_is_named() {
    let write = |policy: &Policy, path| decide(policy, "mcp:fs/write_file", json!({ "path": path })).decision;
    let (default, named) = (policy(""), policy("projects = ['~/notes']"));
    assert_eq!((write(&default, "/srv/blog/a.md"), write(&default, "/etc/hosts")), (Allow, Ask));
    assert_eq!((write(&named, "/srv/blog/a.md"), write(&named, "/home/dev/notes/a.md")), (Ask, Allow));
}

#[test]
fn sealtrails_own_home_is_guarded_wherever_it_is() {
    let policy = policy("");
    for (command, decision) in [
        ("echo > $SEALTRAIL_HOME/policy.toml", Deny),
        ("cd /tmp/st && rm -r signer", Deny),
        ("rm -rf /tmp/s*", Deny),
        ("sqlite3 /tmp/st/signer/log.db .tables", Deny),
        ("cat /tmp/st/policy.toml", Allow),
        ("rm -rf /tmp/stage", Allow),
    ] {
        let args = json!({ "command": command });
        let call = Call { tool: "Bash", args: &args, sealtrail_home: Some("/tmp/st"), ..Call::default() };
        assert_eq!(policy.evaluate(&call).decision, decision, "{command}");
    }
}
