"""Small bundles that unpack to a great deal are refused with little memory and little processor time."""

import json
import resource
import subprocess
import zipfile
from pathlib import Path

import forge
from signers import SEALTRAIL

FULL = 64 << 20
FIRST = {
    **{"schema_version": "tracekit.event.v2", "id": "0" * 32, "log_id": "0" * 32, "ts": "2027-01-04T10:00:00.000000Z"},
    **{"agent_id": "a", "parent_id": None, "source": "sdk", "tenant": "t", "run_id": "r", "type": "run.registered"},
    "data": {"agent": {"name": "a"}, "identity": {"scheme": "uid", "subject": "1", "attested": True}},
}


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (256 << 20, 256 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (1, 1))


def filled(piece, size=FULL):
    return piece * (size // len(piece))


def understated(files):
    """Each header of the largest file says that it is small."""
    return forge.pack(files).replace(FULL.to_bytes(4, "little"), (100).to_bytes(4, "little"))


def exit_code(packed):
    bundle, trust = Path.home() / "bomb.tkb", Path.home() / "trust.json"
    bundle.write_bytes(packed)
    trust.write_text(json.dumps(forge.TRUST))
    command = [SEALTRAIL, "verify", bundle, "--trust", trust]
    return subprocess.run(command, preexec_fn=cap, stdout=subprocess.DEVNULL, check=False).returncode


honest = forge.sign([FIRST])
run = next(name for name in honest if name.startswith("runs/"))
assert exit_code(forge.pack(honest)) == 0
assert exit_code(understated(honest | {run: filled(b"\0")})) == 2
for what, name, content, expected in [
    ("a file past the limit", run, filled(b"\0", FULL + 1), 2),
    ("one endless line", run, filled(b"a"), 1),
    ("empty lines", run, filled(b"\n"), 1),
    ("wide lines", run, filled(b"[" + b"0," * 500_000 + b"0]\n"), 1),
    ("one record over and over", run, filled(honest[run]), 1),
    ("a deep record", run, filled(b"[", 1 << 19) + b"\n", 1),
    ("a deep manifest", "manifest.json", filled(b'{"a":', 1 << 22), 2),
    ("wide proofs", "proofs/records.json", b"[" + filled(b"0,", FULL - 2), 1),
    ("proofs of one key", "proofs/records.json", b"{" + filled(b'"":0,', FULL - 2), 1),
    ("an endless note", "checkpoints/2.note", filled(b"\n"), 1),
]:
    assert exit_code(forge.pack(honest | {name: content})) == expected, what

many = Path.home() / "many.zip"
with zipfile.ZipFile(many, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
    for name, content in [*honest.items(), *((f"policies/{number}.json", filled(b"\0")) for number in range(7))]:
        archive.writestr(name, content)
assert exit_code(many.read_bytes()) == 1
