//! The server's process runs as if unwrapped, and leaves no orphan.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use sealtrail_sandbox::Finished;

use super::rig::Process;
use crate::sandbox;

#[test]
fn the_server_has_our_environment_folder_stderr_and_exit_code() {
    let sandbox = sandbox();
    let mut command =
        sandbox.command(&["wrap", "--", "sh", "-c", r#"echo "$GREETING ${PWD##*/}"; echo oops >&2; exit 7"#]);
    let finished = Finished::of(command.env("GREETING", "hello"), b"").exits(7);
    assert_eq!((&*finished.stdout, &*finished.stderr), ("hello project\n", "oops\n"));
}

/// Every descendant holds our stderr, so reading that to its end shows that none is left.
#[test]
fn no_descendant_outlives_the_client() {
    let sandbox = sandbox();
    sandbox.run(&["wrap", "--", "sh", "-c", "sleep 500 & cat"]).exits(0);
    assert_eq!(sandbox.run(&["wrap", "--", "sh", "-c", "trap '' TERM; sleep 500 & wait"]).code, None);
}

#[test]
fn a_signal_reaches_the_server_and_ends_the_proxy_as_it_ends_the_server() {
    let sandbox = sandbox();
    let (mut process, client) =
        Process::start(&mut sandbox.command(&["wrap", "--", "sh", "-c", "echo ready; exec sleep 500"]));
    client.line();
    assert!(Command::new("sh").args(["-c", &format!("kill {}", process.0.id())]).status().unwrap().success());
    assert_eq!(process.0.wait().unwrap().signal(), Some(15));
}

#[test]
fn wrong_usage_gives_one_clear_line() {
    let sandbox = sandbox();
    let fails = |args: &[&str], cause: &str| {
        let stderr = sandbox.run(&[&["wrap"], args].concat()).exits(2).stderr;
        assert!(stderr.lines().count() == 1 && stderr.contains(cause) && !stderr.contains("hunter2"), "{stderr}");
    };
    fails(&["--", "no-such-server"], "cannot start `no-such-server`: no such program");
    fails(&["--listen", "127.0.0.1:0", "--", "no-such-server"], "no such program");
    fails(&["--trail", ".", "--", "cat"], "is a folder");
    fails(&["--listen", "0.0.0.0:0", "--", "cat"], "not a loopback address");
    fails(&["--url", "http://me:hunter2@127.0.0.1/mcp"], "no user name or password");
    fails(&["--url", "http://127.0.0.1/mcp", "--header", "Bearer hunter2"], "NAME: VALUE");
    sandbox.write("sealtrail/config.toml", "[servers.shop.tools.send]\nurl = 'result.link'");
    fails(&["--", "cat"], "line 2: `result.link` is not a JSON Pointer");
}
