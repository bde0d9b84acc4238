//! System mode with real users: the signer, an agent and an approver each have their own.
//!
//! It runs in a mount namespace with a private `/etc`, so the machine's own is never touched.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use anyhow::{Result, ensure};
use sealtrail_sandbox::{Finished, Listening, Sandbox};
use serde_json::{Value, json};

use crate::workspace::Workspace;

const SIGNER: u32 = 61001;
const AGENT: u32 = 61002;
const APPROVER: u32 = 61003;
const STRANGER: u32 = 61004;

pub fn check(workspace: &Workspace) -> Result<()> {
    if !Command::new("unshare")
        .args(["--mount", "setpriv", "--reuid=61001", "true"])
        .output()
        .is_ok_and(|done| done.status.success())
    {
        ensure!(!workspace.full, "this check needs root, to act as other users");
        println!("  not run: it needs root, to act as other users");
        return Ok(());
    }
    let sandbox = workspace.sandbox();
    let socket = set_up(&sandbox)?;
    let _signer = Listening::start(&mut as_user(&sandbox, SIGNER, &["--json", "signer", "serve", "--listen", &socket]));
    let run = |user, args: &[&str]| Finished::of(&mut as_user(&sandbox, user, args), b"");

    let pay =
        json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "pay", "arguments": {} } });
    let mut wrap = as_user(&sandbox, AGENT, &["wrap", "--name", "shop", "--hold", "60", "--", "cat"]);
    let mut agent = wrap.stdin(std::process::Stdio::piped()).stdout(std::process::Stdio::null()).spawn()?;
    std::io::Write::write_all(
        agent.stdin.as_mut().ok_or(std::io::Error::other("no stdin"))?,
        format!("{pay}\n").as_bytes(),
    )?;
    let waiting: Value = sealtrail_sandbox::eventually("the approval", || {
        run(APPROVER, &["--json", "approvals", "list"]).json()["approvals"].get(0).cloned()
    });
    let id = waiting["approval_id"].as_str().unwrap_or_default();
    ensure!(waiting["requester"] == format!("uid:{AGENT}"));

    ensure!(run(AGENT, &["approvals", "approve", id]).exits(2).stderr.contains("its own call"));
    run(AGENT, &["halt", "--all", "--reason", "x"]).exits(2);
    run(STRANGER, &["approvals", "list"]).exits(2);
    let redirected = Finished::of(as_user(&sandbox, AGENT, &["up"]).env("SEALTRAIL_SIGNER", "elsewhere.sock"), b"");
    ensure!(redirected.exits(2).stderr.contains("pins the signer"));
    let signers_home = sandbox.path(format!("home-{SIGNER}"));
    Finished::of(as_user(&sandbox, AGENT, &["signer", "fsck"]).env("SEALTRAIL_HOME", signers_home), b"").exits(2);
    ensure!(run(APPROVER, &["--json", "approvals", "approve", id]).exits(0).json()["self_approved"] == false);
    drop(agent.stdin.take());
    agent.wait()?;
    Ok(())
}

/// Gives the socket's path.
fn set_up(sandbox: &Sandbox) -> Result<String> {
    fs::set_permissions(sandbox.path(""), Permissions::from_mode(0o755))?;
    // Other users may not be able to enter the checkout.
    fs::copy(sandbox.binary(), sandbox.path("sealtrail-binary"))?;
    let socket = sandbox.path("run/signer.sock").display().to_string();
    sandbox.write("etc/sealtrail/client.toml", format!("signer = '{socket}'"));
    let identities = format!(
        "[{{ name = 'bot', uid = {AGENT}, roles = ['agent'] }}, {{ name = 'lead', uid = {APPROVER}, roles = ['approver'] }}]"
    );
    sandbox.write(format!("home-{SIGNER}/config.toml"), format!("[signer]\nidentity = {identities}"));
    sandbox.write(format!("home-{SIGNER}/policy.toml"), "[[rule]]\nid = 'pay'\ntool = '*pay'\ndecision = 'ask'\n");
    for (folder, user) in
        [SIGNER, AGENT].map(|user| (format!("home-{user}"), user)).into_iter().chain([("run".to_owned(), SIGNER)])
    {
        fs::create_dir_all(sandbox.path(&folder))?;
        std::os::unix::fs::chown(sandbox.path(&folder), Some(user), Some(user))?;
    }
    Ok(socket)
}

fn as_user(sandbox: &Sandbox, user: u32, args: &[&str]) -> Command {
    let script = format!(
        r#"mount --bind "$HOME/etc" /etc && exec setpriv --reuid={user} --regid={user} --clear-groups "$HOME/sealtrail-binary" "$@""#
    );
    let mut command = sandbox.program("unshare");
    command.args(["--mount", "--propagation=private", "sh", "-c", &script, "sh"]).args(args);
    command.env("SEALTRAIL_HOME", sandbox.path(format!("home-{user}")));
    command
}
