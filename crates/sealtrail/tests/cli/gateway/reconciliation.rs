//! What a model asked for, beside what reached the gate.

use sealtrail_protocol::messages::Gate;
use serde_json::value::RawValue;

use super::*;

/// The sample's, spelt another way.
const REFUND: &str = r#"{ "eur": 12.0, "order": "A-1" }"#;
const LARGER_REFUND: &str = r#"{"order":"A-1","eur":1200}"#;

fn gate(scene: &Scene, run: &RunKey, tool: &str, args: &str) {
    let call = Gate::new("call_1".into(), tool, RawValue::from_string(args.to_owned()).unwrap());
    scene.signer().call_in(run, &call).unwrap();
}

#[track_caller]
fn assert_fates(scene: &Scene, id: &str, gated_in: &RunKey, same_arguments: bool) {
    let asks = scene.models(id).pop().unwrap()["tool_uses"].clone();
    assert_has(&asks[0], json!({ "gating": "gated", "run_id": gated_in.run_id, "same_arguments": same_arguments }));
    assert_has(&asks[1], json!({ "gating": "never_gated", "run_id": null }));
    let text = scene.sandbox.run(&["explain", id]).exits(0).stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(text.contains("notify: never seen by the gate"), "{text}");
    assert_eq!(text.contains("refund: gated with other arguments"), !same_arguments, "{text}");
}

#[test]
fn asks_meet_their_calls_in_the_same_run() {
    for (args, same_arguments) in [(REFUND, true), (LARGER_REFUND, false)] {
        let scene = Scene::new("");
        let (run, header) = scene.begin(Source::Sdk);
        scene.chat(&header);
        gate(&scene, &run, "refund", args);
        assert_fates(&scene, &run.run_id, &run, same_arguments);
    }
}

#[test]
fn asks_meet_the_calls_that_a_hook_or_proxy_recorded_in_another_run() {
    for (source, tool) in [(Source::Hook, "refund"), (Source::Proxy, "mcp:shop/refund")] {
        for (args, same_arguments) in [(REFUND, true), (LARGER_REFUND, false)] {
            let scene = Scene::new("");
            scene.chat(IN_JOB);
            let (run, _) = scene.begin(source);
            gate(&scene, &run, tool, args);
            for id in ["job", &run.run_id, "call_1", "answer_1"] {
                assert_fates(&scene, id, &run, same_arguments);
            }
        }
    }
}

#[test]
fn without_kept_content_arguments_in_another_run_are_not_said_to_match() {
    let scene = Scene::new("[signer.content]\nkeep = false");
    scene.chat(IN_JOB);
    gate(&scene, &scene.begin(Source::Hook).0, "refund", LARGER_REFUND);
    assert_has(&scene.last_model()["tool_uses"][0], json!({ "gating": "gated", "same_arguments": null }));
}
