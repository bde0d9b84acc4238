"""Prints the median seconds of one job."""

import sys
import time

job, started = sys.argv[1], time.perf_counter()


def median(work):
    def once(number):
        started = time.perf_counter()
        work(number)
        return time.perf_counter() - started

    return sorted(map(once, range(1000)))[500]


if job == "tracekit":
    from tracekit.sdk.client import Client

    def call(number):
        name, args = f"call-{number}", {"order": number}
        assert run.decide(name, "lookup", args)["decision"] == "allow"
        assert run.approval_consume(name, "lookup", args)["ok"]
        run.complete(name, "ok", result="found")

    with Client().run(agent="bench") as run:
        print(median(call))
    sys.exit()

import sealtrail  # noqa: E402

if job == "import":
    print(time.perf_counter() - started)
elif job == "call":
    with sealtrail.Client().register_run("bench") as run:
        print(median(lambda number: run.call("lookup", {"order": number}, lambda: "found")))
else:
    import json

    with open("logs/probes.json", encoding="utf-8") as probes:
        content_id, trail = json.load(probes)["content_id"], sealtrail.SyncTrail("logs/all")
    assert trail.query(content_id=content_id)[1] > 0
    print(median(lambda _: trail.query(content_id=content_id)))
