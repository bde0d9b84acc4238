//! Each record must say what the official SDK made of the same answer.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use sealtrail_evidence::event::Source;
use sealtrail_protocol::Client;
use sealtrail_protocol::frame::RunKey;
use sealtrail_protocol::messages::{Gate, RegisterRun};
use sealtrail_sandbox::{Finished, Sandbox};
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{replaying_provider, samples, signer, start};
use crate::workspace::{Workspace, npm, python, root, script_in};

pub fn python_sdks(workspace: &Workspace) -> Result<()> {
    let (sandbox, bin) = (workspace.sandbox(), python(&["openai==3.77.0", "anthropic==2.25.0"])?);
    check(&sandbox, sandbox.program(bin.join("python")).arg(root().join("xtask/src/interop/gateway/clients.py")))
}

pub fn typescript_sdks(workspace: &Workspace) -> Result<()> {
    let (sandbox, folder) = (workspace.sandbox(), npm(&["openai@7.83.0", "@anthropic-ai/sdk@1.25.0"])?);
    check(&sandbox, sandbox.program("node").arg(script_in(&folder, "xtask/src/interop/gateway/model-clients.mjs")?))
}

/// The script takes the gateway's URL, reads its cases, and prints what its SDKs returned or threw.
fn check(sandbox: &Sandbox, script: &mut Command) -> Result<()> {
    let (signer, gateway) = (signer(sandbox), start(sandbox, &replaying_provider())?);
    let begin = || signer.call(&RegisterRun::new("agent", Source::Sdk)).map(|run| run.key());
    let header = |run: &RunKey| json!({ "x-sealtrail-run": format!("{}.{}", run.run_id, run.run_token) });
    let (mut runs, mut cases) = (Vec::new(), Vec::new());
    for (number, sample) in samples()?.into_iter().enumerate() {
        // Some recordings lack the last blank line, without which an SDK drops the last event.
        let name = format!("{number}-{}", sample.file.file_name().context("a sample's name")?.display());
        let file = sandbox.write(name, fs::read_to_string(&sample.file)? + "\n\n");
        for form in ["x-plain", "x-gzip"] {
            let run = begin()?;
            let mut headers = header(&run);
            (headers["x-sample"], headers[form]) = (json!(file), json!("1"));
            cases.push(json!({ "api": sample.api, "stream": sample.is_stream, "headers": headers }));
            runs.push(run);
        }
    }
    let halted = begin()?;
    sandbox.json(&["halt", &halted.run_id, "--reason", "it is looping"]);
    for api in ["chat", "messages"] {
        cases.extend(
            [json!({}), header(&halted)].map(|headers| json!({ "api": api, "stream": false, "headers": headers })),
        );
    }

    let results = Finished::of(script.arg(gateway.url()), json!(cases).to_string().as_bytes()).exits(0).json();
    let results =
        results.as_array().filter(|results| results.len() == cases.len()).context("a result for each case")?;
    for ((run, case), result) in runs.iter().zip(&cases).zip(results) {
        compare(sandbox, &signer, run, result).with_context(|| format!("{case} gave {result}"))?;
    }
    for errors in results[runs.len()..].chunks(2) {
        ensure!(errors[0]["thrown"] == "RateLimitError" && errors[0]["retry_after"] == "7", "{errors:?}");
        ensure!(
            errors[1]["thrown"] == "PermissionDeniedError" && errors[1].to_string().contains("looping"),
            "{errors:?}"
        );
    }
    Ok(())
}

/// Gates each call with the arguments that the SDK assembled, which the record must then match.
fn compare(sandbox: &Sandbox, signer: &Client, run: &RunKey, result: &Value) -> Result<()> {
    let calls = calls_in(result);
    for (id, name, args) in &calls {
        signer.call_in(run, &Gate::new((*id).into(), *name, RawValue::from_string(args.clone())?))?;
    }
    let story = sandbox.json(&["explain", &run.run_id]);
    let model = &story["runs"][0]["models"][0];
    for (name, expected) in facts_in(result).as_object().into_iter().flatten() {
        ensure!(model[name] == *expected, "`{name}` should be {expected} in {model}");
    }
    // An SDK completes arguments that the token limit cut off. The record does not.
    let same = (result["stop_reason"] != "max_tokens").then_some(true);
    let asks = model["tool_uses"].as_array().context("a model call")?;
    let recorded = asks.iter().map(|ask| json!([ask["id"], ask["name"], ask["same_arguments"]]));
    ensure!(recorded.eq(calls.iter().map(|(id, name, _)| json!([id, name, same]))), "other calls in {model}");
    Ok(())
}

fn facts_in(result: &Value) -> Value {
    let first =
        |places: &[&str]| places.iter().find_map(|place| result.pointer(place).filter(|found| !found.is_null()));
    let count = |places: &[&str]| first(places).and_then(Value::as_u64);
    let input = count(&["/usage/prompt_tokens", "/usage/input_tokens"]);
    let cached = count(&["/usage/prompt_tokens_details/cached_tokens", "/usage/input_tokens_details/cached_tokens"]);
    json!({
        "response_id": result["id"],
        "model": result["model"],
        "stop_reason": first(&["/choices/0/finish_reason", "/stop_reason", "/status"]),
        "input_tokens": input.map(|input| input - cached.unwrap_or_default()),
        "cache_read_tokens": cached.or(count(&["/usage/cache_read_input_tokens"])),
        "output_tokens": count(&["/usage/completion_tokens", "/usage/output_tokens"]).or(input.and(Some(0))),
        "reasoning_tokens": count(&[
            "/usage/completion_tokens_details/reasoning_tokens",
            "/usage/output_tokens_details/reasoning_tokens",
        ]),
        "answered": true,
        "error": null,
    })
}

/// The id, name and arguments of each.
fn calls_in(result: &Value) -> Vec<(&str, &str, String)> {
    let of_choices = items(&result["choices"]).flat_map(|choice| items(&choice["message"]["tool_calls"]));
    let calls = of_choices.chain(items(&result["output"])).chain(items(&result["content"])).filter_map(|call| {
        let function = call.get("function").unwrap_or(call);
        let args = function["arguments"].as_str().map_or_else(|| function["input"].to_string(), str::to_owned);
        Some((call["call_id"].as_str().or(call["id"].as_str())?, function["name"].as_str()?, args))
    });
    calls.collect()
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().into_iter().flatten()
}
