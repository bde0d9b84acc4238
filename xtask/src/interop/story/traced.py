"""An application that OpenTelemetry traces calls a wrapped server. Its trace id must lead to the story and spans."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from opentelemetry import propagate
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.semconv._incubating.attributes import gen_ai_attributes, mcp_attributes

SERVER = """
from mcp.server.mcpserver import MCPServer

server = MCPServer("chat")

@server.tool()
def send(text: str) -> str:
    return "sent"

server.run()
"""


def sealtrail(*arguments):
    return json.loads(subprocess.check_output([sys.argv[-1], "--json", *arguments]))


async def traced_call():
    wrap = ["wrap", "--name", "chat", "--artifact", "prompt=v7", "--", sys.executable, "-c", SERVER]
    server = StdioServerParameters(command=sys.argv[-1], args=wrap, env=dict(os.environ))
    async with Client(stdio_client(server)) as client:
        await client.list_tools()
        with TracerProvider().get_tracer("app").start_as_current_span("daily post") as span:
            carrier = {}
            propagate.inject(carrier)
            arguments = {"text": "hello", "_trail": {"content_id": "a:b:1", "requester": "daily"}}
            assert not (await client.call_tool("send", arguments, meta=carrier)).is_error
            return carrier["traceparent"], f"{span.get_span_context().trace_id:032x}"


traceparent, trace = asyncio.run(traced_call())
story = sealtrail("explain", traceparent)
[run] = story["runs"]
assert ([call["tool"] for call in run["calls"]], story["trail_basis"]) == (["mcp:chat/send"], ["signed"])
assert run["artifacts"]["prompt"] == "v7" and run["artifacts"]["tools"].startswith("sha256:")
sealtrail("record", "eval", "--scenario", "tone", "--run", run["run_id"], "--score", "0.9", "--passed")

sealtrail("otel", "export", "-o", "spans.pb")
request = ExportTraceServiceRequest.FromString(Path("spans.pb").read_bytes())
spans = [span for group in request.resource_spans for span in group.scope_spans[0].spans]
names = {span.span_id: span.name for span in spans}
assert len(names) == len(spans), "span ids repeat"
tree = {span.name: names.get(span.parent_span_id) for span in spans if span.trace_id.hex() == trace}
assert tree == {"invoke_agent chat": None, "tools/call send": "invoke_agent chat", "posted": "tools/call send"}, tree

attributes = [pair for span in spans for pair in span.attributes if pair.key.startswith(("gen_ai.", "mcp."))]
known = {name for module in (gen_ai_attributes, mcp_attributes) for name in vars(module).values() if type(name) is str}
# The conventions gained this one after they left the package.
assert {pair.key for pair in attributes} - known <= {"gen_ai.prompt.version"}, {pair.key for pair in attributes} - known
operations = {pair.value.string_value for pair in attributes if pair.key == gen_ai_attributes.GEN_AI_OPERATION_NAME}
assert operations == {"invoke_agent", "execute_tool", "chat", "retrieval"}
assert operations <= {operation.value for operation in gen_ai_attributes.GenAiOperationNameValues}
