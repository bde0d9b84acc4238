"""Seeded changes to real bundles. Sealtrail must never verify one that Tracekit does not.

Leaves `mutants/cases.json`, with each bundle's files and Sealtrail's report, for the WebAssembly verifier.
"""

import collections
import io
import json
import random
import sys
import warnings
import zipfile
from pathlib import Path

import forge
import instances
import signers
from tracekit.format.records import RecordSigner

STRANGER = RecordSigner(b"S" * 32)


def change_lines(files, dice, donors):
    name = dice.choice([name for name in files if name.endswith(".jsonl")])
    lines = files[name].splitlines(keepends=True)
    at, other = dice.randrange(len(lines)), dice.randrange(len(lines))
    record = json.loads(lines[at])
    match kind := dice.choice(["edit", "rehash", "drop", "swap", "repeat", "splice", "truncate", "re-sign", "respell"]):
        case "edit":
            lines[at] = forge.lines([instances.spoiled(record, dice)])
        case "rehash":
            forged = STRANGER(instances.spoiled(record["event"], dice))
            lines[at] = forge.lines([forged | {"kid": record["kid"], "sig": record["sig"]}])
        case "drop":
            del lines[at]
        case "swap":
            lines[at], lines[other] = lines[other], lines[at]
        case "repeat":
            lines.insert(other, lines[at])
        case "splice":
            lines[at:other] = [dice.choice(donors)]
        case "truncate":
            lines[at:] = [lines[at][: dice.choice([0, 100, -1])]]
        case "re-sign":
            lines[at:] = [forge.lines([STRANGER(json.loads(line)["event"])]) for line in lines[at:]]
        case "respell":
            spellings = [(b'"v":2', b'"v":2.0'), (b'"seq":', b'"seq":0,"seq":'), (b"\n", b"\r\n"), (b"\n", b"\n\n")]
            lines[at] = lines[at].replace(
                *dice.choice([*spellings, (b'"alg"', b'"\\u0061lg"'), (b"{", b"\xef\xbb\xbf{")]), 1
            )
    files = files | {name: b"".join(lines)}
    return kind, forge.pack(forge.relisted(files) if dice.random() < 0.9 else files)


def change_files(files, dice, _donors):
    name = dice.choice([name for name in files if not name.startswith("policies/")])
    files, content = dict(files), files[name]
    match kind := dice.choice(["json", "json", "byte", "remove", "rename", "add"]):
        case "json":
            name = dice.choice([name for name in files if name.endswith(".json") and "policies" not in name])
            files[name] = json.dumps(instances.spoiled(json.loads(files[name]), dice)).encode()
        case "byte":
            name = dice.choice([name for name in files if name.endswith(".note")])
            files[name] = flipped(files[name], dice.randrange(len(files[name])), dice)
        case "remove":
            del files[name]
        case "rename":
            files[name.replace(".", dice.choice([".part-0001.", ".part-0002.", "0."]), 1)] = files.pop(name)
        case "add":
            files[dice.choice(["runs/other.jsonl", "policies/x.json", "README", "../up", "/root"])] = content
    return f"file {kind}", forge.pack(files if name == "manifest.json" else forge.relisted(files))


def change_zip(files, dice, _donors):
    packed = forge.pack(files, dice.choice([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED]))
    with zipfile.ZipFile(io.BytesIO(packed)) as archive:
        local, central = dice.choice(archive.infolist()).header_offset, archive.start_dir
    match kind := dice.choice(["local", "central", "central", "end", "data", "around", "entry"]):
        case "local" | "central" | "end" | "data":
            spans = {"local": (local, local + 32), "central": (central, len(packed)), "data": (0, central)}
            packed = flipped(packed, dice.randrange(*spans.get(kind, (len(packed) - 22, len(packed)))), dice)
        case "around":
            packed = dice.choice([b"x" + packed, packed + b"x", packed + packed, packed[: dice.randrange(len(packed))]])
        case "entry":
            packed = with_odd_entry(files, dice)
    return f"zip {kind}", packed


def with_odd_entry(files, dice):
    odd, packed = dice.choice(list(files)), io.BytesIO()
    oddities = {"extra": b"\xfe\xca\0\0", "comment": b"c", "external_attr": 0o120777 << 16, "compress_type": 12}
    oddity = dice.choice([*oddities, "twice", "zip64"])
    with zipfile.ZipFile(packed, "w") as archive, warnings.catch_warnings(action="ignore"):
        for name in [*files, *[odd] * (oddity == "twice")]:
            entry = zipfile.ZipInfo(name)
            if name == odd and oddity in oddities:
                setattr(entry, oddity, oddities[oddity])
            with archive.open(entry, "w", force_zip64=name == odd and oddity == "zip64") as content:
                content.write(files[name])
    return packed.getvalue()


