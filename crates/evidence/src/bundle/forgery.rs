//! Changes a bundle as a careful forger would, to show that the verifier notices.

use std::io::{self, Cursor};

use super::{BundleReader, BundleWriter};

/// A copy in whose records `from` reads `to`. Its zip checksums and manifest match the change.
pub fn forge(bundle: &[u8], from: &str, to: &str) -> io::Result<Vec<u8>> {
    let mut reader = BundleReader::open(Cursor::new(bundle)).map_err(io::Error::other)?;
    let mut writer = BundleWriter::new(Vec::new());
    for name in reader.names_in("") {
        let mut content = reader.read(&name).map_err(io::Error::other)?;
        if name.starts_with("runs/") {
            content = String::from_utf8_lossy(&content).replace(from, to).into_bytes();
        }
        writer.file(&name, &content).map_err(io::Error::other)?;
    }
    writer.close().map_err(io::Error::other)
}
