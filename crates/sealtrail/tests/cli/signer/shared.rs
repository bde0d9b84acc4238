//! A shared signer: transports, roles and tenants.

use sealtrail_protocol::client::{HttpsEndpoint, Token};
use sealtrail_protocol::messages::{
    AnswerApproval, Choice, DelegateRun, GetStatus, Halt, ListRuns, ShowApproval, Shutdown, rules,
};
use sealtrail_protocol::{ClientError, ErrorCode};
use sealtrail_sandbox::Listening;

use super::*;

const CONFIG: &str = r#"
[signer]
listen = ["tcp://127.0.0.1:0", "https://127.0.0.1:0"]
tls = { cert = "server.pem", key = "server.key", client_ca = "ca.pem" }
identity = [
    { name = "bot", token_file = "bot", certificate = "agent.test", tenant = "acme", roles = ["agent"] },
    { name = "both", token_file = "both", tenant = "acme", roles = ["agent", "approver"] },
    { name = "rival", token_file = "rival", tenant = "other", roles = ["agent", "approver", "auditor", "operator"] },
]
"#;

struct Shared {
    signer: Listening,
    sandbox: Sandbox,
}

impl Shared {
    fn start() -> Self {
        let sandbox = crate::sandbox();
        sandbox.write_certificates();
        sandbox.write("sealtrail/policy.toml", POLICY);
        sandbox.write("project/signer.toml", CONFIG);
        ["bot", "both", "rival"]
            .iter()
            .for_each(|name| drop(sandbox.write(format!("project/{name}"), format!("{}\r\n", token(name)))));
        Self {
            signer: Listening::start(&mut sandbox.command(&["--json", "signer", "serve", "--config", "signer.toml"]))
                .unwrap(),
            sandbox,
        }
    }

    fn client(&self, address: Address) -> Client {
        Client::new(Home::at(self.sandbox.path("client")), address)
    }

    fn tcp(&self, name: &str) -> Client {
        self.client(Address::Tcp { host: self.signer.url().replace("tcp://", ""), token: Token::Given(token(name)) })
    }

    fn endpoint(&self) -> HttpsEndpoint {
        let url = self.signer.ready["urls"][1].as_str().unwrap().to_owned();
        HttpsEndpoint { url, token: None, ca: Some(self.sandbox.path("project/ca.pem")), cert: None, key: None }
    }

    fn https(&self, name: &str) -> Client {
        self.client(Address::Https(HttpsEndpoint { token: Some(Token::Given(token(name))), ..self.endpoint() }))
    }
}

fn token(name: &str) -> String {
    format!("dummy-token-for-{name}")
}

fn approve(client: &Client, held: &Held) -> Option<ErrorCode> {
    let answer = AnswerApproval {
        approval_id: held.approval_id.clone(),
        decision: Choice::Approve,
        reason: None,
        channel: None,
    };
    client.call(&answer).err().map(|error| error.code().unwrap())
}

fn run_of(client: Client) -> Run {
    Run::new(client, RegisterRun::new("agent", Source::Sdk))
}

#[test]
fn each_transport_proves_who_calls_and_admits_no_stranger() {
    let shared = Shared::start();
    let (cert, key) =
        (Some(shared.sandbox.path("project/client.pem")), Some(shared.sandbox.path("project/client.key")));
    let by_certificate = shared.client(Address::Https(HttpsEndpoint { cert, key, ..shared.endpoint() }));
    for (client, identity) in
        [(shared.tcp("rival"), "token:rival"), (shared.https("both"), "token:both"), (by_certificate, "mtls:bot")]
    {
        assert_eq!(client.call(&GetStatus {}).unwrap().identity.to_string(), identity);
    }
    let anonymous = shared.client(Address::Https(shared.endpoint()));
    let distrustful = shared.client(Address::Https(HttpsEndpoint { ca: None, ..shared.endpoint() }));
    for client in [shared.tcp("stranger"), shared.https("stranger"), anonymous, distrustful] {
        // Not `Unreachable`, which a fail mode could open.
        assert!(matches!(client.call(&GetStatus {}), Err(ClientError::Refused(_) | ClientError::Setup(_))));
    }
}

#[test]
fn nobody_approves_their_own_call() {
    let shared = Shared::start();
    let run = run_of(shared.tcp("both"));
    assert_eq!(approve(&shared.https("both"), &held(&run, &call("pay", "{}"))), Some(ErrorCode::Forbidden));
    held(&run, &call("pay", "{}"));

    let bot = run_of(shared.https("bot"));
    let asked = held(&bot, &call("pay", "{}"));
    assert_eq!(approve(bot.client(), &asked), Some(ErrorCode::Forbidden));
    assert_eq!(approve(run.client(), &asked), None);
    permitted(&bot, &call("pay", "{}"));
}

#[test]
fn no_tenant_reads_answers_or_halts_for_another() {
    let shared = Shared::start();
    let (run, rival) = (run_of(shared.tcp("bot")), shared.tcp("rival"));
    let asked = held(&run, &call("pay", "{}"));
    assert_eq!(approve(&rival, &asked), Some(ErrorCode::UnknownApproval));
    assert!(rival.call(&ShowApproval { id: asked.approval_id.to_string() }).is_err());
    assert!(rival.call(&ListRuns::default()).unwrap().runs.is_empty());
    let read =
        ReadRecords { run: asked.run.run_id.to_string(), tenant: Some("acme".to_owned()), ..ReadRecords::default() };
    assert_eq!(rival.call(&read).unwrap_err().code(), Some(ErrorCode::UnknownRun));
    assert_eq!(rival.call_in(&asked.run, &call("lookup", "{}")).unwrap_err().code(), Some(ErrorCode::RunTokenInvalid));
    let intruding = RegisterRun { tenant: Some("acme".to_owned()), ..RegisterRun::new("agent", Source::Sdk) };
    assert_eq!(rival.call(&intruding).unwrap_err().code(), Some(ErrorCode::Forbidden));

    rival.call(&Halt { scope: sealtrail_evidence::event::HaltScope::All, reason: "ours".to_owned() }).unwrap();
    refused(&run_of(rival.clone()), &call("lookup", "{}"), rules::HALTED);
    permitted(&run, &call("lookup", "{}"));
    assert_eq!(rival.call(&Shutdown {}).unwrap_err().code(), Some(ErrorCode::Forbidden));
    assert_eq!(run.client().call(&ListRuns::default()).unwrap_err().code(), Some(ErrorCode::Forbidden));
}

#[test]
fn a_run_token_serves_only_its_holder_until_it_is_delegated() {
    let shared = Shared::start();
    let (run, other) = (run_of(shared.tcp("bot")), shared.tcp("both"));
    let mut key = run.key().unwrap();
    assert_eq!(other.call_in(&key, &call("lookup", "{}")).unwrap_err().code(), Some(ErrorCode::RunTokenInvalid));
    assert!(run.client().call_in(&key, &DelegateRun { identity: "token:rival".to_owned() }).is_err());
    key.run_token = run.client().call_in(&key, &DelegateRun { identity: "token:both".to_owned() }).unwrap().run_token;
    other.call_in(&key, &call("lookup", "{}")).unwrap();
}

#[test]
fn nothing_listens_without_encryption_or_authentication() {
    let sandbox = crate::sandbox();
    for (address, cause) in
        [("tcp://0.0.0.0:0", "loopback"), ("tcp://127.0.0.1:0", "token_file"), ("https://127.0.0.1:0", "signer.tls")]
    {
        assert!(sandbox.run(&["signer", "serve", "--listen", address]).exits(2).stderr.contains(cause), "{address}");
    }
}
