//! Starting, stopping and finding the signer.

use std::collections::HashSet;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;

use sealtrail_sandbox::Finished;

use super::*;
use crate::sandbox;

#[test]
fn twenty_clients_at_once_start_one_private_signer() {
    let sandbox = crate::embedded_sandbox();
    let pids: HashSet<_> = std::thread::scope(|scope| {
        let clients: Vec<_> = (0..20).map(|_| scope.spawn(|| sandbox.json(&["up"])["pid"].as_u64().unwrap())).collect();
        clients.into_iter().map(|client| client.join().unwrap()).collect()
    });
    assert_eq!(pids.len(), 1);
    for path in
        ["sealtrail", "sealtrail/signer/signer.sock", "sealtrail/signer/store.db", "sealtrail/signer/keys/log.key"]
    {
        assert_eq!(sandbox.path(path).metadata().unwrap().permissions().mode() & 0o077, 0, "{path}");
    }
}

#[test]
fn status_starts_nothing() {
    let sandbox = crate::embedded_sandbox();
    sandbox.run(&["status"]).exits(1);
    assert!(!sandbox.path("sealtrail").exists());
    sandbox.json(&["up"]);
    assert_eq!(sandbox.json(&["status"])["running"], true);
    assert!(sandbox.run(&["signer", "serve"]).exits(2).stderr.contains("already runs"));
    sandbox.run(&["doctor"]).exits(0);
    assert_eq!(sandbox.json(&["down"])["stopped"], true);
    sandbox.run(&["status"]).exits(1);
}

#[test]
fn a_signer_that_cannot_start_says_why_through_its_client() {
    let sandbox = sandbox();
    sandbox.write("sealtrail/config.toml", "[signer]\n\nlisten_on = 1");
    let said = sandbox.run(&["up"]).exits(2).stderr;
    assert!(said.contains("line 3") && said.contains("listen_on"), "{said}");
}

#[test]
fn a_named_signer_is_never_started() {
    let sandbox = crate::embedded_sandbox();
    let up = Finished::of(sandbox.command(&["up"]).env("SEALTRAIL_SIGNER", sandbox.path("absent.sock")), b"").exits(2);
    assert!(up.stderr.contains("absent.sock") && !sandbox.path("sealtrail/signer").exists(), "{up:?}");
}

#[test]
fn a_home_that_has_used_another_signer_never_falls_back_to_a_local_store() {
    let (elsewhere, sandbox) = (Signer::start(), sandbox());
    let client = Client::new(Home::at(sandbox.path("sealtrail")), Address::Unix(elsewhere.sandbox.socket()));
    Run::new(client, RegisterRun::new("agent", Source::Sdk)).key().unwrap();
    assert!(sandbox.run(&["up"]).exits(2).stderr.contains("has used the signer"));
}

#[test]
fn a_home_too_deep_for_a_socket_still_works() {
    let sandbox = sandbox();
    for command in ["up", "status", "down"] {
        Finished::of(sandbox.command(&[command]).env("SEALTRAIL_HOME", sandbox.path("deep".repeat(40))), b"").exits(0);
    }
}

#[test]
fn an_idle_signer_exits_and_only_a_crash_leaves_a_gap() {
    let signer = Signer::with("[signer]\nexit_when_idle_for = '100ms'", POLICY);
    eventually("the signer to exit", || sealtrail_signer::is_stopped(signer.client.home()).then_some(()));
    signer.sandbox.write("sealtrail/config.toml", "");
    signer.sandbox.json(&["up"]);
    signer.crash_and_restart();
    let kinds: Vec<_> = signer.events("tracekit/signer").iter().map(|event| event["type"].clone()).collect();
    assert_eq!(kinds, ["signer.epoch", "capture.gap"]);
}

#[test]
fn a_signer_from_an_older_release_is_asked_to_stop_and_replaced() {
    let sandbox = sandbox();
    std::fs::create_dir_all(sandbox.path("sealtrail/signer")).unwrap();
    let listener = UnixListener::bind(sandbox.socket()).unwrap();
    let older = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        drop(listener);
        let mut lines = BufReader::new(stream.try_clone().unwrap()).lines().skip(1);
        writeln!(stream, r#"{{"proto": [19, 19], "version": "0.0.1", "pid": 1}}"#).unwrap();
        lines.next().unwrap().unwrap()
    });
    assert_ne!(sandbox.json(&["up"])["pid"], 1);
    assert!(older.join().unwrap().contains("shutdown"));
}
