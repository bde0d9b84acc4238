"""Runs Tracekit's signer and MCP gateway in front of the given server until stdin closes, and prints how to call it.

The signer keeps its default of answering before it syncs, and its rate limit is lifted.
"""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

TRACEKIT = str(Path(sys.executable).with_name("tracekit"))
BEARER = "only-for-this-benchmark-" + "0" * 16
HEADERS = {"authorization": f"Bearer {BEARER}", "content-type": "application/json"}


def serve(part, config):
    Path(f"{part}.json").write_text(json.dumps(config))
    return subprocess.Popen([TRACEKIT, part, "serve", "--config", f"{part}.json"], stdout=subprocess.PIPE, text=True)


def http(port):
    return {
        "listen": f"127.0.0.1:{port}",
        "insecure_loopback": True,
        "authenticators": ["token"],
        "token_file": "bearer",
    }


def register(port):
    body = json.dumps({"method": "register_run", "request_id": "r1", "agent": {"name": "bench"}}).encode()
    for _ in range(600):
        try:
            return json.load(
                urllib.request.urlopen(urllib.request.Request(f"http://127.0.0.1:{port}/v2/rpc", body, HEADERS))
            )
        except urllib.error.URLError as error:
            if not isinstance(error.reason, ConnectionRefusedError):
                raise
            time.sleep(0.05)
    raise TimeoutError("the signer did not start")


Path("bearer").write_text(BEARER)
Path("bearer").chmod(0o600)
with socket.create_server(("127.0.0.1", 0)) as probe:
    port = probe.getsockname()[1]
address, gateway = os.path.abspath("tracekit.sock"), f"uid:{os.getuid()}"
signer = {
    "data_dir": os.path.abspath("tracekit"),
    "socket": address,
    "http": http(port),
    "gateways": [gateway],
    "authorize": {"token:http": ["register_run", "decide", "approval_consume", "complete", "close_run"]},
    "limits": {"events_per_s": 1_000_000, "burst": 1_000_000},
}
running = [serve("signer", signer)]
try:
    run = register(port)
    upstreams = [{"name": "shop", "command": sys.argv[1:]}]
    running.append(serve("mcp-gateway", {"http": http(0), "signer": address, "upstreams": upstreams}))
    url = f"http://{running[1].stdout.readline().split()[-1]}/mcp"
    print(
        json.dumps({"url": url, "headers": {**HEADERS, "x-tracekit-run": f"{run['run_id']}.{run['run_token']}"}}),
        flush=True,
    )
    sys.stdin.read()
finally:
    for process in running:
        process.terminate()
        process.wait()
