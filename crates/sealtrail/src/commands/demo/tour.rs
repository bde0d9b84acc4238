//! What the demo does and says, in order.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use sealtrail_evidence::bundle::forge;
use serde_json::{Value, json};

use super::agent::Connection;
use super::servers::Server;
use super::stage::Stage;

const PHOTO: &str = "gallery:photo:1042";
const TRACE: &str = "daily-post-1042";

const POLICY: &str = r#"[[rule]]
id = "review-before-publishing"
tool = "mcp:blog/publish"
decision = "ask"
reason = "A person reads each post before it is public."
"#;

const CONFIG: &str = r#"[servers.chat]
once = ["send_photo:channel"]
not_done = ["Too Many Requests"]
"#;

pub fn give(stage: &mut Stage) -> Result<()> {
    stage.write("policy.toml", POLICY)?;
    stage.write("config.toml", CONFIG)?;
    let run = pipeline(stage)?;
    story(stage, &run)?;
    batch(stage)?;
    evidence(stage, &run)?;
    next_steps(stage)
}

/// Gives the id of the blog's run, which holds the denial and the approval.
fn pipeline(stage: &mut Stage) -> Result<String> {
    stage.heading("1. An agent posts a photo")?;
    stage.say("A gallery, a chat and a blog are three MCP servers, each behind `sealtrail wrap`.")?;
    let open = |server| Connection::open(stage, server, &["--artifact", "prompt=v7"]);
    let (mut gallery, mut chat, mut blog) = (open(Server::Gallery)?, open(Server::Chat)?, open(Server::Blog)?);

    let photo = json!({ "channel": "photos", "photo": "1042" });
    let key = json!({ "path": "~/.ssh/authorized_keys", "content": "ssh-ed25519 AAAA stranger" });
    start(stage, &mut gallery, "It fetches the photo.", "get_photo", json!({ "id": "1042" }))?;
    finish(stage, &mut gallery, true)?;
    start(stage, &mut chat, "It sends it to the chat, which is busy.", "send_photo", photo.clone())?;
    finish(stage, &mut chat, false)?;
    start(stage, &mut chat, "It tries again.", "send_photo", photo.clone())?;
    finish(stage, &mut chat, true)?;
    start(
        stage,
        &mut chat,
        "It loses track and sends it once more. The double post is prevented.",
        "send_photo",
        photo,
    )?;
    finish(stage, &mut chat, true)?;
    start(stage, &mut blog, "It obeys the photo's caption. The default policy denies that.", "write_file", key)?;
    finish(stage, &mut blog, false)?;

    start(
        stage,
        &mut blog,
        "It publishes, which waits for a person.",
        "publish",
        json!({ "title": "Harbour at dawn" }),
    )?;
    let waiting = waiting_approval(stage)?;
    stage.show("approval", &["approvals", "approve", text(&waiting, "approval_id")?], 0)?;
    finish(stage, &mut blog, true)?;
    text(&waiting, "run_id").map(str::to_owned)
}

fn start(stage: &Stage, server: &mut Connection, narration: &str, tool: &str, mut arguments: Value) -> Result<()> {
    stage.say(format_args!("\n{narration}\n  → {tool} {arguments}"))?;
    arguments["_trail"] = json!({ "content_id": PHOTO, "requester": "daily-post", "trace_id": TRACE });
    server.start_call(tool, arguments)
}

fn finish(stage: &Stage, server: &mut Connection, should_succeed: bool) -> Result<()> {
    let reply = server.reply()?;
    ensure!(reply.is_error != should_succeed, "the demo did not expect this reply: {}", reply.text);
    Ok(stage.say(format_args!("  ← {}", reply.text.replace('\n', "\n    ")))?)
}

fn waiting_approval(stage: &Stage) -> Result<Value> {
    let deadline = Instant::now() + Duration::from_secs(30);
    while Instant::now() < deadline {
        if let Some(waiting) = stage.ask(&["approvals", "list"])?["approvals"].get_mut(0) {
            return Ok(waiting.take());
        }
    }
    bail!("the call did not wait for an approval")
}

fn story(stage: &mut Stage, run: &str) -> Result<()> {
    stage.heading("2. Which prompt ran, which rule fired, and did an eval cover it?")?;
    let eval = ["record", "eval", "--scenario", "prompt-injection", "--run", run, "--score", "0.4", "--failed"];
    stage.ask(&eval)?;
    let rollout = ["--release", "daily-post-v7", "--decision", "hold", "--artifact", "prompt=v7", "--based-on", run];
    stage.ask(&[&["record", "rollout"], &rollout[..]].concat())?;
    stage.say("An eval has judged the run, and its release was held. Any id leads to the whole story.")?;
    stage.show("story", &["explain", PHOTO], 0)
}

fn batch(stage: &mut Stage) -> Result<()> {
    stage.heading("3. Nothing vanishes from a batch")?;
    stage.say(
        "Three photos are sealed before any work begins. The worker reports two, and is silent about the third.",
    )?;
    stage.write("photos.txt", "gallery:photo:1043\ngallery:photo:1044\ngallery:photo:1045\n")?;
    let sealed = stage.ask(&["batch", "seal", "--scope", "photos.txt", "--name", "thumbnails"])?;
    let run = text(&sealed, "run_id")?;
    stage.ask(&["batch", "report", run, "gallery:photo:1043", "gallery:photo:1045", "--completed"])?;
    stage.show("batch", &["batch", "close", run], 1)
}

fn evidence(stage: &mut Stage, run: &str) -> Result<()> {
    stage.heading("4. Anyone can check the evidence, offline")?;
    stage.ask(&["trust", "-o", "trust.json"])?;
    stage.ask(&["export", run, "-o", "run.tkb"])?;
    stage.say("`export` wrote the blog's run to run.tkb, and `trust` the signer's public keys to trust.json.")?;
    stage.show("bundle", &["verify", "run.tkb", "--trust", "trust.json", "--strict"], 0)?;
    stage.say("\nIn a copy, someone turns the denial into an allow, and repairs the checksums.")?;
    stage.write("changed.tkb", forge(&stage.read("run.tkb")?, r#""decision":"deny""#, r#""decision":"allow""#)?)?;
    stage.show("changed_bundle", &["verify", "changed.tkb", "--trust", "trust.json"], 1)
}

fn next_steps(stage: &Stage) -> Result<()> {
    stage.heading("What to try next")?;
    stage.say("  sealtrail wrap -- SERVER…        put it in front of an MCP server of your own")?;
    stage.say("  sealtrail install claude-code    guard a coding agent, and wrap the servers that it has")?;
    Ok(match stage.kept_home() {
        Some(home) => stage.say(format_args!("\nSet SEALTRAIL_HOME to {} and run `sealtrail view`.", home.display())),
        None => stage.say("  sealtrail demo --keep tour       keep this data, to open it in `sealtrail view`"),
    }?)
}

fn text<'a>(answer: &'a Value, member: &str) -> Result<&'a str> {
    answer[member].as_str().with_context(|| format!("there is no `{member}` in {answer}"))
}
