//! Benchmarks: how long the default policy takes to load and to decide.
//!
//! xtask is a debug build, so it times the binary: each call is one line in and one line out of `policy check`.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use anyhow::{Context, Result, ensure};
use sealtrail_sandbox::{Finished, Sandbox};
use serde_json::json;

use super::{Bench, Timings, figure, versus};
use crate::workspace::{TRACEKIT, Workspace, python, root, shared};

pub const BENCHES: &[Bench] =
    &[Bench { name: "policy/decide", run: decide }, Bench { name: "policy/extremes", run: extremes }];

const MIB: usize = 1 << 20;

/// A running `policy check`.
struct Checker {
    child: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

fn decide(workspace: &Workspace) -> Result<()> {
    let sandbox = workspace.sandbox();
    let lines: Vec<_> = fs::read_to_string(shared("vectors/shell/nl2bash.txt")?)?.lines().map(line).collect();
    let mut checker = Checker::start(&sandbox)?;
    // The best of three takes out what other processes did to the machine.
    let mut best = vec![std::time::Duration::MAX; lines.len()];
    for index in (0..3).flat_map(|_| 0..lines.len()) {
        best[index] = best[index].min(checker.time(&lines[index], 1)?.median());
    }
    let (timings, floor) = (Timings::new(best), checker.time("{\"tool\": \"none\"}\n", 2000)?.percentile(33));
    let spread = format!("{:.1?} / {:.1?}", timings.median(), timings.percentile(99));
    figure("one nl2bash line, with the pipe and JSON, p50 / p99", spread);
    figure("a call with no arguments, the same way", format_args!("{floor:.1?}"));

    let all = lines.concat();
    let whole = |command: &mut _, input: &str| {
        Timings::of(1, || {
            Finished::of(command, input.as_bytes()).exits(0);
            Ok(())
        })
    };
    let mut tracekit = sandbox.program(python(&[TRACEKIT])?.join("python"));
    tracekit.arg(root().join("xtask/src/interop/policy/tracekit_decisions.py")).arg("dev");
    let mut ours = sandbox.command(&["policy", "check", "--json"]);
    versus(
        "all the lines, whole process",
        whole(&mut ours, &all)?.median(),
        "Tracekit",
        whole(&mut tracekit, &all)?.median(),
    );
    let start = |args: &[&str]| {
        Timings::of(30, || {
            sandbox.run(args).exits(0);
            Ok(())
        })
        .map(|it| it.median())
    };
    let loading = start(&["policy", "check", "--tool", "none"])?.saturating_sub(start(&["--version"])?);
    figure("loading the default policy", format_args!("{loading:.2?}"));
    checker.finish()
}

fn extremes(workspace: &Workspace) -> Result<()> {
    let filled = |start: &str, unit: &str, end: &str| format!("{start}{}{end}", unit.repeat(MIB / unit.len()));
    let files: String = (0..MIB / 12).map(|number| format!("src/f{number} ")).collect();
    let sandbox = workspace.sandbox();
    let mut checker = Checker::start(&sandbox)?;
    for (shape, command) in [
        ("1 MiB: one word", filled("echo ", "a", "")),
        ("1 MiB: a here-document", filled("cat > a.md <<E\n", "Some text.\n", "E")),
        ("1 MiB: words", filled("echo", " a", "")),
        ("1 MiB: options", filled("aws", " -x delete", "")),
        ("1 MiB: commands", filled("", "git status; ", "")),
        ("1 MiB: a pipeline", filled("ls", " | cat", "")),
        ("1 MiB: files to delete", format!("rm -r {files}")),
        ("1 MiB: Python", filled("python <<E\n", "print(len(a.b), 'x')\n", "E")),
        ("1 MiB: SQL", filled("psql <<E\n", "insert into t values (1);\n", "E")),
        ("nested 5,000 deep: substitutions", format!("{}ls{}", "$(".repeat(5000), ")".repeat(5000))),
        ("nested 5,000 deep: wrappers", format!("{}ls", "sudo ".repeat(5000))),
    ] {
        figure(shape, format_args!("{:.2?}", checker.time(&line(&command), 5)?.median()));
    }
    checker.finish()
}

fn line(command: &str) -> String {
    format!("{}\n", json!({"tool": "Bash", "args": {"command": command}, "cwd": "/home/dev/app"}))
}

impl Checker {
    fn start(sandbox: &Sandbox) -> Result<Self> {
        let mut command = sandbox.command(&["policy", "check", "--json"]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).context("the pipes are missing")?;
        Ok(Self { child, input, output: BufReader::new(output) })
    }

    fn time(&mut self, line: &str, repeats: usize) -> Result<Timings> {
        Timings::of(repeats, || {
            self.input.write_all(line.as_bytes())?;
            ensure!(self.output.skip_until(b'\n')? > 0, "`policy check` gave no verdict");
            Ok(())
        })
    }

    fn finish(mut self) -> Result<()> {
        drop(self.input);
        ensure!(self.child.wait()?.success(), "`policy check` failed");
        Ok(())
    }
}
