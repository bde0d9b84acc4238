"""This framework cannot pause, so the hold ends at once and the model makes the call again under a new id."""

import json
import os
import uuid

from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, UserMessage, create_sdk_mcp_server, tool
from sealtrail.claude_agent_sdk import record_messages, sealtrail_hooks
from shop import pay, serve


@tool("pay", "Pays.", {"eur": int})
async def pay_tool(args):
    return {"content": [{"type": "text", "text": pay(**args)}]}


async def turn(run, calls=None, saved=None, forge=False, change=None, stream=False):
    asks = calls or [{"id": uuid.uuid4().hex, "eur": change[1] if change else call["eur"]} for call in saved]
    options = ClaudeAgentOptions(
        hooks=sealtrail_hooks(run, hold=0),
        mcp_servers={"shop": create_sdk_mcp_server("shop", tools=[pay_tool])},
        tools=[],
        allowed_tools=["mcp__shop__pay"],
        include_partial_messages=stream,
        env={
            "ANTHROPIC_BASE_URL": os.environ["MOCK_ANTHROPIC"],
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        },
    )
    told = {}
    async with ClaudeSDKClient(options) as client:
        await client.query(f"CALLS {json.dumps(asks)}")
        async for message in record_messages(client.receive_response(), run):
            if isinstance(message, UserMessage):
                told |= {block.tool_use_id: str(block.content) for block in message.content}
    return told, asks if any("apr-" in text for text in told.values()) else None


serve(turn)
