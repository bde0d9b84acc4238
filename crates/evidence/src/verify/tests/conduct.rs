//! Records that are properly signed, and show a signer breaking or keeping its rules.

use super::forge::TIME;
use super::*;

impl Forge {
    fn ask(&mut self, call: &str, edit: impl FnOnce(&mut Value)) -> &mut Self {
        let mut binding = json!({
            "v": 1, "approval_id": "apr", "tenant": "acme", "run_id": "run-1", "tool_call_id": call, "attempt": 0,
            "tool": "pay", "args_commitment": Commitment([1; 32]), "args_source": "parsed", "policy_hash": Hash::ZERO,
            "nonce": "0".repeat(32), "expires_at": TIME,
        });
        edit(&mut binding);
        let data = json!({
            "approval_id": "apr", "decision_id": format!("dec-{call}"), "policy_hash": Hash::ZERO, "rule_ids": [],
            "expires_at": TIME, "requester": "uid:1", "binding": binding,
            "binding_digest": Hash::of(&crate::json::to_canonical(&binding).unwrap()),
        });
        self.decide(call, "ask").add_with("approval.request", data, json!({"tool_call_id": call}))
    }

    fn answer(&mut self, decision: &str) -> &mut Self {
        let data = json!({
            "approval_id": "apr", "tool_use_id": "c", "decision": decision, "approver": "uid:1", "channel": "cli",
            "self_approved": true,
        });
        self.add("approval", data)
    }

    fn consume(&mut self, call: &str) -> &mut Self {
        self.add_with("approval.consumed", json!({"approval_id": "apr"}), json!({"tool_call_id": call}))
    }

    fn hold(&mut self, in_flight: &[&str]) -> &mut Self {
        let call = |call: &&str| json!({"run_id": "run-1", "tool_call_id": call, "decision_id": format!("dec-{call}")});
        let (scope, in_flight) =
            (json!({"kind": "run", "id": "run-1"}), in_flight.iter().map(call).collect::<Vec<_>>());
        self.add(
            "run.held",
            json!({"incident_id": "h", "scope": scope, "by": "o", "reason": "r", "in_flight": in_flight}),
        )
    }

    fn batch(&mut self, mut step: Value) -> &mut Self {
        (step["name"], step["kind"]) = ("sealtrail".into(), "batch".into());
        self.add("ext", step)
    }
}

fn approved() -> Forge {
    let mut forge = Forge::new();
    forge.ask("c", |_| ()).answer("approve");
    forge
}

#[test]
fn a_result_needs_an_allow_or_a_consumed_approval() {
    for report in [
        Forge::new().decide("c", "deny").complete("c").end().report(),
        Forge::new().complete("c").end().report(),
        Forge::new().decide("c", "allow").complete("c").complete("c").end().report(),
        approved().complete("c").end().report(),
        approved().consume("c").complete("c").decide("c", "ask").complete("c").end().report(),
    ] {
        assert_fails(&report, Topic::Calls, "call c was neither allowed nor approved");
    }
}

#[test]
fn an_approval_covers_only_the_arguments_that_were_asked_about() {
    let other_args = json!({"tool_call_id": "c", "args_commitment": Commitment([2; 32])});
    let report = approved().consume("c").decide_with("c", "ask", other_args).complete("c").end().report();
    assert_fails(&report, Topic::Calls, "neither allowed nor approved");
}

#[test]
fn a_result_that_the_signer_owns_up_to_is_a_warning() {
    let gap = json!({"kind": "executed_against_policy", "tool_use_id": "c", "reason": "ran after a deny"});
    assert_warns(
        &Forge::new().decide("c", "deny").complete("c").add("capture.gap", gap).end().report(),
        Topic::Unpermitted,
    );
}

#[test]
fn self_approval_bears_on_assurance_and_is_no_warning() {
    let report = approved().consume("c").complete("c").end().report();
    assert_clean(&report);
    assert!(report.assurance.to_string().contains("approvals: self"));
}

