"""Every example runs offline, and leaves a run that verifies."""

import os
import subprocess
from pathlib import Path

import pytest

EXAMPLES = sorted(Path(os.environ["EXAMPLES"]).resolve().iterdir())


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_runs(home, example):
    printed = subprocess.check_output([os.environ["INTERPRETER"], example], env=home.environment, text=True)
    assert "paid" in printed
    run = home("runs")["runs"][0]
    assert "ok" in [call["status"] for call in home.calls(run)]
    home("export", run["run_id"], "-o", home.path / "run.tkb")
    home("trust", "-o", home.path / "trust.json")
    home("verify", home.path / "run.tkb", "--trust", home.path / "trust.json", "--strict")
