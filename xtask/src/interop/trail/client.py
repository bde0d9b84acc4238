"""The official Python client uses `sealtrail mcp` in both eras, on a log with half an emoji in it."""

import asyncio
import json
import os
import sys
from pathlib import Path

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

foreign = {"version": 2, "timestamp": "2026-04-05T14:07:00Z", "content_id": "a:b:0", "action": "posted"}
Path("trail.jsonl").write_text(json.dumps({**foreign, "requester": "r", "details": {"title": "ripe \ud83c"}}) + "\n")
server = StdioServerParameters(command=sys.argv[-1], args=["mcp", "--trail", "trail.jsonl"], env=dict(os.environ))


async def exercise(mode, version, total):
    async with Client(stdio_client(server), mode=mode) as client:
        assert client.protocol_version == version
        capabilities = client.server_capabilities.model_dump()
        assert capabilities["trail"]["conformance"] == "full"
        assert capabilities["experimental"]["trail"] == capabilities["trail"]
        await client.list_tools()
        marked = await client.call_tool("mark_trail", {"content_id": "a:b:1", "action": "posted", "requester": "r"})
        page = (await client.call_tool("get_trail", {"action": ["posted", "failed"]})).structured_content
        assert (page["total"], page["entries"][0]) == (total, marked.structured_content)
        assert page["entries"][-1]["details"]["title"] == "ripe \ufffd"


asyncio.run(exercise("auto", "2026-07-28", 2))
asyncio.run(exercise("legacy", "2025-11-25", 3))
