//! Checking a fleet's store, moving into one, and restoring one.

use std::fs;

use sealtrail_protocol::messages::rules;

use super::*;
use crate::workspace::output;

pub fn fsck(workspace: &Workspace) -> Result<()> {
    let postgres = Postgres::start(workspace)?;
    let [member] = fleet(workspace, &postgres, &postgres.url())?;
    let sandbox = &member.sandbox;
    finished_run(sandbox, 20)?;
    let run = begin(sandbox, "payer");
    finish(&run, &keyed()?)?;
    ensure!(matches!(run.gate(&call("pay", &json!({}))?)?, Gated::Held(_)));
    sandbox.json(&["halt", "--agent", "other", "--reason", "a loop"]);
    sandbox.json(&["down"]);

    let seventh = "WHERE log = 0 AND seq = 7";
    for (table, change, named) in [
        ("records", &*format!("DELETE FROM records {seventh}"), "record 7 of log 0 is missing"),
        (
            "records",
            &format!("UPDATE records SET signature = set_byte(signature, 0, get_byte(signature, 0) # 1) {seventh}"),
            "record 7",
        ),
        (
            "records",
            &format!("UPDATE records SET event = (SELECT event FROM records WHERE log = 0 AND seq = 8) {seventh}"),
            "record 7",
        ),
        ("records", "DELETE FROM records WHERE log = 0 AND seq > 40", "log 0"),
        ("runs", "DELETE FROM runs WHERE tenant = 'default'", "run-"),
        ("runs", "UPDATE runs SET tenant = 'other' WHERE tenant = 'default'", "run-"),
        ("leaves", "DELETE FROM leaves WHERE at = 1", "leaf 1"),
        ("nodes", "UPDATE nodes SET hash = sha256(hash)", "node"),
        ("content", "UPDATE content SET sealed = sealed || 'x'", "content"),
        ("facts", "DELETE FROM facts WHERE json LIKE '%k-41%'", "effect key"),
        ("facts", "DELETE FROM facts WHERE json LIKE '%apr-%'", "approval"),
        ("facts", "DELETE FROM facts WHERE json LIKE '%a loop%'", "halt"),
    ] {
        postgres.sql(&format!("SET search_path = sealtrail; CREATE TABLE sound AS TABLE {table}; {change}"))?;
        let said = sandbox.run(&["signer", "fsck"]).exits(1).stdout;
        ensure!(said.contains(named), "after `{change}`, fsck said {said}");
        postgres.sql(&format!(
            "SET search_path = sealtrail; TRUNCATE {table}; INSERT INTO {table} TABLE sound; DROP TABLE sound"
        ))?;
        sandbox.json(&["signer", "fsck"]);
    }
    postgres.sql("UPDATE sealtrail.fleet SET version = 99")?;
    ensure!(sandbox.run(&["up"]).exits(2).stderr.contains("upgrade Sealtrail"));
    Ok(())
}

pub fn migrate(workspace: &Workspace) -> Result<()> {
    let (postgres, sandbox) = (Postgres::start(workspace)?, workspace.sandbox());
    sandbox.json(&["up"]);
    let (closed, open) = (finished_run(&sandbox, 300)?, begin(&sandbox, "payer"));
    finish(&open, &keyed()?)?;
    sandbox.json(&["trust", "-o", "trust.json"]);
    sandbox.json(&["export", &closed, "-o", "before.tkb"]);
    let story = sandbox.json(&["explain", &closed]);

    let (url, keys) = (postgres.url(), postgres.sandbox.path("keys").display().to_string());
    let migrate = ["signer", "migrate", "--store", &url, "--keys", &keys];
    sandbox.run(&migrate).exits(2);
    sandbox.json(&["down"]);
    sandbox.json(&migrate);
    fs::remove_file(sandbox.path("sealtrail/signer/store.db"))?;
    let [joined] = fleet(workspace, &postgres, &url)?;
    ensure!(joined.sandbox.json(&["explain", &closed]) == story, "the story changed");
    sandbox.json(&["up"]);
    match open.gate(&keyed()?)? {
        Gated::Refused(refusal) if refusal.ruling.rule_ids == [rules::EFFECT_DONE] => {}
        other => bail!("the key was forgotten: {other:?}"),
    }
    for run in [closed, finished_run(&sandbox, 1)?, finished_run(&joined.sandbox, 1)?] {
        sandbox.json(&["export", &run, "-o", "after.tkb"]);
        sandbox.json(&["verify", "after.tkb", "--trust", "trust.json", "--strict"]);
    }
    sandbox.json(&["verify", "before.tkb", "--trust", "trust.json", "--strict"]);
    sandbox.json(&["signer", "fsck"]);
    Ok(())
}

/// Under a signer that keeps running, as in a failover to a replica that was behind.
pub fn backup(workspace: &Workspace) -> Result<()> {
    let postgres = Postgres::start(workspace)?;
    let [mut member] = fleet(workspace, &postgres, &postgres.url())?;
    let log = member.sandbox.path("project/log.json").display().to_string();
    member.sandbox.json(&["trust", "-o", &log]);
    let serve = ["--json", "witness", "serve", "--listen", "127.0.0.1:0", "--trust", &log];
    let witness = Listening::start(&mut postgres.sandbox.command(&serve)).context("no witness")?;
    let (url, key) = (&witness.ready["url"], &witness.ready["vkey"]);
    member.sandbox.write("sealtrail/config.toml", format!("[[signer.witness]]\nurl = {url}\nvkey = {key}"));
    member.sandbox.json(&["down"]);
    member.start()?;
    let sandbox = &member.sandbox;
    let export = |run: &str| sandbox.json(&["export", run, "-o", "run.tkb"])["warnings"].to_string();

    let kept = finished_run(sandbox, 2)?;
    sandbox.json(&["trust", "-o", "trust.json"]);
    export(&kept);
    output(postgres.program("pg_dump").args(["--format=custom", "--schema=sealtrail", "-f", "dump", &postgres.url()]))?;
    let lost = finished_run(sandbox, 20)?;
    ensure!(export(&lost) == "[]");
    sandbox.json(&["explain", &lost]);
    output(postgres.program("pg_restore").args(["--clean", "--single-transaction", "-d", &postgres.url(), "dump"]))?;

    let later = sealtrail_sandbox::eventually("service", || finished_run(sandbox, 1).ok());
    sandbox.run(&["explain", &lost]).exits(1);
    ensure!(sandbox.json(&["runs"])["runs"][0]["run_id"] == later, "the index still follows the lost history");
    sandbox.json(&["signer", "fsck"]);
    export(&kept);
    sandbox.json(&["verify", "run.tkb", "--trust", "trust.json", "--strict"]);
    let objection = export(&later);
    ensure!(objection.contains("rolled back"), "the witness said {objection}");
    Ok(())
}
