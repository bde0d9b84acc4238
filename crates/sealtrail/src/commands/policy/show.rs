//! `policy show`: the rules in effect, or those behind a recorded decision.

use std::io::{self, Write};

use anyhow::{Context, Result, ensure};
use sealtrail_evidence::Hash;
use sealtrail_protocol::Client;
use sealtrail_protocol::client::Address;
use sealtrail_protocol::messages::GetPolicy;
use sealtrail_text::printable;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::output::{Outcome, Output, answer, table};

#[derive(Serialize)]
struct Shown {
    hash: Hash,
    #[serde(flatten)]
    snapshot: Snapshot,
}

#[derive(Deserialize, Serialize)]
struct Snapshot {
    default: String,
    projects: Vec<String>,
    rules: Vec<Map<String, Value>>,
}

pub fn run(hash: Option<String>, rule: Option<&str>, output: Output) -> Outcome {
    let shown = fetch(hash)?;
    match rule {
        None => output.print(&shown, |out| summarise(out, &shown))?,
        Some(id) => {
            let rule = shown.snapshot.rules.iter().find(|rule| text(rule, "id") == id);
            let rule = rule.with_context(|| format!("there is no rule `{id}`; `sealtrail policy show` lists them"))?;
            output.print(rule, |out| spell_out(out, rule))?;
        }
    }
    answer(true)
}

fn fetch(hash: Option<String>) -> Result<Shown> {
    let client = Client::from_env()?;
    // Another signer has a policy of its own, whatever this home holds.
    if hash.is_some() || !matches!(client.address(), Address::Personal(_)) {
        ensure!(client.may_have_records(), "no call has been decided yet, so no policy is on record");
        let kept = client.call(&GetPolicy { hash: hash.map(|hash| hash.trim_start_matches("sha256:").to_owned()) })?;
        return Ok(Shown { hash: kept.hash, snapshot: serde_json::from_str(kept.snapshot.get())? });
    }
    let policy = super::load(None)?;
    Ok(Shown { hash: Hash(policy.hash()), snapshot: serde_json::from_slice(policy.snapshot())? })
}

fn summarise(out: &mut dyn Write, Shown { hash, snapshot }: &Shown) -> io::Result<()> {
    writeln!(out, "Policy    {hash}\nDefault   {}", printable(&snapshot.default))?;
    if !snapshot.projects.is_empty() {
        writeln!(out, "Projects  {}", printable(&snapshot.projects.join(", ")))?;
    }
    writeln!(out)?;
    let rows = snapshot.rules.iter().map(|rule| ["id", "decision", "reason"].map(|key| text(rule, key).to_owned()));
    table(out, ["RULE", "DECISION", "REASON"], rows)?;
    writeln!(out, "\nFor what a rule matches: sealtrail policy show --rule ID")
}

fn spell_out(out: &mut dyn Write, rule: &Map<String, Value>) -> io::Result<()> {
    for (key, value) in rule {
        for (index, item) in value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().enumerate() {
            let item = item.as_str().map_or_else(|| item.to_string(), str::to_owned);
            writeln!(out, "{:<9} {}", printable(if index == 0 { key } else { "" }), printable(&item))?;
        }
    }
    Ok(())
}

fn text<'a>(rule: &'a Map<String, Value>, key: &str) -> &'a str {
    rule.get(key).and_then(Value::as_str).unwrap_or_default()
}
