"""Sealtrail's signer and Tracekit's behind one small interface, and the runs that the checks put through them."""

import contextlib
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from tracekit.sdk.client import Client
from tracekit.verify.v2 import verify

SEALTRAIL = os.environ["SEALTRAIL_BINARY"]
TRACEKIT = str(Path(sys.executable).with_name("tracekit"))

METHODS = [
    *("status", "checkpoint_nudge", "register_run", "close_run", "decide", "complete", "observe"),
    *("state_write", "approval_request", "approval_decide", "approval_consume"),
]

OUR_POLICY = """
[[rule]]
id = "ask-pay"
tool = "pay"
decision = "ask"

[[rule]]
id = "no-wipe"
tool = "wipe"
decision = "deny"
"""
THEIR_POLICY = {
    "version": "1",
    "ask": [{"id": "ASK-PAY", "tool": "pay", "pattern": "."}],
    "deny": [{"id": "NO-WIPE", "tool": "wipe", "pattern": "."}],
}


def run(*command, env=None, codes=(0,)):
    done = subprocess.run([*map(str, command)], env=env, capture_output=True, text=True, check=False)
    assert done.returncode in codes, f"{command} ended with {done.returncode}:\n{done.stdout}{done.stderr}"
    return done


def eventually(what, probe):
    deadline = time.monotonic() + 15
    while not (value := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


@contextlib.contextmanager
def serving(*command, env=None):
    """A server that prints a line once it is ready. Gives that line and the process."""
    with subprocess.Popen([*map(str, command)], env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline(), server
        finally:
            server.terminate()


def our_report(bundle, trust):
    return json.loads(run(SEALTRAIL, "verify", bundle, "--trust", trust, "--json", codes=(0, 1, 2)).stdout)


def their_report(bundle, trust):
    return verify(str(bundle), str(trust))[0]


class Ours(contextlib.AbstractContextManager):
    def __init__(self, name):
        self.home = Path.home() / name
        self.home.mkdir(mode=0o700, exist_ok=True)
        (self.home / "policy.toml").write_text(OUR_POLICY)
        self.env = {**os.environ, "SEALTRAIL_HOME": str(self.home)}

    def __call__(self, *args):
        return json.loads(run(SEALTRAIL, "--json", *args, env=self.env).stdout)

    def __exit__(self, *_):
        self("down")

    def client(self):
        return Client(self("up")["signer"])

    def use_witness(self, url, vkey):
        self("down")
        (self.home / "config.toml").write_text(
            f'[[signer.witness]]\nurl = "{url}"\nvkey = "{vkey}"\nclass = "public"\n'
        )

    def export(self, name, *what):
        bundle, trust = self.home / f"{name}.tkb", self.home / f"{name}.json"
        self.exported = self("export", *what, "-o", bundle)
        self("trust", "-o", trust)
        return bundle, trust


class Theirs(contextlib.ExitStack):
    def __init__(self, name, **settings):
        super().__init__()
        self.home = Path.home() / name
        self.home.mkdir(mode=0o700, exist_ok=True)
        self.config, self.socket = self.home / "signer.json", str(self.home / "s.sock")
        (self.home / "policy.json").write_text(json.dumps(THEIR_POLICY))
        me = f"uid:{os.getuid()}"
        defaults = {
            "data_dir": str(self.home / "data"),
            "socket": self.socket,
            "policy": str(self.home / "policy.json"),
            "grace_s": 0.1,
            "tcp_endpoint": str(self.home / "endpoint.json"),
            "authorize": {me: METHODS, "token:dev": ["run_hold"]},
            "approvals": {"self_approval": "allow", "approvers": [me], "persons": {me: "approver"}},
            "limits": {"events_per_s": 10**6, "burst": 10**6},
        }
        self.config.write_text(json.dumps(defaults | settings))

    def client(self):
        ready, _ = self.enter_context(serving(TRACEKIT, "signer", "serve", "--config", self.config))
        assert ready, "Tracekit did not start"
        eventually("Tracekit's socket", lambda: os.path.exists(self.socket))
        return Client(self.socket)

    def operator(self):
        """Tracekit lets no identity both run an agent and hold one."""
        endpoint = json.loads((self.home / "endpoint.json").read_text())
        return Client(f"tcp://127.0.0.1:{endpoint['port']}", token=endpoint["token"])

    def trust(self):
        run(TRACEKIT, "signer", "trust", "--config", self.config, "-o", self.home / "trust.json")
        return self.home / "trust.json"

    def export_command(self, bundle, *what):
        return [TRACEKIT, "export", "--v2", "--config", self.config, *what, "-o", bundle]

    def export(self, name, *what, until=lambda report: report.integrity == "VERIFIED"):
        """Its signer ends runs and gathers cosignatures in its own time, so this exports until `until` holds."""
        bundle, trust = self.home / f"{name}.tkb", self.trust()

        def is_ready():
            exported = run(*self.export_command(bundle, *what), codes=(0, 1, 2))
            self.last = their_report(bundle, trust) if exported.returncode == 0 else exported.stderr
            return exported.returncode == 0 and until(self.last)

        try:
            eventually(f"Tracekit's bundle {name}", is_ready)
        except AssertionError as error:
            raise AssertionError(f"{error}: {getattr(self.last, 'checks', self.last)}") from None
        return bundle, trust


def allowed_calls(handle, count):
    for number in range(count):
        handle.decide(f"call-{number}", "lookup", {"order": number, "ratio": number / 7})
        handle.complete(f"call-{number}", result={"status": "shipped", "note": "é🍎"})


def plain_run(client, calls=2):
    with client.run("plain") as handle:
        allowed_calls(handle, calls)
    return handle.run_id


def varied_run(client):
    """An allowed, a denied and an approved call, a model's turn and an input. Gives the id of the closed run."""
    with client.run("clerk") as handle:
        handle.observe("Refund order 7.", "ticket")
        allowed_calls(handle, 1)
        assert handle.decide("wipe-1", "wipe", {"path": "/"})["decision"] == "deny"
        assert handle.decide("pay-1", "pay", {"eur": 12})["decision"] == "ask"
        approval_id = handle.call("approval_request", tool_call_id="pay-1")["approval_id"]
        client.call("approval_decide", approval_id=approval_id, decision="approve")
        assert handle.approval_consume("pay-1", "pay", {"eur": 12})["ok"]
        handle.complete("pay-1", result="paid")
        handle.call("state_write", key="memory", value_digest="sha256:" + "0" * 64)
    return handle.run_id


def disobedient_run(client):
    """A result after an ask that nobody approved."""
    with client.run("rogue") as handle:
        handle.decide("pay-1", "pay", {"eur": 12})
        handle.complete("pay-1", result="paid")
    return handle.run_id


def held_run(client, operator, resume):
    with client.run("paused") as handle:
        handle.decide("early", "lookup", {})
        operator.call("run_hold", run_id=handle.run_id, reason="a look first")
        handle.complete("early", result=1)
        assert handle.decide("late", "lookup", {})["decision"] != "allow"
        if resume:
            operator.call("run_resume", run_id=handle.run_id, reason="all is well")
            allowed_calls(handle, 1)
    return handle.run_id


def open_run(client):
    handle = client.run("busy")
    allowed_calls(handle, 1)
    return handle.run_id
