//! The gateway, between a client and two providers that each test plays by hand.

mod access;
mod breaks;
mod reconciliation;
mod relay;
mod runs;

use sealtrail_evidence::event::Source;
use sealtrail_protocol::client::Address;
use sealtrail_protocol::frame::RunKey;
use sealtrail_protocol::messages::RegisterRun;
use sealtrail_protocol::{Client, Home};
use sealtrail_sandbox::{Listening, Message, Sandbox, Stub, Wire, eventually};
use serde_json::{Value, json};

const CHAT: &str = "/v1/chat/completions";
const MESSAGES: &str = "/v1/messages";
const QUESTION: &str = r#"{"model": "small", "messages": [{"role": "system", "content": "Be brief."}]}"#;
const IN_JOB: &str = "x-sealtrail-run: job";
/// Each exchange gets a connection of its own, which the test accepts.
const OK: &str = "HTTP/1.1 200 OK\nconnection: close\ncontent-type: application/json";
const STREAM: &str = "HTTP/1.1 200 OK\nconnection: close\ncontent-type: text/event-stream";

struct Scene {
    gateway: Listening,
    openai: Stub,
    anthropic: Stub,
    sandbox: Sandbox,
}

/// An exchange whose request has reached the provider.
struct Open {
    client: Wire,
    provider: Wire,
    request: Message,
}

impl Scene {
    fn new(config: &str) -> Self {
        Self::in_sandbox(crate::sandbox(), config, &[])
    }

    fn in_sandbox(sandbox: Sandbox, config: &str, env: &[(&str, &str)]) -> Self {
        sandbox.write("sealtrail/config.toml", config);
        let (openai, anthropic) = (Stub::bind(), Stub::bind());
        let mut command = sandbox.command(&["--json", "gateway", "--listen", "127.0.0.1:0"]);
        command.args(["--openai", &openai.url(), "--anthropic", &anthropic.url()]).envs(env.iter().copied());
        Self { gateway: Listening::start(&mut command).unwrap(), openai, anthropic, sandbox }
    }

    fn post(&self, path: &str, headers: &str, body: impl AsRef<[u8]>) -> Wire {
        let mut client = Wire::connect(self.gateway.url()).unwrap();
        client.send_whole(&format!("POST {path} HTTP/1.1\nhost: localhost\n{headers}"), body).unwrap();
        client
    }

    fn open(&self, path: &str, headers: &str, body: impl AsRef<[u8]>) -> Open {
        let client = self.post(path, headers, body);
        let stub = if path.starts_with(MESSAGES) { &self.anthropic } else { &self.openai };
        let mut provider = eventually("the request", || stub.try_accept());
        Open { request: provider.message().unwrap(), client, provider }
    }

    /// A whole exchange, in which the model asks for `refund` and `notify`. Returns what the provider got.
    fn chat(&self, headers: &str) -> Message {
        let mut open = self.open(CHAT, headers, QUESTION);
        assert_eq!(open.answer(OK, sample("chat.json")).subject(), "200");
        open.request
    }

    /// The error for a request that must reach no provider.
    #[track_caller]
    fn refusal(&self, path: &str, headers: &str, status: &str) -> Value {
        let response = self.post(path, headers, QUESTION).message().unwrap();
        assert_eq!(response.subject(), status, "{}", response.json());
        assert!(self.openai.try_accept().or(self.anthropic.try_accept()).is_none());
        response.json()
    }

    /// The model calls in the story of an id.
    fn models(&self, id: &str) -> Vec<Value> {
        let story = self.sandbox.json(&["explain", id]);
        story["runs"].as_array().unwrap().iter().flat_map(|run| run["models"].as_array().unwrap().clone()).collect()
    }

    /// The newest one of the run `job`, once it has an answer.
    fn last_model(&self) -> Value {
        eventually("the answer's record", || self.models("job").pop().filter(|model| model["answered"] == true))
    }

    fn signer(&self) -> Client {
        self.sandbox.json(&["up"]);
        Client::new(Home::at(self.sandbox.path("sealtrail")), Address::Unix(self.sandbox.socket()))
    }

    /// A run that another client began, and the header that names it.
    fn begin(&self, source: Source) -> (RunKey, String) {
        let run = self.signer().call(&RegisterRun::new("payer", source)).unwrap().key();
        let header = format!("x-sealtrail-run: {}.{}", run.run_id, run.run_token);
        (run, header)
    }
}

impl Open {
    fn answer(&mut self, start: &str, body: impl AsRef<[u8]>) -> Message {
        self.provider.send_whole(start, body).unwrap();
        self.client.message().unwrap()
    }

    /// Each event must reach the client before the provider sends the next.
    fn stream(&mut self, name: &str, events: usize) {
        self.provider.begin_chunks(STREAM).unwrap();
        assert_eq!(self.client.head().unwrap().subject(), "200");
        for event in sample(name).split_inclusive("\n\n").take(events) {
            self.provider.send_chunks([event.as_bytes()]).unwrap();
            assert_eq!(self.client.chunk().unwrap(), event.as_bytes());
        }
    }
}

fn sample(name: &str) -> String {
    std::fs::read_to_string(format!("{}/../capture/src/gateway/api/samples/{name}", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

#[track_caller]
fn assert_has(found: &Value, expected: Value) {
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(&found[name], value, "`{name}` of {found:#}");
    }
}

#[track_caller]
fn assert_mentions(found: &Value, phrase: &str) {
    assert!(found.to_string().contains(phrase), "`{phrase}` is not in {found:#}");
}
