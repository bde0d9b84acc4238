//! `sealtrail view`

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use sealtrail_capture::http::Listener;
use sealtrail_protocol::Client;
use sealtrail_story::shipping;
use sealtrail_trail::{Logs, Reader};
use sealtrail_viewer::{Bundle, PublicUrl, Records, Source, Viewer};

use super::evidence::read_trust;
use crate::output::{Outcome, Output, answer, warn};

/// A fixed port keeps links good from one day to the next.
const USUAL_PORT: &str = "7325";

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Serve web pages on which to read stories, answer approvals, and see what was posted
    View(View),
}

#[derive(clap::Args)]
pub struct View {
    /// One FILE.tkb to show with its verdict, or TRAIL logs and folders to read besides the usual ones
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Another TRAIL log, or a folder of logs, to read; repeat for more
    #[arg(long, value_name = "PATH")]
    read: Vec<PathBuf>,
    /// The keys that you believe. Without it, a bundle can fail but never verify
    #[arg(long, value_name = "FILE")]
    trust: Option<PathBuf>,
    /// Where to listen [default: 127.0.0.1:7325, or a free port if that is taken]
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,
    /// Where browsers reach it, if that is a name of this machine or a proxy in front of it
    #[arg(long, value_name = "URL")]
    public_url: Option<PublicUrl>,
}

impl Command {
    pub fn run(self, output: Output) -> Outcome {
        let Self::View(view) = self;
        let source = view.source()?;
        let listener = match &view.listen {
            Some(address) => Listener::bind_anywhere(address)?,
            None => Listener::bind(USUAL_PORT).or_else(|_| Listener::bind("0"))?,
        };
        if !listener.address().ip().is_loopback() {
            warn("the viewer speaks plain HTTP, so whoever can read this network's traffic can sign in as you");
        }
        let viewer = Viewer::new(source, listener, view.public_url);
        let url = viewer.url();
        output.print(&serde_json::json!({ "url": url }), |out| {
            writeln!(out, "Open {url}\nWhoever has this link is signed in as you, until you stop this with Ctrl-C.")
        })?;
        viewer.serve()?;
        answer(true)
    }
}

impl View {
    fn source(&self) -> anyhow::Result<Source> {
        let paths = [&self.paths[..], &self.read].concat();
        let is_bundle = |path: &PathBuf| path.extension().is_some_and(|kind| kind.eq_ignore_ascii_case("tkb"));
        if self.trust.is_some() || paths.iter().any(is_bundle) {
            ensure!(paths.len() == 1, "a bundle is shown alone: `sealtrail view FILE.tkb [--trust FILE]`");
            return self.bundle(&paths[0]);
        }
        let signer = Client::from_env()?;
        let named = Logs::at(&paths)?.and(shipping::copies(signer.home()));
        let reader = |logs| Reader::new(logs).with_index(signer.home().cache_dir());
        let (logs, named_logs) = (reader(Logs::usual(signer.home().root()).and(named.clone())), reader(named));
        if !paths.is_empty() {
            named_logs.doubts()?.iter().for_each(warn);
        }
        Ok(Source::Records(Box::new(Records { signer, logs, named_logs })))
    }

    fn bundle(&self, path: &Path) -> anyhow::Result<Source> {
        let trust = self.trust.as_deref().map(read_trust).transpose()?;
        let file = File::open(path).with_context(|| format!("cannot read `{}`", path.display()))?;
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Ok(Source::Bundle(Box::new(Bundle::open(name, file, trust.as_ref()))))
    }
}
