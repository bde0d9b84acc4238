//! `explain` of one ordinary run, among many signed records and TRAIL entries.

use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use sealtrail_evidence::event::Source;
use sealtrail_protocol::client::Address;
use sealtrail_protocol::messages::{Gate, GetHealth, Outcome, RegisterRun, Settle};
use sealtrail_protocol::{Client, Gated, Home, Run, new_id};
use sealtrail_sandbox::Sandbox;
use sealtrail_trail::{Entry, Filter, Logs, Paging, Reader};
use serde_json::json;
use serde_json::value::to_raw_value;

use super::silently;
use crate::bench::{Timings, figure, generate_logs, versus};
use crate::workspace::{self, Workspace};

const AGENTS: usize = 16;

pub fn run(workspace: &Workspace) -> Result<()> {
    let (sandbox, size) = (workspace.sandbox(), if workspace.full { 1_000_000 } else { 100_000 });
    let (client, entries) = make_logs(&sandbox, size)?;
    import(&sandbox, &entries)?;

    // Each pipeline becomes a run, and each of its entries a call.
    let pipelines: Vec<_> = entries.chunk_by(|one, next| one.trace_id == next.trace_id).collect();
    let (probe, crowd) =
        pipelines.split_at(pipelines.iter().position(|steps| steps.len() == 6).context("no pipeline")? + 1);
    let probe = probe[probe.len() - 1];
    let run_id = record(&client, probe)?;
    fill(&client, crowd, size)?;
    let started = Instant::now();
    sandbox.json(&["runs", "--limit", "1"]);
    figure("the signer's index catching up", format_args!("{:.2?}", started.elapsed()));
    sandbox.json(&["trail", "index"]);
    println!(" {size} entries, {} records", client.call(&GetHealth {})?.records);

    let mut peer = sandbox.program(workspace::sqlite3()?);
    peer.args(["trail.db", &format!("select line from trail where content_id = '{}'", probe[5].content_id)]);
    for (kind, id) in [
        ("run", &run_id),
        ("content", &probe[5].content_id),
        ("trace", probe[5].trace_id.as_ref().context("no trace")?),
    ] {
        let story = sandbox.json(&["explain", id]);
        ensure!(story["runs"][0]["run_id"] == *run_id && story["trail"][5].is_object(), "the story is not whole");
        let (ours, theirs) = in_turns(&mut sandbox.command(&["explain", id]), &mut peer)?;
        let runs = story["runs"].as_array().map_or(0, Vec::len);
        versus(&format!("explain a {kind} id ({runs} runs), whole process"), ours.median(), "sqlite3", theirs.median());
    }
    for line in ["runs", "runs --artifact prompt=v3 --outcome denied", "compare prompt"] {
        let mut command = sandbox.command(&line.split(' ').collect::<Vec<_>>());
        figure(line, format_args!("{:.2?}", Timings::of(3, || silently(&mut command))?.median()));
    }
    Ok(())
}

/// Gives a client of the sandbox's signer, and the entries, oldest first.
pub fn make_logs(sandbox: &Sandbox, size: usize) -> Result<(Client, Vec<Entry>)> {
    let logs = sandbox.path("sealtrail/servers");
    generate_logs(&logs, size)?;
    let socket = sandbox.json(&["up"])["signer"].as_str().context("no signer")?.into();
    let client = Client::new(Home::at(sandbox.path("sealtrail")), Address::Unix(socket));
    let mut entries = Reader::new(Logs::at(&[logs])?).get(&Filter::default(), Paging::ALL)?.entries;
    entries.reverse();
    Ok((client, entries))
}

/// So that other load on the machine weighs on both alike.
fn in_turns(ours: &mut Command, theirs: &mut Command) -> Result<(Timings, Timings)> {
    let once = |command: &mut Command| Timings::of(1, || silently(command)).map(|timing| timing.median());
    let (ours, theirs) = (0..200).map(|_| Ok((once(ours)?, once(theirs)?))).collect::<Result<(Vec<_>, Vec<_>)>>()?;
    Ok((Timings::new(ours), Timings::new(theirs)))
}

fn import(sandbox: &Sandbox, entries: &[Entry]) -> Result<()> {
    let database = rusqlite::Connection::open(sandbox.path("project/trail.db"))?;
    database.execute_batch("BEGIN; CREATE TABLE trail (content_id TEXT, line TEXT)")?;
    let mut insert = database.prepare("INSERT INTO trail VALUES (?, ?)")?;
    entries.iter().try_for_each(|entry| insert.execute((&entry.content_id, entry.json())).map(drop))?;
    Ok(database.execute_batch("CREATE INDEX by_content ON trail (content_id); COMMIT")?)
}

/// Records pipelines until the signed log has at least this many records.
pub fn fill(client: &Client, pipelines: &[&[Entry]], records: usize) -> Result<()> {
    // A run begins and closes, and each call has a decision and a result.
    let totals = pipelines.iter().scan(0, |total, steps| Some(std::mem::replace(total, *total + 2 + 2 * steps.len())));
    let needed = &pipelines[..totals.take_while(|total| *total < records).count()];
    std::thread::scope(|scope| {
        let work = |share: &[&[Entry]]| share.iter().try_for_each(|steps| record(client, steps).map(drop));
        let agents: Vec<_> =
            needed.chunks(needed.len().div_ceil(AGENTS)).map(|share| scope.spawn(move || work(share))).collect();
        agents.into_iter().try_for_each(|agent| agent.join().ok().context("an agent panicked")?)
    })
}

fn record(client: &Client, steps: &[Entry]) -> Result<String> {
    let artifacts = [("prompt".to_owned(), format!("v{}", steps.len()))].into();
    let template =
        RegisterRun { trace_id: steps[0].trace_id.clone(), artifacts, ..RegisterRun::new("pipeline", Source::Proxy) };
    let run = Run::new(client.clone(), template);
    for step in steps {
        let args = to_raw_value(&json!({ "item": step.content_id, "caption": "A city at night" }))?;
        let call = Gate::new(new_id("call").as_str().into(), format!("mcp:pipeline/{}", step.action), args);
        if let Gated::Permitted(permit) = run.gate(&Gate { content_id: Some(step.content_id.clone()), ..call })? {
            let settle = Settle { outcome: Outcome::Ok, duration_ms: Some(40), ..Settle::default() };
            run.settle(permit, Some(&to_raw_value(&step.details())?), settle)?;
        }
    }
    let id = run.id().context("no run")?;
    Ok(run.close().map(|()| id.0)?)
}
