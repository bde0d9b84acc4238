//! A runner's claim on its batch: a file lock, which the system drops however the runner ends.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::PathBuf;

use sealtrail_evidence::event::RunId;
use sealtrail_platform::files::create_private_dir;
use sealtrail_protocol::Home;

use crate::Error;

pub struct Claim {
    path: PathBuf,
    _lock: File,
}

impl Claim {
    pub fn new(home: &Home, run: &RunId) -> Result<Self, Error> {
        let path = path(home, run);
        let file = create_private_dir(&path.with_file_name("")).and_then(|()| File::create(&path));
        Self::lock(file.map_err(Error::at(&path))?, path, run)
    }

    /// The claim of a runner that died. `None` if the batch had no runner in this home, or it ended in order.
    pub fn take_over(home: &Home, run: &RunId) -> Result<Option<Self>, Error> {
        let path = path(home, run);
        match File::open(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            file => Self::lock(file.map_err(Error::at(&path))?, path, run).map(Some),
        }
    }

    /// Once the batch is closed. Until then the file stays, as the sign that a runner here had the batch.
    pub fn release(self) {
        let _ = fs::remove_file(&self.path);
    }

    fn lock(file: File, path: PathBuf, run: &RunId) -> Result<Self, Error> {
        match file.try_lock() {
            Ok(()) => Ok(Self { path, _lock: file }),
            Err(TryLockError::WouldBlock) => Err(Error::RunnerLives(run.clone())),
            Err(TryLockError::Error(cause)) => Err(Error::File { path, cause }),
        }
    }
}

fn path(home: &Home, run: &RunId) -> PathBuf {
    home.root().join("batches").join(format!("{run}.lock"))
}
