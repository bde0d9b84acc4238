"""One call through the gate: its decision, the wait for a person, and the record of its end."""

from __future__ import annotations

import os
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from ._encode import args_members, call_id, given, new_id, result_json
from ._errors import Denied, SignerUnavailable, warn
from ._session import Key, Session
from ._steps import Steps, awaitable, blocking, or_warn, run_blocking

if TYPE_CHECKING:
    from .protocol import ApprovalStatus, Outcome, Recorded

T = TypeVar("T")

DEFAULT_HOLD = 300.0
# The signer holds one wait for at most this long.
LONGEST_WAIT = 300.0


class Grant(NamedTuple):
    session: Session
    key: Key
    # `None` under an open fail mode.
    decision_id: str | None
    may_be_replayed: bool = False


class _Permit:
    def __init__(self, grant: Grant) -> None:
        self._grant = grant
        self._began = time.monotonic()

    def _settle(self, outcome: Outcome, result: object = None) -> Steps[Recorded | None]:
        """Records how the call ended. Never raises: a failure is a warning."""
        session, key, decision_id, may_be_replayed = self._grant
        if decision_id is None:
            return None
        duration_ms = round((time.monotonic() - self._began) * 1000)
        fields = {**key, "decision_id": decision_id, "outcome": outcome, "duration_ms": duration_ms}
        encoded = f'"result":{result_json(result, may_be_replayed and outcome == "ok")}'
        return (yield from or_warn("a call's result", session.companion.request("settle", fields, encoded)))


class Permit(_Permit):
    """Proof that a call may run."""

    settle = blocking(_Permit._settle)

    def run(self, work: Callable[[], T], is_error: Callable[[T], bool] | None = None) -> T:
        """Runs `work`, and records its result or its error."""
        try:
            result = work()
        except BaseException as error:
            self.settle("error" if isinstance(error, Exception) else "unknown", error)
            raise
        if hasattr(result, "cr_frame"):
            result.close()  # type: ignore[attr-defined]
            self.settle("not_done", "It is a coroutine, and was not awaited.")
            raise TypeError("the work is asynchronous; use `await run.aio.call(...)`")
        self.settle("error" if is_error and is_error(result) else "ok", result)
        return result


class AsyncPermit(_Permit):
    """Proof that a call may run."""

    settle = awaitable(_Permit._settle)

    async def run(self, work: Callable[[], Awaitable[T]], is_error: Callable[[T], bool] | None = None) -> T:
        """Runs `work`, and records its result or its error."""
        try:
            result = await work()
        except Exception as error:
            await self.settle("error", error)
            raise
        except BaseException as cancellation:
            run_blocking(self._settle("unknown", cancellation))
            raise
        await self.settle("error" if is_error and is_error(result) else "ok", result)
        return result


def describe(tool_call_id: str | None, tool: str, args: object, fields: dict[str, Any]) -> dict[str, Any]:
    place = {"cwd": os.getcwd(), "home": os.path.expanduser("~")}
    identity = {"tool_call_id": call_id(tool_call_id) if tool_call_id else new_id(), "tool": tool}
    return place | given(fields) | identity | args_members(args)


def gate(
    session: Session,
    tool: str,
    args: object,
    *,
    tool_call_id: str | None = None,
    idempotency_key: str | None = None,
    hold: float = 0,
    **fields: Any,
) -> Steps[Grant]:
    if idempotency_key is not None:
        fields["once"] = {"key": idempotency_key, "same_args": True}
    call = describe(tool_call_id, tool, args, fields)

    def decide(key: Key) -> Steps[Any]:
        return session.companion.request("gate", key | call)

    try:
        key, ruling = yield from session.begin(decide)
    except SignerUnavailable:
        if (yield from session.admits(call)):
            return Grant(session, session.key, None)
        raise
    yield from session.report_admitted()
    if ruling["decision"] == "ask" and hold > 0:
        call["approval_id"] = ruling["approval"]["approval_id"]
        warn(f"`{tool}` waits for a person: `sealtrail approvals show {call['approval_id']}`")
        try:
            yield from wait_for_approval(session, key, call["approval_id"], hold)
        except (Exception, GeneratorExit):
            raise
        except BaseException:
            # Cancelled or interrupted, so a late approval must run nothing.
            abandon = key | {"approval_id": call["approval_id"]}
            yield from or_warn("a cancellation", session.companion.request("approval_abandon", abandon))
            raise
        key, ruling = yield from session.begin(decide)
    if ruling["decision"] == "allow":
        return Grant(session, key, ruling["decision_id"], "once" in call)
    raise Denied((yield from session.companion.ask("words", {"run": key, "ruling": ruling})), ruling)


def wait_for_approval(session: Session, key: Key, approval_id: str, longest: float) -> Steps[ApprovalStatus]:
    deadline = time.monotonic() + longest
    while True:
        waits = min(max(deadline - time.monotonic(), 0), LONGEST_WAIT)
        wait = {**key, "approval_id": approval_id, "timeout_ms": round(waits * 1000)}
        status: ApprovalStatus = yield from session.companion.request("approval_wait", wait, waits=waits)
        if status["state"] != "requested" or time.monotonic() >= deadline:
            return status
