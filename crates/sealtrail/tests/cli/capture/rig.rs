//! A proxy between two ends that the test holds, so that it sees every byte and decides what happens when.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use sealtrail_sandbox::Sandbox;
use serde_json::{Value, json};

pub const ITEM: &str = "blog:post:7";

/// One side's lines.
pub struct End {
    writer: Option<Box<dyn Write + Send>>,
    lines: Receiver<String>,
}

/// Killed when dropped.
pub struct Process(pub Child);

/// `wrap --name shop` on stdio.
pub struct Wrapped {
    pub client: End,
    pub server: End,
    pub process: Process,
}

impl End {
    pub fn new(reader: impl Read + Send + 'static, writer: impl Write + Send + 'static) -> Self {
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || {
            BufReader::new(reader).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { writer: Some(Box::new(writer)), lines }
    }

    pub fn say(&mut self, line: impl ToString) {
        self.writer.as_mut().unwrap().write_all((line.to_string() + "\n").as_bytes()).unwrap();
    }

    #[track_caller]
    pub fn line(&self) -> String {
        self.lines.recv_timeout(Duration::from_secs(60)).unwrap()
    }

    #[track_caller]
    pub fn hear(&self) -> Value {
        serde_json::from_slice(&sealtrail_text::mend_surrogates(self.line().as_bytes())).unwrap()
    }

    /// Answers the next request, and returns it. `member` is `result` or `error`.
    #[track_caller]
    pub fn answer(&mut self, member: &str, value: Value) -> Value {
        let request = self.hear();
        self.say(json!({ "jsonrpc": "2.0", "id": request["id"], member: value }));
        request
    }

    pub fn close(&mut self) {
        self.writer = None;
    }
}

impl Process {
    pub fn start(command: &mut Command) -> (Self, End) {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let end = End::new(child.stdout.take().unwrap(), child.stdin.take().unwrap());
        (Self(child), end)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Starts `wrap` on a server that only joins its stdio to two named pipes. Returns our ends of the proxy and of those.
pub fn start(sandbox: &Sandbox, mut command: Command) -> Wrapped {
    let folder = tempfile::tempdir_in(sandbox.path("")).unwrap();
    let (heard, said) = (folder.path().join("heard"), folder.path().join("said"));
    assert!(Command::new("mkfifo").args([&heard, &said]).status().unwrap().success());
    command.args(["--", "sh", "-c", r#"exec 3<&0; cat <&3 >"$0" & exec cat <"$1""#]).args([&heard, &said]);
    let (process, client) = Process::start(&mut command);
    let server = End::new(File::open(heard).unwrap(), File::options().write(true).open(said).unwrap());
    Wrapped { client, server, process }
}

impl Wrapped {
    pub fn unlisted(sandbox: &Sandbox, options: &[&str]) -> Self {
        start(sandbox, sandbox.command(&[&["wrap", "--name", "shop"], options].concat()))
    }

    /// The client has listed the usual [`tools`].
    pub fn new(sandbox: &Sandbox, options: &[&str]) -> Self {
        let mut wrapped = Self::unlisted(sandbox, options);
        wrapped.list(json!({ "tools": tools() }));
        wrapped
    }

    /// The tools that the client gets for this page.
    pub fn list(&mut self, page: Value) -> Vec<Value> {
        self.exchange(request(0, "tools/list", json!({})), page).1["tools"].as_array().unwrap().clone()
    }

    /// What the server got for this request, and the result that the client got for this result.
    #[track_caller]
    pub fn exchange(&mut self, request: Value, result: Value) -> (Value, Value) {
        self.client.say(request);
        (self.server.answer("result", result), self.client.hear()["result"].take())
    }

    /// The response to something that must not reach the server.
    #[track_caller]
    pub fn intercepted(&mut self, request: impl ToString) -> Value {
        self.client.say(request);
        let response = self.client.hear();
        self.assert_server_heard_nothing();
        response
    }

    /// The words of a tool error that the proxy gives by itself.
    #[track_caller]
    pub fn refused(&mut self, request: impl ToString) -> String {
        let result = self.intercepted(request)["result"].take();
        assert_eq!((&result["isError"], result.get("structuredContent")), (&json!(true), None), "{result}");
        result["content"][0]["text"].as_str().unwrap().to_owned()
    }

    /// Messages keep their order, so anything that had been forwarded would come before this one.
    #[track_caller]
    pub fn assert_server_heard_nothing(&mut self) {
        self.client.say(r#"{"method":"marker"}"#);
        assert_eq!(self.server.line(), r#"{"method":"marker"}"#);
    }

    pub fn finish(mut self) {
        self.client.close();
        self.server.close();
        assert!(self.process.0.wait().unwrap().success());
    }
}

pub fn tools() -> Value {
    let schema = json!({ "type": "object", "properties": { "chat": {}, "text": {} }, "additionalProperties": false });
    json!([
        { "name": "send", "inputSchema": schema },
        { "name": "search", "inputSchema": { "type": "object" }, "annotations": { "readOnlyHint": true } },
    ])
}

pub fn request(id: u64, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
}

pub fn call(id: u64, tool: &str, arguments: Value) -> Value {
    request(id, "tools/call", json!({ "name": tool, "arguments": arguments }))
}

/// A call of `send` for [`ITEM`].
pub fn post(id: u64, mut arguments: Value) -> Value {
    arguments["_trail"] = json!({ "content_id": ITEM, "requester": "daily" });
    call(id, "send", arguments)
}

pub fn keyed(id: u64, key: &str, text: &str) -> Value {
    call(id, "send", json!({ "text": text, "_trail": { "idempotency_key": key } }))
}

pub fn stateless(mut request: Value) -> Value {
    request["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!("2026-07-28");
    request["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
    request
}

pub fn cancellation(id: u64) -> Value {
    json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": id } })
}

pub fn text(text: &str) -> Value {
    json!({ "content": [{ "type": "text", "text": text }] })
}

pub fn failure(words: &str) -> Value {
    json!({ "content": text(words)["content"], "isError": true })
}

/// A rule on calls of `send` whose text is `stop`.
pub fn write_rule(sandbox: &Sandbox, decision: &str) {
    let rule = format!(
        "[[rule]]\nid = 'no-stop'\ntool = 'mcp:shop/send'\nwhen = 'has(args.text) && args.text == \"stop\"'\n\
         decision = '{decision}'\nreason = 'It says stop.'\nremedy = 'Say go.'"
    );
    sandbox.write("sealtrail/policy.toml", rule);
}

/// The entries of the server `shop`, oldest first.
pub fn entries(sandbox: &Sandbox) -> Vec<Value> {
    let log = fs::read_to_string(sandbox.path("sealtrail/servers/shop/data/trail.jsonl")).unwrap_or_default();
    log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn actions(sandbox: &Sandbox) -> Vec<String> {
    entries(sandbox).iter().map(|entry| entry["action"].as_str().unwrap().to_owned()).collect()
}

/// The newest run, as `explain` tells it.
pub fn run(sandbox: &Sandbox) -> Value {
    let runs = sandbox.json(&["runs"]);
    sandbox.json(&["explain", runs["runs"][0]["run_id"].as_str().unwrap()])["runs"][0].take()
}
