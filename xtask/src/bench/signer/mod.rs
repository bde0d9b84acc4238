//! The signer beside Tracekit's: one lean client for both, and both syncing before they answer.

mod fleet;
mod load;

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rustix::process::Signal;
use sealtrail_sandbox::{Rpc, Sandbox};
use serde_json::json;

use self::load::{Load, load};
use super::{Bench, Timings, figure, versus};
use crate::memory::mebibytes;
use crate::postgres::Postgres;
use crate::workspace::{self, TRACEKIT, Workspace, python};

pub const BENCHES: &[Bench] = &[
    Bench { name: "signer/tracekit", run: beside_tracekit },
    Bench { name: "signer/growth", run: growth },
    Bench { name: "fleet/tracekit", run: fleet::beside_tracekit },
    Bench { name: "fleet/growth", run: fleet::growth },
];

const MANY_CLIENTS: usize = 32;

/// How to start a signer, and where it keeps things.
struct Subject {
    command: Command,
    socket: PathBuf,
    data: PathBuf,
}

struct Running {
    child: Child,
    ready_after: Duration,
}

struct Measures {
    ready: Duration,
    idle_kib: f64,
    alone: Load,
    together: Load,
    bytes_per_call: f64,
}

fn beside_tracekit(workspace: &Workspace) -> Result<()> {
    let sandboxes = [(); 3].map(|()| workspace.sandbox());
    let ours = measure(sealtrail(&sandboxes[0], true))?;
    let theirs = measure(tracekit(&sandboxes[1], None)?)?;
    let without_content = measure(sealtrail(&sandboxes[2], false))?;
    versus("whole call, one client", ours.alone.timings.median(), "Tracekit", theirs.alone.timings.median());
    let (rate, their_rate) = (ours.together.per_second, theirs.together.per_second);
    figure("calls a second, 32 clients", format!("{rate:.0}, Tracekit {their_rate:.0}: {:.1}x", rate / their_rate));
    versus(
        "p99 of a whole call, 32 clients",
        ours.together.timings.percentile(99),
        "Tracekit",
        theirs.together.timings.percentile(99),
    );
    versus("ready to answer", ours.ready, "Tracekit", theirs.ready);
    let smaller = |measure, ours: f64, theirs: f64| {
        figure(measure, format!("{ours:.0}, Tracekit {theirs:.0}: {:.0}%", 100.0 * ours / theirs))
    };
    smaller("idle memory, KiB", ours.idle_kib, theirs.idle_kib);
    smaller("bytes a call, content off, index included", without_content.bytes_per_call, theirs.bytes_per_call);
    smaller("bytes a call, content on", ours.bytes_per_call, theirs.bytes_per_call);
    Ok(())
}

fn growth(workspace: &Workspace) -> Result<()> {
    let sandbox = workspace.sandbox();
    let (mut subject, mut records) = (sealtrail(&sandbox, true), 0_usize);
    for size in [10_000, if workspace.full { 5_000_000 } else { 200_000 }] {
        let running = subject.start()?;
        fill(&subject.socket, size - records)?;
        records = size;
        sandbox.json(&["runs"]);
        drop(running);
        let ready = subject.median_start()?;
        let _running = subject.start()?;
        figure(
            &format!("at {size} records"),
            format!("ready in {ready:.2?}, a whole call {:.2?}", load(&subject.socket, 1, 2000)?.timings.median()),
        );
    }
    Ok(())
}

/// Adds at least this many records.
fn fill(socket: &Path, mut records: usize) -> Result<()> {
    while records > 0 {
        let calls_each = records.div_ceil(2 * MANY_CLIENTS).min(1000);
        load(socket, MANY_CLIENTS, calls_each)?;
        records = records.saturating_sub(2 * MANY_CLIENTS * calls_each);
    }
    Ok(())
}

