"""What the adapters share: a gate that never raises, and recording that never does either."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ._context import choose_run
from ._encode import given
from ._errors import Denied
from ._gate import Grant, gate
from ._run import AsyncRun, Run
from ._steps import Steps, or_warn

AnyRun = Run | AsyncRun | None


def decide(
    own: AnyRun, tool_call_id: str, tool: str, args: object, *, is_resumed: bool = False, **options: Any
) -> Steps[Grant | Denied]:
    """Anything that goes wrong blocks the call.

    `is_resumed`: the framework's saved state says that it was approved, which only the signer can confirm.
    """
    try:
        run = choose_run(own)
        if is_resumed and (approval := (yield from run._approval_of(tool_call_id))):
            options["approval_id"] = approval["approval_id"]
        return (yield from gate(run._session, tool, args, tool_call_id=tool_call_id, **options))
    except Denied as denial:
        return denial
    except Exception as error:
        return blocked(error)


def blocked(error: Exception) -> Denied:
    return Denied(f"Sealtrail could not decide this call, so it did not run: {error}")


def is_held(verdict: Grant | Denied) -> bool:
    return isinstance(verdict, Denied) and verdict.ruling is not None and verdict.ruling["decision"] == "ask"


def record_response(own: AnyRun, provider: str, model: str, fields: Callable[[], dict[str, Any]]) -> Steps[object]:
    def record() -> Steps[object]:
        return (yield from choose_run(own)._model_event(provider[:64], model[:128], "response", **fields()))

    return or_warn("a model's response", record())


def usage_of(all_input: int, output: int, **more: int | None) -> dict[str, int]:
    """In a record, `input_tokens` leaves out the cached ones."""
    cached = (more.get("cache_read_tokens") or 0) + (more.get("cache_write_tokens") or 0)
    return given(more) | {"input_tokens": max(all_input - cached, 0), "output_tokens": output}
