//! The manual's commands run, and its links lead somewhere.

use std::fs;
use std::path::{Path, PathBuf};

use sealtrail_sandbox::{Finished, Rpc, Stub, merged};
use serde_json::json;

use crate::stored::home_of;

/// Notes each command that is refused. One that serves is stopped once it is ready.
const PRELUDE: &str = r#"
sealtrail() {
  case "$*" in
    gateway*|view*) serve "$@" --listen 127.0.0.1:0 ;;
    *--listen*) serve "$@" ;;
    *) "$BINARY" "$@" </dev/null; [ $? -le 1 ] || echo "$*" >>refused ;;
  esac
}
serve() {
  rm -f ready; "$BINARY" "$@" >ready &
  until [ -s ready ]; do kill -0 $! || { echo "$*" >>refused; return; }; sleep 0.05; done
  kill $!; wait $!
}
"#;

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.filter(|path| path.extension().is_some_and(|kind| kind == "md"));
    let paths = paths.chain(["README.md", "CONTRIBUTING.md"].map(|name| root.join(name)));
    paths.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    page.split(&format!("```{language}\n")).skip(1).filter_map(|rest| rest.split("```").next()).collect()
}

#[test]
fn every_command_in_the_manual_runs() {
    // These need root, a database or a package manager. The interop checks have them.
    let is_ours = |block: &&str| !["sudo ", "postgres://", "cargo ", "pip "].iter().any(|word| block.contains(word));
    let collector = Stub::bind().serve(|_, wire| wire.send_whole("HTTP/1.1 200 OK", ""));
    let mut commands = 0;
    for (path, page) in pages() {
        let blocks: Vec<_> = blocks(&page, "sh").into_iter().filter(is_ours).collect();
        if blocks.is_empty() {
            continue;
        }
        let sandbox = home_of("0.1.0");
        let story = sandbox.json(&["explain", "gallery:photo:1042"]);
        let blog = &story["runs"][2];
        for file in ["run.tkb", "trust.json"] {
            fs::copy(sandbox.path("sealtrail").join(file), sandbox.path("project").join(file)).unwrap();
        }
        for log in ["servers/a/data/trail.jsonl", "project/logs/trail.jsonl"] {
            sandbox.write(log, fs::read(sandbox.path("sealtrail/servers/chat/data/trail.jsonl")).unwrap());
        }
        let placeholders = [
            (" RUN", &blog["run_id"]),
            (" EVAL", &blog["evals"][0]["eval_id"]),
            (" ID", &blog["calls"][1]["approval"]["approval_id"]),
            (" KEY", &json!("k-41")),
            (" toolu_01", &blog["calls"][1]["tool_call_id"]),
        ];
        // The page's `effects resolve` needs a key whose outcome is unknown.
        let mut rpc = Rpc::connect(sandbox.socket()).unwrap();
        let run =
            rpc.call(&json!({ "method": "register_run", "request_id": "r1", "agent": { "name": "billing" } })).unwrap();
        let gate = json!({ "method": "gate", "request_id": "r2", "tool_call_id": "c", "tool": "send", "args": {}, "once": { "key": "k-41" } });
        rpc.call(&merged(&gate, json!({ "run_id": run["run_id"], "run_token": run["run_token"] }))).unwrap();
        for block in blocks {
            commands += block.matches("sealtrail ").count();
            let script = placeholders.iter().fold(block.to_owned(), |script, (name, value)| {
                script.replace(name, &format!(" '{}'", value.as_str().unwrap()))
            });
            let script = script.replace("0.0.0.0:7390", "127.0.0.1:0").replace(":7000", ":0");
            let script = format!("{PRELUDE}{}", script.replace("http://localhost:4318", &collector));
            let ran = Finished::of(sandbox.program("bash").env("BINARY", sandbox.binary()).args(["-c", &script]), b"");
            let refused = fs::read_to_string(sandbox.path("project/refused")).unwrap_or_default();
            assert!(refused.is_empty(), "{path:?}: {refused}{}", ran.stderr);
        }
    }
    assert!(commands > 50, "only {commands} commands were found");
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    for (path, page) in pages() {
        let links = page.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let is_named = |line: &str| line.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-") == heading;
            let has_heading =
                heading.is_empty() || fs::read_to_string(&target).is_ok_and(|page| page.lines().any(is_named));
            assert!(target.exists() && has_heading, "{path:?} links to {link}");
        }
    }
}

#[test]
fn completions_and_man_pages_know_the_flags_of_nested_commands() {
    let sandbox = crate::sandbox();
    for shell in ["bash", "zsh", "fish"] {
        assert!(sandbox.run(&["completions", shell]).exits(0).stdout.contains("retry-interrupted"), "{shell}");
    }
    assert!(sandbox.run(&["man"]).exits(0).stdout.contains(".SH SUBCOMMANDS"));
    sandbox.run(&["man", "-o", "pages"]).exits(0);
    assert!(fs::read_to_string(sandbox.path("project/pages/sealtrail-batch-run.1")).unwrap().contains("interrupted"));
}
