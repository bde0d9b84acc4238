//! A settings file keeps what it had, and comes back byte for byte.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use super::{APPLICATIONS, parsed, read};
use crate::sandbox;

const SECRET: &str = "hunter2hunter2";
const JSON: &str = r#"// Mine.
{
    "zoom": 1.50, "big": 9007199254740995, "draft": "ripe \ud83c",
    "KEY": {
        /* For the blog. */
        "notes": {
            "command": "np\u0078", // Not pinned.
            "args": [
                "-y", // Or it asks.
                "notes-server",
            ],
            "env": { "PASSWORD": "hunter2hunter2" },
            "unknown": [1,2]
        },
        "bare": {"command":"bare-server","args":[],"env":{}},
        "shop": {"type": "http", "url": "https://shop.example/mcp", "headers": {"X-Key": "hunter2hunter2"}}
    },
    "hooks": {}
}"#;
const TOML: &str = r#"# Mine.
model = 'large'   # For now.
since = 2026-01-02

[mcp_servers]
bare = { command = "bare-server", args = [] }

# For the blog.
[mcp_servers.notes]
command = 'npx' # Not pinned.
args = [
  "-y", # Or it asks.
  "notes-server",
]

[mcp_servers.notes.env]
PASSWORD = "hunter2hunter2"

[mcp_servers.shop]
url = "https://shop.example/mcp"
bearer_token_env_var = "SHOP_TOKEN"
http_headers = { X-Key = "hunter2hunter2" }

[tui]
animations = false"#;

#[test]
fn each_host_keeps_its_comments_is_safe_to_repeat_and_is_undone_exactly() {
    for (command, file) in [
        ("claude-desktop", &*format!("{APPLICATIONS}/Claude/claude_desktop_config.json")),
        ("claude-code", ".claude.json"),
        ("claude-code --project", "project/.mcp.json"),
        ("cursor", ".cursor/mcp.json"),
        ("cursor --project", "project/.cursor/mcp.json"),
        ("vscode", &format!("{APPLICATIONS}/Code/User/mcp.json")),
        ("vscode --project", "project/.vscode/mcp.json"),
        ("codex", ".codex/config.toml"),
        ("codex --project", "project/.codex/config.toml"),
        ("gemini", ".gemini/settings.json"),
        ("gemini --project", "project/.gemini/settings.json"),
    ] {
        let key = if command.starts_with("vscode") { "servers" } else { "mcpServers" };
        let clean = if file.ends_with("toml") { TOML.to_owned() } else { JSON.replace("KEY", key) };
        for original in [format!("\u{feff}{}\r\n", clean.replace('\n', "\r\n")), clean] {
            let sandbox = sandbox();
            let run = |verb| sandbox.run(&[verb].into_iter().chain(command.split(' ')).collect::<Vec<_>>()).exits(0);
            let path = sandbox.write(file, &original);

            let shown = run("install").stdout;
            let installed = read(&sandbox, file);
            assert!(shown.contains("wrap --name notes --no-trail-tools -- npx -y notes-server"), "{shown}");
            assert_eq!(installed.matches("--no-trail-tools").count(), 3, "{installed}");
            let places = ["Mine.", "For the blog.", "Not pinned.", "Or it asks."].map(|text| installed.find(text));
            assert!(places[0].is_some() && places.is_sorted(), "{installed}");
            assert_eq!(installed.replace("\r\n", "").contains('\n'), !original.contains('\r'), "{installed:?}");
            assert!(!shown.contains(SECRET) && sandbox.files_holding(SECRET) == [path]);

            assert!(run("install").stdout.contains("Nothing to change."));
            assert_eq!(read(&sandbox, file), installed);
            run("uninstall");
            assert_eq!(read(&sandbox, file), original, "{command}");
            assert!(run("uninstall").stdout.contains("Nothing to change."));
        }
    }
}

