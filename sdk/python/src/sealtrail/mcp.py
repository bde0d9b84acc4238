"""Adds TRAIL to a server that is built on the official MCP SDK. The binary says what to do with each message."""

from __future__ import annotations

import dataclasses
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from mcp import MCPError

from ._steps import or_warn, run_async
from ._trail import SyncTrail, Trail

WATCHED = {"initialize", "server/discover", "tools/list", "tools/call"}


def add_trail(server: Any, trail: Trail | SyncTrail, *, auto_log: Iterable[str] = ()) -> None:
    """Adds `get_trail`, `mark_trail`, `get_trail_stats` and discovery to an `MCPServer` or a low-level `Server`.

    A call that carries `_trail` is logged when it ends. `auto_log` limits that to the tools that publish.
    """
    publishing = list(auto_log)

    async def middleware(context: Any, call_next: Callable[[Any], Awaitable[Any]]) -> Any:
        if context.method not in WATCHED or context.request_id is None:
            return await call_next(context)
        envelope, params = {"jsonrpc": "2.0", "id": context.request_id}, context.params or {}
        exchange = {"request": envelope | {"method": context.method, "params": params}, "auto_log": publishing}

        async def replacement(response: dict[str, Any]) -> Any:
            steps = trail._ask("mcp_response", exchange | {"response": envelope | response})
            return await run_async(or_warn("a TRAIL entry", steps))

        if context.method == "tools/call" and (step := await run_async(trail._ask("mcp_request", exchange))):
            if "result" in step:
                return step["result"]
            context = dataclasses.replace(context, params={**params, **step})
        try:
            result = await call_next(context)
        except Exception as error:
            code = error.code if isinstance(error, MCPError) else -32603
            if listing := await replacement({"error": {"code": code, "message": str(error)}}):
                return listing
            raise
        if hasattr(result, "model_dump"):
            result = result.model_dump(mode="json", by_alias=True, exclude_none=True)
        return await replacement({"result": result}) or result

    server.middleware.append(middleware)
