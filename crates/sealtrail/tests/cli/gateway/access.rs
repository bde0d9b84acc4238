//! Keys, tokens, and what the gateway refuses to start with.

use super::*;

const KEY: &str = "dummy-provider-key";
const TOKEN: &str = "dummy-token-of-the-client";
const SHARED: &str = r#"
[gateway]
openai.key_file = "key"
anthropic.key_file = "key"
client = [{ name = "writer", token_file = "token" }]
"#;

#[test]
fn the_clients_own_key_passes_and_is_stored_nowhere() {
    let scene = Scene::new("");
    let question = QUESTION.replace("Be brief.", KEY);
    let mut open = scene.open(CHAT, &format!("{IN_JOB}\nauthorization: Bearer {KEY}"), question);
    assert_eq!(open.request.header("authorization").unwrap(), format!("Bearer {KEY}"));
    open.answer("HTTP/1.1 401 Unauthorized", json!({ "error": { "message": KEY, "code": KEY } }).to_string());
    assert_mentions(&scene.last_model()["error"], "HTTP 401");

    scene.sandbox.json(&["export", "job", "-o", "job.tkb", "--disclose", "content.json"]);
    let disclosed = std::fs::read_to_string(scene.sandbox.path("project/content.json")).unwrap();
    assert!(disclosed.contains("[REDACTED]"), "{disclosed}");
    scene.sandbox.json(&["trust", "-o", "trust.json"]);
    scene.sandbox.json(&["verify", "job.tkb", "--trust", "trust.json", "--disclosure", "content.json"]);
    assert!(scene.sandbox.files_holding(KEY).is_empty());
}

#[test]
fn a_shared_gateway_swaps_a_known_token_for_its_key() {
    let sandbox = crate::sandbox();
    let key_file = sandbox.write("sealtrail/key", format!("\u{feff}{KEY}\r\n"));
    let token_file = sandbox.write("sealtrail/token", format!("{TOKEN}\n"));
    let scene = Scene::in_sandbox(sandbox, SHARED, &[]);
    for headers in ["", "authorization: Bearer another-token", &format!("x-api-key: {KEY}")] {
        assert_eq!(scene.refusal(CHAT, headers, "401")["error"]["type"], "authentication_error");
    }
    let request = scene.chat(&format!("{IN_JOB}\nauthorization: Bearer {TOKEN}"));
    assert_eq!(request.header("authorization").unwrap(), format!("Bearer {KEY}"));
    let open = scene.open(MESSAGES, &format!("{IN_JOB}\nauthorization: Bearer {TOKEN}"), QUESTION);
    assert_eq!([open.request.header("x-api-key"), open.request.header("authorization")], [Some(KEY), None]);

    assert_eq!(scene.sandbox.json(&["explain", "job"])["runs"][0]["agent"], "writer");
    assert_eq!([KEY, TOKEN].map(|secret| scene.sandbox.files_holding(secret)), [[key_file], [token_file]]);
}

#[test]
fn a_request_cannot_choose_its_upstream_or_come_from_a_web_page() {
    let (scene, other) = (Scene::new(""), Stub::bind());
    let mut open = scene.open(&format!("{}{CHAT}", other.url()), "", QUESTION);
    assert_eq!(open.request.subject(), CHAT);
    let redirect = format!("HTTP/1.1 307 Temporary Redirect\nlocation: {}", other.url());
    assert_eq!(open.answer(&redirect, "").subject(), "307");
    assert!(other.try_accept().is_none());
    scene.refusal("/v1/%2E%2e/admin", "", "400");
    scene.refusal(CHAT, "origin: https://site.example", "403");
}

#[test]
fn settings_that_are_unsafe_or_unclear_are_refused_with_what_to_do() {
    let (sandbox, provider) = (crate::sandbox(), Stub::bind());
    sandbox.write("sealtrail/key", KEY);
    sandbox.write("sealtrail/token", "short");
    for (config, listen, advice) in [
        ("", "0.0.0.0:0", "[[gateway.client]]"),
        ("[gateway.openai]\nkey_file = 'key'", "0", "[[gateway.client]]"),
        (SHARED, "0", "16 characters"),
        ("[gateway.prices]\nsmall = { input = -1 }", "0", "`small`"),
        ("[gateway.prices]\nsmall = { input = 1, ouput = 2 }", "0", "line 2"),
    ] {
        sandbox.write("sealtrail/config.toml", config);
        let args = ["gateway", "--listen", listen, "--openai", &provider.url(), "--anthropic", &provider.url()];
        let stderr = sandbox.run(&args).exits(2).stderr;
        assert!(stderr.contains(advice), "{stderr}");
    }
}
