//! `witness serve`, and a signer that gathers its cosignatures.

use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::process::{Child, Stdio};

use sealtrail_evidence::SigningKey;
use sealtrail_evidence::note::{Role, VerifierKey};
use sealtrail_sandbox::eventually;

use super::*;
use crate::sandbox;

struct Witness {
    process: Child,
    home: Sandbox,
}

impl Witness {
    /// Starts one for the sandbox's log, and has its signer use it.
    fn of(signer: &Sandbox) -> Self {
        let (home, trust) = (sandbox(), signer.json(&["trust"]));
        let args =
            ["--json", "witness", "serve", "--listen", "127.0.0.1:0", "--log", trust["logs"][0].as_str().unwrap()];
        let mut witness = Self { process: home.command(&args).stdout(Stdio::piped()).spawn().unwrap(), home };
        let ready = BufReader::new(witness.process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let ready: Value = serde_json::from_str(&ready).unwrap();
        configure(signer, &ready["url"], &ready["vkey"]);
        witness
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn configure(signer: &Sandbox, url: &Value, vkey: &Value) {
    signer.write(
        "sealtrail/config.toml",
        format!("[[signer.witness]]\nurl = {url}\nvkey = {vkey}\nclass = \"customer\"\n"),
    );
    signer.json(&["down"]);
}

fn assurance(sandbox: &Sandbox) -> String {
    verify(sandbox, &["--json"]).exits(0).json()["assurance"].as_str().unwrap().to_owned()
}

#[test]
fn runs_and_run_sets_are_witnessed_and_a_lost_witness_fails_only_later_runs() {
    let sandbox = sandbox();
    let witness = Witness::of(&sandbox);
    let first = finished_run(&sandbox);
    export(&sandbox, &["--run-set"]);
    let between = jiff::Timestamp::now().to_string();
    let second = finished_run(&sandbox);
    assert_eq!(run_ids(&export(&sandbox, &["--since", &between])), [&second]);
    assert!(assurance(&sandbox).starts_with("witnessed"));

    drop(witness);
    let late = finished_run(&sandbox);
    assert!(export(&sandbox, &[&late])["warnings"][0].as_str().unwrap().contains("did not cosign"));
    assert!(verify(&sandbox, &[]).exits(1).stdout.contains("[FAIL] witness quorum"));
    export(&sandbox, &[&first]);
    assert!(assurance(&sandbox).starts_with("witnessed"));
}

#[test]
fn checkpoints_reach_the_witness_with_no_export() {
    let sandbox = sandbox();
    let witness = Witness::of(&sandbox);
    finished_run(&sandbox);
    eventually("a cosigned checkpoint", || witness.home.files_holding("sealtrail.local/").pop());
}

#[test]
fn calls_go_through_while_a_witness_hangs() {
    let (sandbox, silent) = (sandbox(), TcpListener::bind("127.0.0.1:0").unwrap());
    let vkey = VerifierKey::new("silent", Role::Witness, SigningKey::from_seed([1; 32]).public());
    configure(&sandbox, &json!(format!("http://{}", silent.local_addr().unwrap())), &json!(vkey));
    let first = finished_run(&sandbox);
    std::thread::scope(|scope| {
        let exported = scope.spawn(|| export(&sandbox, &[&first]));
        let _unanswered = silent.accept().unwrap();
        finished_run(&sandbox);
        assert!(exported.join().unwrap()["warnings"][0].as_str().unwrap().contains("`silent` did not cosign"));
    });
}

#[test]
fn an_embedded_store_that_was_restored_serves_but_its_witness_objects() {
    let sandbox = crate::embedded_sandbox();
    let _witness = Witness::of(&sandbox);
    let kept = finished_run(&sandbox);
    export(&sandbox, &[&kept]);
    let [store, backup] = ["sealtrail/signer/store.db", "backup.db"].map(|file| sandbox.path(file));
    rusqlite::Connection::open(&store).unwrap().execute("VACUUM INTO ?", [backup.to_str()]).unwrap();
    let [.., lost] = [(); 4].map(|()| finished_run(&sandbox));
    export(&sandbox, &[&lost]);

    sandbox.json(&["down"]);
    ["-wal", "-shm"].iter().for_each(|end| drop(std::fs::remove_file(format!("{}{end}", store.display()))));
    std::fs::copy(backup, store).unwrap();
    sandbox.json(&["signer", "fsck"]);
    sandbox.run(&["explain", &lost]).exits(1);
    export(&sandbox, &[&kept]);
    assert!(assurance(&sandbox).starts_with("witnessed"));
    let later = finished_run(&sandbox);
    assert!(export(&sandbox, &[&later])["warnings"][0].as_str().unwrap().contains("rolled back"));
}
