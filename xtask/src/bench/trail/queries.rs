//! Queries on generated logs: at first contact, from the command line and through the MCP server.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use sealtrail_sandbox::Sandbox;
use serde_json::{Value, json};

use super::{peer, seconds};
use crate::bench::{Timings, figure, versus};
use crate::workspace::{self, Workspace};

struct Logs {
    sandbox: Sandbox,
    content_id: String,
    since: String,
}

pub fn run(workspace: &Workspace) -> Result<()> {
    let sizes: &[u32] = if workspace.full { &[10_000, 1_000_000, 10_000_000] } else { &[10_000, 1_000_000] };
    for size in sizes {
        println!(" {size} entries");
        let logs = Logs::generate(workspace, *size)?;
        logs.first_contact()?;
        logs.index()?;
        logs.through_mcp()?;
        logs.heap()?;
    }
    Ok(())
}

impl Logs {
    fn generate(workspace: &Workspace, size: u32) -> Result<Self> {
        let sandbox = workspace.sandbox();
        crate::bench::generate_logs(&sandbox.path("project/logs"), size as usize)?;
        let probes: Value = serde_json::from_slice(&fs::read(sandbox.path("project/logs/probes.json"))?)?;
        let probe = |name: &str| probes[name].as_str().map(String::from).context("a probe is missing");
        Ok(Self { content_id: probe("content_id")?, since: probe("since")?, sandbox })
    }

    fn first_contact(&self) -> Result<()> {
        for (query, arguments) in [("lookup", &self.lookup()[..]), ("stats", &["trail", "stats", "logs", "--json"])] {
            let ours = self.without_index(arguments)?;
            let theirs = Timings::of(3, || self.peer(&["scan", query]).map(drop))?.median();
            versus(&format!("{query}, no index, whole process"), ours, "DuckDB", theirs);
        }
        Ok(())
    }

    fn index(&self) -> Result<()> {
        let build = ["trail", "index", "logs"];
        versus("building the index", self.without_index(&build)?, "SQLite", seconds(&self.peer(&["import"])?));
        let indexed = self.sandbox.json(&build);
        let share =
            indexed["index_bytes"].as_f64().zip(indexed["log_bytes"].as_f64()).map(|(index, logs)| index / logs);
        figure("its size", format_args!("{:.0}% of the logs", 100.0 * share.unwrap_or_default()));

        let select = format!("select line from trail where content_id = '{}' order by timestamp desc", self.content_id);
        let (mut ours, mut theirs) =
            (self.sandbox.command(&self.lookup()), self.sandbox.program(workspace::sqlite3()?));
        theirs.args(["trail.db", &select]);
        // In turns, so that both meet the same load.
        let turn = |_| Ok((time(&mut ours)?, time(&mut theirs)?));
        let (ours, theirs) = (0..300).map(turn).collect::<Result<_>>()?;
        versus("lookup, indexed, whole process", Timings::new(ours).median(), "sqlite3", Timings::new(theirs).median());
        Ok(())
    }

    fn through_mcp(&self) -> Result<()> {
        let duckdb = self.peer(&["table"])?;
        let mut command = self.sandbox.command(&["mcp", "--read", "logs"]);
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (mut input, output) = server.stdin.take().zip(server.stdout.take()).context("pipes")?;
        let (mut output, mut response) = (BufReader::new(output), String::new());
        for (query, name, arguments, count) in [
            ("lookup", "get_trail", json!({ "content_id": self.content_id }), "total"),
            ("recent", "get_trail", json!({ "action": "posted", "since": self.since }), "total"),
            ("stats", "get_trail_stats", json!({}), "unique_content_ids"),
        ] {
            let params = json!({ "name": name, "arguments": arguments });
            let request =
                format!("{}\n", json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }));
            let ours = Timings::of(50, || {
                response.clear();
                input.write_all(request.as_bytes())?;
                Ok(output.read_line(&mut response).map(drop)?)
            })?;
            let answer = &serde_json::from_str::<Value>(&response)?["result"]["structuredContent"][count];
            ensure!(*answer == duckdb[query]["count"], "{query}: we count {answer}, and DuckDB {}", duckdb[query]);
            versus(
                &format!("{query}, indexed, through MCP"),
                ours.median(),
                "DuckDB",
                seconds(&duckdb[query]["seconds"]),
            );
        }
        drop(input);
        Ok(server.wait().map(drop)?)
    }

    /// The first `stats` scans, and the second builds the index.
    fn heap(&self) -> Result<()> {
        self.remove_index();
        let by_day = ["stats", "logs", "--by", "day"];
        for query in [&by_day[..], &by_day, &["get", "logs", "--limit", "0", "--json"]] {
            let mut capped = self.sandbox.program("sh");
            capped.args(["-c", r#"ulimit -d 131072 && exec "$0" trail "$@""#]).arg(self.sandbox.binary()).args(query);
            let took = time(&mut capped)?;
            figure(&format!("{}, heap capped at 128 MiB", query.join(" ")), format_args!("{took:.2?}"));
        }
        Ok(())
    }

    fn lookup(&self) -> [&str; 6] {
        ["trail", "get", "logs", "--json", "--content-id", &self.content_id]
    }

    fn without_index(&self, arguments: &[&str]) -> Result<Duration> {
        let once = |_| {
            self.remove_index();
            time(&mut self.sandbox.command(arguments))
        };
        Ok(Timings::new((0..3).map(once).collect::<Result<_>>()?).median())
    }

    fn remove_index(&self) {
        let _ = fs::remove_dir_all(self.sandbox.path("sealtrail"));
    }

    fn peer(&self, job: &[&str]) -> Result<Value> {
        peer(&self.sandbox, job)
    }
}

fn time(command: &mut Command) -> Result<Duration> {
    Ok(Timings::of(1, || workspace::run(command.stdout(Stdio::null())))?.median())
}
