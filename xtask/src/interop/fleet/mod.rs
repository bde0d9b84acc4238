//! Several signers on one real PostgreSQL.

mod chaos;
mod operations;
mod relay;
mod sharing;
mod upkeep;

use std::process::Stdio;

use anyhow::{Context, Result, anyhow, bail, ensure};
use sealtrail_evidence::event::Source;
use sealtrail_protocol::client::Address;
use sealtrail_protocol::messages::{Gate, Once, Outcome, RegisterRun, Settle};
use sealtrail_protocol::{Client, Gated, Home, Run, new_id};
use sealtrail_sandbox::{Listening, Sandbox};
use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use super::Check;
use crate::postgres::Postgres;
use crate::workspace::{self, Workspace, cargo};

pub const CHECKS: &[Check] = &[
    Check { name: "fleet/contract", long: false, run: contract },
    Check { name: "fleet/sharing", long: false, run: sharing::check },
    Check { name: "fleet/chaos", long: false, run: chaos::check },
    Check { name: "fleet/fsck", long: false, run: upkeep::fsck },
    Check { name: "fleet/migrate", long: false, run: upkeep::migrate },
    Check { name: "fleet/backup", long: false, run: upkeep::backup },
    Check { name: "fleet/operations", long: false, run: operations::check },
];

const POLICY: &str = r#"
[[rule]]
id = "ask-to-pay"
tool = "pay"
decision = "ask"

[[rule]]
id = "daily-refunds"
tool = "refund"
limit = { sum = "args.eur", max = 100, window = "24h", per = "agent" }
decision = "deny"
"#;

/// One signer of a fleet, in a home of its own.
struct Member {
    process: Option<Listening>,
    sandbox: Sandbox,
    arguments: Vec<String>,
}

impl Member {
    fn new(workspace: &Workspace, postgres: &Postgres, url: &str) -> Self {
        let (sandbox, keys) = (workspace.sandbox(), postgres.sandbox.path("keys").display().to_string());
        sandbox.write("sealtrail/policy.toml", POLICY);
        let arguments = ["--json", "signer", "serve", "--store", url, "--keys", &keys].map(str::to_owned).into();
        Self { process: None, sandbox, arguments }
    }

    /// Kills the process before it, if any.
    fn start(&mut self) -> Result<()> {
        self.process = None;
        self.process = Listening::start(self.sandbox.command(&[]).args(&self.arguments).stderr(Stdio::null()));
        self.process.as_ref().map(drop).context("a signer did not start")
    }
}

/// They start at the same moment, on an empty database and an empty key folder.
fn fleet<const N: usize>(workspace: &Workspace, postgres: &Postgres, url: &str) -> Result<[Member; N]> {
    let mut members = [(); N].map(|()| Member::new(workspace, postgres, url));
    std::thread::scope(|scope| {
        let starts = members.each_mut().map(|member| scope.spawn(|| member.start()));
        starts.into_iter().try_for_each(|start| start.join().map_err(|_| anyhow!("a start panicked"))?)
    })?;
    Ok(members)
}

fn client(sandbox: &Sandbox) -> Client {
    Client::new(Home::at(sandbox.path("sealtrail")), Address::Unix(sandbox.socket()))
}

fn begin(sandbox: &Sandbox, agent: &str) -> Run {
    Run::new(client(sandbox), RegisterRun::new(agent, Source::Sdk))
}

fn call(tool: &str, args: &Value) -> Result<Gate> {
    Ok(Gate::new(new_id("call").as_str().into(), tool, to_raw_value(args)?))
}

fn keyed() -> Result<Gate> {
    Ok(Gate { once: Some(Once { key: "k-41".to_owned(), ..Once::default() }), ..call("send", &json!({}))? })
}

fn finish(run: &Run, call: &Gate) -> Result<()> {
    let Gated::Permitted(permit) = run.gate(call)? else { bail!("`{}` was not permitted", call.tool) };
    Ok(run.settle(permit, Some(&to_raw_value("done")?), Settle { outcome: Outcome::Ok, ..Settle::default() })?)
}

/// The id of a closed run with this many calls.
fn finished_run(sandbox: &Sandbox, calls: usize) -> Result<String> {
    let run = begin(sandbox, "clerk");
    (0..calls).try_for_each(|order| finish(&run, &call("lookup", &json!({ "order": order }))?))?;
    let id = run.id().context("no run")?;
    Ok(run.close().map(|()| id.0)?)
}

/// The product's own tests, with every home on PostgreSQL.
fn contract(workspace: &Workspace) -> Result<()> {
    // These read or change the embedded store's file.
    const EMBEDDED_ONLY: &[&str] = &["store::fsck_", "store::a_damaged_run", "store::a_store_", "content::erasing_"];
    let postgres = Postgres::start(workspace)?;
    let mut tests = cargo();
    tests.args(["test", "--quiet", "--workspace", "--test", "cli", "--", "signer::", "story::", "evidence::"]);
    tests.args(EMBEDDED_ONLY.iter().flat_map(|name| ["--skip", name]));
    workspace::run(tests.env("TEST_STORE", postgres.url()))?;
    let fleets: u32 = postgres.sql("SELECT count(*) FROM pg_tables WHERE tablename = 'fleet'")?.parse()?;
    ensure!(fleets > 40, "only {fleets} tests used the database");
    Ok(())
}
