"""A loopback model that makes scripted tool calls, in the streaming formats of Anthropic, OpenAI and Google."""

import json
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


@dataclass
class Call:
    tool: str
    arguments: Json
    namespace: str | None = None


def anthropic(call: Call | None, call_id: str) -> Iterator[Json]:
    message = {"id": f"msg_{call_id}", "type": "message", "role": "assistant", "model": "mock", "content": []}
    yield {"type": "message_start", "message": {**message, "usage": {"input_tokens": 1, "output_tokens": 1}}}
    if call:
        block = {"type": "tool_use", "id": call_id, "name": call.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Finished."}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 1}}
    yield {"type": "message_stop"}


def openai(call: Call | None, call_id: str) -> Iterator[Json]:
    item: Json = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Finished."}]}
    if call:
        item = {"type": "function_call", "call_id": call_id, "name": call.tool, "namespace": call.namespace}
        item["arguments"] = json.dumps(call.arguments)
    yield {"type": "response.created", "response": {"id": f"resp_{call_id}"}}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": f"resp_{call_id}"}}


def google(call: Call | None, _call_id: str) -> Iterator[Json]:
    part = {"functionCall": {"name": call.tool, "args": call.arguments}} if call else {"text": "Finished."}
    yield {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}


ROUTES = {"/v1/messages?": anthropic, "/v1/responses": openai, ":streamGenerateContent": google}


def serve(next_call: Callable[[Json], Call | None]) -> str:
    """Starts the model and gives its address. `next_call` gets each request that offers tools."""
    turns = iter(range(1000))

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["content-length"]))
            dialect = next((dialect for route, dialect in ROUTES.items() if route in self.path), None)
            if not dialect:
                return self.send_error(404)
            request = json.loads(body)
            call = next_call(request) if request.get("tools") else None
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            for event in dialect(call, f"toolu_{next(turns)}"):
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

        def log_message(self, format: str, *args: object) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"
