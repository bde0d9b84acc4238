"""Each signer's log, cosigned by the other project's witness."""

import json
import os
import shutil
import sys
import urllib.request
import zipfile
from pathlib import Path

import signers
from signers import SEALTRAIL, TRACEKIT, Ours, Theirs, our_report, serving, their_report


def assert_witnessed(files):
    ours, theirs = our_report(*files), their_report(*files)
    assert ours["integrity"] == theirs.integrity == "VERIFIED", (ours, theirs.checks)
    assert ours["assurance"].startswith("witnessed") and theirs.assurance.startswith("witnessed"), ours


def register(url, bundle, trust):
    """Tracekit's witness takes any log that shows a checkpoint under its key."""
    with zipfile.ZipFile(bundle) as archive:
        note = archive.read(json.loads(archive.read("proofs/records.json"))["checkpoint"]).decode()
    body = {"origin": note.split("\n")[0], "vkey": json.loads(trust.read_text())["logs"][0], "checkpoint": note}
    urllib.request.urlopen(f"{url}/register", json.dumps(body).encode()).close()


def their_witness():
    state = Path.home() / "witness"
    vkey = signers.run(TRACEKIT, "public-witness", "init", "--home", state, "--name", "w.example/1").stdout.strip()
    with serving(TRACEKIT, "public-witness", "serve", "--home", state, "--port", 0) as (ready, _), Ours("ours") as ours:
        url = ready.split()[-1]
        first = signers.plain_run(ours.client())
        register(url, *ours.export("first", first))
        ours.use_witness(url, vkey)
        shutil.copytree(ours.home, Path.home() / "copy", ignore=shutil.ignore_patterns("*.sock"))
        for name in ("second", "third"):
            assert_witnessed(ours.export(name, signers.plain_run(ours.client())))

        with Ours("copy") as copy:
            # First the copy is only behind. Then it grows past the witness on another branch.
            for runs, words in ((0, "rolled back"), (3, "fork")):
                later = [signers.plain_run(copy.client()) for _ in range(runs)]
                files = copy.export("stale", [first, *later][-1])
                assert words in copy.exported["warnings"][0], copy.exported
                assert our_report(*files)["failures"] == their_report(*files).failures == ["witness quorum"]


def our_witness():
    with Theirs("theirs") as theirs:
        theirs.client()
        trust = theirs.trust()
    env = {**os.environ, "SEALTRAIL_HOME": str(Path.home() / "witness")}
    serve = ("witness", "serve", "--trust", trust, "--listen", "127.0.0.1:0")
    with (
        serving(SEALTRAIL, "--json", *serve, env=env) as up,
        Theirs("theirs", witnesses=[json.loads(up[0]) | {"class": "public"}]) as theirs,
    ):
        run_id = signers.plain_run(theirs.client())
        is_cosigned = lambda report: report.integrity == "VERIFIED" and "witnessed" in report.assurance  # noqa: E731
        assert_witnessed(theirs.export("run", "--run", run_id, until=is_cosigned))
        assert_witnessed(theirs.export("set", "--run-set", until=is_cosigned))


{"theirs": their_witness, "ours": our_witness}[sys.argv[1]]()
