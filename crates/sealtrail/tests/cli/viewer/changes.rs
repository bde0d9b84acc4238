//! Approving, resolving and halting from a page.

use sealtrail_protocol::messages::Once;
use serde_json::json;

use super::*;

#[test]
fn an_approval_shows_the_exact_call_and_lets_it_run() {
    let (sandbox, run) = with_run();
    let browser = Browser::open(&sandbox, &[]);
    (0..30).for_each(|step| assert!(make(&run, &call(&format!("look_up_{step}"), json!({})), Outcome::Ok)));
    let pulse = browser.sees("/pulse", &[]);
    let pay = call("pay", json!({ "cents": 9_007_199_254_740_995_u64, "to": "<script>ann\u{202e}\u{3164}" }));
    let approval = hold(&run, &pay);
    assert!(pulse.starts_with("0-") && browser.sees("/pulse", &[]).starts_with("1-"));
    browser.sees("/", &["Waits for approval", &approval]);

    let shown = ["9007199254740995", "&#60;script&#62;ann<mark>\\u{202e}</mark><mark>\\u{3164}</mark>", "2 invisible"];
    browser.sees(&approval, &shown);
    let html = browser.sees(&approval, &["second-person", "Money is leaving.", "look_up_29", "other calls"]);
    assert!(!html.contains('\u{202e}') && !html.contains("look_up_3<"));

    assert_eq!(browser.post(&approval, "decision=approve&reason=checked+the+order").header("location"), approval);
    assert!(make(&run, &pay, Outcome::Ok));
    browser.sees(&approval, &["Approved, and the call ran.", "checked the order"]);
    assert_eq!(browser.post(&approval, "decision=reject").status, 409);

    let refused = hold(&run, &call("pay", json!({ "cents": 1 })));
    browser.post(&refused, "decision=reject&reason=not+ours");
    browser.sees("/approvals", &["No call waits.", "rejected", "not ours"]);
}

#[test]
fn an_unknown_outcome_is_resolved() {
    let (sandbox, run) = with_run();
    let once = Some(Once { key: "order-7".into(), ..Once::default() });
    let ship = || Gate { once: once.clone(), ..call("ship", json!({})) };
    assert!(make(&run, &ship(), Outcome::Unknown) && !make(&run, &ship(), Outcome::Ok));
    let browser = Browser::open(&sandbox, &[]);
    browser.sees("/", &["Outcome unknown"]);
    browser.sees("/explain/order-7", &["Resolve the unknown outcome"]);
    let path = action(&browser.sees("/approvals", &["order-7"]), "/effects/");
    assert_eq!(browser.post(&path, "decision=not_done&reason=not+in+the+ledger").status, 303);
    assert!(make(&run, &ship(), Outcome::Ok));
}

#[test]
fn a_halt_stops_calls_until_it_is_lifted() {
    let (sandbox, run) = with_run();
    let browser = Browser::open(&sandbox, &[]);
    for unclear in ["scope=agent&name=&reason=x", "scope=all&name=shop&reason=x", "scope=agent&name=shop&reason=+"] {
        assert_eq!(browser.post("/halt", unclear).status, 400, "{unclear}");
    }
    assert!(make(&run, &call("read", json!({})), Outcome::Ok));
    browser.post("/halt", "scope=agent&name=shop&reason=runaway+loop");
    assert!(!make(&run, &call("read", json!({})), Outcome::Ok));
    browser.sees("/", &["Calls of the agent shop are denied", "runaway loop"]);
    browser.post(&action(&browser.sees("/approvals", &[]), "/resume"), "reason=fixed");
    assert!(make(&run, &call("read", json!({})), Outcome::Ok));
}

#[test]
fn an_open_page_does_not_start_a_signer_that_was_stopped() {
    let (sandbox, _) = with_run();
    let browser = Browser::open(&sandbox, &[]);
    sandbox.json(&["down"]);
    let headers = [("Host", &*browser.host), ("Cookie", &browser.cookie), ("sealtrail-live", "1")];
    let html = browser.send("GET /", &headers, "").text();
    assert!(html.contains("cannot be reached") && !html.contains("Nothing needs attention"), "{html}");
    sandbox.run(&["status"]).exits(1);
}

/// Where the form posts whose action starts like this.
fn action(html: &str, start: &str) -> String {
    let rest = html.split_once(&format!("action=\"{start}")).unwrap().1;
    format!("{start}{}", rest.split_once('"').unwrap().0.replace("&#38;", "&"))
}
