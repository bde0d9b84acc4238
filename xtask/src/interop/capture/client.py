"""The official Python client. Takes a plan as JSON, makes its calls, and prints what it saw."""

import asyncio
import json
import os
import sys

from mcp import Client, StdioServerParameters


async def follow(plan):
    program, *args = plan["command"]
    server = StdioServerParameters(command=program, args=args, env=dict(os.environ))
    async with Client(server) as client:
        tools = [tool.name for tool in (await client.list_tools()).tools]
        results = [await client.call_tool(call["name"], call["arguments"]) for call in plan["calls"]]
    return {"tools": tools, "results": [result.model_dump(mode="json", by_alias=True) for result in results]}


print(json.dumps(asyncio.run(follow(json.loads(sys.argv[1])))))
