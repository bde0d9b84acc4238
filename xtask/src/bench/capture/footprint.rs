//! How fast `wrap` starts, what it holds when idle, and how it scales with the size of a result.

use anyhow::{Result, ensure};
use serde_json::json;

use crate::bench::{Timings, figure};
use crate::interop::capture::parts::{Process, plain_server, wrap};
use crate::memory::mebibytes;
use crate::workspace::Workspace;

pub fn run(workspace: &Workspace) -> Result<()> {
    let sandbox = workspace.sandbox();
    let first_answer = |words: &[String]| {
        let timings = Timings::of(100, || Process::start(&sandbox, words)?.ask("ping", &json!({})).map(drop));
        timings.map(|timings| timings.median())
    };
    let cat = ["cat".to_owned()];
    let (direct, wrapped) = (first_answer(&cat)?, first_answer(&wrap(&sandbox, &[], &cat))?);
    figure(
        "start, to the first answer",
        format_args!("adds {:.1?} to {direct:.1?} direct", wrapped.saturating_sub(direct)),
    );

    let server = plain_server(&sandbox)?;
    let (mut direct, mut wrapped) =
        (Process::start(&sandbox, &server)?, Process::start(&sandbox, &wrap(&sandbox, &[], &server))?);
    wrapped.ask("tools/list", &json!({}))?;
    wrapped.ask("tools/call", &json!({ "name": "echo", "arguments": {} }))?;
    figure("memory when idle, after a call", held(&wrapped, "VmRSS")?);
    figure("of which its own, not the binary's pages", held(&wrapped, "RssAnon")?);
    for size in [5, 50].into_iter().chain(workspace.full.then_some(500)) {
        let fetch = |process: &mut Process| {
            let call = json!({ "name": "large", "arguments": { "bytes": size << 20 } });
            let timings = Timings::of(5, || {
                ensure!(process.ask("tools/call", &call)?.len() > size << 20, "the result was cut");
                Ok(())
            });
            timings.map(|timings| timings.median())
        };
        let (direct, added) = (fetch(&mut direct)?, fetch(&mut wrapped)?);
        let (added, peak) = (added.saturating_sub(direct), held(&wrapped, "VmHWM")?);
        figure(
            &format!("a result of {size} MiB"),
            format_args!("adds {added:.1?} to {direct:.1?} direct; peak {peak}"),
        );
    }
    wrapped.ask("ping", &json!({}))?;
    figure("memory when idle again", held(&wrapped, "VmRSS")?);
    Ok(())
}

fn held(process: &Process, field: &str) -> Result<String> {
    Ok(format!("{:.1} MiB", mebibytes(process.child.id(), field)?))
}
