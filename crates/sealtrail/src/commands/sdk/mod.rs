//! `sealtrail sdk`: the companion process of an SDK, which does all that the SDK would otherwise have to repeat.
//!
//! It prints the path of a private socket, and serves it until stdin closes. A line `{"sdk": METHOD, "params": …}`
//! is answered here. Any other line is a request for the signer, and is relayed over whatever transport that needs.

mod embedded;
mod reads;
mod runs;
mod trail;

use std::io::{self, BufReader, Write};
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use sealtrail_platform::files::create_private_dir;
use sealtrail_platform::socket::{LONGEST_PATH, Listener, Stream};
use sealtrail_platform::{Access, Signal, process};
use sealtrail_protocol::frame::{self, MAX_FRAME_BYTES};
use sealtrail_protocol::messages::WaitForApproval;
use sealtrail_protocol::{Client, ClientError, Request};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};
use tempfile::TempDir;

use self::runs::{Incompatible, OwnedRuns};
use self::trail::Trails;
use crate::output::{Outcome, answer};

#[derive(clap::Args)]
pub struct Sdk {}

#[derive(Default)]
struct Companion {
    signer: OnceLock<Client>,
    owned_runs: OwnedRuns,
    trails: Trails,
}

#[derive(Deserialize)]
struct Line<'a> {
    sdk: Option<String>,
    #[serde(borrow)]
    params: Option<&'a RawValue>,
    #[serde(default)]
    timeout_ms: u64,
}

impl Sdk {
    pub fn run(self) -> Outcome {
        // A signal to the whole process group must leave this one to close the application's run.
        process::on_signals(&[Signal::HANG_UP, Signal::INTERRUPT, Signal::TERMINATE], drop)?;
        let has_room = std::env::temp_dir().as_os_str().len() < LONGEST_PATH - 35;
        let folder =
            if has_room { TempDir::with_prefix("sealtrail-") } else { TempDir::with_prefix_in("sealtrail-", "/tmp") };
        let folder = folder.context("cannot make a temporary folder; set TMPDIR to a writable one")?;
        let socket = folder.path().join("own").join("sdk.sock");
        create_private_dir(&socket.with_file_name(""))?;
        let (listener, companion) = (Listener::bind(&socket, Access::Owner)?, Arc::new(Companion::default()));
        writeln!(io::stdout(), "{}", socket.display())?;

        let serving = Arc::clone(&companion);
        thread::spawn(move || {
            thread::scope(|scope| {
                for stream in listener.incoming().flatten() {
                    let (listener, companion) = (&listener, &serving);
                    let serve = move || listener.identify(&stream).and_then(|_| companion.serve(&stream));
                    let _ = thread::Builder::new().spawn_scoped(scope, serve);
                }
            })
        });
        io::copy(&mut io::stdin(), &mut io::sink())?;
        companion.close_owned_runs();
        answer(true)
    }
}

impl Companion {
    fn serve(&self, mut stream: &Stream) -> io::Result<()> {
        let (mut reader, mut line) = (BufReader::new(stream), Vec::new());
        loop {
            frame::read_line(&mut reader, &mut line, MAX_FRAME_BYTES)?;
            stream.write_all(&match self.answer(&line) {
                Ok(result) => frame::to_line(&result),
                Err(error) => {
                    frame::to_line(&json!({ "error": { "code": code(&error), "message": error.to_string() } }))
                }
            }?)?;
        }
    }

    fn answer(&self, line: &[u8]) -> Result<Box<RawValue>> {
        let Line { sdk, params, timeout_ms } = serde_json::from_slice(line).map_err(invalid)?;
        let Some((method, params)) = sdk.zip(params) else {
            let waits: Duration = WaitForApproval { timeout_ms, ..WaitForApproval::default() }.waits();
            return Ok(self.signer()?.send_line(line, waits)?);
        };
        match method.as_str() {
            "locate" => Ok(to_raw_value(&runs::locate(self.signer()?)?)?),
            "register" => with(params, |run| runs::register(self.signer()?, &self.owned_runs, run)),
            "close_owned_runs" => Ok(to_raw_value(&self.close_owned_runs())?),
            "admit" => with(params, |call| Ok(runs::admit(self.signer()?, call))),
            "report_admitted" => with(params, |run| runs::report_admitted(self.signer()?, &run)),
            "words" => with(params, |stopped| Ok(runs::words(stopped))),
            "tool_uses" => with(params, |asks| Ok(runs::tool_uses(asks))),
            "digest" => with(params, |value| reads::digest(&value)),
            "explain" => with(params, |query| reads::explain(self.signer()?, query)),
            "batch_seal" => with(params, |sealing| reads::seal_batch(self.signer()?, sealing)),
            "batch_status" => with(params, |run: String| Ok(sealtrail_batch::status(self.signer()?, &run)?)),
            "trail" => with(params, |request| self.trails.answer(&request)),
            other => bail!("there is no method `{other}`; use the SDK and the binary of one release"),
        }
    }

    /// Not made before it is needed, since TRAIL logs work without a signer.
    fn signer(&self) -> Result<&Client> {
        match self.signer.get() {
            Some(signer) => Ok(signer),
            None => Ok(Client::from_env().map(|signer| self.signer.get_or_init(|| signer))?),
        }
    }

    /// How many it closed.
    fn close_owned_runs(&self) -> usize {
        self.signer.get().map_or(0, |signer| self.owned_runs.close(signer))
    }
}

fn with<P: DeserializeOwned, R: Serialize>(
    params: &RawValue,
    method: impl FnOnce(P) -> Result<R>,
) -> Result<Box<RawValue>> {
    Ok(to_raw_value(&method(serde_json::from_str(params.get()).map_err(invalid)?)?)?)
}

fn invalid(cause: serde_json::Error) -> ClientError {
    frame::invalid(cause).into()
}

/// `unreachable`, `incompatible`, the signer's own code, or none.
fn code(error: &anyhow::Error) -> serde_json::Value {
    let in_batch = || match error.downcast_ref()? {
        sealtrail_batch::Error::Signer(error) => Some(error),
        _ => None,
    };
    match error.downcast_ref().or_else(in_batch) {
        Some(ClientError::Unreachable { .. }) => json!("unreachable"),
        None if error.is::<Incompatible>() => json!("incompatible"),
        error => json!(error.and_then(ClientError::code)),
    }
}
