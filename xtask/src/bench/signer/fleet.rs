//! Both signers on one PostgreSQL, which shares the machine with them and with the clients.

use anyhow::Context;

use super::*;

pub fn beside_tracekit(workspace: &Workspace) -> Result<()> {
    let (postgres, sandboxes) = (Postgres::start(workspace)?, [(); 2].map(|()| workspace.sandbox()));
    let mut theirs = tracekit(&sandboxes[1], Some(&postgres))?;
    let running = theirs.start()?;
    let (their_call, their_rate) = (load(&theirs.socket, 1, 300)?, load(&theirs.socket, MANY_CLIENTS, 50)?.per_second);
    drop(running);

    let mut ours = member(&sandboxes[0], &postgres);
    let running = ours.start()?;
    versus(
        "whole call, one client",
        load(&ours.socket, 1, 1000)?.timings.median(),
        "Tracekit",
        their_call.timings.median(),
    );
    let costs = || -> Result<[f64; 4]> {
        let number = |sql| anyhow::Ok(postgres.sql(sql)?.parse()?);
        let stored = "SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relnamespace = 'sealtrail'::regnamespace AND relkind = 'r'";
        let children = std::fs::read_to_string(format!("/proc/{0}/task/{0}/children", postgres.pid()?))?;
        let database = children.split_whitespace().filter_map(|pid| microseconds_of(pid).ok()).sum();
        let journal = number("SELECT pg_current_wal_lsn() - '0/0'")?;
        Ok([microseconds_of(&running.child.id().to_string())?, database, journal, number(stored)?])
    };
    let (calls_each, before) = (500, costs()?);
    let rate = load(&ours.socket, MANY_CLIENTS, calls_each)?.per_second;
    figure("calls a second, 32 clients", format!("{rate:.0}, Tracekit {their_rate:.0}: {:.1}x", rate / their_rate));
    let names = ["the signer's CPU, µs", "PostgreSQL's CPU, µs", "write-ahead log, bytes", "tables and indexes, bytes"];
    for ((name, after), before) in names.into_iter().zip(costs()?).zip(before) {
        figure(
            &format!("a call costs: {name}"),
            format!("{:.0}", (after - before) / (MANY_CLIENTS * calls_each) as f64),
        );
    }
    Ok(())
}

pub fn growth(workspace: &Workspace) -> Result<()> {
    let (postgres, sandbox) = (Postgres::start(workspace)?, workspace.sandbox());
    let (mut subject, mut records) = (member(&sandbox, &postgres), 0);
    let _running = subject.start()?;
    load(&subject.socket, 1, 6)?;
    let run = sandbox.json(&["runs"])["runs"][0]["run_id"].as_str().context("no run")?.to_owned();
    for size in [10_000, if workspace.full { 5_000_000 } else { 200_000 }] {
        fill(&subject.socket, size - std::mem::replace(&mut records, size))?;
        sealtrail_sandbox::eventually("the index", || (sandbox.run(&["runs"]).code == Some(0)).then_some(()));
        let explain = Timings::of(100, || workspace::output(&mut sandbox.command(&["explain", &run])).map(drop))?;
        let call = load(&subject.socket, 1, 300)?.timings.median();
        figure(&format!("at {size} records"), format!("explain {:.2?}, a whole call {call:.2?}", explain.median()));
    }
    Ok(())
}

fn member(sandbox: &Sandbox, postgres: &Postgres) -> Subject {
    let mut subject = sealtrail(sandbox, true);
    subject.command.args(["--store", &postgres.url()]);
    subject
}

/// Its processor time so far, which Linux counts in hundredths of a second.
fn microseconds_of(pid: &str) -> Result<f64> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat"))?;
    let fields = stat.rsplit_once(") ").context("no state")?.1.split(' ');
    fields.skip(11).take(2).map(|ticks| Ok(ticks.parse::<f64>()? * 10_000.0)).sum()
}
