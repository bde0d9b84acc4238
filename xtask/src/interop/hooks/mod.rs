//! `install` and `hook` under the real Claude Code, Codex and Gemini CLI, which talk to a scripted model.

use anyhow::Result;
use sealtrail_sandbox::Finished;

use super::{Check, on_loopback_alone};
use crate::workspace::{Workspace, npm, root};

pub const CHECKS: &[Check] = &[
    Check { name: "hooks/claude-code", long: false, run: claude_code },
    Check { name: "hooks/codex", long: false, run: codex },
    Check { name: "hooks/gemini", long: false, run: gemini },
];

fn claude_code(workspace: &Workspace) -> Result<()> {
    converse(workspace, "claude-code", "@anthropic-ai/claude-code@2.1.361", "claude")
}

fn codex(workspace: &Workspace) -> Result<()> {
    converse(workspace, "codex", "@openai/codex@0.182.0", "codex")
}

fn gemini(workspace: &Workspace) -> Result<()> {
    converse(workspace, "gemini", "@google/gemini-cli@0.72.0", "gemini")
}

fn converse(workspace: &Workspace, host: &str, package: &str, program: &str) -> Result<()> {
    let program = npm(&[package])?.join("node_modules/.bin").join(program);
    let sandbox = workspace.sandbox();
    let mut isolated = on_loopback_alone(&sandbox, "python3");
    isolated
        .arg("-B")
        .arg(root().join("xtask/src/interop/hooks/conversation.py"))
        .arg(host)
        .arg(program)
        .arg(sandbox.binary());
    Finished::of(&mut isolated, b"").exits(0);
    Ok(())
}
