//! The policy in force, reloaded when its file changes.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::RwLock;
use sealtrail_evidence::Hash;
use sealtrail_policy::Policy;

pub struct Policies {
    file: PathBuf,
    loaded: RwLock<Option<(FileVersion, Arc<Loaded>)>>,
}

/// A file that cannot be read denies every call: the last good rules could be looser than the ones meant.
pub enum Loaded {
    Readable { policy: Box<Policy>, hash: Hash },
    Broken { cause: String },
}

/// Inode, size and change time, or `None` for no file.
type FileVersion = Option<(u64, u64, i64, i64)>;

impl Policies {
    pub fn new(file: PathBuf) -> Self {
        Self { file, loaded: RwLock::default() }
    }

    /// Looks at the file on every call, so that a saved rule holds for the very next one.
    pub fn current(&self) -> Arc<Loaded> {
        let version = self.file.metadata().ok().map(|file| (file.ino(), file.size(), file.ctime(), file.ctime_nsec()));
        if let Some((_, loaded)) = self.loaded.read().as_ref().filter(|(seen, _)| *seen == version) {
            return Arc::clone(loaded);
        }
        let loaded = Arc::new(match Policy::load(&self.file) {
            Ok(policy) => Loaded::Readable { hash: Hash(policy.hash()), policy: Box::new(policy) },
            Err(error) => Loaded::Broken { cause: error.to_string() },
        });
        if is_settled(version) {
            *self.loaded.write() = Some((version, Arc::clone(&loaded)));
        }
        loaded
    }
}

/// File times tick coarsely, so a file that changed this instant could change again and look the same.
fn is_settled(version: FileVersion) -> bool {
    let changed = version.and_then(|(_, _, seconds, nanos)| jiff::Timestamp::new(seconds, nanos as i32).ok());
    changed.is_none_or(|changed| jiff::Timestamp::now().duration_since(changed).as_millis().abs() > 20)
}
