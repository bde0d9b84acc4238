//! Exchanges that do not reach their end.

use rustix::process::{Pid, Signal, kill_process};

use super::*;

#[test]
fn a_client_that_leaves_closes_the_upstream_and_its_usage_is_never_zero() {
    let scene = Scene::new("[gateway.prices]\n'*' = { input = 1, output = 1 }");
    for (path, name, output_tokens) in [(CHAT, "chat.sse", None), (MESSAGES, "messages.sse", Some(1))] {
        let mut open = scene.open(path, IN_JOB, QUESTION);
        open.stream(name, 2);
        drop(open.client);
        assert!(open.provider.closes());
        let model = scene.last_model();
        assert_has(&model, json!({ "aborted": true, "output_tokens": output_tokens, "cost_usd": null }));
        assert_mentions(&model["error"], "the client left");
    }
    let Open { client, provider, .. } = scene.open(CHAT, IN_JOB, QUESTION);
    drop(client);
    assert!(provider.closes());
    assert_has(&scene.last_model(), json!({ "aborted": true, "status": null }));
}

#[test]
fn a_provider_that_breaks_off_breaks_the_answer_off() {
    let scene = Scene::new("");
    let mut open = scene.open(CHAT, IN_JOB, QUESTION);
    open.stream("chat.sse", 3);
    drop(open.provider);
    assert!(open.client.remaining_chunks().is_err());
    let model = scene.last_model();
    assert_has(&model, json!({ "aborted": true, "output_tokens": null, "stop_reason": null }));
    assert_eq!(model["tool_uses"][0]["name"], "refund");

    let Open { mut client, provider, .. } = scene.open(MESSAGES, IN_JOB, QUESTION);
    drop(provider);
    let response = client.message().unwrap();
    assert_eq!((response.subject(), &response.json()["type"]), ("502", &json!("error")));
    assert_mentions(&scene.last_model()["error"], "broke");
}

#[test]
fn a_provider_that_stalls_is_given_up() {
    let scene = Scene::new("[gateway]\nstall_seconds = 2");
    let mut silent = scene.open(CHAT, IN_JOB, QUESTION);
    let mut halfway = scene.open(CHAT, IN_JOB, QUESTION);
    halfway.stream("chat.sse", 1);
    assert_eq!(silent.client.message().unwrap().subject(), "504");
    assert!(halfway.client.remaining_chunks().is_err() && silent.provider.closes() && halfway.provider.closes());
    scene.last_model();
    for model in scene.models("job") {
        assert_has(&model, json!({ "aborted": true, "error": "the provider sent nothing for 2 s" }));
    }
}

#[test]
fn nonsense_is_relayed_and_recorded_as_such() {
    let scene = Scene::new("");
    for (start, body, problem) in [
        (OK, &b"<html>\xff"[..], "could not be read"),
        (OK, b"{}", "could not be read"),
        (STREAM, b"data: {oops\n\n", "could not be read"),
        (STREAM, b"", "ended before"),
        (&format!("{OK}\ncontent-encoding: gzip"), b"this is not gzip", "could not be read"),
    ] {
        assert_eq!(scene.open(CHAT, IN_JOB, QUESTION).answer(start, body).body, body);
        let model = scene.last_model();
        assert_mentions(&model["error"], problem);
        assert_eq!(model["input_tokens"], Value::Null);
    }
    assert_eq!(scene.open(CHAT, IN_JOB, QUESTION).answer("not HTTP", "").subject(), "502");
    assert_eq!(scene.last_model()["aborted"], true);
}

#[test]
fn a_request_that_cannot_be_recorded_is_refused_in_the_providers_shape() {
    let sandbox = crate::sandbox();
    let nowhere = sandbox.path("no.sock");
    let scene = Scene::in_sandbox(sandbox, "", &[("SEALTRAIL_SIGNER", nowhere.to_str().unwrap())]);
    let (openai, anthropic) = (scene.refusal(CHAT, "", "503"), scene.refusal(MESSAGES, IN_JOB, "503"));
    assert_eq!([&openai["type"], &anthropic["type"]], [&Value::Null, &json!("error")]);
    [openai, anthropic].iter().for_each(|body| assert_mentions(&body["error"]["message"], "could not be recorded"));
}

#[test]
fn an_answer_that_cannot_be_recorded_still_arrives_and_the_story_says_so() {
    let sandbox = crate::sandbox();
    let socket = sandbox.json(&["up"])["signer"].as_str().unwrap().to_owned();
    let scene = Scene::in_sandbox(sandbox, "", &[("SEALTRAIL_SIGNER", &socket)]);
    let mut open = scene.open(CHAT, IN_JOB, QUESTION);
    scene.sandbox.json(&["down"]);
    assert_eq!(open.answer(OK, sample("chat.json")).body, sample("chat.json").as_bytes());
    scene.sandbox.json(&["up"]);
    assert_mentions(&scene.sandbox.json(&["explain", "job"])["missing"], "No response");
}

#[test]
fn a_gateway_that_is_stopped_records_what_was_open() {
    let mut scene = Scene::new("");
    let mut open = scene.open(CHAT, IN_JOB, QUESTION);
    open.stream("chat.sse", 2);
    kill_process(Pid::from_child(&scene.gateway.child), Signal::TERM).unwrap();
    assert!(scene.gateway.child.wait().unwrap().success() && open.client.remaining_chunks().is_err());
    assert_mentions(&scene.last_model()["error"], "the gateway stopped");
}
