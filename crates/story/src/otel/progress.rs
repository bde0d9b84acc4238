//! Remembers what an endpoint has accepted, so that no export sends it twice.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use sealtrail_evidence::Hash;
use sealtrail_platform::StagedFile;
use sealtrail_platform::files::create_private_dir;
use sealtrail_protocol::Home;
use sealtrail_trail::Cursor;
use serde::Deserialize;
use serde_json::{Value, json};

use super::signed::RunCursor;
use super::{Endpoint, Error};

const FORMAT: u64 = 1;

#[derive(Default, Deserialize)]
pub struct Cursors {
    pub trail: Cursor,
    pub runs: RunCursor,
}

/// While it lives, other exports to the endpoint wait.
pub struct Progress {
    path: PathBuf,
    _lock: File,
}

impl Progress {
    /// The file is named by a hash, as the URL may hold a key.
    pub fn lock(home: &Home, endpoint: &Endpoint) -> Result<Self, Error> {
        let folder = home.root().join("otel");
        let path = folder.join(hex::encode(&Hash::of(endpoint.url().as_bytes()).0[..16])).with_extension("json");
        let lock = create_private_dir(&folder).and_then(|()| File::create(path.with_extension("lock")));
        let lock = lock.and_then(|lock| lock.lock().map(|()| lock)).map_err(Error::at(&folder))?;
        Ok(Self { path, _lock: lock })
    }

    pub fn load(&self) -> Result<Cursors, Error> {
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Cursors::default()),
            bytes => bytes.map_err(Error::at(&self.path))?,
        };
        let stored = serde_json::from_slice::<Value>(&bytes).ok().filter(|stored| stored["format"] == FORMAT);
        let cursor = stored.and_then(|stored| serde_json::from_value(stored).ok());
        let problem = "it is damaged, or a newer Sealtrail wrote it; `--again` sends everything and replaces it";
        cursor.ok_or_else(|| Error::at(&self.path)(io::Error::other(problem)))
    }

    pub fn save(&self, trail: &Cursor, runs: &RunCursor) -> Result<(), Error> {
        let text = json!({ "format": FORMAT, "trail": trail, "runs": runs }).to_string();
        StagedFile::holding(&self.path, text.as_bytes()).and_then(StagedFile::commit).map_err(Error::at(&self.path))
    }
}
