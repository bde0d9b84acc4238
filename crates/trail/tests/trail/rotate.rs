//! Rotation, gzip and retention lose nothing that they should keep.

use std::fs::{self, File};
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, SystemTime};

use flate2::write::GzEncoder;
use sealtrail_trail::{Cursor, Error, Filter, Settings};

use crate::{Server, plain, post};

const MARCH_2026: Duration = Duration::from_secs(1_773_500_000);

fn rotating(bytes: u64, gzip: bool) -> Settings {
    Settings { rotate_bytes: bytes.try_into().unwrap(), gzip, ..Settings::default() }
}

fn packed(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Default::default());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn set_written(server: &Server, name: &str, time: SystemTime) {
    File::options().append(true).open(server.file(name)).unwrap().set_modified(time).unwrap();
}

#[test]
fn a_month_can_have_many_files_and_what_they_hold_is_still_used() {
    let server = Server::new();
    let writer = server.writer(rotating(1, true));
    for id in 0..12 {
        writer.append(post(id)).unwrap();
        set_written(&server, "trail.jsonl", SystemTime::UNIX_EPOCH + MARCH_2026);
    }
    let names = server.names();
    assert_eq!(names[0], "trail.2026-03.10.jsonl.gz");
    assert_eq!(names[9..], ["trail.2026-03.9.jsonl.gz", "trail.2026-03.jsonl.gz", "trail.jsonl"]);
    assert_eq!(server.all_ids(), (0..12).map(|id| format!("a:b:{id}")).collect::<Vec<_>>());
    assert!(server.reader().is_used("a:b:0", None).unwrap());
}

#[test]
fn a_crash_at_any_step_of_a_rotation_leaves_each_entry_once() {
    let (old, rotated, gzipped) = (plain(1), "trail.2026-03.jsonl", "trail.2026-03.jsonl.gz");
    let steps: [&[(&str, &[u8])]; 4] = [
        &[(rotated, old.as_bytes())],
        &[(rotated, old.as_bytes()), ("trail.jsonl", b""), ("trail.jsonl.packing", &packed(&old)[..20])],
        &[(rotated, old.as_bytes()), ("trail.jsonl", b""), (gzipped, &packed(&old))],
        &[("trail.jsonl", b""), (gzipped, &packed(&old))],
    ];
    for files in steps {
        let server = Server::new();
        files.iter().for_each(|(name, content)| server.put(name, content));
        assert_eq!(server.all_ids(), ["a:b:1"]);
        (2..4).for_each(|id| drop(server.writer(rotating(1, true)).append(post(id)).unwrap()));
        assert_eq!(server.all_ids(), ["a:b:1", "a:b:2", "a:b:3"]);
        assert_eq!(server.names().iter().filter(|name| !name.ends_with(".gz")).collect::<Vec<_>>(), ["trail.jsonl"]);
    }
}

#[test]
fn other_writers_rotated_files_are_included() {
    let server = Server::holding(plain(5));
    server.put("trail.2026-03.jsonl.gz", packed(&plain(1)));
    server.put("trail.2026-03.jsonl", plain(2));
    server.put("trail.jsonl.2.gz", packed(&plain(3)));
    server.put("trail.jsonl.1", plain(4));
    server.put("trail.jsonl.bak", plain(5));
    assert_eq!(server.all_ids(), ["a:b:1", "a:b:2", "a:b:3", "a:b:4", "a:b:5"]);
}

#[test]
fn a_damaged_gzip_file_is_an_error_and_not_a_shorter_history() {
    let server = Server::holding(plain(2));
    server.put("trail.2026-03.jsonl.gz", &packed(&plain(1))[..40]);
    assert!(server.reader().is_used("a:b:1", None).unwrap_err().to_string().contains("trail.2026-03.jsonl.gz"));
    assert_eq!(server.reader().check().unwrap()[0].kind, "unreadable-file");
}

#[test]
fn old_files_are_deleted_only_if_retention_is_set() {
    for (retention_days, ids) in [(None, 4), (90.try_into().ok(), 3)] {
        let server = Server::holding(plain(3));
        for (name, id, days) in [("trail.2026-01.jsonl", 1, 91), ("trail.2026-02.jsonl", 2, 89)] {
            server.put(name, plain(id));
            set_written(&server, name, SystemTime::now() - Duration::from_hours(24 * days));
        }
        server.writer(Settings { retention_days, ..rotating(1, true) }).append(post(4)).unwrap();
        assert_eq!(server.all_ids().len(), ids);
    }
}

#[test]
fn a_reader_and_a_cursor_miss_and_repeat_nothing_while_writers_rotate() {
    let (server, acknowledged) = (Server::holding(""), AtomicUsize::new(0));
    let (reader, mut cursor, mut followed) = (server.reader(), Cursor::default(), Vec::new());
    std::thread::scope(|scope| {
        let write = |thread| {
            let writer = server.writer(rotating(2000, true));
            for id in 0..60 {
                writer.append(post(format!("{thread}-{id}"))).unwrap();
                acknowledged.fetch_add(1, Ordering::SeqCst);
            }
        };
        let writers = [0, 1, 2].map(|thread| scope.spawn(move || write(thread)));
        let mut is_last_round = false;
        while !is_last_round {
            is_last_round = writers.iter().all(|writer| writer.is_finished());
            let least = acknowledged.load(Ordering::SeqCst) as u64;
            let stats = reader.stats(&Filter::default(), None).unwrap();
            assert!(stats.total_entries >= least && stats.unique_content_ids == stats.total_entries, "{stats:?}");
            let keep = |entries: Vec<sealtrail_trail::Entry>, _: &Cursor| {
                followed.extend(entries.into_iter().map(|entry| entry.content_id));
                Ok::<_, Error>(())
            };
            reader.read_new(&mut cursor, 7, keep).unwrap();
        }
    });
    assert_eq!((followed.len(), &followed), (180, &server.all_ids()));
}

#[test]
fn a_linked_log_rotates_where_it_really_is() {
    let server = Server::new();
    server.put("real/trail.jsonl", plain(1));
    std::os::unix::fs::symlink("real/trail.jsonl", server.file("trail.jsonl")).unwrap();
    server.writer(rotating(1, false)).append(post(2)).unwrap();
    assert_eq!(server.all_ids(), ["a:b:1", "a:b:2"]);
    assert_eq!(fs::read_dir(server.file("real")).unwrap().count(), 2);
}
