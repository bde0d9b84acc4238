//! Something for every page to show: the demo's home, and each kind of trouble on top of it.

use anyhow::{Context, Result, bail};
use sealtrail_evidence::event::Source;
use sealtrail_protocol::client::Address;
use sealtrail_protocol::messages::{Gate, Once, Outcome, RegisterRun, Settle};
use sealtrail_protocol::{Client, Gated, Home, Run, new_id};
use sealtrail_sandbox::Sandbox;
use sealtrail_trail::time;
use serde_json::value::to_raw_value;
use serde_json::{Value, json};

use crate::workspace::Workspace;

/// Each with a name for its screenshot.
pub type Paths = Vec<(&'static str, String)>;

pub fn after_the_demo(workspace: &Workspace) -> Result<Sandbox> {
    let sandbox = workspace.sandbox();
    sandbox.json(&["demo", "--keep", sandbox.path("sealtrail").to_str().context("an odd folder name")?]);
    Ok(sandbox)
}

pub fn only_home() -> Paths {
    vec![("home", "/".to_owned())]
}

pub fn add_trouble(sandbox: &Sandbox, calls_of_long_run: usize) -> Result<Paths> {
    let socket = sandbox.json(&["up"])["signer"].as_str().context("no signer")?.into();
    let client = Client::new(Home::at(sandbox.path("sealtrail")), Address::Unix(socket));
    let long_run = long_run(&client, calls_of_long_run)?;

    let run = begin(&client, "shop");
    make(&run, &call("mcp:shop/get_order", &json!({ "order": 4471 }))?, Outcome::Ok)?;
    let once = Some(Once { key: "refund-4471".into(), ..Once::default() });
    make(&run, &Gate { once, ..call("mcp:shop/refund", &json!({ "order": 4471, "eur": 42.5 }))? }, Outcome::Unknown)?;
    let post = json!({ "title": "Refunds go to \u{202e}moc.elpmaxe\u{200b}", "tags": ["<b>news</b>"], "draft": false });
    let Gated::Held(held) = run.gate(&call("mcp:blog/publish", &post)?)? else { bail!("the call was not held") };
    sandbox.json(&["halt", "--agent", "importer", "--reason", "It loops on a bad feed."]);
    sandbox.write("sealtrail/servers/pipeline/data/trail.jsonl", month_of_posts()?);

    let batch = &sandbox.json(&["runs", "--agent", "thumbnails"])["runs"][0]["run_id"];
    Ok(vec![
        ("home", "/".to_owned()),
        ("story", "/explain/gallery:photo:1042".to_owned()),
        ("logged-story", "/explain/gallery:photo:4".to_owned()),
        ("long-story", format!("/explain/{long_run}")),
        ("listing", "/explain/v7".to_owned()),
        ("call", format!("/calls/{}", held.ruling.decision_id)),
        ("approvals", "/approvals".to_owned()),
        ("approval", format!("/approvals/{}", held.approval_id)),
        ("runs", "/runs".to_owned()),
        ("content", "/content".to_owned()),
        ("duplicates", "/content/duplicates".to_owned()),
        ("charts", "/charts".to_owned()),
        ("batch", format!("/batches/{}", batch.as_str().context("no batch")?)),
        ("artifacts", "/artifacts".to_owned()),
        ("artifact", "/artifacts/prompt".to_owned()),
    ])
}

/// Gives its id.
pub fn long_run(client: &Client, calls: usize) -> Result<String> {
    let run = begin(client, "importer");
    for step in 0..calls {
        let tool = ["mcp:feed/read_item", "mcp:feed/read_item", "mcp:feed/read_item", "mcp:store/save"][step % 4];
        let outcome = if step % 97 == 23 { Outcome::Error } else { Outcome::Ok };
        make(&run, &call(tool, &json!({ "feed": "https://feed.example/all", "item": step }))?, outcome)?;
    }
    let id = run.id().context("no run")?;
    Ok(run.close().map(|()| id.0)?)
}

pub fn begin(client: &Client, agent: &str) -> Run {
    let artifacts = [("prompt".to_owned(), "v8".to_owned())].into();
    Run::new(client.clone(), RegisterRun { artifacts, ..RegisterRun::new(agent, Source::Sdk) })
}

pub fn call(tool: &str, args: &Value) -> Result<Gate> {
    Ok(Gate::new(new_id("call").as_str().into(), tool, to_raw_value(args)?))
}

fn make(run: &Run, call: &Gate, outcome: Outcome) -> Result<()> {
    let Gated::Permitted(permit) = run.gate(call)? else { bail!("`{}` was not permitted", call.tool) };
    let result = if outcome == Outcome::Ok { json!({ "found": true }) } else { json!({ "error": "502 Bad Gateway" }) };
    let result = (outcome != Outcome::Unknown).then(|| to_raw_value(&result)).transpose()?;
    Ok(run.settle(permit, result.as_deref(), Settle { outcome, duration_ms: Some(40), ..Settle::default() })?)
}

/// A log from servers that no proxy stands in front of. One photo is posted twice, and some never.
fn month_of_posts() -> Result<String> {
    let mut log = String::new();
    for photo in (1..=90_usize).rev() {
        let url = |site: &str| json!({ "url": format!("https://{site}.example/photos/{photo}") });
        let mut steps = vec![
            ("gallery", "fetched", None, json!({})),
            ("gallery", "selected", Some(0), json!({})),
            (
                "captions",
                "transformed",
                Some(1),
                json!({ "cost": { "usd": 0.01 * (photo % 7 + 1) as f64, "tokens_in": 900 } }),
            ),
        ];
        if photo % 4 == 0 {
            steps.push((
                "chat",
                "failed",
                Some(2),
                json!({ "error": { "type": "rate_limit", "message": "Too Many Requests" } }),
            ));
        }
        steps.extend((photo % 12 != 0).then(|| ("chat", "posted", Some(steps.len() - 1), url("chat"))));
        steps.extend((photo % 3 != 0).then(|| ("blog", "posted", Some(2), url("blog"))));
        steps.extend((photo == 4).then(|| ("blog", "posted", Some(2), url("blog"))));
        for (step, (server, action, cause, details)) in steps.into_iter().enumerate() {
            let at = time::parse(&format!("{}s", photo * photo * 300 + 3600 - step * 2))?;
            let entry = json!({
                "version": 2, "timestamp": time::format(at), "content_id": format!("gallery:photo:{photo}"),
                "action": action, "requester": if photo % 5 == 0 { "weekly-best" } else { "daily-post" },
                "server": server, "trace_id": format!("post-{photo}"), "entry_id": format!("{photo}-{step}"),
                "caused_by": cause.map(|cause| format!("{photo}-{cause}")), "details": details,
            });
            log += &format!("{entry}\n");
        }
    }
    Ok(log)
}
