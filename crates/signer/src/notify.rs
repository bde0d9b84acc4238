//! Tells people that an approval waits, without ever holding up a call.

use std::io::Write;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};
use std::{fmt, io, thread};

use sealtrail_protocol::messages::{ApprovalDetail, ApprovalState};

use crate::Config;

static LOGS_JSON: AtomicBool = AtomicBool::new(false);

const TIMEOUT: Duration = Duration::from_secs(10);
const MOST_QUEUED: usize = 1000;

pub struct Notifier {
    config: Arc<Config>,
    queue: OnceLock<SyncSender<String>>,
}

impl Notifier {
    pub fn new(config: Arc<Config>) -> Self {
        Self { config, queue: OnceLock::new() }
    }

    /// The message leaves out the arguments: it may go to a chat that more people read than may approve.
    pub fn tell(&self, approval: ApprovalDetail) {
        let notify = &self.config.notify;
        if approval.summary.state != ApprovalState::Requested || (notify.command.is_empty() && notify.webhook.is_none())
        {
            return;
        }
        let text = format!("A call waits for approval: sealtrail approvals show {}", approval.summary.approval_id);
        let message = serde_json::json!({ "text": text, "approval": approval }).to_string();
        if self.queue.get_or_init(|| self.start()).try_send(message).is_err() {
            complain("a notification was dropped, because too many are waiting");
        }
    }

    fn start(&self) -> SyncSender<String> {
        let ((queue, messages), config) = (sync_channel::<String>(MOST_QUEUED), Arc::clone(&self.config));
        thread::spawn(move || {
            for message in messages {
                if let Some(Err(error)) =
                    config.notify.command.split_first().map(|(program, args)| run(program, args, &message))
                {
                    complain(format_args!("the notify command failed: {error}"));
                }
                if let Some(Err(error)) = config.notify.webhook.as_ref().map(|url| post(url, &message)) {
                    complain(format_args!("the notify webhook failed: {error}"));
                }
            }
        });
        queue
    }
}

/// To the signer's log. That may be on a full disk, where `eprintln!` would panic.
pub fn complain(message: impl fmt::Display) {
    log("error", &message.to_string());
}

pub fn mention(message: &str) {
    log("info", message);
}

/// From now on, each line of the signer's log is a JSON object.
pub fn log_as_json() {
    LOGS_JSON.store(true, Ordering::Relaxed);
}

fn log(level: &str, message: &str) {
    let (time, message) = (jiff::Timestamp::now(), sealtrail_text::redact(message).text);
    let _ = match LOGS_JSON.load(Ordering::Relaxed) {
        true => writeln!(io::stderr(), "{}", serde_json::json!({ "time": time, "level": level, "message": message })),
        false => writeln!(io::stderr(), "{time} {level}: {message}"),
    };
}

fn run(program: &str, args: &[String], message: &str) -> io::Result<()> {
    let mut child =
        sealtrail_platform::process::command(program).args(args).stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?;
    // A command that only rings a bell need not read its input.
    let _ = child.stdin.take().map(|mut stdin| writeln!(stdin, "{message}"));
    let deadline = Instant::now() + TIMEOUT;
    while child.try_wait()?.is_none() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(10));
    }
    child.kill()?;
    let status = child.wait()?;
    status.success().then_some(()).ok_or_else(|| io::Error::other(status.to_string()))
}

fn post(url: &str, message: &str) -> Result<(), ureq::Error> {
    ureq::post(url)
        .config()
        .timeout_global(Some(TIMEOUT))
        .build()
        .content_type("application/json")
        .send(message)
        .map(drop)
}
