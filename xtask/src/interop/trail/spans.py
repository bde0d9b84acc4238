"""Exports a chain of causes across three servers, and reads the tree back with someone else's code."""

import base64
import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

TRACE = "d4c5f6a78b9c4d0ea1f2b3c4d5e6f7a8"
STEPS = [
    ("curator", "selected", None, {"score": 0.5, "tried": [1, 2]}),
    ("curator", "delegated", "selected", {}),
    ("optimizer", "received", "delegated", {"duration_ms": 40, "cached": False, "retries": 0}),
    ("telegram", "failed", "received", {"error": {"type": "rate_limit", "message": "429"}}),
    ("telegram", "posted", "received", {"platform_id": "42"}),
]
TREE = {action: cause for _, action, cause, _ in STEPS}


def sealtrail(*arguments):
    return json.loads(subprocess.check_output([sys.argv[-1], "--json", *arguments]))


def tree(spans):
    """From (name, id, parent id) to each name's parent's name."""
    names = {span_id: name for name, span_id, _ in spans}
    return {name: names[parent] if parent else None for name, _, parent in spans}


def decoder():
    sealtrail("otel", "export", "-o", "spans.pb")
    request = ExportTraceServiceRequest.FromString(Path("spans.pb").read_bytes())
    spans = {span.name: span for group in request.resource_spans for span in group.scope_spans[0].spans}
    assert tree([(name, span.span_id, span.parent_span_id) for name, span in spans.items()]) == TREE
    assert {span.trace_id.hex() for span in spans.values()} == {TRACE}
    failed, received = spans["failed"], spans["received"]
    assert (failed.kind, failed.status.code) == (failed.SPAN_KIND_CLIENT, failed.status.STATUS_CODE_ERROR)
    assert received.end_time_unix_nano - received.start_time_unix_nano == 40_000_000

    def with_base64_ids(message):
        """OTLP's JSON differs from protobuf's in that ids are hex."""
        return {k: base64.b64encode(bytes.fromhex(v)).decode() if k.endswith("Id") else v for k, v in message.items()}

    sealtrail("otel", "export", "-o", "spans.json")
    as_json = json.loads(Path("spans.json").read_text(), object_hook=with_base64_ids)
    assert ParseDict(as_json, ExportTraceServiceRequest()) == request


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def stored_spans(url, count):
    deadline = time.monotonic() + 180
    while time.monotonic() < deadline:
        try:
            spans = json.load(urllib.request.urlopen(f"{url}/v1/projects/default/spans"))["data"]
            if len(spans) >= count:
                return spans
        except OSError:
            pass
        time.sleep(0.2)
    raise TimeoutError(f"Phoenix did not show {count} spans")


def wrapped_call():
    """Records a run in the same trace, and gives its part of the tree."""
    context = {"content_id": "a:b:2", "requester": "r", "action": "fetched"}
    params = {"name": "get_unused_ids", "arguments": {"content_ids": [], "_trail": context}}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    command = [sys.argv[-1], "wrap", "--name", "shop", "--no-trail-tools", "--", sys.argv[-1], "mcp"]
    environment = os.environ | {"TRACEPARENT": f"00-{TRACE}-00000000000000a1-01"}
    subprocess.run(command, input=request + "\n", text=True, env=environment, check=True)
    run, call = "invoke_agent shop", "tools/call get_unused_ids"
    return {run: None, call: run, "fetched": call}


def phoenix():
    expected = TREE | wrapped_call()
    port = free_port()
    settings = {"HOST": "127.0.0.1", "PORT": port, "GRPC_PORT": free_port()}
    settings |= {"TELEMETRY_ENABLED": "false", "ALLOW_EXTERNAL_RESOURCES": "false"}
    environment = os.environ | {f"PHOENIX_{name}": value for name, value in settings.items()}
    server = subprocess.Popen([Path(sys.executable).with_name("phoenix"), "serve"], env=environment)
    try:
        url = f"http://127.0.0.1:{port}"
        stored_spans(url, 0)
        assert [sealtrail("otel", "export", "--endpoint", url)["spans"] for _ in range(2)] == [len(expected), 0]
        spans = stored_spans(url, len(expected))
    finally:
        server.kill()
    assert tree([(span["name"], span["context"]["span_id"], span["parent_id"]) for span in spans]) == expected
    assert {span["context"]["trace_id"] for span in spans} == {TRACE}
    failed = next(span for span in spans if span["name"] == "failed")
    assert (failed["status_code"], failed["attributes"]["error.type"]) == ("ERROR", "rate_limit")
    kinds = {span["name"]: span["span_kind"] for span in spans}
    assert (kinds["invoke_agent shop"], kinds["tools/call get_unused_ids"]) == ("AGENT", "TOOL"), kinds


for server, action, cause, details in STEPS:
    ids = ["--trace-id", TRACE, "--entry-id", action, *(["--caused-by", cause] if cause else [])]
    sealtrail(
        "trail", "mark", "a:b:1", action, "--requester", "r", "--server", server, "--details", json.dumps(details), *ids
    )
{"decoder": decoder, "phoenix": phoenix}[sys.argv[1]]()
