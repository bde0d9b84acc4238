//! Carries TRAIL logs between machines: into the signer's store, and from there to `shipped/` in a reader's home.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use sealtrail_evidence::Hash;
use sealtrail_platform::files::{self, create_private_dir};
use sealtrail_platform::{canonicalize, host_name};
use sealtrail_protocol::messages::{ListShipped, ReadShipped, ShipEntries, ShippedLog, is_shipped_name};
use sealtrail_protocol::{Client, ClientError, ErrorCode, Home};
use sealtrail_text::redact_json;
use sealtrail_trail::{Cursor, Entry, Logs, Reader};

const ENTRIES_A_SHIPMENT: usize = 2000;
/// In the folder of a log that this home ships, and so reads in the original.
const OWN: &str = "own";

#[derive(Debug, thiserror::Error)]
pub enum ShippingError {
    #[error("another process ships `{}` too; stop one of them", .0.display())]
    Overtaken(PathBuf),
    #[error("cannot keep the copies of shipped logs: {0}")]
    Copy(#[from] io::Error),
    #[error(transparent)]
    Log(#[from] sealtrail_trail::Error),
    #[error(transparent)]
    Signer(#[from] ClientError),
}

fn folder(home: &Home) -> PathBuf {
    home.root().join("shipped")
}

/// Sends what the store lacks of each log, and gives the number of entries.
pub fn ship(signer: &Client, logs: &Logs) -> Result<usize, ShippingError> {
    let copies = canonicalize(folder(signer.home())).ok();
    let is_copy = |path: &PathBuf| copies.as_ref().is_some_and(|copies| path.starts_with(copies));
    logs.find()?.iter().filter(|path| !is_copy(path)).map(|path| ship_one(signer, path)).sum()
}

/// The logs that a story draws on: the usual ones, fresh copies of the shipped ones, and `more`.
pub fn with_usual_logs(signer: &Client, more: &[PathBuf]) -> Result<Reader, ShippingError> {
    let (home, more) = (signer.home(), Logs::at(more)?);
    fetch(signer)?;
    Ok(Reader::new(Logs::usual(home.root()).and(copies(home)).and(more)).with_index(home.cache_dir()))
}

pub fn copies(home: &Home) -> Logs {
    Logs::under(folder(home))
}

/// Brings the copies of other machines' logs up to date. Whoever may not read them gets none.
pub fn fetch(signer: &Client) -> Result<(), ShippingError> {
    if !signer.may_have_records() {
        return Ok(());
    }
    match signer.call(&ListShipped {}) {
        Err(error) if error.code() == Some(ErrorCode::Forbidden) => Ok(()),
        listed => listed?.logs.iter().try_for_each(|log| fetch_one(signer, log)),
    }
}

fn ship_one(signer: &Client, path: &Path) -> Result<usize, ShippingError> {
    let name = Hash::of_parts(&[host_name().as_encoded_bytes(), path.as_os_str().as_encoded_bytes()]);
    // An entry that names no server belongs to the folder above `data`.
    let server =
        path.ancestors().skip(1).filter_map(|folder| folder.file_name()?.to_str()).find(|name| *name != "data");
    let server = server.filter(|name| is_shipped_name(name)).unwrap_or("server").to_owned();
    let nothing = ShipEntries { log: hex::encode(&name.0[..10]), server, ..ShipEntries::default() };
    let mut copy = signer.call(&nothing)?;
    let place = place_of(signer.home(), &copy);
    create_private_dir(&place)?;
    fs::write(place.join(OWN), "")?;

    let (mut cursor, mut count) = (serde_json::from_value(copy.cursor.take()).unwrap_or_default(), 0);
    Reader::new(Logs::file(path)).read_new(
        &mut cursor,
        ENTRIES_A_SHIPMENT,
        |entries: Vec<Entry>, cursor: &Cursor| {
            let lines: String =
                entries.iter().map(|entry| redact_json(&entry.json()).text.into_owned() + "\n").collect();
            let (end, cursor) = (copy.bytes + lines.len() as u64, serde_json::json!(cursor));
            copy = signer.call(&ShipEntries { at: copy.bytes, lines, cursor, ..nothing.clone() })?;
            count += entries.len();
            if copy.bytes == end { Ok(()) } else { Err(ShippingError::Overtaken(path.to_owned())) }
        },
    )?;
    Ok(count)
}

fn fetch_one(signer: &Client, log: &ShippedLog) -> Result<(), ShippingError> {
    let place = place_of(signer.home(), log);
    let path = place.join(&log.server).join("data/trail.jsonl");
    let is_current = path.metadata().is_ok_and(|copy| copy.len() == log.bytes);
    if is_current || place.join(OWN).exists() || !is_shipped_name(&log.server) {
        return Ok(());
    }
    create_private_dir(&path.with_file_name(""))?;
    let mut file = File::options().write(true).create(true).truncate(false).open(path)?;
    files::lock(&file)?;
    while let at = file.seek(SeekFrom::End(0))?
        && at < log.bytes
    {
        match signer.call(&ReadShipped { tenant: log.tenant.clone(), log: log.log.clone(), at })?.lines {
            lines if !lines.is_empty() => file.write_all(lines.as_bytes())?,
            _ if at == 0 => break,
            // A write was torn, so the copy ends in the middle of a shipment.
            _ => file.set_len(0)?,
        }
    }
    Ok(())
}

fn place_of(home: &Home, log: &ShippedLog) -> PathBuf {
    folder(home).join(hex::encode(&Hash::of(format!("{} {}", log.tenant, log.log).as_bytes()).0[..10]))
}
