//! Wherever a stream is cut, the client gets the same bytes and the signer the same record.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Result, ensure};
use sealtrail_evidence::event::{Body, Phase};
use sealtrail_protocol::Client;
use sealtrail_protocol::messages::ReadRecords;
use sealtrail_sandbox::Wire;
use serde_json::json;

use super::{replaying_provider, samples, signer, start};
use crate::workspace::Workspace;

/// Sends each stream whole, byte by byte, and cut in two at every `step`th byte.
pub fn check(workspace: &Workspace, step: usize) -> Result<()> {
    let sandbox = workspace.sandbox();
    let (signer, gateway) = (signer(&sandbox), start(&sandbox, &replaying_provider())?);
    let mut client = Wire::connect(gateway.url())?;
    for (number, sample) in samples()?.into_iter().filter(|sample| sample.is_stream).enumerate() {
        let (bytes, file, run) = (fs::read(&sample.file)?, sample.file.display(), format!("stream-{number}"));
        let path = if sample.api == "chat" { "chat/completions" } else { &sample.api };
        let mut ways = vec![format!("x-chunk: {}", bytes.len()), "x-chunk: 1".to_owned()];
        ways.extend((1..bytes.len()).step_by(step).map(|at| format!("x-cut: {at}")));
        for way in &ways {
            let head = format!("POST /v1/{path} HTTP/1.1\nx-sealtrail-run: {run}\nx-sample: {file}\n{way}");
            client.send_whole(&head, r#"{"model":"small","stream":true}"#)?;
            ensure!(client.message()?.body == bytes, "{file} changed with {way}");
        }
        let answers = answers(&signer, &run)?;
        ensure!(answers.values().eq([&ways.len()]), "{file} gave these records: {answers:#?}");
    }
    Ok(())
}

/// How often each distinct answer was recorded.
fn answers(signer: &Client, run: &str) -> Result<BTreeMap<String, usize>> {
    let (mut answers, mut next) = (BTreeMap::new(), Some(0));
    while let Some(from_seq) = next {
        let page =
            signer.call(&ReadRecords { run: run.to_owned(), from_seq, with_content: true, ..Default::default() })?;
        for record in page.records {
            if let Body::Model(said) = &record.event.body
                && said.phase == Phase::Response
            {
                ensure!(said.error.is_none() && record.content.is_some(), "{said:?}");
                let answer = json!([said.model, said.stop_reason, said.usage, said.tool_uses, record.content]);
                *answers.entry(answer.to_string()).or_default() += 1;
            }
        }
        next = page.next_seq;
    }
    Ok(answers)
}
