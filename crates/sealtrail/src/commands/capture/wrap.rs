//! `sealtrail wrap`

use std::ffi::OsString;
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use sealtrail_capture::http::Listener;
use sealtrail_capture::mcp::proxy::{Exit, Header, OnceRule, Options, Proxy, Target};
use sealtrail_story::context::Artifact;

use crate::output::{self, Outcome, Output};

#[derive(clap::Args)]
#[command(override_usage = "sealtrail wrap [OPTIONS] (-- <COMMAND>... | --url <URL>)")]
pub struct Wrap {
    /// The server's name in logs and policy, where a tool is `mcp:NAME/TOOL` [default: from the command or URL]
    #[arg(long)]
    name: Option<String>,

    /// The TRAIL log [default: $TRAIL_PATH, else servers/NAME/data/trail.jsonl under the home]
    #[arg(long, value_name = "FILE")]
    trail: Option<PathBuf>,

    /// Rotate the log at this size
    #[arg(long, value_name = "N")]
    rotate_bytes: Option<NonZeroU64>,

    /// Do not add get_trail, mark_trail and get_trail_stats
    #[arg(long)]
    no_trail_tools: bool,

    /// Run this tool at most once for a content id and the named arguments. With no content id: once in ten
    /// minutes for the same arguments
    #[arg(long, value_name = "TOOL[:ARG,…]")]
    once: Vec<OnceRule>,

    /// How long a call waits for a person's approval before the model is told to call again
    #[arg(long, value_name = "SECONDS", default_value = "50", value_parser = crate::commands::hooks::hold)]
    hold: Duration,

    /// Record a version with the run; @FILE stands for the file's digest
    #[arg(long, value_name = "NAME=VERSION|NAME=@FILE")]
    artifact: Vec<Artifact>,

    /// Serve streamable HTTP on this loopback address instead of stdio
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,

    /// The server's streamable HTTP endpoint
    #[arg(long, conflicts_with = "command")]
    url: Option<String>,

    /// Send this header to the URL; ${VARIABLE} in it is read from the environment
    #[arg(long, value_name = "NAME: VALUE", conflicts_with = "command")]
    header: Vec<String>,

    /// Send this header with a variable's value, for hosts that would expand ${VARIABLE} themselves
    #[arg(long, value_name = "NAME=VARIABLE", conflicts_with = "command")]
    header_from: Vec<String>,

    /// The program that serves stdio, and its arguments
    #[arg(trailing_var_arg = true, required_unless_present = "url")]
    command: Vec<OsString>,
}

impl Wrap {
    pub fn run(self, output: Output) -> Outcome {
        // Parsed here, since clap's errors would repeat a header's value.
        let from_variables = self.header_from.iter().map(|pair| pair.replacen('=', ": ${", 1) + "}");
        let headers = self
            .header
            .into_iter()
            .chain(from_variables)
            .map(|header| header.parse())
            .collect::<Result<Vec<Header>, _>>()?;
        let target = self.url.map_or(Target::Command(self.command), |url| Target::Url { url, headers });
        let options = Options {
            name: self.name,
            trail: self.trail,
            rotate_bytes: self.rotate_bytes,
            no_trail_tools: self.no_trail_tools,
            once: self.once,
            hold: self.hold,
            artifacts: self.artifact.into_iter().collect(),
            warn: |message| output::warn(message),
        };
        let proxy = Proxy::new(target, options)?;
        let exit = match self.listen {
            Some(address) => proxy.serve_http(Listener::bind(&address)?, |url| output.listening(url))?,
            None => proxy.serve_stdio()?,
        };
        Ok(match exit {
            Exit::Code(code) => ExitCode::from(code),
            Exit::Signal(signal) => {
                sealtrail_platform::process::die_by(signal)?;
                ExitCode::FAILURE
            }
        })
    }
}
