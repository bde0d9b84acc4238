//! What is done through one signer holds at the others.

use std::time::Duration;

use sealtrail_protocol::messages::rules;

use super::*;

pub fn check(workspace: &Workspace) -> Result<()> {
    let postgres = Postgres::start(workspace)?;
    let [mut first, second, third] = fleet(workspace, &postgres, &postgres.url())?;
    approvals(&first.sandbox, &second.sandbox)?;
    keys_limits_and_halts(&first.sandbox, &second.sandbox, &third.sandbox)?;
    shipping(&first.sandbox, &third.sandbox)?;

    let orphan = finished_run(&first.sandbox, 3)?;
    first.sandbox.json(&["trust", "-o", "trust.json"]);
    first.process = None;
    std::fs::copy(first.sandbox.path("project/trust.json"), third.sandbox.path("project/trust.json"))?;
    ensure!(third.sandbox.json(&["explain", &orphan])["runs"][0]["calls"][2]["status"] == "ok");
    third.sandbox.json(&["export", &orphan, "-o", "run.tkb"]);
    third.sandbox.json(&["verify", "run.tkb", "--trust", "trust.json", "--strict"]);
    let mut tracekit = third.sandbox.program(workspace::python(&[workspace::TRACEKIT])?.join("tracekit"));
    workspace::output(tracekit.args(["verify", "run.tkb", "--trust", "trust.json"]))?;
    run_set(&third.sandbox)?;
    ensure!(second.sandbox.json(&["erase", &orphan])["items"] == 6);
    let left = postgres.sql(&format!("SELECT secret IS NULL FROM sealtrail.runs WHERE run_id = '{orphan}'"))?;
    ensure!(left == "t" && !third.sandbox.run(&["explain", &orphan]).stdout.contains("order"), "it was not erased");

    let logs = postgres.sql("SELECT count(DISTINCT log) FROM sealtrail.runs WHERE run_id LIKE 'run-%'")?;
    ensure!(logs == "3", "three signers wrote to {logs} logs");
    let dump = postgres.program("pg_dump").arg(postgres.url()).output()?.stdout;
    for key in std::fs::read_dir(postgres.sandbox.path("keys"))? {
        let key = hex::encode(std::fs::read(key?.path())?);
        ensure!(dump.len() > 10_000 && !String::from_utf8_lossy(&dump).contains(&key), "a key is in the database");
    }
    Ok(())
}

fn approvals(asker: &Sandbox, approver: &Sandbox) -> Result<()> {
    let (run, pay) = (begin(asker, "payer"), call("pay", &json!({ "eur": 12 }))?);
    let Gated::Held(held) = run.gate(&pay)? else { bail!("the payment did not wait") };
    let woken = std::thread::scope(|scope| {
        let waiter = scope.spawn(|| run.wait(&held, &pay, Duration::from_secs(60)));
        approver.json(&["approvals", "approve", &held.approval_id]);
        waiter.join().map_err(|_| anyhow!("the waiter panicked"))
    })??;
    ensure!(matches!(woken, Gated::Permitted(_)), "the waiter got {woken:?}");
    let again = client(approver).call_in(&run.key()?, &pay)?;
    ensure!(json!(again)["decision"] != "allow", "the approval was used twice");
    Ok(())
}

fn keys_limits_and_halts(one: &Sandbox, other: &Sandbox, operator: &Sandbox) -> Result<()> {
    let (here, there) = (begin(one, "shop"), begin(other, "shop"));
    let refused = |call: Gate, rule: &str| match there.gate(&call)? {
        Gated::Refused(refusal) if refusal.ruling.rule_ids.iter().any(|id| id == rule) => Ok(()),
        other => Err(anyhow!("not refused by {rule}: {other:?}")),
    };
    finish(&here, &keyed()?)?;
    refused(keyed()?, rules::EFFECT_DONE)?;
    finish(&here, &call("refund", &json!({ "eur": 60 }))?)?;
    refused(call("refund", &json!({ "eur": 60 }))?, "daily-refunds")?;
    operator.json(&["halt", "--agent", "shop", "--reason", "a loop"]);
    refused(call("lookup", &json!({}))?, rules::HALTED)?;
    one.json(&["resume", "--agent", "shop"]);
    finish(&there, &call("lookup", &json!({}))?)?;
    finished_run(operator, 1).map(drop)
}

fn shipping(server: &Sandbox, reader: &Sandbox) -> Result<()> {
    for (count, action) in (1..).zip(["fetched", "posted"]) {
        server.json(&["trail", "mark", "blog:post:7", action, "--requester", "daily"]);
        ensure!(server.json(&["trail", "ship"])["shipped"] == 1, "the cursor was not kept");
        for home in [server, reader] {
            let story = home.json(&["explain", "blog:post:7"]);
            ensure!(story["trail"].as_array().map(Vec::len) == Some(count), "{story}");
        }
    }
    Ok(())
}

fn run_set(sandbox: &Sandbox) -> Result<()> {
    let other_logs = || {
        let report = sandbox.run(&["--json", "verify", "set.tkb", "--trust", "trust.json"]).json();
        let checks = report["checks"].as_array().into_iter().flatten();
        checks.filter(|check| check["check"] == "other logs").map(|check| check["status"].clone()).next()
    };
    sandbox.json(&["export", "--run-set", "-o", "set.tkb"]);
    ensure!(other_logs() == Some(json!("pass")), "{:?}", other_logs());
    std::fs::copy(sandbox.path("project/set.log-2.tkb"), sandbox.path("project/set.log-1.tkb"))?;
    ensure!(other_logs() == Some(json!("warn")), "a withheld log went unseen");
    Ok(())
}
