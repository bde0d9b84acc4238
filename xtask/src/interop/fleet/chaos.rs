//! Three signers under load, while they are killed, the database crashes and connections drop during commits.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;
use std::time::{Duration, Instant};

use sealtrail_evidence::Hash;
use sealtrail_evidence::event::Body;
use sealtrail_protocol::messages::ReadRecords;
use sealtrail_sandbox::{Rpc, eventually, merged};

use super::relay::{self, Cuts};
use super::*;

const CLIENTS: usize = 6;

/// A client behind a load balancer: each try of each request goes to any signer.
struct Balanced<'a> {
    sockets: &'a [PathBuf],
    answered: &'a AtomicUsize,
}

/// What one client was told.
#[derive(Default)]
struct Told {
    run: String,
    decisions: Vec<Value>,
    settled: Vec<Value>,
    keys_won: Vec<usize>,
    payments: usize,
}

pub fn check(workspace: &Workspace) -> Result<()> {
    let (mut postgres, cuts) = (Postgres::start(workspace)?, Arc::new(Cuts::default()));
    let url = format!("postgres://owner@127.0.0.1:{}/postgres", relay::start(postgres.port, Arc::clone(&cuts))?);
    let mut members: [Member; 3] = fleet(workspace, &postgres, &url)?;
    let sockets = members.each_ref().map(|member| member.sandbox.socket());
    let (answered, is_over, rounds) =
        (AtomicUsize::new(0), AtomicBool::new(false), if workspace.full { 60 } else { 9 });
    let balanced = Balanced { sockets: &sockets, answered: &answered };

    let told = thread::scope(|scope| {
        let clients = [(); CLIENTS].map(|()| scope.spawn(|| balanced.work(&is_over)));
        let serves = || {
            let (before, has_failed) = (answered.load(Relaxed), || clients.iter().any(|client| client.is_finished()));
            eventually("service", || (answered.load(Relaxed) > before + 60 || has_failed()).then_some(()));
        };
        let strike = |round: usize| {
            for cut in [&cuts.before, &cuts.after, &cuts.after] {
                cut.store(true, Relaxed);
                eventually("a cut", || (!cut.load(Relaxed)).then_some(()));
                serves();
            }
            members[round % 3].start()?;
            serves();
            if round % 3 == 2 {
                postgres.crash();
                sockets.iter().try_for_each(fails_closed)?;
                postgres.resume()?;
                serves();
            }
            anyhow::Ok(())
        };
        let struck = workspace::caught(|| (0..rounds).try_for_each(strike));
        is_over.store(true, Relaxed);
        let told = clients.into_iter().map(|client| client.join().map_err(|_| anyhow!("a client panicked"))?);
        let told = told.collect::<Result<Vec<_>>>()?;
        struck.map(|()| told)
    })?;

    let auditor = &members[0].sandbox;
    told.iter().try_for_each(|told| told.is_on_record(auditor))?;
    let won: Vec<_> = told.iter().flat_map(|told| &told.keys_won).collect();
    ensure!(won.iter().collect::<HashSet<_>>().len() == won.len(), "an effect was permitted twice");
    ensure!(won.len() > rounds, "only {} keys were taken", won.len());
    let records = &auditor.json(&["signer", "fsck"])["records"];
    auditor.json(&["trust", "-o", "trust.json"]);
    auditor.json(&["export", "--run-set", "-o", "set.tkb"]);
    auditor.json(&["verify", "set.tkb", "--trust", "trust.json"]);
    let payments: usize = told.iter().map(|told| told.payments).sum();
    println!(
        "        {rounds} kills, {} crashes, {} cuts: {records} records, {} contested keys, {payments} contested approvals",
        rounds / 3,
        rounds * 3,
        won.len()
    );
    Ok(())
}

fn fails_closed(socket: impl AsRef<std::path::Path>) -> Result<()> {
    let register = json!({ "method": "register_run", "request_id": new_id("r"), "agent": { "name": "early" } });
    let reply = Rpc::connect(socket)?.call(&register)?;
    ensure!(reply["error"]["code"] == "unavailable", "with no database, a signer said {reply}");
    Ok(())
}

