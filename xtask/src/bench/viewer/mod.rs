//! The time and weight of every page among many entries and records, and how soon a new approval shows.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use sealtrail_protocol::messages::GetHealth;
use sealtrail_protocol::{Client, Gated};
use sealtrail_sandbox::Sandbox;
use serde_json::json;

use super::story::explain::{fill, make_logs};
use super::{Bench, Timings, figure};
use crate::interop::viewer::{browser, scene, view};
use crate::workspace::Workspace;

pub const BENCHES: &[Bench] = &[Bench { name: "viewer/pages", run }];

fn run(workspace: &Workspace) -> Result<()> {
    let (sandbox, size) = (scene::after_the_demo(workspace)?, if workspace.full { 1_000_000 } else { 100_000 });
    let (client, entries) = make_logs(&sandbox, size)?;
    fill(&client, &entries.chunk_by(|one, next| one.trace_id == next.trace_id).collect::<Vec<_>>(), size)?;
    drop(entries);
    let mut paths = scene::add_trouble(&sandbox, 10_000)?;
    paths.extend([
        ("failed runs", "/runs?show=failed".to_owned()),
        ("content, 1,000 pages in", "/content?action=any&page=1000".to_owned()),
        ("charts of 90 days", "/charts?days=90&by=requester".to_owned()),
    ]);
    println!(" {size} entries, {} records", client.call(&GetHealth {})?.records);

    let started = Instant::now();
    let viewer = view(&sandbox, &[])?;
    let (origin, _) = viewer.url().split_once("/?").context("no token")?;
    let agent = ureq::Agent::from(ureq::Agent::config_builder().max_redirects(0).proxy(None).build());
    let signed_in = agent.get(viewer.url()).call()?;
    let cookie = signed_in.headers()["set-cookie"].to_str()?.split(';').next().unwrap_or_default();
    let get = |path: &str| -> Result<usize> {
        Ok(agent.get(format!("{origin}{path}")).header("cookie", cookie).call()?.body_mut().read_to_vec()?.len())
    };
    get("/")?;
    figure("from starting the viewer to its first page", format_args!("{:.2?}", started.elapsed()));
    // About as long as it takes to read that page.
    std::thread::sleep(Duration::from_secs(3));
    for (name, path) in &paths {
        let started = Instant::now();
        let (bytes, first) = (get(path)?, started.elapsed());
        let later = Timings::of(20, || get(path).map(drop))?.median();
        figure(name, format_args!("{later:.2?} (first visit {first:.2?}), {} KB", bytes / 1000));
    }
    new_approvals(&sandbox, &client, viewer.url())
}

fn new_approvals(sandbox: &Sandbox, client: &Client, url: &str) -> Result<()> {
    let mut tab =
        browser(sandbox, "new-approval.mjs")?.arg(url).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let mut said = BufReader::new(tab.stdout.take().context("no output")?).lines();
    said.next().context("the browser did not start")??;
    let run = scene::begin(client, "publisher");
    let timings = Timings::of(10, || {
        let call = scene::call("mcp:blog/publish", &json!({ "title": sealtrail_protocol::new_id("post") }))?;
        let Gated::Held(held) = run.gate(&call)? else { bail!("the call was not held") };
        writeln!(tab.stdin.as_mut().context("no input")?, "{}", held.approval_id)?;
        Ok(said.next().context("the browser stopped")?.map(drop)?)
    })?;
    tab.wait()?;
    figure(
        "a new approval, until Chromium shows it",
        format_args!("{:.2?}, at most {:.2?}", timings.median(), timings.percentile(100)),
    );
    Ok(())
}
