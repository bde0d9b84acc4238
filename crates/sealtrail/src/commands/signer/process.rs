//! `up`, `down`, `status` and `signer serve`.

use std::io::{self, Write};
use std::time::{Duration, Instant};

use anyhow::ensure;
use sealtrail_protocol::client::Address;
use sealtrail_protocol::messages::{GetHealth, Health, Hello, Shutdown};
use sealtrail_protocol::{Client, ClientError, Home};
use sealtrail_signer::{Service, is_stopped};
use serde_json::json;

use super::halt::describe;
use super::store::Settings;
use crate::output::{Outcome, Output, answer};

const STATUS_TIMEOUT: Duration = Duration::from_secs(5);
const STOP_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Serve {
    #[command(flatten)]
    settings: Settings,
    /// Also listen here: a socket path, tcp://HOST:PORT or https://HOST:PORT
    #[arg(long, value_name = "ADDRESS")]
    listen: Vec<String>,
    /// Leave the terminal's session, and exit when idle. This is how a client starts it.
    #[arg(long, hide = true)]
    background: bool,
}

impl Serve {
    pub fn run(self, output: Output) -> Outcome {
        if self.background {
            // Ctrl-C at the client, or a host that kills the client's process group, must not reach it.
            sealtrail_platform::process::detach()?;
        }
        if output.is_json() {
            sealtrail_signer::log_as_json();
        }
        let (home, mut config) = self.settings.load()?;
        let scheme = if config.tls.is_some() { "https" } else { "tcp" };
        let with_scheme =
            |address: String| if address.contains('/') { address } else { format!("{scheme}://{address}") };
        config.listen.splice(..0, self.listen.into_iter().map(with_scheme));

        let service = Service::start(home, config)?;
        let addresses = service.addresses();
        let ready = json!({ "url": addresses.first(), "urls": addresses, "pid": std::process::id() });
        output.print(&ready, |out| addresses.iter().try_for_each(|address| writeln!(out, "Listening on {address}")))?;
        service.run(self.background)?;
        answer(true)
    }
}

pub fn up(output: Output) -> Outcome {
    let client = Client::from_env()?;
    let (pid, address) = (client.call(&Hello {})?.pid, client.address().to_string());
    output.print(&json!({ "signer": address, "pid": pid }), |out| {
        writeln!(out, "The signer runs on {address} (pid {pid}).")
    })?;
    answer(true)
}

pub fn down(output: Output) -> Outcome {
    let home = Home::from_env()?;
    let was_running = !is_stopped(&home);
    // Only this home's own signer is ours to stop, whichever one the environment names.
    let client =
        Client::new(home.clone(), Address::Personal(home.socket())).without_starting().with_timeout(STATUS_TIMEOUT);
    let deadline = Instant::now() + STOP_TIMEOUT;
    while !is_stopped(&home) {
        // It may exit before it answers, or still be starting, so the lock is what counts.
        let asked = client.call(&Shutdown {}).err().map_or_else(String::new, |error| format!(": {error}"));
        ensure!(Instant::now() < deadline, "the signer did not stop{asked}");
        std::thread::sleep(Duration::from_millis(2));
    }
    let said = if was_running { "The signer has stopped." } else { "No signer was running on this home." };
    output.print(&json!({ "stopped": was_running }), |out| writeln!(out, "{said}"))?;
    answer(true)
}

pub fn status(output: Output) -> Outcome {
    let client = Client::from_env()?.without_starting().with_timeout(STATUS_TIMEOUT);
    let address = client.address().to_string();
    match client.call(&GetHealth {}) {
        Ok(health) => {
            let mut status = serde_json::to_value(&health)?;
            (status["running"], status["signer"]) = (true.into(), address.as_str().into());
            output.print(&status, |out| write_health(out, &address, &health))?;
            answer(true)
        }
        Err(ClientError::Unreachable { cause, .. }) => {
            let said = match client.address() {
                Address::Personal(_) if is_stopped(client.home()) => {
                    "No signer is running. One starts when it is needed.".to_owned()
                }
                _ => format!("No signer answers on {address}: {cause}."),
            };
            output.print(&json!({ "running": false, "signer": address, "cause": cause }), |out| {
                writeln!(out, "{said}")
            })?;
            answer(false)
        }
        Err(error) => Err(error.into()),
    }
}

fn write_health(out: &mut dyn Write, address: &str, health: &Health) -> io::Result<()> {
    let kind = if health.shared { "shared" } else { "personal" };
    writeln!(out, "Signer     {kind}, version {}, pid {}, on {address}", health.version, health.pid)?;
    writeln!(out, "Records    {}", health.records)?;
    match (&health.policy_hash, &health.policy_error) {
        (Some(hash), _) => writeln!(out, "Policy     {}", &hash.hex()[..12])?,
        (None, error) => {
            writeln!(out, "Policy     unreadable, so every call is denied: {}", error.as_deref().unwrap_or_default())?
        }
    }
    health
        .store_error
        .iter()
        .try_for_each(|error| writeln!(out, "Store      failing, so every call is refused: {error}"))?;
    writeln!(out, "Approvals  {} waiting", health.waiting_approvals)?;
    writeln!(out, "Effects    {} with an unknown outcome", health.unknown_effects)?;
    health.halts.iter().try_for_each(|halt| writeln!(out, "Halted     {}", describe(halt)))
}
