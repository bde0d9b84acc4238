//! `doctor`: what is wrong with the set-up, and how to fix each thing.

use std::time::Duration;

use sealtrail_platform::files;
use sealtrail_policy::Policy;
use sealtrail_protocol::client::Address;
use sealtrail_protocol::messages::{GetHealth, Health};
use sealtrail_protocol::{Client, ClientError, Home};
use sealtrail_signer::Config;
use sealtrail_text::printable;
use serde::Serialize;

use super::halt::describe;
use crate::output::{Outcome, Output, answer};

const LOW_DISK_BYTES: u64 = 256 << 20;

#[derive(Serialize)]
struct Check {
    name: &'static str,
    ok: bool,
    detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix: Option<String>,
}

impl Check {
    fn pass(name: &'static str, detail: impl ToString) -> Self {
        Self { name, ok: true, detail: detail.to_string(), fix: None }
    }

    fn fail(name: &'static str, detail: impl ToString, fix: impl ToString) -> Self {
        Self { name, ok: false, detail: detail.to_string(), fix: Some(fix.to_string()) }
    }
}

pub fn run(output: Output) -> Outcome {
    let home = Home::from_env()?;
    let mut checks = vec![configuration(&home), policy(&home)];
    checks.extend(signer());
    checks.extend([privacy(&home), disk(&home)].into_iter().flatten());
    let ok = checks.iter().all(|check| check.ok);
    output.print(&serde_json::json!({ "ok": ok, "checks": checks }), |out| {
        checks.iter().try_for_each(|check| {
            writeln!(
                out,
                "{:<5} {:<10} {}",
                if check.ok { "ok" } else { "WARN" },
                check.name,
                printable(&check.detail)
            )?;
            check.fix.iter().try_for_each(|fix| writeln!(out, "{:<16} fix: {}", "", printable(fix)))
        })
    })?;
    answer(ok)
}

fn configuration(home: &Home) -> Check {
    match Config::load(home) {
        Ok(_) if home.config_file().exists() => Check::pass("config", home.config_file().display()),
        Ok(_) => Check::pass("config", "the defaults"),
        Err(error) => {
            Check::fail("config", error, "correct the file, then run `sealtrail down`; the next signer reads it")
        }
    }
}

fn policy(home: &Home) -> Check {
    match Policy::load(&home.policy_file()) {
        Ok(_) if home.policy_file().exists() => Check::pass("policy", home.policy_file().display()),
        Ok(_) => {
            Check::pass("policy", format!("the built-in packs; your own rules go in {}", home.policy_file().display()))
        }
        Err(error) => Check::fail("policy", error, "correct the file; until then every call is denied"),
    }
}

fn signer() -> Vec<Check> {
    let client = match Client::from_env() {
        Ok(client) => client.with_timeout(Duration::from_secs(10)),
        Err(error) => return vec![Check::fail("signer", error, "correct the setting that it names")],
    };
    let (address, error) = match client.call(&GetHealth {}) {
        Ok(health) => return health_checks(client.address(), &health),
        Err(ClientError::Unreachable { address, cause }) => (address, cause),
        Err(error) => (client.address().to_string(), error.to_string()),
    };
    let fix = match client.address() {
        Address::Personal(_) => {
            format!("read `{}`; `sealtrail signer fsck` checks the store", client.home().signer_log().display())
        }
        _ => "start that signer, or correct SEALTRAIL_SIGNER and its credentials".to_owned(),
    };
    vec![Check::fail("signer", format!("{address}: {error}"), fix)]
}

fn health_checks(address: &Address, health: &Health) -> Vec<Check> {
    let mut checks = vec![Check::pass("signer", format!("version {} on {address}", health.version))];
    let (approvals, effects) = (health.waiting_approvals, health.unknown_effects);
    let remote_policy = health.policy_error.as_ref().filter(|_| !matches!(address, Address::Personal(_)));
    checks.extend(remote_policy.map(|error| Check::fail("policy", error, "correct the file on the signer's machine")));
    checks.extend(
        health
            .store_error
            .as_ref()
            .map(|error| Check::fail("store", error, "free space or repair the disk; service resumes by itself")),
    );
    checks.extend(
        (approvals > 0).then(|| {
            Check::fail("approvals", format!("{approvals} waiting"), "answer them: `sealtrail approvals list`")
        }),
    );
    checks.extend((effects > 0).then(|| {
        Check::fail(
            "effects",
            format!("{effects} with an unknown outcome"),
            "resolve them: `sealtrail effects list --unknown`",
        )
    }));
    checks.extend(
        health
            .halts
            .iter()
            .map(|halt| Check::fail("halt", describe(halt), "`sealtrail resume` with the same scope, when it is safe")),
    );
    checks
}

fn privacy(home: &Home) -> Option<Check> {
    let folder = home.signer_dir();
    Some(match files::is_private(&folder)? {
        true => Check::pass("privacy", "only this user can read the keys and the store"),
        false => Check::fail("privacy", format!("other users can enter `{}`", folder.display()), "`chmod 700` it"),
    })
}

fn disk(home: &Home) -> Option<Check> {
    let free = files::free_bytes(home.root()).ok()?;
    let detail = format!("{} free", indicatif::HumanBytes(free));
    Some(match free < LOW_DISK_BYTES {
        true => Check::fail(
            "disk",
            detail,
            "free space, or lower `max_total_bytes` in `[signer.content]`; a full disk refuses every call",
        ),
        false => Check::pass("disk", detail),
    })
}
