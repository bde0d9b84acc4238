//! Reads a file of records in batches, so that memory stays flat and every core checks signatures.

use std::io::Read;

use rayon::prelude::*;

use super::Topic;
use super::findings::{Findings, Stop};
use super::keys::{Fault, Keys};
use super::record::{Record, parse_line};
use crate::bundle::MAX_LINE_BYTES;
use crate::json::Document;

const BATCH_BYTES: u64 = 1 << 20;
/// No signed record is shorter.
const MIN_LINE_BYTES: usize = 256;
/// How many records one thread takes at a time.
pub(super) const CHUNK: usize = 64;

/// Calls `each` with every record of a file, and with what is wrong with its hash or signature under `keys`.
/// A line that is no record ends the verification.
pub(super) fn each_record(
    name: &str,
    content: &mut dyn Read,
    keys: &Keys,
    findings: &mut Findings,
    mut each: impl FnMut(&Record<'_>, Option<Fault>, &mut Findings),
) -> Result<(), Stop> {
    let (mut buffer, mut number) = (Vec::new(), 0);
    while let Some(length) = next_batch(content, &mut buffer) {
        let lines = split_lines(&buffer[..length]);
        let documents: Vec<_> = lines.par_iter().with_min_len(CHUNK).map(|line| parse_line(line)).collect();
        let checked: Vec<_> = documents.par_chunks(CHUNK).map(|chunk| keys.check_all(read_all(chunk))).collect();
        for line in checked.iter().flatten() {
            number += 1;
            let unreadable = |why| findings.stop(Topic::Signatures, format_args!("{why} (line {number} of `{name}`)"));
            let (record, fault) = line.as_ref().map_err(unreadable)?;
            each(record, *fault, findings);
            findings.go_on()?;
        }
        let taken: usize = lines.iter().map(|line| line.len()).sum();
        buffer.drain(..taken);
    }
    Ok(())
}

fn read_all<'a>(documents: &'a [Result<Document<'a>, String>]) -> Vec<Result<Record<'a>, String>> {
    documents.iter().map(|document| Record::read(document.as_ref()?)).collect()
}

/// Tops up `buffer`, and says how much of it is ready: whole lines, or else what can never become one.
/// A read error ends the file here. The bundle's reader reports it.
fn next_batch(content: &mut dyn Read, buffer: &mut Vec<u8>) -> Option<usize> {
    loop {
        let is_last = content.take(BATCH_BYTES).read_to_end(buffer).ok()? == 0;
        match memchr::memrchr(b'\n', buffer) {
            Some(last) => return Some(last + 1),
            None if buffer.is_empty() => return None,
            None if is_last || buffer.len() > MAX_LINE_BYTES + 1 => return Some(buffer.len()),
            None => {}
        }
    }
}

/// The lines with their newlines, up to the first that is too short to be a record.
fn split_lines(mut batch: &[u8]) -> Vec<&[u8]> {
    let mut lines: Vec<&[u8]> = Vec::new();
    while !batch.is_empty() && lines.last().is_none_or(|line| line.len() >= MIN_LINE_BYTES) {
        let (line, rest) = batch.split_at(memchr::memchr(b'\n', batch).map_or(batch.len(), |end| end + 1));
        lines.push(line);
        batch = rest;
    }
    lines
}
