//! Calls that run while the signer is unreachable: who may, and owning up to them when it is back.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;

use sealtrail_evidence::event::{FailMode, FailModes};
use sealtrail_platform::files::{self, create_private_dir};
use serde::Deserialize;

use crate::Client;
use crate::frame::RunKey;
use crate::messages::{Gate, ReportUnrecorded};

#[derive(Default, Deserialize)]
struct SignerSection {
    #[serde(default)]
    fail_modes: FailModes,
}

/// Whether the call may run unrecorded. If so, it is on disk to be reported later.
///
/// `told` is what the signer said at registration, if it got that far.
pub fn admit(client: &Client, told: Option<FailModes>, call: &Gate) -> bool {
    let configured = || Some(client.home().config::<SignerSection>("signer").ok()?.fail_modes);
    let modes = told.or_else(|| client.pinned_fail_modes().cloned()).or_else(configured).unwrap_or_default();
    let mode = call.tool_class_hint.as_ref().and_then(|class| modes.get(class)).or(modes.get("default"));
    // Without the signer, nothing can keep a promise of at most once or spend an approval.
    let needs_signer = call.once.is_some() || call.approval_id.is_some();
    mode == Some(&FailMode::Open) && !needs_signer && note(client, &call.tool).is_ok()
}

/// Has the calls that ran unrecorded signed as a gap in this run. They stay on disk until that succeeds.
pub fn report(client: &Client, run: &RunKey) {
    let _ = try_report(client, run);
}

fn try_report(client: &Client, run: &RunKey) -> io::Result<()> {
    let path = spool(client);
    if fs::metadata(&path)?.len() == 0 {
        return Ok(());
    }
    let file = File::options().read(true).write(true).open(path)?;
    files::lock(&file)?;
    let text = io::read_to_string(&file)?;
    let tools: BTreeSet<_> = text.lines().map(str::to_owned).collect();
    if !tools.is_empty() {
        let report = ReportUnrecorded { calls: text.lines().count() as u64, tools: tools.into_iter().collect() };
        client.call_in(run, &report).map_err(io::Error::other)?;
    }
    file.set_len(0)
}

fn note(client: &Client, tool: &str) -> io::Result<()> {
    create_private_dir(client.home().root())?;
    let mut file = File::options().append(true).create(true).open(spool(client))?;
    files::lock(&file)?;
    file.write_all(format!("{}\n", tool.escape_debug()).as_bytes())?;
    file.sync_data()
}

/// One tool name a line.
fn spool(client: &Client) -> PathBuf {
    client.home().root().join("unrecorded-calls.v1")
}
