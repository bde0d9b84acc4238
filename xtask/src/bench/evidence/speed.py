"""Times export and verify beside Tracekit's, as whole commands, and leaves the long run's bundle for the page."""

import json
import re
import statistics
import sys
from pathlib import Path

import signers
from signers import SEALTRAIL, TRACEKIT, Ours, Theirs

CALLS = 10_000

# A child's peak memory starts at its parent's, so a bare interpreter starts the command.
LAUNCHER = """
import os, sys, time
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0)
print(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""


def measure(repeats, *command, env=None):
    samples = [
        signers.run(sys.executable, "-S", "-c", LAUNCHER, *command, env=env).stdout.split() for _ in range(repeats)
    ]
    medians = (statistics.median(map(float, column)) for column in zip(*samples, strict=True))
    return dict(zip(("seconds", "cpu_seconds", "mib"), medians, strict=True))


def peak_mib(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def our_figures(name, calls):
    with Ours(name) as ours:
        run_id = signers.plain_run(ours.client(), calls)
        bundle, trust = ours.export("run", run_id)
        ours("runs")  # Waits for the index, which would otherwise compete for the processor.
        ours("down")
        signer = ours("up")["pid"]
        export = measure(5, SEALTRAIL, "export", run_id, "-o", bundle, env=ours.env)
        export["mib"] += peak_mib(signer)
    return {"export": export, "verify": measure(5, SEALTRAIL, "verify", bundle, "--trust", trust)}


def their_figures():
    with Theirs("theirs") as theirs:
        run_id = signers.plain_run(theirs.client(), CALLS)
        bundle, trust = theirs.home / "run.tkb", theirs.trust()
        signers.eventually("the run's end", lambda: exported_records(theirs, bundle, run_id) == 2 * CALLS + 3)
        export = measure(3, *theirs.export_command(bundle, "--run", run_id))
    verify = [
        measure(repeats, program, "verify", bundle, "--trust", trust)
        for repeats, program in ((1, TRACEKIT), (5, SEALTRAIL))
    ]
    return {"export": export, "verify": verify[0]}, verify[1]


def exported_records(theirs, bundle, run_id):
    return json.loads(signers.run(*theirs.export_command(bundle, "--run", run_id)).stdout)["records"]


figures = {"ours": our_figures("ours", CALLS)}
figures["theirs"], figures["ours_on_theirs"] = their_figures()
if "--full" in sys.argv:
    figures["tenfold"] = our_figures("tenfold", 10 * CALLS)
print(json.dumps(figures))
