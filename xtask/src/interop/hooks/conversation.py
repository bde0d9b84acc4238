"""One conversation of a real coding agent with the scripted model, after `sealtrail install`.

Arguments: the host's name, its program and the sealtrail binary. Runs in a network namespace of its own.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from hosts import HOSTS, Host
from model import Call, Json, serve

NAME, PROGRAM, SEALTRAIL = sys.argv[1:]
SEALTRAIL_HOME = Path(os.environ["SEALTRAIL_HOME"])
POLICY = """
rule = [
  { id = "no-touch", runs = "touch", decision = "deny", reason = "Flags are set by hand." },
  { id = "folders", runs = "mkdir", decision = "ask" },
  { id = "refunds", tool = "mcp:my-shop/refund-order", decision = "ask" },
]
"""
TRAIL = {"content_id": "shop:order:7", "requester": "support-desk"}
background = ThreadPoolExecutor()


def sealtrail(*arguments: str) -> Any:
    return json.loads(subprocess.run([SEALTRAIL, "--json", *arguments], stdout=subprocess.PIPE, check=True).stdout)


def eventually(probe: Callable[[], Any]) -> Any:
    deadline = time.monotonic() + 60
    while not (found := probe()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return found


def approve(effect: str) -> None:
    waiting = eventually(lambda: sealtrail("approvals", "list")["approvals"])
    assert not Path(effect).exists(), "the call did not wait"
    sealtrail("approvals", "approve", waiting[0]["approval_id"])


def script(host: Host) -> Generator[Call, str, None]:
    """Each `yield` makes a call, and gives all that the model is sent after it."""
    yield host.shell("echo ran > allowed")
    assert Path("allowed").exists()

    told = yield host.shell("ls && touch denied")
    assert not Path("denied").exists() and "Flags are set by hand." in told

    for call, effect in [
        (host.shell("mkdir approved"), "approved"),
        (host.mcp("my-shop", "refund-order", {"eur": 120, "_trail": TRAIL}), "refunds"),
    ]:
        approver = background.submit(approve, effect)
        yield call
        approver.result()
        assert Path(effect).exists()

    told = yield host.mcp("sealtrail", "get_trail", {})
    assert sealtrail("trail", "get")["entries"][0]["entry_id"] in told

    # Claude Code was not told that it may write, and our hook must not tell it so.
    yield host.write(Path.cwd() / "written")
    assert Path("written").exists() == (NAME != "claude-code")

    # A home that has lost its remote signer cannot decide.
    marker = SEALTRAIL_HOME / "remote-signer"
    marker.write_text("a signer that is gone")
    told = yield host.shell("echo ran > undecided")
    marker.unlink()
    assert not Path("undecided").exists() and "Sealtrail could not decide this call" in told
    Path("finished").touch()


def converse() -> None:
    failures: list[BaseException] = []
    requests: list[Json] = []

    def next_call(request: Json) -> Call | None:
        requests.append(request)
        try:
            return steps.send(json.dumps(request)) if len(requests) > 1 else next(steps)
        except StopIteration:
            return None
        except Exception as failure:
            failures.append(failure)
            return None

    host = HOSTS[NAME](serve(next_call))
    steps = script(host)
    for name, text in {**host.settings, SEALTRAIL_HOME / "policy.toml": POLICY}.items():
        (Path.home() / name).parent.mkdir(exist_ok=True)
        (Path.home() / name).write_text(text)
    sealtrail("install", NAME)
    # The settings alone must lead the host to this home.
    variables = {"PATH": os.environ["PATH"], "HOME": os.environ["HOME"], **host.variables}
    subprocess.run([PROGRAM, *host.arguments], env=variables, stdin=subprocess.DEVNULL, timeout=300, check=True)
    if failures:
        raise failures[0]
    assert Path("finished").exists()


def check_records() -> None:
    def ended() -> list[Json]:
        return [run for run in sealtrail("runs")["runs"] if run["agent"] == NAME and run["state"] != "open"]

    (run,) = eventually(ended)
    story = {told["run_id"]: told for told in sealtrail("explain", run["run_id"])["runs"]}
    outcomes = [(call["decision"], call["status"]) for call in story[run["run_id"]]["calls"]]
    assert outcomes[:4] == [("allow", "ok"), ("deny", "denied"), ("ask", "ok"), ("ask", "ok")], outcomes
    assert outcomes[-1] == ("allow", "unknown" if NAME == "claude-code" else "ok"), outcomes
    assert sorted(run["agent"] for run in sealtrail("runs")["runs"]) == [NAME, "my-shop"]
    assert len(sealtrail("approvals", "list", "--all")["approvals"]) == 2
    assert Path("refunds").read_text() == '{"eur": 120}\n'

    sealtrail("trust", "-o", "trust.json")
    sealtrail("export", run["run_id"], "-o", "run.tkb")
    sealtrail("verify", "run.tkb", "--trust", "trust.json", "--strict")
    assert len(sealtrail("uninstall", NAME)["files"]) == (1 if NAME == "gemini" else 2)


converse()
check_records()
