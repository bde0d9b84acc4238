//! What an operator relies on: TLS to the database, probes, metrics, logs, reloading and draining.

use std::fs::{self, File};

use rustix::process::Signal;
use sealtrail_sandbox::eventually;
use ureq::tls::{Certificate, RootCerts, TlsConfig};

use super::*;

const CONFIG: &str = r#"
[signer]
listen = ["https://127.0.0.1:0"]
tls = { cert = "../project/server.pem", key = "../project/server.key" }
token_file = "token"
"#;
const TOKENS: [&str; 2] = ["dummy-token-of-monday", "dummy-token-of-tuesday"];

pub fn check(workspace: &Workspace) -> Result<()> {
    let (mut postgres, sandbox) = (Postgres::start(workspace)?, workspace.sandbox());
    sandbox.write_certificates();
    sandbox.write("sealtrail/config.toml", CONFIG);
    sandbox.write("sealtrail/token", TOKENS[0]);
    let trusting = |authority: &Sandbox| {
        let file = authority.path("project/ca.pem");
        let url = format!("{}?sslmode=verify-full&sslrootcert={}", postgres.url(), file.display());
        sandbox.command(&["--json", "signer", "serve", "--store", &url])
    };
    let refusal = trusting(&sandbox).output()?;
    ensure!(String::from_utf8(refusal.stderr)?.contains("certificate"), "a stranger's database was trusted");
    let mut serve = trusting(&postgres.sandbox);
    let mut signer = Listening::start(serve.stderr(File::create(sandbox.path("log"))?)).context("no signer")?;
    let sql =
        "SELECT bool_and(ssl) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'sealtrail'";
    ensure!(postgres.sql(sql)? == "t", "a connection is in clear");

    let url = signer.url().to_owned();
    let get = |path: &str, token: &str| -> Result<(u16, String)> {
        let authority = Certificate::from_pem(&fs::read(sandbox.path("project/ca.pem"))?)?;
        let tls = TlsConfig::builder().root_certs(RootCerts::new_with_certs(&[authority])).build();
        let agent = ureq::Agent::config_builder().tls_config(tls).http_status_as_error(false).proxy(None).build();
        let request = agent.new_agent().get(format!("{url}{path}")).header("authorization", format!("Bearer {token}"));
        let mut response = request.call()?;
        Ok((response.status().as_u16(), response.body_mut().read_to_string()?))
    };
    let becomes = |path, token, status| eventually(path, || get(path, token).ok().filter(|got| got.0 == status)).1;
    finished_run(&sandbox, 3)?;
    ensure!(get("/readyz", "")?.0 == 200 && get("/metrics", TOKENS[1])?.0 == 403);
    let metrics = get("/metrics", TOKENS[0])?.1;
    ensure!(metrics.contains("sealtrail_store_up 1\n") && !metrics.contains("seconds_count 0"), "{metrics}");

    sandbox.write_certificates();
    sandbox.write("sealtrail/token", TOKENS[1]);
    becomes("/metrics", TOKENS[1], 200);
    ensure!(get("/metrics", TOKENS[0])?.0 == 403, "the old token still works");

    postgres.crash();
    becomes("/readyz", "", 503);
    ensure!(get("/healthz", "")?.0 == 200);
    postgres.resume()?;
    becomes("/readyz", "", 200);

    workspace::signal(signer.child.id(), Signal::TERM)?;
    ensure!(becomes("/readyz", "", 503) == "draining\n");
    finished_run(&sandbox, 1)?;
    ensure!(signer.child.wait()?.success());
    let log = fs::read_to_string(sandbox.path("log"))?;
    let lines = log.lines().map(serde_json::from_str).collect::<Result<Vec<Value>, _>>()?;
    ensure!(lines.iter().any(|line| line["level"] == "error"), "{log}");
    Ok(())
}
