//! What a witness must never forget: its key, and the last checkpoint that it cosigned for each log.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use sealtrail_evidence::note::{Checkpoint, Note};
use sealtrail_evidence::{Hash, SigningKey};
use sealtrail_platform::StagedFile;
use sealtrail_platform::files::create_private_dir;
use sealtrail_protocol::random;
use serde::{Deserialize, Serialize};

use crate::WitnessError;

const FORMAT_VERSION: u32 = 1;

pub struct State {
    folder: PathBuf,
    _lock: File,
}

#[derive(Deserialize, Serialize)]
struct Saved {
    version: u32,
    #[serde(default)]
    note: String,
}

impl State {
    pub fn open(folder: &Path) -> Result<Self, WitnessError> {
        let lock = create_private_dir(folder).and_then(|()| File::create(folder.join("lock"))).map_err(at(folder))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { folder: folder.to_owned(), _lock: lock }),
            Err(TryLockError::WouldBlock) => Err(WitnessError::Busy(folder.to_owned())),
            Err(TryLockError::Error(cause)) => Err(at(folder)(cause)),
        }
    }

    /// Made on first use.
    pub fn key(&self) -> Result<SigningKey, WitnessError> {
        let path = self.folder.join("witness.key");
        if !path.try_exists().map_err(at(&path))? {
            replace(&path, &random::<32>())?;
        }
        let seed =
            fs::read(&path).and_then(|seed| seed.try_into().map_err(|_| io::Error::other("it is not 32 bytes long")));
        seed.map(SigningKey::from_seed).map_err(at(&path))
    }

    pub fn last(&self, origin: &str) -> Result<Option<Checkpoint>, WitnessError> {
        let path = self.file_of(origin);
        match fs::read(&path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => read.and_then(|bytes| checkpoint_in(&bytes)).map(Some).map_err(at(&path)),
        }
    }

    pub fn save(&self, origin: &str, note: &str) -> Result<(), WitnessError> {
        let (path, saved) = (self.file_of(origin), Saved { version: FORMAT_VERSION, note: note.to_owned() });
        replace(&path, &serde_json::to_vec(&saved).map_err(|error| at(&path)(error.into()))?)
    }

    fn file_of(&self, origin: &str) -> PathBuf {
        self.folder.join(format!("{}.json", Hash::of(origin.as_bytes()).hex()))
    }
}

fn checkpoint_in(bytes: &[u8]) -> io::Result<Checkpoint> {
    let Saved { version, note } = serde_json::from_slice(bytes)?;
    if version > FORMAT_VERSION {
        return Err(io::Error::other("a newer release wrote it; upgrade Sealtrail"));
    }
    Note::parse(note.as_bytes()).map(|note| note.checkpoint).map_err(io::Error::other)
}

fn replace(path: &Path, bytes: &[u8]) -> Result<(), WitnessError> {
    StagedFile::holding(path, bytes).and_then(StagedFile::commit).map_err(at(path))
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> WitnessError {
    move |cause| WitnessError::State { path: path.to_owned(), cause }
}
