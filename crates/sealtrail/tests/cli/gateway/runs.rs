//! Which run an exchange is in, and halts.

use sealtrail_protocol::messages::CloseRun;

use super::*;

const TRACE: &str = "5be1c0de5be1c0de5be1c0de5be1c0de";

#[test]
fn the_run_comes_from_its_header_else_the_trace_else_the_gateway() {
    let scene = Scene::new("");
    let (run, header) = scene.begin(Source::Sdk);
    let traced = format!("traceparent: 00-{TRACE}-00000000000000a1-01");
    for headers in [&header, &header.replace("sealtrail", "tracekit"), &traced, &traced, "", ""] {
        assert!(!scene.chat(headers).head.contains(&run.run_token));
    }
    assert_eq!([scene.models(&run.run_id).len(), scene.models(TRACE).len()], [2, 2]);
    let runs = scene.sandbox.json(&["runs"])["runs"].clone();
    assert_eq!((runs.as_array().unwrap().len(), &runs[0]["agent"]), (3, &json!("gateway")));
    assert_eq!(scene.models(runs[0]["run_id"].as_str().unwrap()).len(), 2);

    scene.chat(&format!("{header}\n{traced}"));
    assert_eq!(scene.sandbox.json(&["runs"])["runs"].as_array().unwrap().len(), 3);
}

#[test]
fn another_clients_run_needs_its_token() {
    let scene = Scene::new("");
    let (run, header) = scene.begin(Source::Sdk);
    assert_mentions(&scene.refusal(CHAT, &format!("x-sealtrail-run: {}", run.run_id), "403"), "RUN_ID.RUN_TOKEN");
    assert_mentions(&scene.refusal(CHAT, &format!("{header}0"), "403"), "token");
    assert_mentions(&scene.refusal(CHAT, "x-sealtrail-run: two words", "400"), "run header");
}

#[test]
fn a_halted_runs_requests_are_refused_until_it_is_resumed() {
    let scene = Scene::new("");
    let (run, header) = scene.begin(Source::Sdk);
    for (id, header) in [("job", IN_JOB), (&run.run_id, &header)] {
        scene.chat(header);
        scene.sandbox.json(&["halt", id, "--reason", "it is looping"]);
        assert_mentions(&scene.refusal(MESSAGES, header, "403")["error"]["message"], "it is looping");
        assert_mentions(&scene.models(id)[1]["error"], "not sent");
        scene.chat("");
        scene.sandbox.json(&["resume", id]);
        scene.chat(header);
    }
}

#[test]
fn work_goes_on_after_a_run_is_closed_and_so_does_its_halt() {
    let scene = Scene::new("");
    let (run, header) = scene.begin(Source::Sdk);
    scene.sandbox.json(&["halt", &run.run_id, "--reason", "stop"]);
    scene.signer().call_in(&run, &CloseRun::default()).unwrap();
    scene.refusal(CHAT, &header, "403");
    scene.sandbox.json(&["resume", &run.run_id]);
    scene.chat(&header);
    assert_eq!(scene.models(&run.run_id).pop().unwrap()["output_tokens"], 9);
}

#[test]
fn a_named_run_and_its_halt_outlive_the_gateway() {
    let first = Scene::new("");
    first.chat(IN_JOB);
    first.sandbox.json(&["halt", "job", "--reason", "stop"]);
    drop(first.gateway);
    Scene::in_sandbox(first.sandbox, "", &[]).refusal(CHAT, IN_JOB, "403");
}