impl Balanced<'_> {
    /// All clients want the same keys, and each races itself for its approvals.
    fn work(&self, is_over: &AtomicBool) -> Result<Told> {
        let registered = self.send(json!({ "method": "register_run", "agent": { "name": "payer" } }))?;
        let run = json!({ "run_id": registered["run_id"], "run_token": registered["run_token"] });
        let mut told = Told { run: run["run_id"].as_str().context("no run")?.to_owned(), ..Told::default() };
        for number in (0..).take_while(|_| !is_over.load(Relaxed)) {
            let gate =
                |tool: &str| json!({ "method": "gate", "tool_call_id": new_id("c"), "tool": tool, "args": [number] });
            let send = merged(&merged(&run, gate("send")), json!({ "once": { "key": format!("k-{number}") } }));
            let mut rulings = vec![self.send(send)?];
            told.keys_won.extend((rulings[0]["decision"] == "allow").then_some(number));
            if number % 4 == 0 {
                rulings.extend(self.contest(&merged(&run, gate("pay")))?);
                told.payments += 1;
            }
            for ruling in rulings {
                let decision = &ruling["decision_id"];
                if ruling["decision"] == "allow" {
                    self.send(merged(&run, json!({ "method": "settle", "decision_id": decision, "outcome": "ok" })))?;
                    told.settled.push(decision.clone());
                }
                told.decisions.push(decision.clone());
            }
        }
        self.send(merged(&run, json!({ "method": "close_run" }))).map(|_| told)
    }

    fn contest(&self, pay: &Value) -> Result<[Value; 2]> {
        let approval = &self.send(pay.clone())?["approval"]["approval_id"];
        self.send(json!({ "method": "approval_decide", "approval_id": approval, "decision": "approve" }))?;
        let rulings = thread::scope(|scope| {
            let rival = scope.spawn(|| self.send(pay.clone()));
            anyhow::Ok([self.send(pay.clone())?, rival.join().map_err(|_| anyhow!("a client panicked"))??])
        })?;
        let allowed = rulings.iter().filter(|ruling| ruling["decision"] == "allow").count();
        ensure!(allowed == 1, "one approval permitted {allowed} calls");
        Ok(rulings)
    }

    /// Resends under one request id until a signer answers.
    fn send(&self, request: Value) -> Result<Value> {
        let (id, deadline) = (new_id("r"), Instant::now() + Duration::from_secs(60));
        let request = merged(&request, json!({ "request_id": id }));
        for attempt in (usize::from(Hash::of(id.as_bytes()).0[0])..).take_while(|_| Instant::now() < deadline) {
            match Rpc::connect(&self.sockets[attempt % self.sockets.len()]).and_then(|mut rpc| rpc.call(&request)) {
                Ok(reply) if reply["error"].is_null() => {
                    self.answered.fetch_add(1, Relaxed);
                    return Ok(reply);
                }
                Ok(reply) if reply["error"]["code"] != "unavailable" => bail!("{request} got {reply}"),
                _ => thread::sleep(Duration::from_millis(10)),
            }
        }
        bail!("no signer answered {request}")
    }
}

impl Told {
    fn is_on_record(&self, auditor: &Sandbox) -> Result<()> {
        let (mut all, mut done, mut next) = (HashSet::new(), HashSet::new(), Some(0));
        while let Some(from_seq) = next {
            let page =
                client(auditor).call(&ReadRecords { run: self.run.clone(), from_seq, ..ReadRecords::default() })?;
            for record in page.records {
                match record.event.body {
                    Body::Decision(decided) => drop(all.insert(json!(decided.decision_id))),
                    Body::Result(result) => ensure!(done.insert(json!(result.decision_id)), "a result is there twice"),
                    _ => {}
                }
            }
            next = page.next_seq;
        }
        ensure!(self.decisions.iter().all(|decision| all.contains(decision)), "an acknowledged decision was lost");
        ensure!(done == self.settled.iter().cloned().collect(), "the results on record are not those acknowledged");
        Ok(())
    }
}
