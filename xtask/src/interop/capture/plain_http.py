"""The plain server over HTTP, without sessions. It listens on loopback and prints its URL."""

import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from plain_server import respond


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = respond(json.loads(self.rfile.read(int(self.headers["content-length"])))).encode()
        self.wfile.write(
            b"HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: %d\r\n\r\n%b" % (len(body), body)
        )


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(json.dumps({"url": f"http://127.0.0.1:{server.server_port}/mcp"}), flush=True)
server.serve_forever()
