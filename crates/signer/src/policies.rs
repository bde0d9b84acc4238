//! The policy in force, reloaded when its file changes.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::RwLock;
use sealtrail_evidence::Hash;
use sealtrail_platform::Stamp;
use sealtrail_policy::Policy;

pub struct Policies {
    file: PathBuf,
    /// With the stamp of the file, if there was one.
    loaded: RwLock<Option<(Option<Stamp>, Arc<Loaded>)>>,
}

/// A file that cannot be read denies every call: the last good rules could be looser than the ones meant.
pub enum Loaded {
    Readable { policy: Box<Policy>, hash: Hash },
    Broken { cause: String },
}

impl Policies {
    pub fn new(file: PathBuf) -> Self {
        Self { file, loaded: RwLock::default() }
    }

    /// Looks at the file on every call, so that a saved rule holds for the very next one.
    pub fn current(&self) -> Arc<Loaded> {
        let version = Stamp::at(&self.file).ok();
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
fn is_settled(version: Option<Stamp>) -> bool {
    let changed =
        version.and_then(|Stamp { changed: (seconds, nanos), .. }| jiff::Timestamp::new(seconds, nanos as i32).ok());
    changed.is_none_or(|changed| jiff::Timestamp::now().duration_since(changed).as_millis().abs() > 20)
}
