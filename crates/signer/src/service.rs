//! The signer as a process: one for each home, from taking its lock to a clean stop.

use std::fs::{File, TryLockError};
use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use sealtrail_evidence::Hash;
use sealtrail_evidence::event::{Gap, GapKind};
use sealtrail_platform::files::create_private_dir;
use sealtrail_platform::{Signal, host_name, process, socket};
use sealtrail_protocol::{ConfigError, Home, RpcError};
use serde::{Deserialize, Serialize};

use crate::index::Index;
use crate::log::{Draft, Log, SINGLETON, Txn};
use crate::monitor::Monitor;
use crate::policies::Policies;
use crate::store::{Fact, StoreError};
use crate::transport::Listeners;
use crate::upkeep::{Activity, TICK, Upkeep, finish_closing_runs};
use crate::{Config, Signer, storage};

/// How long a signer that is stopping may keep the next one waiting.
const HANDOVER: Duration = Duration::from_secs(15);
const LAST_ANSWERS: Duration = Duration::from_millis(200);

pub struct Service {
    signer: Arc<Signer>,
    listeners: Listeners,
    _lock: File,
}

#[derive(Debug, thiserror::Error)]
pub enum ServiceError {
    #[error("a signer already runs on `{}`; `sealtrail down` stops it", .0.display())]
    AlreadyRunning(PathBuf),
    #[error("cannot listen on `{address}`: {cause}")]
    Listen { address: String, cause: String },
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Write(#[from] RpcError),
}

/// Present from a start until a clean stop, so the next start can tell a crash.
#[derive(Deserialize, Serialize)]
struct Running {
    since: String,
}

impl Fact for Running {
    const SPACE: &'static str = "running";
}

impl Service {
    /// Returns once the signer answers.
    pub fn start(home: Home, config: Config) -> Result<Self, ServiceError> {
        let lock = take_lock(&home)?;
        let (store, keys) = storage::open(&home, &config, true)?;
        let config = Arc::new(config);
        let signer = Arc::new(Signer {
            log: Log::new(store, keys, Arc::clone(&config)),
            policies: Policies::new(home.policy_file()),
            index: Index::new(home.cache_dir().join("signer-index.db")),
            activity: Activity::default(),
            monitor: Monitor::default(),
            home,
            config,
        });
        let mut listeners = Listeners::bind(&signer)?;
        stop_on_signals(&signer).map_err(|error| StoreError(format!("cannot handle signals: {error}")))?;
        // This sync also covers whatever a killed signer had written but not synced.
        let instance = instance(&signer);
        signer.log.write_to(0, None, move |txn| note_start(txn, &instance))?;
        // After the first log, whose key the others take.
        for log in signer.log.store.log_numbers().skip(1) {
            signer.log.write_to(log, None, |txn| txn.signer_run().and_then(|_| txn.checkpoint()))?;
        }
        listeners.serve(&signer);
        crate::witness::start(&signer);
        Ok(Self { signer, listeners, _lock: lock })
    }

    /// The configured ones, then the home's own socket.
    pub fn addresses(&self) -> &[String] {
        self.listeners.addresses()
    }

    /// Serves until told to stop or, if it `may_exit_when_idle`, until nobody has used it for long.
    pub fn run(self, may_exit_when_idle: bool) -> Result<(), ServiceError> {
        let Self { signer, listeners, _lock } = self;
        let mut upkeep = Upkeep::start(&signer);
        // A signer that others reach over the network cannot be started by them.
        let may_exit_when_idle = may_exit_when_idle && signer.config.listen.is_empty();
        let (mut requests, mut quiet_since) = (None, Instant::now());
        while signer.activity.rest(TICK) && signer.home.socket().exists() && signer.home.signer_dir().exists() {
            upkeep.tick(&signer);
            let now = signer.activity.requests_if_quiet();
            if now.is_none() || now != requests {
                (requests, quiet_since) = (now, Instant::now());
            } else if may_exit_when_idle && quiet_since.elapsed() >= signer.config.exit_when_idle_for {
                break;
            }
        }
        signer.monitor.drain();
        drop(listeners);
        signer.log.stop(|txn| note_stop(txn, &instance(&signer)))?;
        signer.log.store.tidy();
        signer.index.close();
        // Those whose records are committed are about to be told so.
        let deadline = Instant::now() + LAST_ANSWERS;
        while signer.activity.requests_if_quiet().is_none() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }
}

/// Whether no signer holds this home, not even one that is still stopping.
pub fn is_stopped(home: &Home) -> bool {
    File::open(lock_file(home)).map_or(true, |lock| lock.try_lock().is_ok())
}

fn lock_file(home: &Home) -> PathBuf {
    home.signer_dir().join("signer.lock")
}

pub(crate) fn take_lock(home: &Home) -> Result<File, ServiceError> {
    let path = lock_file(home);
    let unusable = |error: io::Error| StoreError::file(&path, error);
    let lock = create_private_dir(&home.signer_dir()).and_then(|()| File::create(&path)).map_err(unusable)?;
    let deadline = Instant::now() + HANDOVER;
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(lock),
            Err(TryLockError::Error(error)) => return Err(unusable(error).into()),
            Err(TryLockError::WouldBlock) if socket::connect(&home.socket()).is_ok() || Instant::now() > deadline => {
                return Err(ServiceError::AlreadyRunning(home.root().to_owned()));
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(2)),
        }
    }
}

fn stop_on_signals(signer: &Arc<Signer>) -> io::Result<()> {
    let signer = Arc::clone(signer);
    process::survive_size_limit()?;
    process::on_signals(&[Signal::HANG_UP, Signal::INTERRUPT, Signal::TERMINATE], move |_| signer.activity.stop())
}

/// Which of a fleet's signers this is, the same after a restart.
fn instance(signer: &Signer) -> String {
    let (host, home) = (host_name(), signer.home.root().display());
    match signer.log.store.is_fleet() {
        true => Hash::of(format!("{host:?} {home}").as_bytes()).hex(),
        false => SINGLETON.to_owned(),
    }
}

fn note_start(txn: &mut Txn<'_>, instance: &str) -> crate::Result<()> {
    let run = txn.signer_run()?;
    if let Some(Running { since }) = txn.fact(instance)? {
        let gap =
            Gap::new(GapKind::SignerUnavailable, format!("the signer that started at {since} did not stop cleanly"));
        txn.append(&run, Draft::gap(Gap { tenant_level: true, ..gap }))?;
    }
    txn.put(instance, &Running { since: txn.ts().to_owned() })?;
    txn.checkpoint().map(drop)
}

fn note_stop(txn: &mut Txn<'_>, instance: &str) -> crate::Result<()> {
    // In a fleet, a result can still come through another signer.
    if !txn.log.store.is_fleet() {
        finish_closing_runs(txn);
    }
    txn.remove::<Running>(instance);
    txn.in_each_log(Txn::checkpoint).map(drop)
}
