//! Reads a bundle's files as streams, and notes each one that differs from the manifest.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use flate2::Crc;
use flate2::bufread::DeflateDecoder;
use sha2::{Digest, Sha256};

use super::zip::{self, Entry, require};
use super::{FORMAT, MANIFEST};
use crate::Hash;
use crate::json::{Document, Json};

/// The newest version of the format that this verifier implements.
const VERSION: [u32; 3] = [1, 4, 2];

/// Far above a manifest that lists the most files that a bundle may hold.
const MAX_MANIFEST_BYTES: u32 = 8 << 20;

pub(crate) struct BundleReader<R> {
    source: R,
    files: BTreeMap<String, File>,
    /// Files that the manifest lists and the bundle lacks.
    missing: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum ReadError {
    #[error(transparent)]
    Unusable(#[from] io::Error),
    #[error("needs a verifier of format {0}")]
    Newer(String),
    #[error("`{0}` is missing")]
    Missing(String),
}

struct File {
    entry: Entry,
    /// The digest in the manifest, and the true one once the file has been read.
    listed: Option<String>,
    found: Option<Hash>,
}

impl<R: Read + Seek> BundleReader<R> {
    pub fn open(mut source: R) -> Result<Self, ReadError> {
        let mut files = BTreeMap::new();
        for entry in zip::entries(&mut source)? {
            require(!files.contains_key(&entry.name), || format!("`{}` appears twice", entry.name))?;
            files.insert(entry.name.clone(), File { entry, listed: None, found: None });
        }
        let has_manifest = files.get(MANIFEST).is_some_and(|file| file.entry.size <= MAX_MANIFEST_BYTES);
        require(has_manifest, || format!("it has no `{MANIFEST}` of a usable size"))?;
        let mut reader = Self { source, files, missing: Vec::new() };
        let manifest = reader.read(MANIFEST)?;
        reader.files.remove(MANIFEST);
        let manifest =
            Document::parse(&manifest).map_err(|error| io::Error::other(format!("`{MANIFEST}`: {error}")))?;
        check_version(manifest.root())?;
        for (name, digest) in manifest.root().get("files").members() {
            match reader.files.get_mut(name) {
                Some(file) => file.listed = digest.as_str().map(str::to_owned),
                None => reader.missing.push(name.to_owned()),
            }
        }
        Ok(reader)
    }

    pub fn has(&self, name: &str) -> bool {
        self.files.contains_key(name)
    }

    /// The files in a folder, in order of name.
    pub fn names_in(&self, folder: &str) -> Vec<String> {
        self.files.keys().filter(|name| name.starts_with(folder)).cloned().collect()
    }

    pub fn unread(&self) -> Vec<String> {
        self.files.iter().filter(|(_, file)| file.found.is_none()).map(|(name, _)| name.clone()).collect()
    }

    pub fn read(&mut self, name: &str) -> Result<Vec<u8>, ReadError> {
        let mut bytes = Vec::with_capacity(self.files.get(name).map_or(0, |file| file.entry.size as usize + 1));
        self.stream(name, |content| content.read_to_end(&mut bytes))?.0?;
        Ok(bytes)
    }

    pub fn digest(&mut self, name: &str) -> Result<Hash, ReadError> {
        self.stream(name, |_| ()).map(|((), digest)| digest)
    }

    /// Lets `consume` read as much as it likes, then reads the rest: damage to the zip outranks what it found.
    pub fn stream<T>(&mut self, name: &str, consume: impl FnOnce(&mut dyn Read) -> T) -> Result<(T, Hash), ReadError> {
        let file = self.files.get_mut(name).ok_or_else(|| ReadError::Missing(name.to_owned()))?;
        let entry = &file.entry;
        self.source.seek(SeekFrom::Start(entry.data_offset()))?;
        let mut packed = BufReader::with_capacity(64 << 10, self.source.by_ref().take(entry.packed_size.into()));
        let unpacked: Box<dyn Read> =
            if entry.deflated { Box::new(DeflateDecoder::new(&mut packed)) } else { Box::new(&mut packed) };
        // One byte more than it claims is enough to catch a file that lies about its size.
        let mut content = Measured::new(unpacked.take(u64::from(entry.size) + 1));
        let consumed = consume(&mut content);
        let digest = content.finish(entry);
        let digest = digest.filter(|_| packed.fill_buf().is_ok_and(|rest| rest.is_empty()));
        let digest = digest.ok_or_else(|| io::Error::other(format!("the zip data of `{name}` is damaged")))?;
        file.found = Some(digest);
        Ok((consumed, digest))
    }

    /// How the files that were read so far, and the names of all, differ from the manifest.
    pub fn differences(&self) -> impl Iterator<Item = String> {
        let present = self.files.iter().filter_map(|(name, file)| match (&file.listed, file.found) {
            (None, _) => Some(format!("`{name}` is not listed")),
            (Some(listed), Some(found)) if *listed != found.hex() => Some(format!("`{name}` was changed")),
            _ => None,
        });
        present.chain(self.missing.iter().map(|name| format!("`{name}` is missing")))
    }
}

fn check_version(manifest: Json<'_>) -> Result<(), ReadError> {
    let format = manifest.get("format").as_str().unwrap_or_default();
    let generation = format.strip_prefix("tracekit.bundle.v").and_then(|number| number.parse::<u32>().ok());
    if let Some(newer @ 3..) = generation {
        return Err(ReadError::Newer(format!("v{newer}")));
    }
    require(format == FORMAT, || format!("its format is not `{FORMAT}`"))?;
    let needed = manifest.get("verifier_min_version").as_str().unwrap_or_default();
    let number = |part: &str| part.parse().ok().filter(|_| part.len() <= 9 && !part.starts_with('+'));
    let numbers = needed.split('.').map(number).collect::<Option<Vec<u32>>>().filter(|numbers| numbers.len() <= 3);
    let numbers = numbers.ok_or_else(|| io::Error::other("its `verifier_min_version` is not a version number"))?;
    if numbers[..] > VERSION[..] { Err(ReadError::Newer(needed.to_owned())) } else { Ok(()) }
}

/// Takes the size, checksum and digest of what is read through it.
struct Measured<R> {
    inner: R,
    crc: Crc,
    digest: Sha256,
    failed: bool,
}

impl<R: Read> Measured<R> {
    fn new(inner: R) -> Self {
        Self { inner, crc: Crc::new(), digest: Sha256::new(), failed: false }
    }

    fn finish(mut self, entry: &Entry) -> Option<Hash> {
        io::copy(&mut BufReader::with_capacity(64 << 10, &mut self), &mut io::sink()).ok()?;
        let is_whole = !self.failed && (self.crc.amount(), self.crc.sum()) == (entry.size, entry.crc);
        is_whole.then(|| Hash(self.digest.finalize().into()))
    }
}

impl<R: Read> Read for Measured<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer).inspect_err(|_| self.failed = true)?;
        self.crc.update(&buffer[..count]);
        self.digest.update(&buffer[..count]);
        Ok(count)
    }
}
