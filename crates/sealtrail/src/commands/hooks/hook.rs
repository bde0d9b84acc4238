//! `sealtrail hook`

use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use sealtrail_capture::hooks::{self, Host};
use sealtrail_text::printable;

const LONGEST_HOLD: f64 = 86_400.0;

#[derive(clap::Args)]
pub struct Hook {
    #[arg(value_parser = one_of(&Host::ALL, Host::name))]
    host: Host,

    /// How long a call waits for a person's approval before the model is told to call again. Keep the host's
    /// timeout for the hook at least 10 seconds longer [default: 50]
    #[arg(long, value_name = "SECONDS", value_parser = hold)]
    hold: Option<Duration>,
}

impl Hook {
    pub fn run(self) -> ExitCode {
        let exit = hooks::run(self.host, self.hold.unwrap_or(hooks::DEFAULT_HOLD));
        for line in exit.complaint.iter().flat_map(|complaint| complaint.lines()) {
            let _ = writeln!(io::stderr(), "{}", printable(line));
        }
        exit.code.into()
    }
}

pub fn one_of<T: Copy + Send + Sync>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let find = move |given: String| all.iter().copied().find(|one| name(*one) == given).ok_or("not one of them");
    PossibleValuesParser::new(all.iter().copied().map(name)).try_map(find)
}

pub fn hold(text: &str) -> Result<Duration, String> {
    let seconds = text.parse().ok().filter(|seconds| (0.0..=LONGEST_HOLD).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or_else(|| format!("give 0 to {LONGEST_HOLD} seconds, such as `50`"))
}
