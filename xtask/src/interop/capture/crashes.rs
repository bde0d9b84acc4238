//! Kills the proxy, the server and the signer at random moments while clients retry: no effect happens twice.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::process::Stdio;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use rustix::process::Signal;
use sealtrail_evidence::Hash;
use sealtrail_sandbox::Sandbox;
use serde_json::{Value, json};

use super::parts::{Process, command, plain_server, wrap};
use crate::workspace::{Workspace, signal};

const KEYS_BETWEEN_KILLS: usize = 40;

struct Client<'a> {
    sandbox: &'a Sandbox,
    proxy: Process,
    server: u64,
    kills: usize,
}

/// Two clients send each key, side by side, and each retries until it has an answer.
pub fn check(workspace: &Workspace) -> Result<()> {
    let keys: usize = if workspace.full { 10_000 } else { 2000 };
    let (sandbox, confirmed) = (workspace.sandbox(), Mutex::new(HashSet::new()));
    let kills = thread::scope(|scope| {
        let clients = [0, 1].map(|seed| {
            let (sandbox, confirmed) = (&sandbox, &confirmed);
            scope.spawn(move || Client::start(sandbox)?.send_all(keys, seed, confirmed))
        });
        clients
            .into_iter()
            .map(|client| client.join().map_err(|_| anyhow!("a client panicked"))?)
            .sum::<Result<usize>>()
    })?;

    let effects = fs::read_to_string(sandbox.path("effects"))?;
    let happened: HashSet<_> = effects.lines().collect();
    ensure!(happened.len() == effects.lines().count(), "an effect happened twice");
    let confirmed = confirmed.into_inner()?;
    let mut counts = BTreeMap::<_, usize>::new();
    let listed = sandbox.json(&["effects", "list", "--limit", &keys.to_string()]);
    for effect in listed["effects"].as_array().context("a list of effects")? {
        let (key, state) =
            effect["idempotency_key"].as_str().zip(effect["state"].as_str()).context("a key and its state")?;
        let is_true = match state {
            "done" => happened.contains(key),
            "free" => !happened.contains(key) && !confirmed.contains(key),
            other => other == "unknown",
        };
        ensure!(is_true, "`{key}` is wrongly {state}");
        *counts.entry(state).or_default() += 1;
    }
    println!("        {kills} kills; keys: {counts:?}");
    ensure!(
        counts.values().sum::<usize>() == keys && confirmed.iter().all(|key| happened.contains(&**key)),
        "a key was lost"
    );
    ensure!(counts.len() == 3 && counts["done"] > keys * 3 / 4, "the kills missed, or left nothing working");
    sandbox.run(&["signer", "fsck"]).exits(0);
    Ok(())
}

impl<'a> Client<'a> {
    fn start(sandbox: &'a Sandbox) -> Result<Self> {
        let mut proxy =
            Process::of(command(sandbox, &wrap(sandbox, &[], &plain_server(sandbox)?)).stderr(Stdio::null()))?;
        let pong: Value = serde_json::from_str(&proxy.ask("ping", &json!({}))?)?;
        Ok(Self { sandbox, proxy, server: pong["result"]["pid"].as_u64().context("the server's pid")?, kills: 0 })
    }

    /// Returns how many processes it killed.
    fn send_all(mut self, keys: usize, seed: u8, confirmed: &Mutex<HashSet<String>>) -> Result<usize> {
        for first in (0..keys).step_by(KEYS_BETWEEN_KILLS) {
            let dice = Hash::of_parts(&[&[seed], &first.to_le_bytes()]).0;
            let victim = match dice[0] % 3 {
                0 => Some(self.proxy.child.id().into()),
                1 => Some(self.server),
                _ => self.sandbox.run(&["status", "--json"]).json()["pid"].as_u64(),
            };
            let is_killed = AtomicBool::new(false);
            thread::scope(|scope| {
                scope.spawn(|| {
                    thread::sleep(Duration::from_micros(u64::from(dice[1]) * 40));
                    is_killed.store(victim.is_some_and(|pid| signal(pid, Signal::KILL).is_ok()), Ordering::Relaxed);
                });
                (first..keys.min(first + KEYS_BETWEEN_KILLS)).try_for_each(|number| self.send(number, confirmed))
            })?;
            self.kills += usize::from(is_killed.into_inner());
            if self.proxy.ask("ping", &json!({})).is_ok_and(|pong| pong.contains("pid")) {
                continue;
            }
            self.restart()?;
        }
        Ok(self.kills)
    }

    /// Retries until the effect is confirmed, or the key is said to be taken, or the server has rejected the call.
    fn send(&mut self, number: usize, confirmed: &Mutex<HashSet<String>>) -> Result<()> {
        let key = format!("k-{number}");
        let arguments =
            json!({ "key": key, "invalid": number.is_multiple_of(50), "_trail": { "idempotency_key": key } });
        for _ in 0..20 {
            match self.proxy.ask("tools/call", &json!({ "name": "send", "arguments": arguments })) {
                Ok(response) if response.contains(r#""done""#) => {
                    confirmed.lock().map_err(|_| anyhow!("a client panicked"))?.insert(key);
                    return Ok(());
                }
                Ok(response) if response.contains("ST-EFFECT-") || response.contains("-32602") => return Ok(()),
                Ok(response) if response.contains("could not decide") => {}
                _ => self.restart()?,
            }
        }
        Err(anyhow!("`{key}` got no answer in twenty tries"))
    }

    fn restart(&mut self) -> Result<()> {
        *self = Self { kills: self.kills, ..Self::start(self.sandbox)? };
        Ok(())
    }
}
