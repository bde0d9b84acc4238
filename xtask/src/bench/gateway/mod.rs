//! The gateway beside LiteLLM's proxy, before one loopback provider. Only the gateway stores anything.

mod litellm;

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use sealtrail_sandbox::{Stub, Wire, eventually};
use serde_json::json;

use super::{Bench, Timings, figure, versus};
use crate::interop::gateway::{SAMPLES, start};
use crate::memory::mebibytes;
use crate::workspace::{Workspace, root};

pub const BENCHES: &[Bench] =
    &[Bench { name: "gateway/open-streams", run: open_streams }, Bench { name: "gateway/requests", run: requests }];

const POST: &str = "POST /v1/chat/completions HTTP/1.1\nhost: localhost\ncontent-type: application/json\nauthorization: Bearer sk-dummy-key-for-the-bench";
const STREAM: &str = "HTTP/1.1 200 OK\ncontent-type: text/event-stream";
const CLIENTS: usize = 16;

fn requests(workspace: &Workspace) -> Result<()> {
    let (sandbox, provider) = (workspace.sandbox(), provider()?);
    let (ours, theirs) = (start(&sandbox, &provider)?, litellm::start(&sandbox, &provider)?);
    for (size, turns) in [("100 bytes", 1), ("200 kB", 2000)] {
        let request = request(true, turns);
        let direct = first_byte(&provider, &request)?.median();
        let (ours, theirs) = (first_byte(ours.url(), &request)?, first_byte(theirs.url(), &request)?);
        for (measure, percent) in [("median", 50), ("99th percentile", 99)] {
            let [ours, theirs] = [&ours, &theirs].map(|timings| timings.percentile(percent).saturating_sub(direct));
            versus(&format!("added before the first byte, {size}, {measure}"), ours, "LiteLLM", theirs);
        }
    }
    for (form, stream) in [("whole", false), ("streamed", true)] {
        let (ours, theirs) = (rate(ours.url(), &request(stream, 1))?, rate(theirs.url(), &request(stream, 1))?);
        let rates = format_args!("{ours:.0}, LiteLLM {theirs:.0}: {:.1}x", ours / theirs);
        figure(&format!("requests a second, {form}, {CLIENTS} clients"), rates);
    }
    Ok(())
}

fn open_streams(workspace: &Workspace) -> Result<()> {
    let (sandbox, provider, sample) = (workspace.sandbox(), Stub::bind(), sample("chat.sse")?);
    let (signer, gateway) = (sandbox.json(&["up"])["pid"].to_string(), start(&sandbox, &provider.url())?);
    let (beginning, end) = sample.split_at(sample.len() / 2);
    let mut streams = Vec::new();
    for _ in 0..1000 {
        let mut client = Wire::connect(gateway.url())?;
        client.send_whole(POST, request(true, 200))?;
        let mut upstream = eventually("the request", || provider.try_accept());
        upstream.message().and_then(|_| upstream.begin_chunks(STREAM))?;
        upstream.send_chunks([beginning.as_bytes()])?;
        client.head().and_then(|_| client.chunk())?;
        streams.push((client, upstream));
    }
    for (client, upstream) in &mut streams {
        upstream.send_chunks([end.as_bytes(), b""])?;
        ensure!(client.remaining_chunks()? == end.as_bytes(), "a stream changed");
    }
    let (gateway, signer) = (mebibytes(gateway.child.id(), "VmHWM")?, mebibytes(signer, "VmHWM")?);
    figure(
        "peak memory, 1,000 open streams, 20 kB requests",
        format_args!("{gateway:.0} MiB, and the signer {signer:.0} MiB"),
    );
    Ok(())
}

fn provider() -> Result<String> {
    let (whole, stream) = (sample("chat.json")?, sample("chat.sse")?);
    Ok(Stub::bind().serve(move |request, wire| {
        if !String::from_utf8_lossy(&request.body).contains(r#""stream":true"#) {
            return wire.send_whole("HTTP/1.1 200 OK\ncontent-type: application/json", &whole);
        }
        wire.begin_chunks(STREAM)?;
        wire.send_chunks(stream.split_inclusive("\n\n").chain([""]).map(str::as_bytes))
    }))
}

fn sample(name: &str) -> Result<String> {
    Ok(fs::read_to_string(root().join(SAMPLES).join(name))?)
}

/// About 100 bytes a turn.
fn request(stream: bool, turns: usize) -> String {
    let turn =
        json!({ "role": "user", "content": "Please refund the order A-1, and tell the customer that it is done." });
    json!({ "model": "small", "stream": stream, "messages": vec![turn; turns] }).to_string()
}

/// To the first byte of a stream's body, over two seconds.
fn first_byte(url: &str, request: &str) -> Result<Timings> {
    let mut client = Wire::connect(url)?;
    let mut once = || {
        let started = Instant::now();
        client.send_whole(POST, request)?;
        ensure!(client.head()?.subject() == "200" && !client.chunk()?.is_empty(), "{url} gave no stream");
        let taken = started.elapsed();
        client.remaining_chunks()?;
        Ok(taken)
    };
    once()?;
    let end = Instant::now() + Duration::from_secs(2);
    std::iter::from_fn(|| (Instant::now() < end).then(&mut once)).collect::<Result<_>>().map(Timings::new)
}

fn rate(url: &str, request: &str) -> Result<f64> {
    let started = Instant::now();
    let client = || {
        let (mut wire, mut answers) = (Wire::connect(url)?, 0);
        while started.elapsed() < Duration::from_secs(4) {
            wire.send_whole(POST, request)?;
            let answer = wire.message()?;
            ensure!(String::from_utf8_lossy(&answer.body).contains("notify"), "{url} gave {}", answer.head);
            answers += 1;
        }
        Ok(answers)
    };
    let answers: u32 = std::thread::scope(|scope| {
        let clients: Vec<_> = (0..CLIENTS).map(|_| scope.spawn(client)).collect();
        clients.into_iter().map(|client| client.join().map_err(|_| anyhow!("a client panicked"))?).sum::<Result<_>>()
    })?;
    Ok(f64::from(answers) / started.elapsed().as_secs_f64())
}
