//! Who is served, and who may change what.

use sealtrail_protocol::client::Token;
use serde_json::json;

use super::*;

#[test]
fn nothing_is_served_until_the_printed_url_was_opened() {
    let sandbox = crate::sandbox();
    let browser = Browser::open(&sandbox, &[]);
    let forged = format!("{}0", browser.cookie);
    for path in ["/", "/style.css", "/pulse", "/explain/x", "/bundles/x.tkb", "/nowhere", "/?token=", "/?token=00"] {
        let reply = browser.send(&format!("GET {path}"), &[("Host", &browser.host), ("Cookie", &forged)], "");
        assert_eq!((reply.status, reply.header("set-cookie")), (401, ""), "{path}");
    }
    let sign_in = |path: &str| browser.send(&format!("GET {path}{}", browser.token()), &[("Host", &browser.host)], "");
    assert_eq!(sign_in("/runs?show=failed&").header("location"), "/runs?show=failed");
    assert_eq!(sign_in("//elsewhere.test/?").header("location"), "/elsewhere.test/");
    assert!(sign_in("/?").header("set-cookie").contains("HttpOnly; SameSite=Lax"));

    let policy = browser.get("/").header("content-security-policy").to_owned();
    assert!(policy.starts_with("default-src 'none'") && !policy.contains("unsafe"), "{policy}");
    assert!(!sandbox.path("sealtrail/signer").exists(), "looking must start no signer");
}

#[test]
fn only_its_own_names_and_its_own_pages_get_through() {
    let (sandbox, run) = with_run();
    let approval = hold(&run, &call("pay", json!({})));
    let browser = Browser::open(&sandbox, &[]);
    let cookie = ("Cookie", &*browser.cookie);
    for (host, status) in [("localhost:8000", 200), ("rebound.test", 403), ("localhost.test", 403), ("192.0.2.1", 403)]
    {
        assert_eq!(browser.send("GET /", &[("Host", host), cookie], "").status, status, "{host}");
    }
    for origin in [None, Some("null"), Some("http://elsewhere.test"), Some("http://127.0.0.1:1")] {
        let headers: Vec<_> =
            [("Host", &*browser.host), cookie].into_iter().chain(origin.map(|it| ("Origin", it))).collect();
        assert_eq!(browser.send(&format!("POST {approval}"), &headers, "decision=approve").status, 403, "{origin:?}");
    }
    assert_eq!(browser.get("/halt?scope=all&reason=x").status, 405);
    browser.sees(&format!("{approval}?decision=approve"), &["held until a person answers"]);
}

#[test]
fn a_public_url_is_printed_and_believed() {
    let sandbox = crate::sandbox();
    let port = Browser::open(&sandbox, &[]).host.clone();
    let mut command = sandbox.command(&["--json", "view", "--public-url", "https://Trail.test:443", "--listen", &port]);
    // Another test may have taken the port since.
    let Some(viewer) = Listening::start(&mut command) else { return a_public_url_is_printed_and_believed() };
    assert!(viewer.url().starts_with("https://trail.test/?token="));
    let browser = Browser { viewer, host: port, cookie: String::new() };
    let signed_in = browser.send(&format!("GET /?{}", browser.token()), &[("Host", "trail.test")], "");
    let (cookie, attributes) = signed_in.header("set-cookie").split_once(';').unwrap();
    assert!(attributes.ends_with("Secure"));
    let headers = [("Host", "trail.test"), ("Origin", "https://trail.test"), ("Cookie", cookie)];
    assert_eq!(browser.send("POST /halt", &headers, "scope=all&reason=drill").status, 303);
    sandbox.run(&["view", "--public-url", "https://trail.test/under/a/path"]).exits(2);
}

#[test]
fn a_shared_signer_applies_its_roles_and_tenants() {
    let sandbox = crate::sandbox();
    let identities = [
        ("bot", "acme", "agent"),
        ("auditor", "acme", "auditor"),
        ("dana", "acme", "approver"),
        ("rival", "other", "approver"),
    ];
    let token = |name: &str| format!("dummy-token-for-{name}");
    let mut config = "[signer]\nlisten = ['tcp://127.0.0.1:0']\n".to_owned();
    for (name, tenant, role) in identities {
        sandbox.write(format!("project/{name}"), token(name));
        config += &format!(
            "[[signer.identity]]\nname = '{name}'\ntoken_file = '{name}'\ntenant = '{tenant}'\nroles = ['{role}']\n"
        );
    }
    sandbox.write("project/signer.toml", config);
    sandbox.write("sealtrail/policy.toml", POLICY);
    sandbox.json(&["trail", "mark", "acme:secret:1", "posted", "--requester", "bot"]);
    let signer =
        Listening::start(&mut sandbox.command(&["--json", "signer", "serve", "--config", "signer.toml"])).unwrap();
    let address = Address::Tcp { host: signer.url().replace("tcp://", ""), token: Token::Given(token("bot")) };
    let run = Run::new(Client::new(Home::at(sandbox.path("client")), address), RegisterRun::new("shop", Source::Sdk));
    let approval = hold(&run, &call("pay", json!({})));
    let run_id = run.id().unwrap();
    let [auditor, dana, rival] = ["auditor", "dana", "rival"].map(|name| {
        Browser::of(
            sandbox.command(&VIEW).env("SEALTRAIL_SIGNER", signer.url()).env("SEALTRAIL_SIGNER_TOKEN", token(name)),
        )
    });

    for path in [
        approval.clone(),
        format!("/explain/{run_id}"),
        format!("/bundles/{run_id}.tkb"),
        "/explain/acme:secret:1".into(),
    ] {
        assert_eq!(rival.get(&path).status, 404, "{path}");
    }
    for path in ["/", "/runs", "/approvals", "/content"] {
        let html = rival.sees(path, &[]);
        assert!(!html.contains("shop") && !html.contains("acme"), "{html}");
    }
    assert_eq!(rival.post(&approval, "decision=approve").status, 404);
    assert!(!auditor.sees(&approval, &["takes the approver role"]).contains("<button"));
    assert_eq!(auditor.post(&approval, "decision=approve").status, 403);
    assert_eq!(dana.post("/halt", "scope=all&reason=x").status, 403);
    assert_eq!(dana.post(&approval, "decision=approve").status, 303);
    auditor.sees(&approval, &["dana (token:dana)"]);
}
