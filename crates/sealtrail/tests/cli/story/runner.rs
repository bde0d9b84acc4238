//! `sealtrail batch run`

use std::fs;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use sealtrail_sandbox::{Finished, eventually};
use serde_json::json;

use super::{World, assert_says, each, words};

/// Notes each item that it is given. While the file `hang` exists, the item `slow` waits, in a grandchild too.
const WORKER: &str =
    r#"echo "$1" >> seen; if [ "$1" = slow ] && [ -e hang ]; then sleep 600 & echo $! > pid; wait; fi"#;

fn runner(world: &World, options: &str, script: &str) -> Command {
    let mut command = world.sandbox.command(&words(&format!("--json batch run --scope scope.txt {options} --")));
    command.args(["sh", "-c", script, "sh", "{}"]);
    command
}

fn run(world: &World, options: &str, script: &str) -> Finished {
    Finished::of(&mut runner(world, options, script), b"")
}

fn read(world: &World, file: &str) -> String {
    fs::read_to_string(world.sandbox.path("project").join(file)).unwrap_or_default()
}

/// A runner that has done `a`, hangs in `slow` and has not begun `c`, with its run id and its grandchild's pid.
fn hanging(world: &World) -> (Child, String, String) {
    world.sandbox.write("project/scope.txt", "a\nslow\nc\n");
    world.sandbox.write("project/hang", "");
    let child =
        runner(world, "--jobs 1 --bind model=m1", WORKER).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let pid = eventually("the slow item", || read(world, "pid").strip_suffix('\n').map(str::to_owned));
    fs::remove_file(world.sandbox.path("project/hang")).unwrap();
    (child, each(&world.json("runs")["runs"], "run_id")[0].to_owned(), pid)
}

fn await_end_of(pid: &str) {
    eventually("the grandchild to end", || {
        let state = Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
        String::from_utf8_lossy(&state).trim().chars().next().is_none_or(|state| state == 'Z').then_some(())
    });
}

#[test]
fn each_line_is_one_argument_and_failures_are_typed() {
    let world = World::new();
    let odd = "two words; $(touch pwned) 'q' {}";
    world.sandbox.write("project/scope.txt", format!("\u{feff}{odd}\r\n\r\n65\r\n3\r\nSEGV\r\nown\r\n"));
    let script = format!(
        r#"echo "got <$1>"; case "$1" in
            SEGV) ulimit -c 0; kill -s SEGV $$;;
            own) "{}" batch report "$SEALTRAIL_BATCH_RUN" "$SEALTRAIL_BATCH_ITEM" --failed budget;;
            [0-9]*) exit "$1";;
        esac"#,
        world.sandbox.binary().display()
    );
    let finished = run(&world, "--jobs 3", &script).exits(1);
    let status = finished.json();
    assert_eq!(json!([status["status"], status["selected"], status["completed"]]), json!(["partial", 5, [odd]]));
    assert_eq!(each(&status["failed"], "class"), ["input", "unknown", "panic", "budget"]);
    assert_says(&finished.stderr, &[&format!("got <{odd}>"), "65 failed (input: exit code 65)"]);
    assert!(!world.sandbox.path("project/pwned").exists());

    let absent = world.sandbox.run(&words("--json batch run --scope scope.txt -- no-such-program")).exits(1).json();
    assert_eq!((&absent["status"], &absent["failed"][0]["class"]), (&json!("failed"), &json!("configuration")));
}

#[test]
fn a_timeout_ends_the_item_with_all_that_it_started() {
    let world = World::new();
    world.sandbox.write("project/scope.txt", "slow\n");
    let status = run(&world, "--timeout 1", "trap '' TERM; sleep 600 & wait").exits(1).json();
    // The output pipe closed, so the grandchild that held it is gone.
    assert_eq!(status["failed"], json!([{ "item": "slow", "class": "timeout" }]));
}

#[test]
fn a_killed_runner_keeps_its_denominator_and_resumes_without_acting_twice() {
    let world = World::new();
    let (mut child, parent, grandchild) = hanging(&world);
    let resume = |more: &str| run(&world, &format!("--resume {parent} {more}"), WORKER);
    assert_says(&resume("--bind model=m1").exits(2).stderr, &["still at work"]);

    child.kill().and_then(|()| child.wait()).unwrap();
    await_end_of(&grandchild);
    assert_says(&resume("--bind model=m2").exits(2).stderr, &["`model` was `m1` and is now `m2`"]);
    let open = world.sandbox.run(&["--json", "batch", "status", &parent]).exits(1).json();
    assert_eq!(json!([open["status"], open["completed"], open["pending"]]), json!(["open", ["a"], ["slow", "c"]]));

    let careful = resume("--bind model=m1 --jobs 4 --timeout 500").exits(1).json();
    assert_eq!(
        json!([careful["reused"], careful["completed"], each(&careful["failed"], "item")]),
        json!([["a"], ["c"], ["slow"]])
    );
    // The parent's id stands for its latest resumption, so `c` does not run again.
    let retried = resume("--bind model=m1 --retry-interrupted").exits(0).json();
    assert_eq!(json!([retried["reused"], retried["completed"]]), json!([["a", "c"], ["slow"]]));
    assert_eq!(words(&read(&world, "seen")), ["a", "slow", "c", "slow"]);
}

#[test]
fn an_interrupted_runner_closes_its_batch_as_cancelled() {
    let world = World::new();
    let (mut child, run, grandchild) = hanging(&world);
    kill_process(Pid::from_child(&child), Signal::TERM).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(1));
    await_end_of(&grandchild);
    let status = world.sandbox.run(&["--json", "batch", "status", &run]).exits(1).json();
    assert_eq!((&status["status"], each(&status["failed"], "class")), (&json!("failed"), vec!["cancelled"; 2]));
    assert_eq!(json!([status["failed"][0]["interrupted"], status["failed"][1]["interrupted"]]), json!([true, null]));
}

#[test]
fn a_secret_in_an_item_reaches_the_command_and_no_file() {
    let world = World::new();
    let token = format!("ghp_{}", "a1B2c3".repeat(6));
    let scope = format!("https://example.com/?token={token}\n");
    let mut command = world.sandbox.command(&words("--json batch run --scope - --bind"));
    command.args([&format!("api_key={token}"), "--", "sh", "-c", r#"test "${1#*=}" = "$0""#, &token, "{}"]);
    let finished = Finished::of(&mut command, scope.as_bytes()).exits(0);
    assert!(!finished.stdout.contains(&token));
    let name = finished.json()["completed"][0].as_str().unwrap().to_owned();
    assert_eq!(each(&world.sandbox.json(&["explain", &name])["runs"], "agent"), ["batch"]);
    assert_eq!(world.sandbox.files_holding(&token), [] as [std::path::PathBuf; 0]);
}
