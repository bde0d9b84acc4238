//! Whole calls as Tracekit's RPC has them: decide, consume, complete.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use memchr::{memchr2, memmem};
use sealtrail_evidence::args_digest;
use sealtrail_protocol::new_id;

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

/// It shares two cores with the signer, so it builds and reads its lines as plain text.
fn client(socket: &Path, calls: usize) -> Result<Vec<Duration>> {
    let (mut stream, name) = (BufReader::new(UnixStream::connect(socket)?), new_id("c"));
    let mut requests = 0;
    let mut send = |method: &str, members: std::fmt::Arguments<'_>| -> Result<String> {
        requests += 1;
        let request = format!("{{\"method\":\"{method}\",\"request_id\":\"{name}-{requests}\",{members}}}\n");
        let mut reply = String::new();
        stream.get_mut().write_all(request.as_bytes()).and_then(|()| stream.read_line(&mut reply))?;
        ensure!(!reply.is_empty() && !reply.starts_with("{\"error\""), "{method} got {reply}");
        Ok(reply)
    };
    let run = send("register_run", format_args!(r#""agent":{{"name":"bench"}}"#))?;
    let run = format!(r#""run_id":{},"run_token":{}"#, member(&run, "run_id")?, member(&run, "run_token")?);
    let mut whole_call = |number: usize| {
        let started = Instant::now();
        let args = format!(r#"{{"file_path":"src/module_{number}.rs"}}"#);
        let id = format!(r#"{run},"tool_call_id":"{}""#, new_id("call"));
        let call = format!(r#"{id},"tool":"Read","args_source":"parsed","args":{args}"#);
        let decided = send("decide", format_args!(r#"{call},"stream":"{name}","client_seq":{}"#, 2 * number))?;
        let consumed = send("approval_consume", format_args!("{call}"))?;
        ensure!(member(&decided, "decision")? == r#""allow""# && member(&consumed, "ok")? == "true", "{decided}");
        let (decision, digest) = (member(&decided, "decision_id")?, args_digest("Read", args.as_bytes()));
        let result =
            format!(r#""status":"ok","result":{{"bytes":{number}}},"decision_id":{decision},"args_digest":"{digest}""#);
        send("complete", format_args!(r#"{id},{result},"stream":"{name}","client_seq":{}"#, 2 * number + 1))?;
        Ok(started.elapsed())
    };
    let samples = (0..calls).map(&mut whole_call).collect();
    send("close_run", format_args!("{run}"))?;
    samples
}

/// The JSON of a member that holds no comma or brace.
fn member<'a>(reply: &'a str, name: &str) -> Result<&'a str> {
    let key = format!("\"{name}\":");
    let value = &reply[memmem::find(reply.as_bytes(), key.as_bytes()).context("a member is missing")? + key.len()..];
    Ok(value[..memchr2(b',', b'}', value.as_bytes()).unwrap_or_default()].trim_ascii())
}
