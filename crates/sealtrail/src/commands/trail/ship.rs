//! `sealtrail trail ship`

use std::time::Duration;

use sealtrail_protocol::Client;
use sealtrail_story::shipping::ship;
use sealtrail_trail::Logs;

use super::Paths;
use crate::output::{Outcome, Output, answer, warn};
use crate::progress;

const PAUSE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Ship {
    #[command(flatten)]
    paths: Paths,
    /// Go on as the logs grow, also through an outage of the signer
    #[arg(short, long)]
    follow: bool,
}

impl Ship {
    pub fn run(self, output: Output) -> Outcome {
        let signer = Client::from_env()?;
        let logs = Logs::at_or_usual(&self.paths.paths, signer.home().root())?;
        let entries = progress::waiting("Shipping", || ship(&signer, &logs))?;
        output
            .print(&serde_json::json!({ "shipped": entries }), |out| writeln!(out, "Shipped {entries} new entries."))?;
        if !self.follow {
            return answer(true);
        }
        let mut was_failing = false;
        loop {
            std::thread::sleep(PAUSE);
            let error = ship(&signer, &logs).err();
            error.iter().filter(|_| !was_failing).for_each(warn);
            was_failing = error.is_some();
        }
    }
}