#[test]
fn empty_and_crowded_files_come_back_too() {
    let sandbox = sandbox();
    let twice = r#"{"mcpServers":{"a":{"command":"a"}},"mcpServers":{"b":{"command":"b"}}}"#;
    for original in ["", "\n", "{}", "// Nothing yet.\n", r#"{"mcpServers":null,"hooks":{"BeforeTool":[]}}"#, twice] {
        sandbox.write(".gemini/settings.json", original);
        sandbox.json(&["install", "gemini"]);
        assert!(read(&sandbox, ".gemini/settings.json").contains("hook gemini"));
        sandbox.json(&["uninstall", "gemini"]);
        assert_eq!(read(&sandbox, ".gemini/settings.json"), original);
    }
}

#[test]
fn files_and_folders_that_install_made_go_again() {
    let sandbox = sandbox();
    for host in ["claude-desktop", "claude-code", "cursor", "vscode", "codex", "gemini"] {
        assert_ne!(sandbox.json(&["install", host])["files"], json!([]));
        sandbox.json(&["uninstall", host]);
    }
    let mut left: Vec<_> = fs::read_dir(sandbox.path("")).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    left.sort();
    assert_eq!(left, ["project", "sealtrail"]);
}

#[test]
fn what_the_user_changed_since_outlasts_uninstall() {
    let sandbox = sandbox();
    let mut expected = json!({"mcpServers": {"a": {"command": "a", "args": [], "env": {"SEALTRAIL_TENANT": "t"}}}});
    sandbox.write(".claude.json", expected.to_string());
    sandbox.json(&["install", "claude-code"]);
    let mut edited = parsed(&sandbox, ".claude.json");
    for settings in [&mut edited, &mut expected] {
        settings["theme"] = json!("dark");
        settings["mcpServers"]["b"] = json!({"command": "b"});
    }
    sandbox.write(".claude.json", edited.to_string());
    assert_eq!(sandbox.json(&["install", "claude-code"])["files"][0]["removed"], json!(["server b: b"]));
    sandbox.json(&["uninstall", "claude-code"]);
    assert_eq!(parsed(&sandbox, ".claude.json"), expected);
}

#[test]
fn a_dry_run_shows_the_change_and_writes_nothing() {
    let sandbox = sandbox();
    assert!(sandbox.run(&["install", "codex", "--dry-run"]).exits(0).stdout.contains("+ hook PreToolUse: "));
    assert!(!sandbox.path(".codex").exists() && !sandbox.path("sealtrail").exists());
}

#[test]
fn one_unusable_file_is_named_and_no_file_changes() {
    let sandbox = sandbox();
    for (broken, cause) in [
        (&b"{\n\"key\": \"hunter2hunter2\" \"hooks\": {}}"[..], "line 2"),
        (b"[]", "one JSON object"),
        (br#"{"hooks": {"PreToolUse": "none"}}"#, "`PreToolUse` must be a list"),
        (b"\xff\xfe{\0}\0", "not UTF-8"),
    ] {
        let path = sandbox.write(".claude/settings.json", broken);
        let said = sandbox.run(&["install", "claude-code"]).exits(2).stderr;
        assert!(said.contains("settings.json") && said.contains(cause) && !said.contains(SECRET), "{said}");
        assert!(fs::read(path).unwrap() == broken && !sandbox.path(".claude.json").exists());
    }
    assert!(sandbox.run(&["install", "claude-desktop", "--project"]).exits(2).stderr.contains("leave out `--project`"));
}

#[test]
fn a_linked_file_stays_linked_and_keeps_its_mode() {
    let sandbox = sandbox();
    let real = sandbox.write("dotfiles/claude.json", "{}");
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    symlink(&real, sandbox.path(".claude.json")).unwrap();
    sandbox.json(&["install", "claude-code"]);
    assert!(sandbox.path(".claude.json").is_symlink() && read(&sandbox, "dotfiles/claude.json").contains("sealtrail"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
}
