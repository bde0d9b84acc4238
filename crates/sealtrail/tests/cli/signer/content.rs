//! The content store: redacted, bounded, and erasable.

use super::*;

const BOT_TOKEN: &str = "7312345678:AAH-dummy0dummy1dummy2dummy3dummy4du";

fn contents(signer: &Signer, run: &str) -> Vec<String> {
    signer.events(run).iter().filter_map(|event| event["content"].as_str().map(str::to_owned)).collect()
}

#[test]
fn a_secret_reaches_neither_a_file_nor_a_reader() {
    let signer = Signer::start();
    let run = signer.run("agent");
    let leaky = format!(r#"{{"url": "https://bots.example/bot{BOT_TOKEN}/send"}}"#);
    finish(&run, &Gate { content_id: Some(format!("news:{leaky}")), ..call("post", &leaky) }, Outcome::Error, &leaky);
    let events = Value::from(signer.events(&run.id().unwrap())).to_string();
    assert!(events.contains("bots.example") && !events.contains(BOT_TOKEN), "{events}");
    assert_eq!(signer.sandbox.files_holding(BOT_TOKEN), Vec::<std::path::PathBuf>::new());
}

#[test]
fn erasing_destroys_one_runs_content_and_secret_and_its_bundle_still_verifies() {
    let signer = Signer::start();
    let (run, other) = (signer.run("agent"), signer.run("agent"));
    finish(&run, &call("note", r#""private""#), Outcome::Ok, r#""reply""#);
    finish(&other, &call("note", r#""kept""#), Outcome::Ok, "1");
    let id = run.id().unwrap();
    assert_eq!(contents(&signer, &id), [r#""private""#, r#""reply""#]);
    let store = signer.sandbox.path("sealtrail/signer/store.db");
    let sql = "SELECT secret FROM secrets JOIN runs ON number = run WHERE run_id = ?";
    let secret: [u8; 32] =
        rusqlite::Connection::open(&store).unwrap().query_one(sql, [&*id], |row| row.get(0)).unwrap();

    assert_eq!(signer.sandbox.json(&["erase", &id])["items"], 2);
    for file in [store.clone(), store.with_extension("db-wal")] {
        assert!(!std::fs::read(file).unwrap().windows(32).any(|bytes| bytes == secret));
    }
    assert_eq!(contents(&signer, &id), Vec::<String>::new());
    assert_eq!(contents(&signer, &other.id().unwrap()), [r#""kept""#, "1"]);
    assert_eq!(signer.verify(&id).0, Some(0));
    permitted(&run, &call("note", "{}"));
}

#[test]
fn a_large_item_is_cut_and_the_oldest_go_when_the_store_is_full() {
    let signer = Signer::with("[signer.content]\nmax_item_bytes = 1000\nmax_total_bytes = 2500", POLICY);
    let run = signer.run("agent");
    for letter in ["a", "b", "c", "é"] {
        permitted(&run, &call("note", &format!(r#""{}""#, letter.repeat(2_000_000))));
    }
    signer.crash_and_restart();
    let kept = eventually("pruning", || Some(contents(&signer, &run.id().unwrap())).filter(|kept| kept.len() == 2));
    assert!(kept[0].contains("ccc") && kept[1].contains("ééé") && kept[1].len() < 1010);
}

#[test]
fn content_goes_with_age() {
    let signer = Signer::with("[signer.content]\nmax_age = '1s'", POLICY);
    let run = signer.run("agent");
    permitted(&run, &call("note", "{}"));
    eventually("pruning", || contents(&signer, &run.id().unwrap()).is_empty().then_some(()));
}
