//! A real PostgreSQL on loopback, with its default durability, which runs until it is dropped.

use std::fs::{self, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};
use rustix::process::Signal;
use sealtrail_sandbox::{Sandbox, eventually};

use crate::conda::conda;
use crate::workspace::{Workspace, output, signal};

pub struct Postgres {
    pub port: u16,
    /// Its project holds the data, and the certificates of [`Sandbox::write_certificates`].
    pub sandbox: Sandbox,
    programs: PathBuf,
    server: Option<Child>,
}

impl Postgres {
    pub fn start(workspace: &Workspace) -> Result<Self> {
        let (sandbox, programs) = (workspace.sandbox(), conda(&["postgresql=18.6"])?.join("bin"));
        sandbox.write_certificates();
        fs::set_permissions(sandbox.path("project/server.key"), Permissions::from_mode(0o600))?;
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let mut postgres = Self { port, sandbox, programs, server: None };
        output(postgres.program("initdb").args([
            "data",
            "--username=owner",
            "--auth=trust",
            "--no-sync",
            "-E",
            "UTF8",
        ]))?;
        postgres.resume()?;
        Ok(postgres)
    }

    pub fn url(&self) -> String {
        format!("postgres://owner@127.0.0.1:{}/postgres", self.port)
    }

    pub fn pid(&self) -> Result<u32> {
        Ok(self.server.as_ref().context("PostgreSQL is down")?.id())
    }

    /// The last line of the answer.
    pub fn sql(&self, sql: &str) -> Result<String> {
        output(self.program("psql").args(["-qAt", "-v", "ON_ERROR_STOP=1", "-d", &self.url(), "-c", sql]))
    }

    pub fn program(&self, name: &str) -> Command {
        if !rustix::process::geteuid().is_root() {
            return self.sandbox.program(self.programs.join(name));
        }
        // The server refuses to be root.
        let mut command = self.sandbox.program("unshare");
        command.args(["--map-user=nobody", "--map-group=65534"]).arg(self.programs.join(name));
        command
    }

    /// With no checkpoint, so that the next start recovers as from a crash.
    pub fn crash(&mut self) {
        if let Some(mut server) = self.server.take() {
            let _ = signal(server.id(), Signal::QUIT).map(|()| server.wait());
        }
    }

    pub fn resume(&mut self) -> Result<()> {
        let mut server = self.program("postgres");
        server.args(["-D", "data", "-h", "127.0.0.1", "-k", "", "-p", &self.port.to_string(), "--max_connections=300"]);
        server.args(["--ssl=on", "--ssl_cert_file=../server.pem", "--ssl_key_file=../server.key"]);
        self.server = Some(server.stderr(Stdio::null()).spawn()?);
        eventually("PostgreSQL", || self.sql("SELECT 1").ok());
        Ok(())
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}
