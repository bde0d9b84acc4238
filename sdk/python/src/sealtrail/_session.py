"""Which run a handle writes to: the one that it began in, or the linked one that follows an idle close."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from ._companion import Companion
from ._encode import given, new_id
from ._errors import RPCError, warn
from ._steps import Steps, or_warn

T = TypeVar("T")
Key = dict[str, str]

CONTEXT = ("TRACEPARENT", "SEALTRAIL_PRINCIPAL", "SEALTRAIL_TENANT", "SEALTRAIL_BATCH_RUN", "SEALTRAIL_BATCH_ITEM")


class Session:
    def __init__(self, companion: Companion, run: Mapping[str, Any], origin: dict[str, Any] | None = None) -> None:
        self.companion = companion
        self.key: Key = _key(run)
        # The calls that `decide` did not deny, until they are completed.
        self.open_calls: dict[str, Any] = {}
        self._fail_modes = run.get("fail_modes")
        self._origin = origin
        # Each counts events that go one after another, so that the signer notices a lost one.
        self._counters: list[dict[str, Any]] = []
        self._pid = os.getpid()
        self._has_unreported_calls = False

    @staticmethod
    def register(companion: Companion, run: dict[str, Any], close_at_exit: bool = False) -> Steps[Session]:
        origin = {"run": given(run), "close_at_exit": close_at_exit}
        return Session(companion, (yield from _register(companion, origin)), origin)

    def begin(self, send: Callable[[Key], Steps[T]]) -> Steps[tuple[Key, T]]:
        """Sends what begins something, in a linked run if the signer has closed this one."""
        key = self.key
        try:
            return key, (yield from send(key))
        except RPCError as error:
            if error.code != "run_closed" or not self._origin:
                raise
        if self.key is key and self._origin:
            yield from self._renew(key, self._origin)
        key = self.key
        return key, (yield from send(key))

    def count(self, method: str, fields: dict[str, Any], encoded: str = "") -> Steps[Any]:
        """Sends an event whose loss nothing else would show."""

        def send(key: Key) -> Steps[Any]:
            counters = self._own_counters()
            try:
                counter = counters.pop()
            except IndexError:
                counter = {"stream": new_id(), "client_seq": -1}
            counter["client_seq"] += 1
            try:
                return (yield from self.companion.request(method, key | counter | fields, encoded))
            finally:
                counters.append(counter)

        return (yield from self.begin(send))[1]

    def admits(self, call: dict[str, Any]) -> Steps[bool]:
        """Whether a call may run although the signer is unavailable. If so, it is on disk to be reported."""
        undecided = {"fail_modes": self._fail_modes, "call": call | {"args": None, "args_source": "parsed"}}
        is_admitted: bool = yield from self.companion.ask("admit", undecided)
        self._has_unreported_calls |= is_admitted
        return is_admitted

    def report_admitted(self) -> Steps[None]:
        """Has the calls that ran undecided signed as a gap, now that the signer is back."""
        if self._has_unreported_calls:
            self._has_unreported_calls = False
            yield from or_warn("a gap", self.companion.ask("report_admitted", self.key))

    def close(self, reason: str | None) -> Steps[None]:
        self._origin = None
        yield from self.report_admitted()
        try:
            closing = {**self.key, "reason": reason, "last_client_seq": self._own_counters()[:64]}
            yield from self.companion.request("close_run", closing)
        except RPCError as error:
            if error.code != "run_closed":
                raise

    def _own_counters(self) -> list[dict[str, Any]]:
        if self._pid != os.getpid():
            self._pid, self._counters = os.getpid(), []
        return self._counters

    def _renew(self, closed: Key, origin: dict[str, Any]) -> Steps[None]:
        # As one conversation, all the calls that meet the closed run get the same successor.
        run = {"conversation": closed["run_id"], **origin["run"], "continues": closed, "run_id": None, "parent": None}
        key = _key((yield from _register(self.companion, origin | {"run": run})))
        if self.key is closed:
            self.key, self._counters = key, []
            warn(f"the run {closed['run_id']} was closed, so its work goes on in {key['run_id']}")


def _register(companion: Companion, origin: dict[str, Any]) -> Steps[Any]:
    environment = {name: os.environ[name] for name in CONTEXT if name in os.environ}
    return companion.ask("register", origin | {"environment": environment})


def _key(run: Mapping[str, Any]) -> Key:
    return {"run_id": run["run_id"], "run_token": run["run_token"]}
