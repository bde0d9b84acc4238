//! The store on disk: `fsck`, keys, versions and caches.

use super::*;

/// A stopped signer with one closed run of enough records to fill a block of positions.
fn filled() -> (Signer, String) {
    let signer = Signer::start();
    let run = signer.run("agent");
    std::thread::scope(|scope| {
        for _ in 0..10 {
            scope.spawn(|| (0..26).for_each(|_| finish(&run, &call("lookup", "{}"), Outcome::Ok, "{}")));
        }
    });
    let id = run.id().unwrap().0;
    run.close().unwrap();
    signer.sandbox.json(&["down"]);
    (signer, id)
}

fn tamper(signer: &Signer, sql: &str) {
    rusqlite::Connection::open(signer.sandbox.path("sealtrail/signer/store.db")).unwrap().execute_batch(sql).unwrap();
}

#[test]
fn fsck_names_what_was_changed() {
    let (signer, _) = filled();
    assert_eq!(signer.sandbox.json(&["signer", "fsck"])["records"], 524);
    let store = signer.sandbox.path("sealtrail/signer/store.db");
    let sound = std::fs::read(&store).unwrap();
    for (sql, problem) in [
        ("DELETE FROM records WHERE seq = 7", "record 7 is missing"),
        ("UPDATE records SET event = (SELECT event FROM records WHERE seq = 8) WHERE seq = 9", "record 9 does not"),
        ("DELETE FROM records WHERE seq > 520", "signs 524 records"),
        ("UPDATE leaves SET leaf = zeroblob(89) WHERE at = 1", "leaf 1"),
    ] {
        tamper(&signer, sql);
        let said = signer.sandbox.run(&["signer", "fsck"]).exits(1).stdout;
        assert!(said.contains(problem), "{sql}: {said}");
        std::fs::write(&store, &sound).unwrap();
    }
}

#[test]
fn a_damaged_run_harms_no_other() {
    let signer = Signer::start();
    let (damaged, sound) = (signer.run("agent"), signer.run("agent"));
    permitted(&damaged, &call("lookup", "{}"));
    (0..20).for_each(|_| drop(permitted(&sound, &call("lookup", "{}"))));
    signer.sandbox.json(&["down"]);
    tamper(&signer, "UPDATE records SET event = x'00' WHERE seq = 2");
    signer.sandbox.json(&["up"]);
    assert!(damaged.gate(&call("lookup", "{}")).unwrap_err().to_string().contains("fsck"));
    permitted(&sound, &call("lookup", "{}"));
}

#[test]
fn a_store_that_lost_its_last_records_is_not_written_on() {
    let (signer, _) = filled();
    tamper(&signer, "DELETE FROM records WHERE seq > 520");
    assert!(signer.sandbox.run(&["up"]).exits(2).stderr.contains("fsck"));
}

#[test]
fn a_store_from_a_newer_release_is_refused_untouched() {
    let signer = Signer::start();
    signer.sandbox.json(&["down"]);
    tamper(&signer, "PRAGMA user_version = 99");
    let bytes = || std::fs::read(signer.sandbox.path("sealtrail/signer/store.db")).unwrap();
    let before = bytes();
    assert!(signer.sandbox.run(&["up"]).exits(2).stderr.contains("upgrade Sealtrail"));
    assert!(bytes() == before);
}

#[test]
fn a_lost_key_is_never_replaced_silently() {
    let signer = Signer::start();
    signer.sandbox.json(&["down"]);
    std::fs::remove_file(signer.sandbox.path("sealtrail/signer/keys/log.key")).unwrap();
    assert!(signer.sandbox.run(&["up"]).exits(2).stderr.contains("log.key"));
}

#[test]
fn a_run_across_a_key_rotation_verifies() {
    let signer = Signer::start();
    let run = signer.run("agent");
    finish(&run, &call("lookup", "{}"), Outcome::Ok, "{}");
    signer.sandbox.json(&["signer", "rotate-key"]);
    signer.crash_and_restart();
    finish(&run, &call("lookup", "{}"), Outcome::Ok, "{}");
    let id = run.id().unwrap();
    run.close().unwrap();
    let (code, report) = signer.verify(&id);
    assert_eq!(code, Some(0), "{report}");
    signer.sandbox.json(&["signer", "fsck"]);
}

#[test]
fn a_damaged_index_is_rebuilt() {
    let (signer, id) = filled();
    signer.sandbox.write("sealtrail/cache/signer-index.db", "not a database".repeat(1000));
    signer.sandbox.json(&["up"]);
    // A fleet's signer leaves the run's final record to the end of its grace, even when it stops.
    if crate::fleet_database().is_some() {
        eventually("the whole run", || (signer.events(&id).len() == 523).then_some(()));
    }
    assert_eq!(signer.events(&id).len(), 523);
}
