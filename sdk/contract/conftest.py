"""A signer for each test, and a process for each adapter. `cargo xtask interop sdk/` sets the variables.

A driver, one for each adapter in `$DRIVERS`, reads a line of JSON and has its framework's mock model make those `calls`
to a tool `pay`, or goes on from the `saved` state. It answers with what was `paid`, what the model was `told` of each
call, and the state that it `saved` if a call waits.
"""

import contextlib
import json
import os
import subprocess
from pathlib import Path

import pytest
from mock_anthropic import serve

DRIVERS = sorted(path.resolve() for path in Path(os.environ["DRIVERS"]).iterdir() if path.stem != "shop")
POLICY = """
[[rule]]
id = "large"
tool = "*pay"
when = "args.eur >= 100"
decision = "ask"

[[rule]]
id = "too-large"
tool = "*pay"
when = "args.eur >= 5000"
decision = "deny"
"""


class Home:
    def __init__(self, path):
        self.path = path
        self.environment = {**os.environ, "SEALTRAIL_HOME": str(path)}

    def __call__(self, *arguments):
        command = [os.environ["SEALTRAIL"], "--json", *map(str, arguments)]
        return json.loads(subprocess.check_output(command, env=self.environment))

    def calls(self, run):
        return self("explain", run["run_id"])["runs"][0]["calls"]

    def answer(self, verb):
        (approval,) = self("approvals", "list")["approvals"]
        self("approvals", verb, approval["approval_id"], "--reason", "as discussed")


@pytest.fixture
def home(tmp_path_factory):
    home = Home(tmp_path_factory.mktemp("home"))
    (home.path / "policy.toml").write_text(POLICY)
    yield home
    home("down")


@pytest.fixture(scope="session")
def start_driver():
    environment = {**os.environ, "MOCK_ANTHROPIC": serve()}

    @contextlib.contextmanager
    def start(script):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([os.environ["INTERPRETER"], script], env=environment, **pipes) as process:

            def send(home, **request):
                print(json.dumps({"home": str(home.path), **request}), file=process.stdin, flush=True)
                answer = json.loads(process.stdout.readline())
                assert "crash" not in answer, answer["crash"]
                return answer

            send.script = script
            yield send

    return start


@pytest.fixture(scope="session", params=DRIVERS, ids=lambda path: path.stem)
def driver(request, start_driver):
    with start_driver(request.param) as send:
        yield send
