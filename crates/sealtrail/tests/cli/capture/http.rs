//! `--url`, against a server whose every response the test writes.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use sealtrail_sandbox::{Sandbox, eventually};
use serde_json::{Value, json};

use super::listening::Listening;
use super::rig::*;
use crate::sandbox;

struct Upstream(TcpListener);

struct Asked {
    method: String,
    headers: BTreeMap<String, String>,
    body: Value,
    stream: TcpStream,
}

impl Upstream {
    fn new() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        Self(listener)
    }

    fn url(&self) -> String {
        format!("http://{}/mcp", self.0.local_addr().unwrap())
    }

    fn dialled(&self, sandbox: &Sandbox) -> (Process, End) {
        let mut command =
            sandbox.command(&["wrap", "--name", "shop", "--url", &self.url(), "--header", "Authorization: Key ${KEY}"]);
        Process::start(command.env("KEY", "plain-words"))
    }

    /// The next POST. It offers no GET stream.
    fn next(&self) -> Asked {
        let asked = self.next_of_any_method();
        if asked.method == "POST" {
            return asked;
        }
        asked.respond("405 No", "");
        self.next()
    }

    fn next_of_any_method(&self) -> Asked {
        let (stream, _) = eventually("a request", || self.0.accept().ok());
        stream.set_nonblocking(false).unwrap();
        let mut reader = BufReader::new(&stream);
        let head: Vec<_> = (&mut reader).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let headers = head.iter().filter_map(|line| line.split_once(": "));
        let headers: BTreeMap<_, _> = headers.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
        let length = headers.get("content-length").map_or(0, |length| length.parse().unwrap());
        let body = serde_json::from_reader(reader.take(length)).unwrap_or_default();
        Asked { method: head[0].split(' ').next().unwrap().to_owned(), headers, body, stream }
    }
}

impl Asked {
    /// `head` is the status, and any further header lines.
    fn respond(mut self, head: &str, body: impl std::fmt::Display) -> Self {
        write!(self.stream, "HTTP/1.1 {head}\r\nconnection: close\r\n\r\n{body}").unwrap();
        let _ = self.stream.shutdown(std::net::Shutdown::Write);
        self
    }

    fn answer(self, head: &str, result: Value) -> Self {
        let response = json!({ "jsonrpc": "2.0", "id": self.body["id"], "result": result });
        self.respond(&format!("{head}\r\ncontent-type: application/json"), format!("{response:#}"))
    }
}

#[test]
fn a_stdio_client_keeps_working_across_an_expired_session_and_a_broken_stream() {
    let (sandbox, upstream) = (sandbox(), Upstream::new());
    let (_process, mut client) = upstream.dialled(&sandbox);
    client.say(request(0, "initialize", json!({})));
    upstream.next().answer("200 OK\r\nmcp-session-id: one", json!({ "protocolVersion": "2025-06-18" }));
    client.hear();
    client.say(call(1, "send", json!({})));
    let asked = upstream.next().respond("404 Gone", "");
    let sent = ["mcp-session-id", "mcp-protocol-version", "authorization"].map(|name| &*asked.headers[name]);
    assert_eq!(sent, ["one", "2025-06-18", "Key plain-words"]);

    assert_eq!(upstream.next().answer("200 OK\r\nmcp-session-id: two", json!({})).body["method"], "initialize");
    assert_eq!(upstream.next().respond("202 OK", "").body["method"], "notifications/initialized");
    let events = "200 OK\r\ncontent-type: text/event-stream";
    assert_eq!(upstream.next().respond(events, "id: e1\nretry: 1\ndata:\n\n").headers["mcp-session-id"], "two");
    let resumed = std::iter::repeat_with(|| upstream.next_of_any_method())
        .find(|asked| asked.headers.contains_key("last-event-id"));
    resumed.unwrap().respond(events, format!("data: {}\r\n\r\n", json!({ "id": 1, "result": text("sent") })));
    assert_eq!(client.hear()["result"], text("sent"));
    assert!(sandbox.files_holding("plain-words").is_empty());
}

#[test]
fn a_stateless_call_gets_its_headers_and_a_502_leaves_its_key_unknown() {
    let (sandbox, upstream) = (sandbox(), Upstream::new());
    let (_process, mut client) = upstream.dialled(&sandbox);
    client.say(stateless(keyed(1, "k-41", "grüß")));
    let schema = json!({ "properties": { "text": { "x-mcp-header": "Text" } } });
    upstream.next().answer("200 OK", json!({ "tools": [{ "name": "send", "inputSchema": schema }] }));
    let asked = upstream.next().respond("401 Sign In", "");
    assert_eq!(
        ["mcp-method", "mcp-name", "mcp-param-text"].map(|name| &*asked.headers[name]),
        ["tools/call", "send", "=?base64?Z3LDvMOf?="]
    );
    assert!(client.line().contains("did not run"));

    client.say(stateless(keyed(2, "k-41", "grüß")));
    upstream.next().respond("502 Bad Gateway", "<html>");
    assert!(client.line().contains("outcome is unknown"));
    client.say(stateless(keyed(3, "k-41", "grüß")));
    assert!(client.line().contains("ST-EFFECT-UNKNOWN"));
}

#[test]
fn between_two_http_sides_headers_and_statuses_pass_and_are_never_stored() {
    let (sandbox, upstream) = (sandbox(), Upstream::new());
    let proxy = Listening::on_url(&sandbox, &upstream.url());
    for (head, status) in [("401 No\r\nwww-authenticate: Bearer", 401), ("404 No\r\nwww-authenticate: Bearer", 404)] {
        std::thread::scope(|scope| {
            let asked = scope.spawn(|| upstream.next().respond(head, "as it was"));
            let response = proxy.post(
                &[("authorization", "Key plain-words"), ("mcp-session-id", "gone-1")],
                &call(1, "send", json!({})),
            );
            assert_eq!((response.status().as_u16(), &**response.body()), (status, "as it was"));
            assert_eq!(response.headers()["www-authenticate"], "Bearer");
            assert_eq!(asked.join().unwrap().headers["authorization"], "Key plain-words");
        });
    }
    assert!(sandbox.files_holding("plain-words").is_empty());
}
