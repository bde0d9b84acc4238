//! `sealtrail gateway`

use sealtrail_capture::gateway::{Config, Gateway};
use sealtrail_protocol::Client;

use crate::output::{Outcome, Output, answer, warn};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Relay a model provider's API, and sign each exchange
    Gateway(Arguments),
}

#[derive(clap::Args)]
pub struct Arguments {
    /// OpenAI or a compatible server: what precedes /v1/…, such as https://api.openai.com
    #[arg(long, value_name = "URL")]
    openai: Option<String>,
    /// Anthropic or a compatible server: what precedes /v1/…, such as https://api.anthropic.com
    #[arg(long, value_name = "URL")]
    anthropic: Option<String>,
    /// Where clients connect; port 0 picks a free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:7380")]
    listen: String,
}

impl Command {
    pub fn run(self, output: Output) -> Outcome {
        let Self::Gateway(args) = self;
        let client = Client::from_env()?;
        let gateway = Gateway::new(Config::load(client.home(), args.openai, args.anthropic)?, client, warn)?;
        let listener = gateway.listen(&args.listen)?;
        let url = listener.origin();
        let settings = gateway.base_urls(&url).join("\n  export ");
        gateway.serve(listener, || {
            output.print(&serde_json::json!({ "url": url }), |out| {
                writeln!(out, "Listening on {url}\nWhere the agent runs:\n  export {settings}")
            })
        })?;
        answer(true)
    }
}
