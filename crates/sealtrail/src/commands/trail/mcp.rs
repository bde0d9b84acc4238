//! `sealtrail mcp`

use std::path::PathBuf;

use sealtrail_capture::http::Listener;
use sealtrail_capture::mcp::explain_tool::ExplainTool;
use sealtrail_capture::mcp::server::{Server, TrailTools};
use sealtrail_capture::mcp::{http, wire};
use sealtrail_protocol::Home;
use sealtrail_trail::Logs;

use super::mark::{Log, OUR_NAME};
use crate::output::{Outcome, Output, answer};

#[derive(clap::Args)]
pub struct Mcp {
    /// The server's name, which its entries carry
    #[arg(long, default_value = OUR_NAME)]
    name: String,
    #[command(flatten)]
    log: Log,
    /// Another log, or a folder of logs, to answer from; repeat for more
    #[arg(long, value_name = "PATH")]
    read: Vec<PathBuf>,
    /// Answer from every log under the home and ./data too. The logs of --read then need not exist yet
    #[arg(long)]
    read_all: bool,
    /// Serve streamable HTTP here instead of stdio
    #[arg(long, value_name = "HOST:PORT")]
    listen: Option<String>,
}

impl Mcp {
    pub fn run(self, output: Output) -> Outcome {
        let home = Home::from_env()?;
        let writer = self.log.writer(&home, &self.name)?;
        let also_read = match self.read_all {
            true => self.read.into_iter().map(Logs::file).fold(Logs::all(home.root()), Logs::and),
            false => Logs::at(&self.read)?,
        };
        let explain = ExplainTool::new(&home, Logs::file(writer.path()).and(also_read.clone()));
        let server = Server::new(TrailTools::new(&home, writer, also_read)).with(explain);
        let handler = move |request: &wire::Message| server.answer(request);
        match self.listen {
            None => wire::serve_lines(handler)?,
            Some(address) => {
                let listener = Listener::bind(&address)?;
                output.listening(&http::url(&listener))?;
                http::serve(listener, handler)?;
            }
        }
        answer(true)
    }
}
