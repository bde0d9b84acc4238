"""The Claude Agent SDK: hooks that gate and hold every call, recorded responses, and a store that shows edits."""

from __future__ import annotations

import asyncio
import re
from collections.abc import AsyncIterable, AsyncIterator
from typing import Any, TypeVar

from claude_agent_sdk import AssistantMessage, HookMatcher, ResultMessage, ToolUseBlock

from ._adapting import AnyRun, blocked, decide, record_response
from ._context import choose_run
from ._errors import Denied, warn
from ._gate import AsyncPermit, Grant
from ._steps import run_async

M = TypeVar("M")

# The hold ends well before the hook's timeout, so that the model hears why.
HOOK_TIMEOUT = 600
LONGEST_HOLD = 540


def sealtrail_hooks(run: AnyRun = None, *, hold: float = LONGEST_HOLD) -> dict[Any, list[Any]]:
    """For `ClaudeAgentOptions(hooks=...)`. A call that the policy asks about is held, at most 540 s, then blocked."""
    running: dict[str, AsyncPermit] = {}

    async def before(event: Any, *_: object) -> dict[str, Any]:
        verdict: Grant | Denied
        try:
            id, tool = event["tool_use_id"], re.sub(r"^mcp__(.+?)__", r"mcp:\1/", event["tool_name"])
            options = {"cwd": event.get("cwd"), "hold": min(hold, LONGEST_HOLD)}
            verdict = await run_async(decide(run, id, tool, event["tool_input"], **options))
        except Exception as error:
            verdict = blocked(error)
        if isinstance(verdict, Denied):
            denial = {"permissionDecision": "deny", "permissionDecisionReason": str(verdict)}
            return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **denial}}
        running[id] = AsyncPermit(verdict)
        # To answer `allow` would skip the application's own permission checks.
        return {}

    async def after(event: Any, *_: object) -> dict[str, Any]:
        if permit := running.pop(event["tool_use_id"], None):
            is_ok = event["hook_event_name"] == "PostToolUse"
            await permit.settle("ok" if is_ok else "error", event.get("tool_response" if is_ok else "error"))
        return {}

    return {
        "PreToolUse": [HookMatcher(hooks=[before], timeout=HOOK_TIMEOUT, on_failure="block")],
        "PostToolUse": [HookMatcher(hooks=[after])],
        "PostToolUseFailure": [HookMatcher(hooks=[after])],
    }


async def record_messages(messages: AsyncIterable[M], run: AnyRun = None) -> AsyncIterator[M]:
    """Passes on the messages of a `query`, and records the model's responses among them."""
    # A response comes as one message for each of its blocks.
    parts: list[Any] = []

    async def record() -> None:
        if parts:
            await run_async(record_response(run, "anthropic", parts[-1].model, lambda: _fields(parts)))
            parts.clear()

    try:
        async for message in messages:
            if isinstance(message, ResultMessage):
                await record()
            elif isinstance(message, AssistantMessage):
                if parts and message.message_id != parts[0].message_id:
                    await record()
                parts.append(message)
            yield message
    finally:
        await record()


class SealtrailSessionStore:
    """Signs each saved transcript's digest. One that changed in the store since then gives a `state_tamper` gap."""

    def __init__(self, store: Any, run: AnyRun = None) -> None:
        self._store, self._run = store, run
        # A load in the middle of an append would look like an edit.
        self._turn = asyncio.Lock()

    async def append(self, key: Any, entries: list[Any]) -> None:
        async with self._turn:
            before = list(await self._store.load(key) or [])
            await self._store.append(key, entries)
            await self._sign(key, before)

    async def load(self, key: Any) -> Any:
        async with self._turn:
            found = await self._store.load(key)
            await self._sign(key, found or [], found or [])
            return found

    def __getattr__(self, name: str) -> Any:
        """The SDK asks which optional methods a store has, and one that is only inherited does not count."""
        method = getattr(self._store, name)
        if getattr(method, "__qualname__", "").startswith("SessionStore."):
            raise AttributeError(name)
        return method

    async def _sign(self, key: Any, before: object, now: object = None) -> None:
        name = "/".join(filter(None, ["transcript", key["session_id"], key.get("subpath")]))
        try:
            now = await self._store.load(key) or [] if now is None else now
            await choose_run(self._run).aio.state_write(name, now, before)
        except Exception as error:
            warn(f"a transcript was not recorded: {error}")


def _fields(parts: list[Any]) -> dict[str, Any]:
    last, usage = parts[-1], parts[-1].usage
    calls = [block for part in parts for block in part.content if hasattr(block, "input")]
    return {
        "facts": {"response_id": last.message_id},
        "stop_reason": last.stop_reason,
        "tool_uses": [
            {
                "id": call.id,
                "name": call.name,
                "args": call.input,
                "executed_by": "client" if isinstance(call, ToolUseBlock) else "provider",
            }
            for call in calls
        ],
        "usage": usage
        and {
            "input_tokens": usage.get("input_tokens", 0),
            "output_tokens": usage.get("output_tokens", 0),
            "cache_read_tokens": usage.get("cache_read_input_tokens"),
            "cache_write_tokens": usage.get("cache_creation_input_tokens"),
        },
    }
