"""A stdio server that does next to nothing, so that what is measured or killed is the proxy.

`send` appends its `key` to the file named on the command line. `large` returns `bytes` of text.
"""

import json
import os
import sys

TOOLS = [{"name": name, "inputSchema": {"type": "object"}} for name in ("echo", "send", "large")]
SCHEMA = {"type": "object", "properties": {name: {"type": "string", "description": "Words. " * 8} for name in "abcde"}}
INFO = {"name": "plain", "version": "1"}


def many_tools(edition):
    description = f"Edition {edition}. " + "Words. " * 28
    return [{"name": f"tool_{number}", "description": description, "inputSchema": SCHEMA} for number in range(190)]


def call(name, arguments):
    if name == "send":
        with open(sys.argv[1], "a") as effects:
            effects.write(arguments["key"] + "\n")
    words = "some words " * (arguments["bytes"] // 11) if name == "large" else "done"
    return {"result": {"content": [{"type": "text", "text": words}]}}


def answer(method, params):
    if method == "initialize":
        return {"result": {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": INFO}}
    if method == "tools/list":
        return {"result": {"tools": many_tools(params["edition"]) if "edition" in (params or {}) else TOOLS}}
    if method == "ping":
        return {"result": {"pid": os.getpid()}}
    if method == "tools/call" and not params["arguments"].get("invalid"):
        return call(params["name"], params["arguments"])
    return {"error": {"code": -32602 if method == "tools/call" else -32601, "message": "refused"}}


def respond(request):
    return json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer(request["method"], request.get("params"))})


if __name__ == "__main__":
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            sys.stdout.write(respond(request) + "\n")
            sys.stdout.flush()
