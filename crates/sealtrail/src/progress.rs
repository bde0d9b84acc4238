//! Shows that long work goes on. It is drawn on stderr, only on a terminal, and wiped when the work ends.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

/// Quick work shows nothing.
const PATIENCE: Duration = Duration::from_millis(400);

/// `work` reports how many records are done, and of how many.
pub fn counting<T>(doing: &str, work: impl FnOnce(&mut dyn FnMut(u64, u64)) -> T) -> T {
    let bar = styled(&format!("{doing} {{wide_bar}} {{human_pos}}/{{human_len}} records"));
    let output = work(&mut |done, total| {
        bar.set_length(total);
        bar.set_position(done);
    });
    bar.finish_and_clear();
    output
}

/// For work that cannot say how far it is.
pub fn waiting<T>(doing: &str, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    let (spinner, (while_working, ended)) =
        (styled(&format!("{doing} {{spinner}} {{elapsed}}")), mpsc::channel::<()>());
    thread::scope(|scope| {
        scope.spawn(move || {
            while ended.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                spinner.tick();
            }
            spinner.finish_and_clear();
        });
        let _dropped_at_the_end = while_working;
        work()
    })
}

fn styled(template: &str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
    ProgressBar::no_length().with_style(style)
}
