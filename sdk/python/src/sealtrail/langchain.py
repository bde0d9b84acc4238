"""LangChain and LangGraph: middleware that gates tool calls, pauses with `interrupt`, and records model responses."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.errors import GraphBubbleUp
from langgraph.types import interrupt

from ._adapting import AnyRun, decide, is_held, record_response, usage_of
from ._errors import Denied
from ._gate import AsyncPermit, Grant, Permit
from ._steps import Steps, run_async, run_blocking


class SealtrailMiddleware(AgentMiddleware):  # type: ignore[misc]
    """List it last, so that it decides the arguments that other middleware leaves.

    A LangGraph `ToolNode` takes its `wrap_tool_call` and `awrap_tool_call`.
    """

    def __init__(self, run: AnyRun = None, *, hold: float | None = None) -> None:
        """A call that the policy asks about interrupts the graph, which needs a checkpointer.

        With `hold`, it waits in place for that many seconds instead.
        """
        super().__init__()
        self._run, self._hold = run, hold

    def wrap_tool_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        verdict = run_blocking(self._decide(request.tool_call))
        if isinstance(verdict, Denied):
            return _tool_error(request.tool_call, verdict)
        permit = Permit(verdict)
        try:
            result = handler(request)
        except Exception as error:
            permit.settle(*_failure(error))
            raise
        permit.settle(*_ending(result))
        return result

    async def awrap_tool_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        verdict = await run_async(self._decide(request.tool_call))
        if isinstance(verdict, Denied):
            return _tool_error(request.tool_call, verdict)
        permit = AsyncPermit(verdict)
        try:
            result = await handler(request)
        except Exception as error:
            await permit.settle(*_failure(error))
            raise
        await permit.settle(*_ending(result))
        return result

    def wrap_model_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        response = handler(request)
        run_blocking(self._record(response))
        return response

    async def awrap_model_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        response = await handler(request)
        await run_async(self._record(response))
        return response

    def _decide(self, call: dict[str, Any]) -> Steps[Grant | Denied]:
        """The value that a graph is resumed with is ignored: this runs again, and asks the signer."""
        verdict = yield from decide(self._run, call["id"], call["name"], call["args"], hold=self._hold or 0)
        while self._hold is None and is_held(verdict) and isinstance(verdict, Denied) and verdict.ruling:
            approval = verdict.ruling.get("approval")
            interrupt({"sealtrail": approval, "tool": call["name"], "args": call["args"], "message": str(verdict)})
        return verdict

    def _record(self, response: Any) -> Steps[None]:
        for message in getattr(response, "result", [response]):
            if isinstance(message, AIMessage):
                about = message.response_metadata
                provider, model = about.get("model_provider") or "langchain", about.get("model_name") or "unknown"
                yield from record_response(self._run, provider, model, lambda message=message: _fields(message))  # type: ignore[misc]


def _tool_error(call: dict[str, Any], denial: Denied) -> Any:
    return ToolMessage(str(denial), tool_call_id=call["id"], name=call["name"], status="error")


def _ending(result: Any) -> tuple[Any, object]:
    if isinstance(result, ToolMessage):
        return "error" if result.status == "error" else "ok", result.content
    return "ok", result


def _failure(error: Exception) -> tuple[Any, object]:
    """A tool that interrupts the graph itself has neither failed nor finished."""
    return "unknown" if isinstance(error, GraphBubbleUp) else "error", error


def _fields(message: Any) -> dict[str, Any]:
    about, usage = message.response_metadata, message.usage_metadata
    by_provider = [block for block in message.content_blocks if block["type"] == "server_tool_call"]
    asked = [(call, "client") for call in message.tool_calls] + [(call, "provider") for call in by_provider]
    cache = usage and usage.get("input_token_details", {})
    return {
        "stop_reason": about.get("finish_reason") or about.get("stop_reason"),
        "tool_uses": [
            {"id": call["id"] or "", "name": call["name"], "args": call.get("args"), "executed_by": executor}
            for call, executor in asked
        ],
        "usage": usage
        and usage_of(
            usage["input_tokens"],
            usage["output_tokens"],
            cache_read_tokens=cache.get("cache_read"),
            cache_write_tokens=cache.get("cache_creation"),
            reasoning_tokens=usage.get("output_token_details", {}).get("reasoning"),
        ),
    }
