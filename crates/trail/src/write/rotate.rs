//! Renames a full file, then gzips and expires rotated ones. The caller holds the log's lock.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::Path;
use std::time::Duration;

use flate2::Compression;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use sealtrail_platform::Stamp;
use sealtrail_platform::files::{open_private, sync_folder_of};

use super::Settings;
use crate::error::if_present;
use crate::logs::{Part, names};

/// The new name has the month of the file's last write.
pub fn rename(active: &Path, file: &Stamp) -> io::Result<()> {
    let written = Timestamp::from_second(file.modified.0).map_err(io::Error::other)?;
    fs::rename(active, names::next(active, &written.strftime("%Y-%m").to_string())?)?;
    sync_folder_of(active)
}

/// Goes over all rotated files, so it also finishes what a crash interrupted.
pub fn tidy(active: &Path, settings: &Settings) -> io::Result<()> {
    if !settings.gzip && settings.retention_days.is_none() {
        return Ok(());
    }
    for path in names::rotated(active)? {
        let Some(file) = if_present(fs::metadata(&path))? else { continue };
        let age = file.modified()?.elapsed().unwrap_or_default();
        if settings.retention_days.is_some_and(|days| age > Duration::from_hours(24) * days.get()) {
            fs::remove_file(&path)?;
        } else if settings.gzip && !names::is_gzipped(&path) {
            gzip(&path, &file, active)?;
        }
    }
    Ok(())
}

fn gzip(plain: &Path, file: &Metadata, active: &Path) -> io::Result<()> {
    let packed = plain.with_added_extension("gz");
    if packed.exists() && !Part::is_packed_copy(&packed, plain)? {
        // Another writer used the name twice, and both files are history.
        return Ok(());
    }
    // Readers ignore this name, and the next rotation writes over what a crash leaves in it.
    let unfinished = active.with_added_extension("packing");
    let output = open_private(File::options().write(true).create(true).truncate(true), &unfinished)?;
    let mut encoder = GzEncoder::new(output, Compression::new(3));
    io::copy(&mut File::open(plain)?, &mut encoder)?;
    let output = encoder.finish()?;
    output.set_modified(file.modified()?)?;
    output.sync_all()?;
    // While both exist, readers see that they are one and read the plain file.
    fs::rename(unfinished, &packed)?;
    sync_folder_of(&packed)?;
    fs::remove_file(plain)
}
