"""Takes bundles apart and puts them together, and signs any events into a log of its own, with Tracekit's library."""

import base64
import hashlib
import io
import json
import zipfile

from tracekit import crypto, merkle
from tracekit.bundle_v2 import run_name
from tracekit.format import checkpoint
from tracekit.format.records import RecordSigner

ORIGIN, LOG_SECRET, ZERO = "forge.example/log", b"L" * 32, "sha256:" + "0" * 64
SIGNER = RecordSigner(b"R" * 32)
TRUST = {"logs": [checkpoint.vkey(ORIGIN, 1, crypto.public_from_secret(LOG_SECRET))], "algs": ["ed25519"]}


def unpack(bundle):
    with zipfile.ZipFile(bundle) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def pack(files, method=zipfile.ZIP_DEFLATED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)
    return packed.getvalue()


def relisted(files):
    """The files under a manifest that matches them, as any forger would make it."""
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items() if name != "manifest.json"}
    manifest = {"format": "tracekit.bundle.v2", "verifier_min_version": "1.4.0", "files": digests}
    return files | {"manifest.json": json.dumps(manifest).encode()}


def lines(records):
    return b"".join(json.dumps(record).encode() + b"\n" for record in records)


def sign(events):
    """A bundle of one run of these events, chained and signed anew."""
    key = {"kid": SIGNER.kid, "alg": "ed25519", "spki": base64.b64encode(SIGNER.spki).decode()}
    first = events[0]
    epoch = {name: first[name] for name in ("schema_version", "id", "ts", "agent_id", "parent_id", "source", "log_id")}
    epoch |= {"type": "signer.epoch", "data": {"keys": [key]}, "tenant": "tracekit", "run_id": "tracekit/signer"}
    records = [SIGNER(epoch | {"seq": 0, "prev_hash": ZERO, "run_seq": 0, "run_prev_hash": ZERO})]
    for run_seq, event in enumerate(events):
        head = records[-1]["hash"]
        place = {"seq": run_seq + 1, "prev_hash": head, "run_seq": run_seq, "run_prev_hash": head if run_seq else ZERO}
        if event.get("type") == "run.final" and isinstance(event.get("data"), dict):
            place["data"] = event["data"] | {"head_run_seq": run_seq - 1, "head_hash": head}
        records.append(SIGNER(event | place))

    leaves = [merkle.leaf_hash(bytes.fromhex(record["hash"][7:])) for record in records]
    size, text = len(leaves), checkpoint.body(ORIGIN, len(leaves), merkle.root(leaves))
    proof = lambda seq: [base64.b64encode(node).decode() for node in merkle.inclusion_proof(seq, leaves)]  # noqa: E731
    inclusion = {str(seq): proof(seq) for seq in (0, 1, size - 1)}
    proofs = {"checkpoint": f"checkpoints/{size}.note", "tree_size": size, "inclusion": inclusion}
    return relisted(
        {
            run_name(first["tenant"], first["run_id"]): lines(records[1:]),
            "keys/records.jsonl": lines(records[:1]),
            "proofs/records.json": json.dumps(proofs).encode(),
            proofs["checkpoint"]: f"{text}\n{checkpoint.sign(text, ORIGIN, LOG_SECRET)}".encode(),
        }
    )
