//! The RPC as a bare client meets it: resends, counters, and input that is wrong.

use sealtrail_protocol::frame::MAX_FRAME_BYTES;
use sealtrail_sandbox::{Rpc, merged};
use serde_json::json;

use super::*;

/// A connection, and the members that name a new run.
fn registered(signer: &Signer) -> (Rpc, Value) {
    let mut rpc = Rpc::connect(signer.sandbox.socket()).unwrap();
    let run = rpc.call(&json!({ "method": "register_run", "agent": { "name": "bare" } })).unwrap();
    (rpc, json!({ "run_id": run["run_id"], "run_token": run["run_token"] }))
}

fn decide(run: &Value, request_id: &str, client_seq: u64) -> Value {
    let call =
        json!({ "method": "decide", "tool_call_id": "c", "tool": "lookup", "args_source": "parsed", "args": {} });
    merged(&merged(run, call), json!({ "request_id": request_id, "stream": "s", "client_seq": client_seq }))
}

fn gaps(signer: &Signer, run: &Value) -> Vec<Value> {
    let events = signer.events(run["run_id"].as_str().unwrap()).into_iter();
    events.filter(|event| event["type"] == "capture.gap").map(|gap| gap["data"]["kind"].clone()).collect()
}

#[test]
fn a_resent_request_gets_its_first_answer_even_after_a_crash() {
    let signer = Signer::start();
    let (mut rpc, run) = registered(&signer);
    let first = rpc.call(&decide(&run, "r1", 0)).unwrap();
    signer.crash_and_restart();
    let mut rpc = Rpc::connect(signer.sandbox.socket()).unwrap();
    assert_eq!(rpc.call(&decide(&run, "r1", 0)).unwrap(), first);
    assert_eq!(
        rpc.call(&merged(&decide(&run, "r1", 0), json!({ "tool": "other" }))).unwrap()["error"]["code"],
        "conflict"
    );
    assert_eq!(rpc.call(&decide(&run, "r2", 0)).unwrap()["error"]["code"], "client_seq_reused");
    assert_eq!(rpc.call(&decide(&run, "r3", 1)).unwrap()["run_seq"], 2);
}

#[test]
fn lost_events_and_changed_state_are_signed_gaps() {
    let signer = Signer::start();
    let (mut rpc, run) = registered(&signer);
    rpc.call(&decide(&run, "r1", 3)).unwrap();
    let digest = |digit: &str| format!("sha256:{}", digit.repeat(64));
    for (found, written) in [(None, "1"), (Some("1"), "2"), (Some("9"), "3")] {
        let write = json!({ "method": "state_write", "key": "k", "prev_digest": found.map(digest), "value_digest": digest(written) });
        assert!(rpc.call(&merged(&run, write)).unwrap()["run_seq"].is_u64());
    }
    rpc.call(&merged(&run, json!({ "method": "close_run", "last_client_seq": [{ "stream": "s", "client_seq": 4 }] })))
        .unwrap();
    assert_eq!(gaps(&signer, &run), ["client_counter_gap", "state_tamper", "client_counter_gap"]);
}

#[test]
fn bad_frames_get_a_named_error_and_the_connection_goes_on() {
    let signer = Signer::start();
    let (mut rpc, run) = registered(&signer);
    let deep = format!(r#"{{"method":"register_run","agent":{}{}}}"#, "[".repeat(200_000), "]".repeat(200_000));
    let bad: [&[u8]; 7] = [
        b"",
        b"[]",
        b"{",
        b"\xff\xfe",
        br#"{"method":7}"#,
        br#"{"method":"status","method":"hello"}"#,
        deep.as_bytes(),
    ];
    for frame in bad {
        assert_eq!(rpc.exchange(&[frame, b"\n"].concat()).unwrap()["error"]["code"], "invalid_request");
    }
    let unserved = rpc.call(&json!({ "method": "why_finding" })).unwrap();
    assert_eq!(
        unserved["error"],
        json!({ "code": "forbidden", "message": "this signer does not serve `why_finding`" })
    );
    assert_eq!(rpc.call(&decide(&run, "r1", 0)).unwrap()["decision"], "allow");
}

#[test]
fn no_mutation_of_a_request_crashes_the_signer_or_spoils_its_log() {
    let signer = Signer::start();
    let (mut rpc, run) = registered(&signer);
    let mut seed = 0x5ea1_u64;
    let mut below = |bound: usize| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) as usize % bound
    };
    let pieces = ["\"", "{", "}", "[", ",", ":", "\\", "\\ud800", "1e999", "-1", "null", "é", "18446744073709551616"];
    for turn in 0..1500 {
        let mut frame = decide(&run, &format!("r{turn}"), turn).to_string().into_bytes();
        let at = below(frame.len() - 2);
        frame.splice(at..at + below(3), pieces[below(pieces.len())].bytes());
        let answer = rpc.exchange(&[&frame[..], b"\n"].concat()).unwrap();
        assert!(
            answer["decision"].is_string()
                || answer["error"]["code"].as_str().is_some_and(|code| code != "unavailable"),
            "{answer}"
        );
    }
    signer.sandbox.json(&["signer", "fsck"]);
}

#[test]
fn stuck_and_oversized_clients_hold_up_nobody() {
    let signer = Signer::start();
    let connect = || Rpc::connect(signer.sandbox.socket()).unwrap();
    let (mut half_sent, mut never_reads) = (connect(), connect());
    half_sent.send(br#"{"method":"#).unwrap();
    never_reads.send(&b"{\"method\":\"hello\"}\n".repeat(2000)).unwrap();
    assert_eq!(connect().exchange(&vec![b' '; MAX_FRAME_BYTES]).unwrap()["error"]["code"], "quota_exceeded");
    permitted(&signer.run("agent"), &call("lookup", "{}"));
}

#[test]
fn an_allow_is_confirmed_only_for_its_own_call_and_only_until_a_halt() {
    let signer = Signer::start();
    for (change, halts, is_confirmed) in [
        (json!({}), false, true),
        (json!({ "args": { "more": 1 } }), false, false),
        (json!({ "tool_call_id": "other" }), false, false),
        (json!({ "attempt": 1 }), false, false),
        (json!({}), true, false),
    ] {
        let (mut rpc, run) = registered(&signer);
        assert_eq!(rpc.call(&decide(&run, "r", 0)).unwrap()["decision"], "allow");
        if halts {
            signer.sandbox.json(&["halt", "--all", "--reason", "a loop"]);
        }
        let call = json!({ "method": "approval_consume", "tool_call_id": "c", "tool": "lookup", "args_source": "parsed", "args": {} });
        assert_eq!(rpc.call(&merged(&merged(&run, call), change.clone())).unwrap()["ok"], is_confirmed, "{change}");
    }
}
