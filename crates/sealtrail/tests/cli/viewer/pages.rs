//! What the pages say.

use sealtrail_sandbox::eventually;
use serde_json::json;

use super::*;

#[test]
fn the_demo_is_told_in_the_words_of_the_commands() {
    let sandbox = crate::sandbox();
    sandbox.run(&["demo", "--keep", sandbox.path("sealtrail").to_str().unwrap()]).exits(0);
    let browser = Browser::open(&sandbox, &[]);
    assert_eq!(browser.get("/explain?id=+gallery%3Aphoto%3A1042+").header("location"), "/explain/gallery:photo:1042");
    let told = sandbox.run(&["explain", "gallery:photo:1042", "--markdown"]).stdout;
    let answer: Vec<_> = told.lines().nth(2).unwrap().split(". ").collect();
    let story = browser.sees("/explain/gallery:photo:1042", &answer);
    for part in
        ["<span>chat</span>", "prompt-injection", "href=\"https://blog.example/harbour-at-dawn\"", "What is missing"]
    {
        assert!(story.contains(part), "{part}");
    }
    browser.sees("/", &["Run with a failure", "Incomplete batch", "gallery"]);
    browser.sees("/content", &["href=\"https://chat.example/photos/"]);
    browser.sees("/artifacts/prompt", &["v7", "Calls denied"]);
    let batch = sandbox.json(&["runs", "--agent", "thumbnails"])["runs"][0]["run_id"].as_str().unwrap().to_owned();
    browser.sees(&format!("/batches/{batch}"), &["2 of 3 items done", "failed: unknown 1", "gallery:photo:1044"]);
    browser.sees("/explain/v7", &["Several runs have it"]);
    assert_eq!(browser.get("/explain/no-such-id").status, 404);
}

#[test]
fn a_downloaded_bundle_verifies_and_is_shown_with_its_verdict() {
    let (sandbox, run) = with_run();
    make(&run, &call("look_up", json!({})), Outcome::Ok);
    let run_id = run.id().unwrap();
    run.close().unwrap();
    let path = format!("/bundles/{run_id}.tkb?tenant=default");
    let browser = Browser::open(&sandbox, &[]);
    browser.sees(&format!("/explain/{run_id}"), &[&path]);
    let bundle = browser.get(&path).bytes;
    sandbox.write("project/run.tkb", &bundle);
    sandbox.write("project/forged.tkb", sealtrail_evidence::bundle::forge(&bundle, "look_up", "look_at").unwrap());
    sandbox.json(&["trust", "-o", "trust.json"]);
    sandbox.json(&["verify", "run.tkb", "--trust", "trust.json", "--strict"]);

    Browser::open(&sandbox, &["run.tkb", "--trust", "trust.json"]).sees("/", &[">VERIFIED<", "look_up"]);
    Browser::open(&sandbox, &["run.tkb"]).sees(&format!("/explain/{run_id}"), &["UNVERIFIABLE", "look_up"]);
    assert!(!Browser::open(&sandbox, &["forged.tkb"]).sees("/", &[">FAILED<"]).contains("Timeline"));
    assert!(sandbox.run(&["view", "gone.tkb"]).exits(2).stderr.contains("gone.tkb"));
}

#[test]
fn logs_alone_give_stories_content_and_charts_and_their_text_stays_text() {
    let (sandbox, id) = (crate::sandbox(), "a/<img src=x>?#\u{202e}");
    let steps = [
        (id, "selected", "source", json!({ "cost": { "usd": 1.5 } })),
        (id, "posted", "chat", json!({ "url": "javascript:alert(1)" })),
        (id, "posted", "chat", json!({ "url": "https://chat.test/\"onclick=\"x" })),
        ("lost:1", "failed", "chat", json!({ "error": "refused" })),
        ("saved:1", "failed", "chat", json!({})),
        ("saved:1", "posted", "chat", json!({})),
    ];
    let line = |(step, (content, action, server, details)): (usize, _)| {
        let cause = (1..3).contains(&step).then_some("e0");
        let entry = json!({ "version": 2, "timestamp": format!("2026-04-0{}T10:00:00.000Z", step + 1), "content_id": content,
            "action": action, "requester": "daily", "server": server, "entry_id": format!("e{step}"), "caused_by": cause, "details": details });
        format!("{entry}\r\n")
    };
    sandbox.write("project/logs/trail.jsonl", steps.into_iter().enumerate().map(line).collect::<String>());
    let browser = Browser::open(&sandbox, &["logs"]);

    let story = "/explain/a%2F%3Cimg%20src%3Dx%3E%3F%23%E2%80%AE";
    let home = browser.sees("/", &["Duplicate post", "2 posts to chat", story, "at chat: refused", "Recent entries"]);
    assert_eq!(home.matches("Failed, never posted").count(), 1);
    let told = browser.sees(story, &["a/&#60;img src=x&#62;?#\\u{202e}", "No signed run covers this"]);
    assert_eq!(told.matches("class=\"arrow\"").count(), 2);
    for html in
        [home, told, browser.sees("/content", &["javascript:alert(1)"]), browser.sees("/content/duplicates", &[story])]
    {
        assert!(
            ["<img src=x", "href=\"javascript", "\"onclick=\"x\" rel", "\u{202e}"]
                .iter()
                .all(|raw| !html.contains(raw)),
            "{html}"
        );
    }
    browser.sees("/charts", &["2026-04-01: $1.50", "Failures over time: 2 in all", "Actions over time: 6 in all"]);
    browser.sees("/charts?days=1&by=requester", &["2026-04-06 10:00: 1", "Actions over time: 1 in all", ">daily<"]);
    assert!(!sandbox.path("sealtrail/signer").exists());
}

#[test]
fn empty_pages_say_what_to_run() {
    let sandbox = crate::sandbox();
    let browser = Browser::open(&sandbox, &[]);
    for path in
        ["/", "/runs", "/runs?show=batches", "/content", "/charts", "/artifacts", "/artifacts/prompt", "/approvals"]
    {
        browser.sees(path, &[">sealtrail "]);
    }
}

#[test]
fn a_long_run_comes_in_light_pages_and_catches_up() {
    let (sandbox, run) = with_run();
    let heavy = json!({ "text": "<\u{200b}".repeat(600) });
    (0..310).for_each(|step| {
        assert!(make(&run, &call("step", heavy.clone()), if step == 77 { Outcome::Error } else { Outcome::Ok }))
    });
    let (browser, story) = (Browser::open(&sandbox, &[]), format!("/explain/{}", run.id().unwrap()));
    assert!(browser.sees(&story, &["310 calls", "1–50 of 310"]).len() < 300_000);
    browser.sees(&format!("{story}?page=2"), &["ok ×27", "ok ×22"]);
    browser.sees(&format!("{story}?page=99"), &["301–310 of 310"]);
    let trouble = browser.sees(&format!("{story}?only=trouble"), &["id=\"step-78\""]);
    let call_page = trouble.split('"').find(|part| part.starts_with("/calls/")).unwrap();
    assert_eq!(browser.sees(call_page, &["step ran and failed."]).matches("<mark>").count(), 600);

    make(&run, &call("step", json!({})), Outcome::Ok);
    browser.sees(&story, &["310 calls", "As of"]);
    eventually("the newer story", || browser.sees(&story, &[]).contains("311 calls").then_some(()));
}
