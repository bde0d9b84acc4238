//! Turns an error, a panic, an abort or a hang into the one exit that every host reads as "do not run it".

use std::fmt::Display;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

/// Blocks only together with words on stderr: without them, Codex and Gemini CLI run the tool.
const BLOCK: u8 = 2;
/// Hosts show it and go on. After a call, [`BLOCK`] would hide the tool's result from the model.
const WARN: u8 = 1;

#[derive(Debug, Default)]
pub struct Exit {
    pub code: u8,
    /// For stderr.
    pub complaint: Option<String>,
}

#[derive(Clone)]
pub(super) struct Guard {
    /// True until the event is known to be one that decides nothing.
    blocks: Arc<AtomicBool>,
}

impl Guard {
    pub fn watch<E: Display>(deadline: Duration, work: impl FnOnce(&Self) -> Result<(), E> + Send + 'static) -> Exit {
        let guard = Self { blocks: Arc::new(true.into()) };
        match guard.outcome(deadline, work) {
            Ok(()) => Exit::default(),
            Err(cause) if guard.blocks.load(Ordering::SeqCst) => {
                Exit { code: BLOCK, complaint: Some(sealtrail_protocol::undecided(cause)) }
            }
            Err(cause) => Exit { code: WARN, complaint: Some(format!("Sealtrail could not record this: {cause}")) },
        }
    }

    pub fn stand_down(&self) {
        self.blocks.store(false, Ordering::SeqCst);
    }

    fn outcome<E: Display>(
        &self,
        deadline: Duration,
        work: impl FnOnce(&Self) -> Result<(), E> + Send + 'static,
    ) -> Result<(), String> {
        let (done, outcome) = mpsc::channel();
        let guard = self.clone();
        // A full stack or heap aborts, after saying so on stderr.
        sealtrail_platform::exit_on_abort(BLOCK, Arc::clone(&self.blocks))
            .and_then(|()| thread::Builder::new().spawn(move || done.send(work(&guard).map_err(|e| e.to_string()))))
            .map_err(|error| error.to_string())?;
        outcome.recv_timeout(deadline).unwrap_or_else(|error| {
            Err(match error {
                RecvTimeoutError::Timeout => format!("the hook had no answer after {} seconds", deadline.as_secs()),
                RecvTimeoutError::Disconnected => "the hook crashed, which is a fault in Sealtrail".to_owned(),
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LONG: Duration = Duration::from_secs(60);

    #[test]
    fn a_panic_blocks_with_words() {
        let exit = Guard::watch::<String>(LONG, |_| panic!("a bug"));
        assert_eq!(exit.code, BLOCK);
        assert!(exit.complaint.unwrap().contains("the hook crashed"));
    }

    #[test]
    fn work_that_hangs_blocks_at_the_deadline() {
        let (_never, waiting) = mpsc::channel::<()>();
        let exit = Guard::watch(Duration::from_millis(10), move |_| waiting.recv());
        assert_eq!(exit.code, BLOCK);
        assert!(exit.complaint.unwrap().contains("had no answer"));
    }

    #[test]
    fn a_panic_after_the_call_only_warns() {
        let exit = Guard::watch::<String>(LONG, |guard| {
            guard.stand_down();
            panic!("a bug")
        });
        assert_eq!(exit.code, WARN);
    }
}
