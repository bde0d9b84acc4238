//! The official conformance suite gives the same result through `wrap` as direct, check by check.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result, ensure};
use sealtrail_sandbox::Sandbox;
use serde_json::Value;

use super::parts::{Node, Process, command, wrap};
use crate::workspace::Workspace;

/// Each era, and how many checks must pass directly. With no server at all, the suite still passes 45.
const ERAS: [(&str, usize); 2] = [("2025-11-25", 80), ("2026-07-28", 160)];

/// The statuses of each check, by scenario and id.
type Results = BTreeMap<String, Vec<String>>;

pub fn over_http(workspace: &Workspace) -> Result<()> {
    compare(workspace, |sandbox, _, url| wrap(sandbox, &["--listen", "0", "--url", url], &[]))
}

/// Here the HTTP side is all ours.
pub fn over_stdio(workspace: &Workspace) -> Result<()> {
    compare(workspace, |sandbox, node, _| wrap(sandbox, &["--listen", "0"], &node.script("fixture.mjs", &["--stdio"])))
}

fn compare(workspace: &Workspace, proxy: impl Fn(&Sandbox, &Node, &str) -> Vec<String>) -> Result<()> {
    let (sandbox, node) = (workspace.sandbox(), Node::install()?);
    let mut fixture = Process::start(&sandbox, &node.script("fixture.mjs", &[]))?;
    let direct_url = fixture.url()?;
    let mut proxy = Process::start(&sandbox, &proxy(&sandbox, &node, &direct_url))?;
    let proxy_url = proxy.url()?;
    for (era, floor) in ERAS {
        let (direct, wrapped) =
            (run_suite(&sandbox, &node, era, &direct_url)?, run_suite(&sandbox, &node, era, &proxy_url)?);
        let passed = direct.values().flatten().filter(|status| *status == "SUCCESS").count();
        println!("        {era}: {passed} of {} checks pass directly", direct.values().flatten().count());
        ensure!(passed >= floor, "{era}: only {passed} checks pass directly");
        let differing = direct.keys().chain(wrapped.keys()).filter(|check| direct.get(*check) != wrapped.get(*check));
        let differences: BTreeMap<_, _> =
            differing.map(|check| (check, (direct.get(check), wrapped.get(check)))).collect();
        ensure!(differences.is_empty(), "{era}: direct and through wrap differ: {differences:?}");
    }
    Ok(())
}

fn run_suite(sandbox: &Sandbox, node: &Node, era: &str, url: &str) -> Result<Results> {
    let folder = tempfile::tempdir()?;
    let suite = node.package("conformance", &["server", "--requirements", era, "--url", url, "-o"]);
    command(sandbox, &suite).arg(folder.path()).output()?;
    let mut results = Results::new();
    for scenario in fs::read_dir(folder.path())? {
        let scenario = scenario?;
        // The folder's name ends in the time of the run.
        let name = scenario.file_name().to_string_lossy().rsplitn(7, '-').last().unwrap_or_default().to_owned();
        let checks: Vec<Value> = serde_json::from_slice(&fs::read(scenario.path().join("checks.json"))?)?;
        // The others are the suite's own log.
        for check in checks.iter().filter(|check| check["status"] != "INFO") {
            let (id, status) =
                check["id"].as_str().zip(check["status"].as_str()).context("a check has an id and a status")?;
            results.entry(format!("{name}/{id}")).or_default().push(status.to_owned());
        }
    }
    Ok(results)
}
