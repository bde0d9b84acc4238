"""A loopback Messages API. It makes the calls that the prompt lists after `CALLS`, and ends once it has results."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def events(request):
    blocks = [block for message in request["messages"] for block in blocks_of(message["content"])]
    prompt = re.search(r"CALLS (.*)", "\n".join(block.get("text", "") for block in blocks))
    has_results = any(block["type"] == "tool_result" for block in blocks)
    calls = json.loads(prompt[1]) if prompt and request.get("tools") and not has_results else []
    message = {"id": f"msg_{len(blocks)}", "type": "message", "role": "assistant", "model": "mock", "content": []}
    yield {"type": "message_start", "message": {**message, "usage": {"input_tokens": 3, "output_tokens": 1}}}
    for index, call in enumerate(calls or [None]):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Finished."}
        if call:
            block = {"type": "tool_use", "id": call["id"], "name": "mcp__shop__pay", "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps({"eur": call["eur"]})}
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = {"stop_reason": "tool_use" if calls else "end_turn"}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 1}}
    yield {"type": "message_stop"}


def blocks_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in events(request):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def log_message(self, *_):
        pass


def serve():
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"