def flipped(content, at, dice):
    return content[:at] + bytes([content[at] ^ 1 << dice.randrange(8)]) + content[at + 1 :]


def typed_event(first, kind, dice):
    """An event of this type that fits the schema, in the run that `first` begins."""
    event = instances.instance(instances.ROOT, dice, optional=0.2)
    shared = {name: first[name] for name in ("log_id", "tenant", "run_id")}
    return event | shared | {"type": kind, "data": instances.instance(instances.DATA[kind], dice)}


def signed_lie(events, dice):
    """A signer with a trusted key writes a run with one thing wrong in it."""
    events, at = list(events), dice.randrange(1, len(events))
    match kind := dice.choice(["shape", "shape", "shape", "field", "order"]):
        case "shape":
            event = typed_event(events[0], dice.choice(list(instances.DATA)), dice)
            spoil_data = event["data"] and dice.random() < 0.8
            event = (
                event | {"data": instances.spoiled(event["data"], dice)}
                if spoil_data
                else instances.spoiled(event, dice)
            )
            events = [events[0], event]
        case "field":
            events[at] = instances.spoiled(events[at], dice)
        case "order":
            events.insert(dice.randrange(1, len(events)), dice.choice([events.pop, events.__getitem__])(at))
    return f"signed {kind}", forge.pack(forge.sign(events))


def real_bundles():
    with signers.Ours("ours") as ours, signers.Theirs("theirs") as theirs:
        our_client, their_client = ours.client(), theirs.client()
        their_runs = [signers.varied_run(their_client), signers.held_run(their_client, theirs.operator(), resume=False)]
        bundles = [ours.export("varied", signers.varied_run(our_client))]
        ours("signer", "rotate-key")
        bundles += [
            ours.export("held", signers.held_run(our_client, our_client, resume=True)),
            ours.export("set", "--run-set"),
        ]
        return bundles + [theirs.export(run_id, "--run", run_id) for run_id in their_runs]


def main(count):
    folder = Path.home() / "mutants"
    folder.mkdir()
    forge_trust = folder / "trust.json"
    forge_trust.write_text(json.dumps(forge.TRUST))
    originals = [(forge.unpack(bundle), trust) for bundle, trust in real_bundles()]
    runs = [content.splitlines(True) for files, _ in originals for name, content in files.items() if "runs/" in name]
    donors, runs = [line for run in runs for line in run], [[json.loads(line)["event"] for line in run] for run in runs]
    cases, tally = [], collections.defaultdict(collections.Counter)

    def judge(kind, packed, trust):
        bundle = folder / f"{len(cases)}.tkb"
        bundle.write_bytes(packed)
        ours, theirs = signers.our_report(bundle, trust), signers.their_report(bundle, trust)
        failed = [check for check in theirs.checks if check["status"] == "fail"]
        assert ours["exit_code"] != 0 or ours["integrity"] == theirs.integrity, f"case {len(cases)}, {kind}: {failed}"
        cases.append({"bundle": str(bundle), "trust": str(trust), "report": ours})
        tally[kind.split()[0]][ours["exit_code"] == 0, theirs.integrity.startswith("VERIFIED")] += 1
        return ours

    for files, trust in originals:
        assert judge("unchanged", forge.pack(files), trust)["integrity"] == "VERIFIED"
    for seed, kind in enumerate([*instances.DATA] * 2):
        packed = forge.pack(forge.sign([runs[0][0], typed_event(runs[0][0], kind, random.Random(seed))]))
        report = judge("valid", packed, forge_trust)
        assert "signatures" not in report["failures"], f"a valid {kind} was refused: {report['first_failure']}"
    for dice in map(random.Random, range(count)):
        files, trust = dice.choice(originals)
        change = dice.choice([change_lines, change_lines, change_files, change_zip, None, None])
        judge(*change(files, dice, donors), trust) if change else judge(
            *signed_lie(dice.choice(runs), dice), forge_trust
        )

    (folder / "cases.json").write_text(json.dumps(cases))
    for kind, verdicts in sorted(tally.items()):
        both, only_theirs, neither = verdicts[True, True], verdicts[False, True], verdicts[False, False]
        print(f"  {kind:10} verified by both {both}, by Tracekit alone {only_theirs}, by neither {neither}")


main(int(sys.argv[1]))
