//! `--listen`, in front of a stdio server.

use std::io::Write;
use std::net::TcpStream;

use sealtrail_sandbox::{Sandbox, eventually};
use serde_json::{Value, json};
use ureq::http::Response;

use super::rig::*;
use crate::sandbox;

const LISTEN: [&str; 6] = ["wrap", "--json", "--name", "shop", "--listen", "127.0.0.1:0"];
const FOR_SEND: [(&str, &str); 3] =
    [("mcp-protocol-version", "2026-07-28"), ("mcp-method", "tools/call"), ("mcp-name", "send")];

pub struct Listening {
    url: String,
    _process: Process,
}

impl Listening {
    pub fn on_url(sandbox: &Sandbox, url: &str) -> Self {
        let (process, output) = Process::start(sandbox.command(&LISTEN).args(["--url", url]));
        Self::at(process, &output)
    }

    pub fn post(&self, headers: &[(&str, &str)], body: &Value) -> Response<String> {
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
        let request = agent
            .post(&self.url)
            .content_type("application/json")
            .header("accept", "application/json, text/event-stream");
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        request.send(body.to_string()).unwrap().map(|mut body| body.read_to_string().unwrap())
    }

    fn on_stdio(sandbox: &Sandbox) -> (Self, End) {
        let Wrapped { client, server, process } = start(sandbox, sandbox.command(&LISTEN));
        (Self::at(process, &client), server)
    }

    fn at(process: Process, output: &End) -> Self {
        Self { url: output.hear()["url"].as_str().unwrap().to_owned(), _process: process }
    }

    /// A stateless call whose connection the test can close.
    fn begin(&self, body: &Value) -> TcpStream {
        let mut stream = TcpStream::connect(self.url.split('/').nth(2).unwrap()).unwrap();
        let (headers, body) = (FOR_SEND.map(|(name, value)| format!("{name}: {value}\r\n")).concat(), body.to_string());
        write!(
            stream,
            "POST /mcp HTTP/1.1\r\ncontent-type: application/json\r\n{headers}content-length: {}\r\n\r\n{body}",
            body.len()
        )
        .unwrap();
        stream
    }
}

#[test]
fn a_wrong_origin_session_or_header_is_refused_before_the_server_hears() {
    let sandbox = sandbox();
    let (proxy, _server) = Listening::on_stdio(&sandbox);
    let request = call(1, "send", json!({}));
    assert_eq!(proxy.post(&[("origin", "https://site.example")], &request).status(), 403);
    assert_eq!(proxy.post(&[("mcp-session-id", "gone-1")], &request).status(), 404);
    for headers in [&[FOR_SEND[0], FOR_SEND[1], ("mcp-name", "search")], &FOR_SEND[..2]] {
        let response = proxy.post(headers, &stateless(request.clone()));
        assert!(response.status() == 400 && response.body().contains("-32020"), "{response:?}");
    }
    assert!(!sandbox.path("sealtrail").exists());
}

#[test]
fn stateless_clients_with_one_id_each_get_their_own_result() {
    let sandbox = sandbox();
    let (proxy, mut server) = Listening::on_stdio(&sandbox);
    std::thread::scope(|scope| {
        for word in ["a", "b"] {
            let proxy = &proxy;
            scope.spawn(move || {
                let response = proxy.post(&FOR_SEND, &stateless(call(1, "send", json!({ "text": word }))));
                assert_eq!(*response.body(), json!({ "id": 1, "result": text(word) }).to_string());
            });
        }
        for request in [server.hear(), server.hear()].iter().rev() {
            server.say(json!({ "id": request["id"], "result": text(request["params"]["arguments"]["text"].as_str().unwrap()) }));
        }
    });
}

#[test]
fn closing_the_stream_cancels_a_running_call_and_a_held_one() {
    let sandbox = sandbox();
    write_rule(&sandbox, "ask");
    let (proxy, server) = Listening::on_stdio(&sandbox);
    let running = proxy.begin(&stateless(call(8, "send", json!({}))));
    server.hear();
    drop(running);
    assert_eq!(server.hear(), cancellation(8));

    let held = proxy.begin(&stateless(call(9, "send", json!({ "text": "stop" }))));
    let approval = eventually("the approval", || {
        sandbox.json(&["approvals", "list"])["approvals"][0]["approval_id"].as_str().map(str::to_owned)
    });
    drop(held);
    eventually("its cancellation", || {
        sandbox.json(&["approvals", "show", &approval]).to_string().contains("cancelled").then_some(())
    });
}
