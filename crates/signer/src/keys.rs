//! The private keys, each in a file of its own and never in the store.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use sealtrail_evidence::{Commitment, Hash, SigningKey, hmac, registry};
use sealtrail_platform::StagedFile;
use sealtrail_platform::files::create_private_dir;
use sealtrail_protocol::random;

use crate::store::StoreError;

pub struct Keys {
    folder: PathBuf,
    /// Signs checkpoints, and never changes: trust files pin it.
    pub log: SigningKey,
    /// Everything that is keyed for the whole signer derives from this.
    secret: [u8; 32],
}

impl Keys {
    /// Missing keys are made only for a new log. Under a new key, an old log would look forged.
    pub fn open(folder: &Path, is_new_log: bool) -> Result<Self, StoreError> {
        let read = |name: &str| {
            let path = folder.join(name);
            if is_new_log && !path.exists() {
                write_seed(&path, &random()).map_err(|error| StoreError::file(&path, error))?;
            }
            read_seed(&path)
        };
        Ok(Self {
            folder: folder.to_owned(),
            log: SigningKey::from_seed(read("log.key")?),
            secret: read("secret.key")?,
        })
    }

    pub fn record_key(&self, kid: &Hash) -> Result<SigningKey, StoreError> {
        read_seed(&self.record_key_file(kid)).map(SigningKey::from_seed)
    }

    /// On disk before it signs anything.
    pub fn new_record_key(&self) -> Result<SigningKey, StoreError> {
        let seed = random();
        let key = SigningKey::from_seed(seed);
        let path = self.record_key_file(&key.kid());
        write_seed(&path, &seed).map_err(|error| StoreError::file(&path, error))?;
        Ok(key)
    }

    pub fn destroy_record_key(&self, kid: &Hash) -> io::Result<()> {
        fs::remove_file(self.record_key_file(kid))
    }

    /// Refuses a folder that has other keys under the same names.
    pub fn copy_to(&self, folder: &Path) -> Result<(), StoreError> {
        let files = fs::read_dir(&self.folder).map_err(|error| StoreError::file(&self.folder, error))?;
        for file in files.flatten().filter(|file| file.path().extension().is_some_and(|kind| kind == "key")) {
            let (seed, copy) = (read_seed(&file.path())?, folder.join(file.file_name()));
            write_seed(&copy, &seed).map_err(|error| StoreError::file(&copy, error))?;
            if read_seed(&copy)? != seed {
                return Err(StoreError::file(&copy, "it is another log's key; name an empty folder"));
            }
        }
        Ok(())
    }

    pub fn tenant_salt(&self, tenant: &str) -> [u8; 32] {
        registry::tenant_salt(&self.keyed("registry", &[]).0, tenant)
    }

    /// A digest of `parts` that only this signer can compute, apart for each `purpose`.
    pub fn keyed(&self, purpose: &str, parts: &[&[u8]]) -> Commitment {
        let mut message = purpose.as_bytes().to_vec();
        for part in parts {
            message.extend((part.len() as u64).to_be_bytes());
            message.extend(*part);
        }
        Commitment(hmac(&self.secret, &message))
    }

    fn record_key_file(&self, kid: &Hash) -> PathBuf {
        self.folder.join(format!("record-{}.key", &kid.hex()[..16]))
    }
}

fn read_seed(path: &Path) -> Result<[u8; 32], StoreError> {
    let seed =
        fs::read(path).and_then(|bytes| bytes.try_into().map_err(|_| io::Error::other("it is not 32 bytes long")));
    seed.map_err(|error| StoreError::file(path, format_args!("{error}; restore it from a backup")))
}

/// Never replaces a key: of signers that start together on one folder, the first one's counts.
fn write_seed(path: &Path, seed: &[u8; 32]) -> io::Result<()> {
    create_private_dir(&path.with_file_name(""))?;
    StagedFile::holding(path, seed)?.commit_unless_present()
}
