//! `sealtrail hook`: a coding agent runs it before and after each tool call, and when its conversation ends.
//!
//! `event` reads what the host says, `calls` asks the signer, and `host` words the answer.
//! Hosts run a tool when its hook crashes or hangs, so `guard` turns both into a block.

mod calls;
mod event;
mod guard;
mod host;

use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use sealtrail_protocol::ClientError;

use self::event::Event;
pub(crate) use self::event::Moment;
pub use self::guard::Exit;
use self::guard::Guard;
pub use self::host::Host;
use crate::mcp::wire::LARGEST_REQUEST;

/// With [`GRACE`], it is within the 60 seconds that Gemini CLI gives a hook unless told otherwise.
pub const DEFAULT_HOLD: Duration = Duration::from_secs(50);
/// How long the signer may take to answer, or to start.
const PATIENCE: Duration = Duration::from_secs(10);
/// For the last word with the signer after a hold.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
enum HookError {
    #[error("the hook's input {0}")]
    Input(String),
    #[error(transparent)]
    Signer(#[from] ClientError),
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Answers the event on stdin. The process must end as soon as this returns: its work may be stuck.
pub fn run(host: Host, hold: Duration) -> Exit {
    let hold_until = Instant::now() + hold;
    Guard::watch(deadline(hold), move |guard| answer(host, hold_until, guard))
}

/// The longest that a hook runs. The host's own timeout must be longer.
pub fn deadline(hold: Duration) -> Duration {
    hold.max(2 * PATIENCE) + GRACE
}

fn answer(host: Host, hold_until: Instant, guard: &Guard) -> Result<(), HookError> {
    let input = read_input()?;
    let event = Event::read(host, &input).map_err(HookError::Input)?;
    if event.moment != Moment::Before {
        guard.stand_down();
    }
    let reply = match event.moment {
        Moment::Before => event.host.reply(calls::decide(&event, hold_until)?.as_deref()),
        Moment::After | Moment::AfterFailure => calls::record(&event).map(|()| None)?,
        Moment::End => calls::close(&event).map(|()| None)?,
        Moment::Other => None,
    };
    Ok(reply.map_or(Ok(()), |reply| writeln!(io::stdout(), "{reply}"))?)
}

fn read_input() -> Result<String, HookError> {
    let mut bytes = Vec::new();
    if io::stdin().take(LARGEST_REQUEST as u64 + 1).read_to_end(&mut bytes)? > LARGEST_REQUEST {
        return Err(HookError::Input(format!("is larger than {} MiB", LARGEST_REQUEST >> 20)));
    }
    String::from_utf8(bytes).map_err(|_| HookError::Input("is not UTF-8".into()))
}
