"""The OpenAI Agents SDK: gated tools, interruptions that the signer answers, and recorded responses."""

from __future__ import annotations

import copy
import inspect
import json
from collections.abc import Iterable
from typing import Any

from agents import FunctionTool, RunHooks
from agents.tool import maybe_invoke_function_tool_failure_error_function, set_function_tool_failure_error_function

from ._adapting import AnyRun, decide, is_held, record_response, usage_of
from ._context import choose_run
from ._encode import call_id
from ._errors import Denied
from ._gate import AsyncPermit, Grant
from ._steps import run_async


class SealtrailAgents:
    def __init__(self, run: AnyRun = None) -> None:
        """Calls are decided in the current run, else in `run`."""
        self._run = run
        # Verdicts between `needs_approval` and the call, with the tool and arguments that each is on.
        self._decided: dict[tuple[object, str], tuple[str, Grant | Denied]] = {}
        self.hooks = _Recorder(run)
        """For `Runner.run(hooks=...)`: records each model response."""

    def tool(self, tool: FunctionTool, *, mcp: str | None = None) -> FunctionTool:
        """A gated copy. A call that the policy asks about becomes an interruption.

        Its own `needs_approval` and guardrails still apply. With `mcp`, the policy sees `mcp:NAME/TOOL`.
        """
        name, gated = f"mcp:{mcp}/{tool.name}" if mcp else tool.name, copy.copy(tool)
        # This copy raises where the original would hand the model an error as if it were a result.
        raising = set_function_tool_failure_error_function(copy.copy(tool), None)

        async def needs_approval(context: Any, args: dict[str, Any], id: str) -> bool:
            await self._release(id, "It was decided again.")
            verdict = await run_async(decide(self._run, id, name, args))
            ruling = verdict.ruling if isinstance(verdict, Denied) else None
            # A twin of a waiting call has no approval of its own, so nothing could ever resume it.
            if is_held(verdict) and ruling and ruling["tool_call_id"] == call_id(id):
                return True
            self._decided[self._slot(id)] = (json.dumps([name, args]), verdict)
            asks = not isinstance(verdict, Denied) and await _evaluate(tool.needs_approval, context, args, id)
            if asks:
                await self._release(id, "The application asks first.")
            return bool(asks)

        async def invoke(context: Any, text: str) -> Any:
            verdict = await self._take(context.tool_call_id, name, text or "{}")
            if isinstance(verdict, Denied):
                return str(verdict)
            try:
                return await AsyncPermit(verdict).run(lambda: raising.on_invoke_tool(context, text))
            except Exception as error:
                handle = maybe_invoke_function_tool_failure_error_function
                is_handled = hasattr(tool.on_invoke_tool, "__agents_bind_function_tool__")
                if is_handled and (told := await handle(function_tool=tool, context=context, error=error)) is not None:
                    return told
                raise

        gated.needs_approval, gated.on_invoke_tool = needs_approval, invoke
        gated.tool_input_guardrails = [self._releasing(guardrail) for guardrail in tool.tool_input_guardrails or []]
        return gated

    def tools(self, tools: Iterable[Any], *, mcp: str | None = None) -> list[Any]:
        """Gates the function tools. The others stay as they are, and appear in the story as ungated."""
        return [self.tool(tool, mcp=mcp) if isinstance(tool, FunctionTool) else tool for tool in tools]

    async def apply_decisions(self, state: Any, *, wait: float = 0) -> None:
        """Gives a run's state the signer's answers. Interruptions with no answer after `wait` seconds stay."""
        run = choose_run(self._run).aio
        for item in state.get_interruptions():
            if approval := item.call_id and await run.approval_of(item.call_id):
                answer = await run.approval_wait(approval["approval_id"], wait)
                if answer["state"] == "approved":
                    state.approve(item)
                elif answer["state"] != "requested":
                    told = (
                        f"Sealtrail did not run this call: its approval {answer['approval_id']} is {answer['state']}."
                    )
                    reason = f" Reason: {answer['reason']}" if answer.get("reason") else ""
                    state.reject(item, rejection_message=told + reason)

    async def _take(self, id: str, name: str, text: str) -> Grant | Denied:
        """The early verdict if it was on exactly this call. The SDK skips that hook for a call that is approved."""
        spelled, verdict = self._decided.get(self._slot(id), (None, None))
        if verdict is not None and spelled == json.dumps([name, json.loads(text)]):
            del self._decided[self._slot(id)]
            return verdict
        await self._release(id, "Its arguments changed after the decision.")
        return await run_async(decide(self._run, id, name, text, is_resumed=True))

    async def _release(self, id: str, why: str) -> None:
        _, verdict = self._decided.pop(self._slot(id), (None, None))
        if isinstance(verdict, Grant):
            await AsyncPermit(verdict).settle("not_done", why)

    def _releasing(self, guardrail: Any) -> Any:
        async def check(data: Any) -> Any:
            output = await guardrail.run(data)
            if output.behavior["type"] != "allow":
                await self._release(data.context.tool_call_id, f"The guardrail {guardrail.get_name()} rejected it.")
            return output

        return type(guardrail)(guardrail_function=check, name=guardrail.get_name())

    def _slot(self, id: str) -> tuple[object, str]:
        return choose_run(self._run)._session, id


class _Recorder(RunHooks):  # type: ignore[misc]
    def __init__(self, run: AnyRun) -> None:
        self._run = run

    async def on_llm_end(self, context: Any, agent: Any, response: Any) -> None:
        def fields() -> dict[str, Any]:
            usage = response.usage
            cached, reasoning = usage.input_tokens_details.cached_tokens, usage.output_tokens_details.reasoning_tokens
            return {
                "facts": {"response_id": response.response_id},
                "tool_uses": [_tool_use(item) for item in response.output if item.type.endswith("_call")],
                "usage": usage_of(
                    usage.input_tokens, usage.output_tokens, cache_read_tokens=cached, reasoning_tokens=reasoning
                ),
            }

        model = getattr(agent.model, "model", agent.model)
        await run_async(record_response(self._run, "openai", model if isinstance(model, str) else "unknown", fields))


def _tool_use(item: Any) -> dict[str, Any]:
    # Only a call that the client must answer has a `call_id`.
    id = getattr(item, "call_id", None)
    return {
        "id": id or item.id,
        "name": getattr(item, "name", item.type),
        "args": getattr(item, "arguments", None),
        "executed_by": "client" if id else "provider",
    }


async def _evaluate(setting: Any, *args: Any) -> Any:
    answer = setting(*args) if callable(setting) else setting
    return await answer if inspect.isawaitable(answer) else answer
