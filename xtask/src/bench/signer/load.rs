//! Whole calls as Tracekit's RPC has them: decide, consume, complete.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use sealtrail_evidence::args_digest;
use sealtrail_protocol::new_id;
use sealtrail_sandbox::Rpc;
use serde_json::{Value, json};

use crate::bench::Timings;

pub struct Load {
    pub timings: Timings,
    pub per_second: f64,
}

/// Each client has a connection and a run of its own.
pub fn load(socket: &Path, clients: usize, calls_each: usize) -> Result<Load> {
    let started = Instant::now();
    let samples: Vec<_> = std::thread::scope(|scope| {
        let clients: Vec<_> = (0..clients).map(|_| scope.spawn(|| client(socket, calls_each))).collect();
        clients
            .into_iter()
            .map(|client| client.join().map_err(|_| anyhow!("a client panicked"))?)
            .collect::<Result<_>>()
    })?;
    Ok(Load {
        per_second: (clients * calls_each) as f64 / started.elapsed().as_secs_f64(),
        timings: Timings::new(samples.concat()),
    })
}

fn client(socket: &Path, calls: usize) -> Result<Vec<Duration>> {
    let mut rpc = Rpc::connect(socket)?;
    let mut send = |method: &str, members: std::fmt::Arguments<'_>| -> Result<Value> {
        let reply = rpc.exchange(
            format!("{{\"method\":\"{method}\",\"request_id\":\"{}\",{members}}}\n", new_id("r")).as_bytes(),
        )?;
        ensure!(reply["error"].is_null(), "{method} got {reply}");
        Ok(reply)
    };
    let run = send("register_run", format_args!(r#""agent":{{"name":"bench"}}"#))?;
    let run = format!(r#""run_id":{},"run_token":{}"#, run["run_id"], run["run_token"]);
    let stream = format!(r#""stream":"{}""#, new_id("s"));
    let mut whole_call = |number: usize| {
        let started = Instant::now();
        let args = json!({ "file_path": format!("src/module_{number}.rs") }).to_string();
        let id = format!(r#"{run},"tool_call_id":"{}""#, new_id("call"));
        let call = format!(r#"{id},"tool":"Read","args_source":"parsed","args":{args}"#);
        let decided = send("decide", format_args!(r#"{call},{stream},"client_seq":{}"#, 2 * number))?;
        ensure!(
            decided["decision"] == "allow" && send("approval_consume", format_args!("{call}"))?["ok"] == true,
            "not allowed: {decided}"
        );
        let (decision, digest) = (&decided["decision_id"], args_digest("Read", args.as_bytes()));
        let result =
            format!(r#""status":"ok","result":{{"bytes":{number}}},"decision_id":{decision},"args_digest":"{digest}""#);
        send("complete", format_args!(r#"{id},{result},{stream},"client_seq":{}"#, 2 * number + 1))?;
        Ok(started.elapsed())
    };
    let samples = (0..calls).map(&mut whole_call).collect();
    send("close_run", format_args!("{run}"))?;
    samples
}
