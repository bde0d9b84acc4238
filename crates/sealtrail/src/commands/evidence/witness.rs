//! `sealtrail witness serve`

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use sealtrail_evidence::note::{Role, VerifierKey};
use sealtrail_protocol::Home;
use sealtrail_witness::Witness;
use serde_json::json;

use super::verify::read_trust;
use crate::output::{Outcome, Output, warn};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Serve the C2SP witness protocol for the logs that you name
    Serve(Serve),
}

#[derive(clap::Args)]
pub struct Serve {
    /// A log to cosign, by the key that `sealtrail trust` prints (repeatable)
    #[arg(long, value_name = "KEY")]
    log: Vec<VerifierKey>,
    /// Cosign the logs of this trust file (repeatable)
    #[arg(long, value_name = "FILE")]
    trust: Vec<PathBuf>,
    /// The name in this witness's cosignatures, such as `witness.example.org` [default: from its key]
    #[arg(long)]
    name: Option<String>,
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:7390")]
    listen: String,
}

impl Command {
    pub fn run(self, output: Output) -> Outcome {
        let Self::Serve(args) = self;
        let witness = Witness::open(&Home::from_env()?.root().join("witness"), args.name.as_deref(), args.logs()?)?;
        let listener =
            TcpListener::bind(&args.listen).with_context(|| format!("cannot listen on `{}`", args.listen))?;
        let (url, vkey) = (format!("http://{}", listener.local_addr()?), witness.vkey());
        output.print(&json!({ "url": url, "vkey": vkey }), |out| {
            writeln!(
                out,
                "Listening on {url}\nAdd this to the signer's config.toml, then run `sealtrail down` there:\n"
            )?;
            writeln!(out, "[[signer.witness]]\nurl = {url:?}\nvkey = {:?}", vkey.to_string())
        })?;
        sealtrail_witness::serve(witness, listener, warn)?;
        Ok(ExitCode::SUCCESS)
    }
}

impl Serve {
    fn logs(&self) -> anyhow::Result<Vec<VerifierKey>> {
        let mut logs = self.log.clone();
        for path in &self.trust {
            logs.extend(read_trust(path)?.logs);
        }
        ensure!(logs.iter().all(|log| log.role() == Role::Log), "`--log` takes a log's key, not a witness's");
        if logs.is_empty() {
            warn(
                "no log is named, so this witness cosigns nothing; give `--trust FILE` from `sealtrail trust -o FILE`",
            );
        }
        Ok(logs)
    }
}
