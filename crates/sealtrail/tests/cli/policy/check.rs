//! `policy check`, `test` and `show`, which need no signer.

use sealtrail_sandbox::Finished;
use serde_json::{Value, json};

use super::REFUNDS;
use crate::sandbox;

#[test]
fn check_says_why_and_leaves_nothing_behind() {
    let sandbox = sandbox();
    let stopped =
        sandbox.run(&["policy", "check", "--tool", "Bash", "--args", r#"{"command": "git reset --hard"}"#]).exits(1);
    assert!(stopped.stdout.starts_with("ask (git.discard-work)") && stopped.stdout.contains("runs `git reset --hard`"));
    let allowed = sandbox.json(&["policy", "check", "--tool", "Bash", "--args", r#"{"command": "make docs"}"#]);
    assert_eq!((&allowed["decision"], &allowed["rule_ids"]), (&json!("allow"), &json!([])));
    assert!(!sandbox.path("sealtrail").exists());
}

#[test]
fn every_line_gets_an_answer_in_order_however_the_file_was_saved() {
    let sandbox = sandbox();
    sandbox.write("sealtrail/policy.toml", REFUNDS);
    let lines = [
        "\u{feff}{\"tool\": \"mcp:shop/refund\", \"args\": {\"eur\": 100, \"note\": \"ripe \\ud83c\"}}",
        "",
        "42",
        r#"{"tool": "Bash", "args": {"command": "rm -rf ~", "command": "ls"}}"#,
        r#"{"tool": "Bash", "args": {"command": "rm -rf ~/shop/dist"}, "cwd": "/home/ana/shop"}"#,
    ];
    let finished =
        Finished::of(&mut sandbox.command(&["policy", "check", "--json"]), lines.join("\r\n").as_bytes()).exits(2);
    let answers: Vec<Value> = finished.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(answers.iter().map(|answer| &answer["decision"]).collect::<Vec<_>>(), ["ask", "deny", "deny", "allow"]);
    assert!(finished.stderr.contains("line 3 is not a call"), "{}", finished.stderr);
}

#[test]
fn a_broken_or_missing_policy_decides_nothing() {
    let sandbox = sandbox();
    sandbox.write("sealtrail/policy.toml", REFUNDS.replace("\"ask\"", "\"maybe\""));
    let broken = sandbox.run(&["policy", "check", "--tool", "Read"]).exits(2);
    assert!(broken.stdout.is_empty() && broken.stderr.contains("policy.toml, line 6: unknown variant `maybe`"));
    let missing = sandbox.run(&["policy", "check", "--tool", "Read", "--policy", "typo.toml"]).exits(2);
    assert!(missing.stderr.contains("no policy file `typo.toml`"));
}

#[test]
fn test_names_the_case_that_fails_and_refuses_to_pass_with_none() {
    let sandbox = sandbox();
    assert!(sandbox.run(&["policy", "test"]).exits(2).stderr.contains("no cases"));
    let case = |eur| format!("[[test]]\ntool = 'mcp:shop/refund'\nargs = {{ eur = {eur} }}\nexpect = 'ask'\n");
    sandbox.write("sealtrail/policy.toml", [REFUNDS, &case(100)].concat());
    sandbox.run(&["policy", "test"]).exits(0);
    sandbox.write("sealtrail/policy.toml", [REFUNDS, &case(100), &case(99)].concat());
    let report = sandbox.run(&["policy", "test"]).exits(1).stdout;
    assert_eq!(report, "line 12: mcp:shop/refund: expected ask, got allow from no rule\n1 passed, 1 failed\n");
}

#[test]
fn show_lists_the_files_rules_with_the_built_in_ones() {
    let sandbox = sandbox();
    sandbox.write("sealtrail/policy.toml", REFUNDS);
    let listing = sandbox.run(&["policy", "show"]).exits(0).stdout;
    assert!(listing.contains("large-refund") && listing.contains("git.discard-work"));
    assert_eq!(sandbox.json(&["policy", "show", "--rule", "large-refund"])["when"], "args.eur >= 100");
}
