"""Bundles of every kind, from each signer, get the same verdict from both verifiers."""

import json
import sys
import zipfile

import forge
import signers
from signers import SEALTRAIL, Ours, Theirs, our_report, their_report
from tracekit import bundle_v2


def agree(files, integrity, warnings=()):
    ours, theirs = our_report(*files), their_report(*files)
    assert theirs.integrity.startswith(integrity), (files, [c for c in theirs.checks if c["status"] == "fail"])
    assert ours["integrity"] == theirs.integrity, (files, ours)
    assert ours["warnings"] == list(warnings), (files, ours)
    assert ours["assurance"].split(";")[0] == theirs.assurance.split(";")[0], (files, ours, theirs.assurance)


def names_in(bundle):
    with zipfile.ZipFile(bundle) as archive:
        return archive.namelist()


def from_sealtrail():
    with Ours("ours") as ours:
        client = ours.client()
        varied = signers.varied_run(client)
        agree(before := ours.export("varied", varied), "VERIFIED")
        assert any(name.startswith("policies/") for name in names_in(before[0]))
        agree(ours.export("held", signers.held_run(client, client, resume=True)), "VERIFIED")
        agree(ours.export("set", "--run-set"), "VERIFIED")

        ours("record", "eval", "--scenario", "refund", "--run", varied, "--score", "0.7", "--passed")
        ours("record", "rollout", "--release", "r1", "--decision", "promote", "--based-on", varied)
        agree(ours.export("judged", varied), "VERIFIED")
        assert len(ours.exported["runs"]) == 3

        (ours.home / "scope.txt").write_text("a\nb\n")
        batch = ours("batch", "run", "--scope", ours.home / "scope.txt", "--", "true", "{}")["run_id"]
        agree(ours.export("batch", batch), "VERIFIED")

        since = ours("runs")["runs"][0]["started_at"]
        ours("signer", "rotate-key")
        agree(ours.export("rotated", signers.varied_run(client)), "VERIFIED")
        agree((before[0], ours.home / "rotated.json"), "VERIFIED")
        agree(ours.export("period", "--since", since), "VERIFIED")
        assert varied not in [run["run_id"] for run in ours.exported["runs"]]

        agree(ours.export("rogue", signers.disobedient_run(client)), "VERIFIED", ["unpermitted calls"])
        agree(ours.export("open", signers.open_run(client)), "VERIFIED TO HEAD 2", ["open runs"])
        agree(ours.export("all", "--run-set"), "VERIFIED (1 run(s) open)", ["open runs", "unpermitted calls"])


def in_parts(bundle):
    """The bundle with its run cut as Tracekit cuts one past 64 MiB."""
    files = forge.unpack(bundle)
    for name in [name for name in files if name.startswith("runs/")]:
        files |= bundle_v2._parts(name, files.pop(name), 4000)
    parted = bundle.with_name("parts.tkb")
    parted.write_bytes(forge.pack(forge.relisted(files)))
    assert sum(".part-" in name for name in names_in(parted)) > 2
    return parted


def from_tracekit():
    with Theirs("theirs") as theirs:
        client = theirs.client()
        varied, rogue = signers.varied_run(client), signers.disobedient_run(client)
        # Last, since Tracekit also holds the identity's later runs.
        busy, held = signers.open_run(client), signers.held_run(client, theirs.operator(), resume=False)
        bundle, trust = theirs.export("varied", "--run", varied)
        agree((bundle, trust), "VERIFIED")
        agree((in_parts(bundle), trust), "VERIFIED")
        agree(theirs.export("rogue", "--run", rogue), "VERIFIED", ["unpermitted calls"])
        agree(theirs.export("held", "--run", held), "VERIFIED")
        is_whole = lambda report: "TO HEAD" in report.integrity  # noqa: E731
        agree(theirs.export("open", "--run", busy, until=is_whole), "VERIFIED TO HEAD", ["open runs"])
        is_whole = lambda report: any("3 final" in check["detail"] for check in report.checks)  # noqa: E731
        agree(theirs.export("set", "--run-set", until=is_whole), "VERIFIED", ["open runs", "unpermitted calls"])
        story = json.loads(signers.run(SEALTRAIL, "explain", bundle, "--json").stdout)
        assert [call["decision"] for call in story["runs"][0]["calls"]] == ["allow", "deny", "ask"], story


def long_run():
    with Ours("long") as ours:
        files = ours.export("long", signers.plain_run(ours.client(), 36_000))
        assert sum(".part-" in name for name in names_in(files[0])) == 2
        agree(files, "VERIFIED")


{"ours": from_sealtrail, "theirs": from_tracekit, "long": long_run}[sys.argv[1]]()
