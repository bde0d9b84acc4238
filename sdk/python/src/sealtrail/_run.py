"""A run: gates tool calls, and records what else an agent did."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeVar

from ._context import enter, leave
from ._encode import args_members, call_id, given, is_original, result_json, to_json
from ._errors import Denied, RPCError, SignerUnavailable
from ._gate import DEFAULT_HOLD, AsyncPermit, Grant, Permit, describe, gate, wait_for_approval
from ._session import Session
from ._steps import Steps, awaitable, blocking, or_warn, run_async, run_blocking

if TYPE_CHECKING:
    from .protocol import ApprovalStatus, Consumed, ModelRecorded, Outcome, Phase, Recorded

T = TypeVar("T")


class _OpenCall(NamedTuple):
    permit: Permit
    attempt: int = 0
    # What an open fail mode let through.
    undecided: str | None = None


class _Run:
    def __init__(self, session: Session) -> None:
        self._session = session

    @property
    def run_id(self) -> str:
        return self._session.key["run_id"]

    @property
    def run_token(self) -> str:
        """The right to write to this run. Keep it as you would a password."""
        return self._session.key["run_token"]

    @property
    def sync(self) -> Run:
        """The same run, with blocking methods."""
        return Run(self._session)

    @property
    def aio(self) -> AsyncRun:
        """The same run, with asynchronous methods."""
        return AsyncRun(self._session)

    def _decide(self, tool_call_id: str, tool: str, args: object, **fields: Any) -> Steps[dict[str, Any]]:
        """`args` is the model's own text, or a parsed value. A fail mode's answer has `unavailable` set."""
        session, call = self._session, describe(tool_call_id, tool, args, fields)
        session.open_calls.pop(tool_call_id, None)
        try:
            request = call | {"lossless": True}
            key, decided = yield from session.begin(lambda key: session.companion.request("decide", key | request))
        except SignerUnavailable as error:
            if is_admitted := (yield from session.admits(call)):
                permit = Permit(Grant(session, session.key, None))
                session.open_calls[tool_call_id] = _OpenCall(permit, undecided=to_json([tool, args]))
            decision = "allow" if is_admitted else "deny"
            return {"decision": decision, "rule_ids": [], "reason": str(error), "unavailable": True}
        yield from session.report_admitted()
        if decided["decision"] != "deny":
            permit = Permit(Grant(session, key, decided["decision_id"]))
            session.open_calls[tool_call_id] = _OpenCall(permit, call.get("attempt", 0))
        return dict(decided)

    def _approval_request(self, tool_call_id: str, reason: str | None = None) -> Steps[ApprovalStatus]:
        """Asks a person about a call that was decided `ask`. Asking again gives the same approval."""
        return self._session.companion.request("approval_request", self._about(tool_call_id) | {"reason": reason})

    def _approval_of(self, tool_call_id: str) -> Steps[ApprovalStatus | None]:
        """The approval that a call waited for, if it did."""
        try:
            return (yield from self._approval_request(tool_call_id))
        except RPCError as error:
            if error.code != "unknown_tool_call":
                raise
            return None

    def _approval_wait(self, approval_id: str, timeout: float = DEFAULT_HOLD) -> Steps[ApprovalStatus]:
        """Its state is still `requested` if nobody answered within `timeout` seconds."""
        return wait_for_approval(self._session, self._session.key, approval_id, timeout)

    def _approval_consume(
        self, tool_call_id: str, tool: str, args: object, approval_id: str | None = None
    ) -> Steps[Consumed]:
        """The last check before a decided call runs. Never raises: unless `ok`, it must not run."""
        try:
            opened = self._session.open_calls.get(tool_call_id)
            if opened and opened.undecided and opened.undecided == to_json([tool, args]):
                return {"ok": True, "rule_ids": []}
            call = {"tool": tool, "approval_id_hint": approval_id, "lossless": True} | args_members(args)
            request = self._about(tool_call_id) | call
            consumed: Consumed = yield from self._session.companion.request("approval_consume", request)
        except Exception as error:
            return {"ok": False, "rule_ids": [], "reason": str(error)}
        if not consumed["ok"]:
            self._session.open_calls.pop(tool_call_id, None)
        return consumed

    def _complete(
        self, tool_call_id: str, status: Outcome = "ok", *, result: object = None, error: object = None
    ) -> Steps[Recorded | None]:
        """Records how a decided call ended. Never raises: a failure is a warning."""
        session, ending = self._session, error if result is None else result
        opened: _OpenCall | None = session.open_calls.pop(tool_call_id, None)
        if opened:
            return opened.permit._settle(status, ending)
        fields = session.key | {"tool_call_id": call_id(str(tool_call_id)), "outcome": status}
        return or_warn(
            "a call's result", session.companion.request("settle", fields, f'"result":{result_json(ending)}')
        )

    def _model_event(
        self, provider: str, model: str, phase: Phase, *, tool_uses: Iterable[Mapping[str, Any]] = (), **fields: Any
    ) -> Steps[ModelRecorded]:
        """Each tool use has an `id`, a `name`, its `args` as text or as a value, and optionally `executed_by`."""
        asks = [{**use, "args": _as_text(use.get("args"))} for use in tool_uses]
        digested = (yield from self._session.companion.ask("tool_uses", asks)) if asks else []
        event = given(fields) | {"provider": provider, "model": model, "phase": phase, "tool_uses": digested}
        recorded: ModelRecorded = yield from self._session.count("model_event", event)
        return recorded

    def _artifacts(self, versions: Mapping[str, str]) -> Steps[Recorded]:
        """Says which versions of prompts, models or data are in use from here on."""
        return self._session.count("link", {"artifacts": versions})

    def _retrieval(self, source: str, query: str, documents: Iterable[str], value: object = None) -> Steps[Recorded]:
        """Records a search: where, for what, and the ids of the documents that it found."""
        fields = {"source": source, "query": query, "documents": list(documents), "trust": "untrusted"}
        return self._session.count("observe", fields, f'"value":{result_json(value)}')

    def _state_write(self, key: str, value: object, previous: object) -> Steps[Recorded]:
        """Signs the digest of saved state. A `previous` that is not the last one signed gives a `state_tamper` gap."""
        write = {"key": key}
        for name, state in [("value_digest", value), ("prev_digest", previous)]:
            write[name] = yield from self._session.companion.ask("digest", {"value": state})
        recorded: Recorded = yield from self._session.count("state_write", write)
        return recorded

    def _close(self, reason: str | None = None) -> Steps[None]:
        """Closing twice is harmless."""
        return self._session.close(reason)

    def _about(self, tool_call_id: str) -> dict[str, Any]:
        opened = self._session.open_calls.get(tool_call_id)
        return {**self._session.key, "tool_call_id": call_id(tool_call_id), "attempt": opened.attempt if opened else 0}


class Run(_Run):
    """In a `with` block it is the current run, and is closed at the end."""

    decide = blocking(_Run._decide)
    approval_request = blocking(_Run._approval_request)
    approval_of = blocking(_Run._approval_of)
    approval_wait = blocking(_Run._approval_wait)
    approval_consume = blocking(_Run._approval_consume)
    complete = blocking(_Run._complete)
    model_event = blocking(_Run._model_event)
    artifacts = blocking(_Run._artifacts)
    retrieval = blocking(_Run._retrieval)
    state_write = blocking(_Run._state_write)
    close = blocking(_Run._close)

    def call(self, tool: str, args: object, work: Callable[[], T], *, hold: float = DEFAULT_HOLD, **options: Any) -> T:
        """Decides the call, waits up to `hold` seconds for a person if need be, runs `work` and records its end.

        Raises `Denied` if it may not run. Options are `tool_call_id`, `idempotency_key` and the fields of a `Gate`.
        A repeat of an idempotency key returns the first result where that was kept.
        """
        try:
            permit = self.gate(tool, args, hold=hold, **options)
        except Denied as denial:
            return _first_result(denial)  # type: ignore[no-any-return]
        return permit.run(work)

    def gate(self, tool: str, args: object, **options: Any) -> Permit:
        """The first half of `call`. It waits for a person only with `hold`."""
        return Permit(run_blocking(gate(self._session, tool, args, **options)))

    def __enter__(self) -> Self:
        enter(self)
        return self

    def __exit__(self, *_: object) -> None:
        leave()
        run_blocking(or_warn("the run's end", self._close()))


class AsyncRun(_Run):
    """`Run` for asyncio."""

    decide = awaitable(_Run._decide)
    approval_request = awaitable(_Run._approval_request)
    approval_of = awaitable(_Run._approval_of)
    approval_wait = awaitable(_Run._approval_wait)
    approval_consume = awaitable(_Run._approval_consume)
    complete = awaitable(_Run._complete)
    model_event = awaitable(_Run._model_event)
    artifacts = awaitable(_Run._artifacts)
    retrieval = awaitable(_Run._retrieval)
    state_write = awaitable(_Run._state_write)
    close = awaitable(_Run._close)

    async def call(
        self, tool: str, args: object, work: Callable[[], Awaitable[T]], *, hold: float = DEFAULT_HOLD, **options: Any
    ) -> T:
        """As `Run.call`. Cancelling it while it waits gives up the approval."""
        try:
            permit = await self.gate(tool, args, hold=hold, **options)
        except Denied as denial:
            return _first_result(denial)  # type: ignore[no-any-return]
        return await permit.run(work)

    async def gate(self, tool: str, args: object, **options: Any) -> AsyncPermit:
        """As `Run.gate`."""
        return AsyncPermit(await run_async(gate(self._session, tool, args, **options)))

    async def __aenter__(self) -> Self:
        enter(self)
        return self

    async def __aexit__(self, *_: object) -> None:
        leave()
        await run_async(or_warn("the run's end", self._close()))


def _first_result(denial: Denied) -> Any:
    earlier = denial.ruling.get("earlier") if denial.ruling else None
    if earlier and "result" in earlier and is_original(earlier["result"]):
        return earlier["result"]
    raise denial


def _as_text(args: object) -> object:
    return args if args is None or isinstance(args, str) else to_json(args)
