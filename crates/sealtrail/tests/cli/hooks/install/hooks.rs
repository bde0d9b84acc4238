//! The hooks that `install` writes.

use std::os::unix::fs::symlink;

use sealtrail_sandbox::Finished;
use serde_json::json;

use super::super::{agents, sandbox};
use super::parsed;

#[test]
fn the_installed_command_decides_in_this_home_and_the_host_fails_closed() {
    let sandbox = sandbox();
    let places = [
        (".claude/settings.json", "/hooks/PreToolUse/0/hooks/0", "onFailure", json!("block"), 140),
        (".codex/hooks.json", "/hooks/PreToolUse/0/hooks/0", "onFailure", json!("block"), 140),
        (".gemini/settings.json", "/hooks/BeforeTool/0/hooks/0", "type", json!("command"), 140_000),
        (".cursor/hooks.json", "/hooks/preToolUse/0", "failClosed", json!(true), 140),
    ];
    for (agent, (file, pointer, switch, value, timeout)) in agents(&sandbox).into_iter().zip(places) {
        sandbox.json(&["install", agent.host, "--hold", "120"]);
        let handler = parsed(&sandbox, file).pointer(pointer).unwrap().clone();
        assert_eq!((&handler[switch], &handler["timeout"]), (&value, &json!(timeout)));

        let mut shell = sandbox.program("sh");
        shell.env_remove("SEALTRAIL_HOME").args(["-c", handler["command"].as_str().unwrap()]);
        let finished = Finished::of(&mut shell, agent.shell("c1", "touch flag").to_string().as_bytes());
        assert!(agent.refusal(finished).unwrap().contains("no-touch"));
    }
}

#[test]
fn the_users_own_hooks_stay_first_and_ours_is_updated_in_place() {
    let sandbox = sandbox();
    let theirs = json!({"matcher": "Bash", "hooks": [{"type": "command", "command": "lint; sealtrail hook codex"}]});
    let original = json!({"hooks": {"PreToolUse": [theirs]}});
    sandbox.write(".codex/hooks.json", original.to_string());
    assert!(sandbox.run(&["install", "codex"]).exits(0).stdout.contains("trust them in `/hooks`"));
    sandbox.json(&["install", "codex", "--hold", "5"]);

    let groups = parsed(&sandbox, ".codex/hooks.json")["hooks"]["PreToolUse"].take();
    assert_eq!((&groups[0], groups.as_array().unwrap().len()), (&theirs, 2));
    assert!(groups[1]["hooks"][0]["command"].as_str().unwrap().ends_with("hook codex --hold 5"));
    sandbox.json(&["uninstall", "codex"]);
    assert_eq!(super::read(&sandbox, ".codex/hooks.json"), original.to_string());
}

#[test]
fn the_program_is_named_as_the_path_finds_it() {
    let sandbox = sandbox();
    let link = sandbox.write("my tools/readme", "").with_file_name("sealtrail");
    symlink(sandbox.binary(), &link).unwrap();
    let command = |options: &[&str], file| {
        let mut install = sandbox.command(&["install", "cursor"]);
        Finished::of(install.args(options).env("PATH", sandbox.path("my tools")).env_remove("SEALTRAIL_HOME"), b"")
            .exits(0);
        parsed(&sandbox, file)["hooks"]["preToolUse"][0]["command"].take()
    };
    assert_eq!(command(&[], ".cursor/hooks.json"), format!("'{}' hook cursor", link.display()));
    assert_eq!(command(&["--project"], "project/.cursor/hooks.json"), "sealtrail hook cursor");
}

#[test]
fn hooks_that_are_switched_off_are_pointed_out() {
    let sandbox = sandbox();
    sandbox.write(".claude/settings.json", r#"{"disableAllHooks": true}"#);
    assert!(sandbox.run(&["install", "claude-code"]).exits(0).stdout.contains("switch all hooks off"));
}
