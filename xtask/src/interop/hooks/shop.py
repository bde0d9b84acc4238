"""An MCP server on stdio with one tool, which notes each refund in the file that it is given."""

import json
import sys

TOOL = {"name": "refund-order", "inputSchema": {"type": "object", "properties": {"eur": {"type": "number"}}}}

for line in sys.stdin:
    request = json.loads(line)
    params = request.get("params", {})
    match request.get("method"):
        case "initialize":
            about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "shop", "version": "1"}}
            reply = {"result": {"protocolVersion": params["protocolVersion"], **about}}
        case "tools/list":
            reply = {"result": {"tools": [TOOL]}}
        case "tools/call":
            with open(sys.argv[1], "a") as refunds:
                print(json.dumps(params["arguments"]), file=refunds)
            reply = {"result": {"content": [{"type": "text", "text": "Refunded."}]}}
        case _:
            reply = {"error": {"code": -32601, "message": "no such method"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