#[test]
fn an_approval_is_used_once_for_its_call_after_a_yes_and_in_time() {
    let late = json!({"tool_call_id": "c", "ts": "2027-01-04T10:05:00.000000Z"});
    for (report, words) in [
        (approved().consume("c").consume("c").report(), "used already"),
        (approved().consume("other").report(), "bound to another call"),
        (approved().add_with("approval.consumed", json!({"approval_id": "apr"}), late).report(), "had expired"),
        (Forge::new().ask("c", |_| ()).consume("c").report(), "had not been given"),
        (Forge::new().ask("c", |_| ()).answer("reject").answer("approve").consume("c").report(), "had not been given"),
        (Forge::new().consume("c").report(), "never requested"),
    ] {
        assert_fails(&report, Topic::Approvals, words);
    }
}

#[test]
fn a_binding_must_be_that_of_its_call() {
    let changes = [("tool", json!("read")), ("run_id", json!("run-2")), ("attempt", json!(1))];
    for (member, value) in changes.into_iter().chain([("args_commitment", json!(Commitment([2; 32])))]) {
        assert_fails(
            &Forge::new().ask("c", |binding| binding[member] = value).report(),
            Topic::Approvals,
            "its binding",
        );
    }
}

#[test]
fn open_runs_gaps_and_unknown_outcomes_are_warnings() {
    assert_warns(&Forge::new().report(), Topic::OpenRuns);
    assert_eq!(Forge::new().report().integrity.to_string(), "VERIFIED TO HEAD 0 (open)");
    assert_warns(&Forge::new().decide("c", "allow").end().report(), Topic::UnknownOutcomes);
    assert_warns(&approved().consume("c").end().report(), Topic::UnknownOutcomes);
    let gap = json!({"kind": "client_counter_gap", "reason": "2 events were lost"});
    assert_warns(&Forge::new().add("capture.gap", gap).end().report(), Topic::Gaps);
    assert_warns(&Forge::new().add("ext", json!({"name": "acme.note"})).end().report(), Topic::NotInterpreted);
}

#[test]
fn a_call_that_a_hook_allowed_may_have_been_declined_by_the_user() {
    assert_clean(&Forge::new().decide_with("c", "allow", json!({"source": "hook"})).end().report());
}

#[test]
fn only_calls_in_flight_go_on_during_a_halt() {
    let resumed = json!({"incident_id": "h", "by": "o", "person": "o", "held_by": []});
    let mut honoured = Forge::new();
    honoured.decide("a", "allow").hold(&["a"]).complete("a").decide("b", "deny").add("run.resumed", resumed);
    assert_clean(&honoured.decide("c", "allow").complete("c").end().report());
    assert_fails(&Forge::new().hold(&[]).decide("c", "allow").report(), Topic::Holds, "through a halt");
    assert_fails(&approved().hold(&[]).consume("c").report(), Topic::Holds, "during a halt");
}

#[test]
fn a_batch_is_recomputed_from_its_records() {
    let closed_as = |status: &str, failed: u32| {
        let mut forge = Forge::new();
        forge
            .batch(json!({"step": "scope", "items": ["a", "b"]}))
            .batch(json!({"step": "seal", "selected": 2, "bindings": {}}));
        forge.batch(json!({"step": "progress", "ended": [{"outcome": "completed", "items": [0]}]}));
        let manifest = json!({
            "step": "close", "status": status, "selected": 2, "completed": 2 - failed, "failed": failed,
            "reused": 0, "waived": 0, "pending": 0,
        });
        forge.batch(manifest).end().report()
    };
    assert_fails(&closed_as("complete", 0), Topic::Batches, "the manifest says complete");
    assert_warns(&closed_as("partial", 1), Topic::IncompleteBatches);
    assert!(closed_as("partial", 1).to_string().contains("`b` failed"));
}