fn measure(mut subject: Subject) -> Result<Measures> {
    let ready = subject.median_start()?;
    let running = subject.start()?;
    load(&subject.socket, 1, 1)?;
    std::thread::sleep(Duration::from_secs(1));
    let idle_kib = 1024.0 * mebibytes(running.child.id(), "VmRSS")?;

    let alone = load(&subject.socket, 1, 2000)?;
    let calls_each = (alone.per_second / 4.0) as usize;
    let together = load(&subject.socket, MANY_CLIENTS, calls_each)?;
    // Long enough for the runs to get their final records, and for our index to catch up.
    std::thread::sleep(Duration::from_secs(7));
    drop(running);
    let bytes_per_call = size_of(&subject.data)? as f64 / (2000 + MANY_CLIENTS * calls_each) as f64;
    Ok(Measures { ready, idle_kib, alone, together, bytes_per_call })
}

fn sealtrail(sandbox: &Sandbox, keeps_content: bool) -> Subject {
    sandbox.write("sealtrail/config.toml", format!("signer.content.keep = {keeps_content}"));
    Subject {
        command: sandbox.command(&["signer", "serve"]),
        socket: sandbox.socket(),
        data: sandbox.path("sealtrail"),
    }
}

fn tracekit(sandbox: &Sandbox, postgres: Option<&Postgres>) -> Result<Subject> {
    let (socket, data) = (sandbox.path("tracekit.sock"), sandbox.path("tracekit"));
    let limits = json!({ "events_per_s": 1_000_000, "burst": 1_000_000 });
    let mut config = json!({ "data_dir": data, "socket": socket, "durability": "ack-on-fsync", "limits": limits });
    let (mut program, file) =
        (python(&[TRACEKIT])?.join("tracekit"), sandbox.write("tracekit.json", config.to_string()));
    if let Some(postgres) = postgres {
        config["storage"] = json!({ "postgres": { "dsn_file": sandbox.write("dsn", postgres.url()) } });
        program = python(&[TRACEKIT, "psycopg[binary]==3.3.11"])?.join("tracekit");
        std::fs::write(&file, config.to_string())?;
        workspace::output(sandbox.program(&program).args(["signer", "migrate", "--config"]).arg(&file))?;
    }
    let mut command = sandbox.program(program);
    command.args(["signer", "serve", "--config"]).arg(file);
    Ok(Subject { command, socket, data })
}

/// Tracekit's signer, which runs until it is dropped, and its socket.
pub(super) fn running_tracekit(sandbox: &Sandbox) -> Result<(impl Drop, PathBuf)> {
    let mut subject = tracekit(sandbox, None)?;
    Ok((subject.start()?, subject.socket))
}

impl Subject {
    fn start(&mut self) -> Result<Running> {
        let started = Instant::now();
        let mut running = Running {
            child: self.command.stdout(Stdio::null()).stderr(Stdio::null()).spawn()?,
            ready_after: Duration::ZERO,
        };
        while Rpc::connect(&self.socket).and_then(|mut rpc| rpc.call(&json!({ "method": "status" }))).is_err() {
            ensure!(running.child.try_wait()?.is_none(), "the signer did not start");
            std::thread::sleep(Duration::from_micros(200));
        }
        running.ready_after = started.elapsed();
        Ok(running)
    }

    fn median_start(&mut self) -> Result<Duration> {
        Ok(Timings::new((0..7).map(|_| Ok(self.start()?.ready_after)).collect::<Result<_>>()?).median())
    }
}

impl Drop for Running {
    /// A clean stop, so that the next start is an ordinary one.
    fn drop(&mut self) {
        let _ = workspace::signal(self.child.id(), Signal::TERM);
        let _ = self.child.wait();
    }
}

fn size_of(path: &Path) -> std::io::Result<u64> {
    match path.is_dir() {
        true => std::fs::read_dir(path)?.map(|entry| size_of(&entry?.path())).sum(),
        false => Ok(path.metadata()?.len()),
    }
}
