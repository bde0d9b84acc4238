"""Exports a run and a run-set that a witness cosigned, and a changed copy of the run, into `samples`."""

import json
import os
from pathlib import Path

import forge
import signers

env = {**os.environ, "SEALTRAIL_HOME": str(Path.home() / "witness")}
with signers.Ours("samples") as ours:
    serve = ("witness", "serve", "--log", ours("trust")["logs"][0], "--listen", "127.0.0.1:0")
    with signers.serving(signers.SEALTRAIL, "--json", *serve, env=env) as (ready, _):
        ours.use_witness(**json.loads(ready))
        client = ours.client()
        signers.varied_run(client)
        ours.export("earlier", "--run-set")
        with client.run('<img src="x" onerror="document.title=1">\u202e') as handle:
            signers.allowed_calls(handle, 230)
        since = ours("runs")["runs"][0]["started_at"]
        bundle, _ = ours.export("run", handle.run_id, "--disclose", ours.home / "disclosure.json")
        signers.varied_run(client)
        ours.export("set", "--since", since)

files = forge.unpack(bundle)
changed = {name: content.replace(b'"ok":true', b'"ok":false', 1) for name, content in files.items()}
(ours.home / "changed.tkb").write_bytes(forge.pack(forge.relisted(changed)))
for name, content in forge.unpack(ours.home / "set.tkb").items():
    (ours.home / "set" / name).parent.mkdir(parents=True, exist_ok=True)
    (ours.home / "set" / name).write_bytes(content)
