"""The signer's client: begins runs, and asks what is not bound to one."""

from __future__ import annotations

import os
from collections.abc import Awaitable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar

from ._batch import AsyncBatch, Batch
from ._companion import Companion
from ._encode import given
from ._run import AsyncRun, Run
from ._session import Session
from ._steps import Steps, awaitable, blocking, run_async, run_blocking

if TYPE_CHECKING:
    from asyncio import Future

    from .protocol import EvalRecorded, RolloutDecision, RolloutRecorded

T = TypeVar("T")


class _Client:
    def __init__(self, signer: str | None = None) -> None:
        """`signer` is a socket path, `tcp://` or `https://`. The default is `$SEALTRAIL_SIGNER`, else the personal one.

        Connections are shared by all clients, so there is nothing to close.
        """
        self._companion = Companion.shared(signer)

    def _explain(self, id: str, *, read: Iterable[str | os.PathLike[str]] = ()) -> Steps[dict[str, Any] | None]:
        """The story of any id as `sealtrail explain --json` prints it, or `None`. `read` names more TRAIL logs."""
        return self._companion.ask("explain", {"id": id, "read": [os.path.abspath(path) for path in read]})

    def _record_eval(self, *, run: str, scenario: str, passed: bool, score: float | None = None) -> Steps[EvalRecorded]:
        evaluation = {"run": run, "scenario": scenario, "passed": passed, "score": score}
        return self._companion.request("record_eval", evaluation)

    def _record_rollout(
        self,
        *,
        release: str,
        decision: RolloutDecision,
        based_on: list[str],
        artifacts: Mapping[str, str] | None = None,
        reason: str | None = None,
    ) -> Steps[RolloutRecorded]:
        rollout = {"release": release, "decision": decision, "based_on": based_on, "reason": reason}
        return self._companion.request("record_rollout", rollout | given({"artifacts": artifacts}))

    def _request(self, method: str, **fields: Any) -> Steps[Any]:
        """Sends any method of the RPC."""
        return self._companion.request(method, fields)

    def _register(self, agent: str, version: str | None, fields: dict[str, Any]) -> Steps[Session]:
        return Session.register(self._companion, fields | {"agent": {"name": agent, "version": version}})

    def _resume(self, run_id: str, run_token: str) -> Session:
        return Session(self._companion, {"run_id": run_id, "run_token": run_token})

    def _seal(self, name: str, items: Iterable[str], options: dict[str, Any]) -> Steps[str]:
        return self._companion.ask("batch_seal", given(options) | {"name": name, "items": list(items)})


class Client(_Client):
    explain = blocking(_Client._explain)
    record_eval = blocking(_Client._record_eval)
    record_rollout = blocking(_Client._record_rollout)
    request = blocking(_Client._request)

    def register_run(self, agent: str, *, version: str | None = None, **fields: Any) -> Run:
        """`fields` are those of a `RegisterRun`, such as `principal`, `trace_id` and `artifacts`."""
        return Run(run_blocking(self._register(agent, version, fields)))

    def resume_run(self, run_id: str, run_token: str) -> Run:
        return Run(self._resume(run_id, run_token))

    def seal_batch(self, name: str, items: Iterable[str], **options: Any) -> Batch:
        """Signs the items before any work. Options: `bindings`, `fingerprints`, `resume`, `retry_interrupted`."""
        return self.batch(run_blocking(self._seal(name, items, options)))

    def batch(self, run_id: str) -> Batch:
        """A batch that another process of the same identity sealed."""
        return Batch(self._companion, run_id)


class AsyncClient(_Client):
    """`Client` for asyncio."""

    explain = awaitable(_Client._explain)
    record_eval = awaitable(_Client._record_eval)
    record_rollout = awaitable(_Client._record_rollout)
    request = awaitable(_Client._request)

    def __init__(self, signer: str | None = None) -> None:
        super().__init__(signer)
        self._pending: set[Future[Any]] = set()

    async def register_run(self, agent: str, *, version: str | None = None, **fields: Any) -> AsyncRun:
        return AsyncRun(await run_async(self._register(agent, version, fields)))

    def resume_run(self, run_id: str, run_token: str) -> AsyncRun:
        return AsyncRun(self._resume(run_id, run_token))

    async def seal_batch(self, name: str, items: Iterable[str], **options: Any) -> AsyncBatch:
        return self.batch(await run_async(self._seal(name, items, options)))

    def batch(self, run_id: str) -> AsyncBatch:
        return AsyncBatch(self._companion, run_id)

    def wait_until(self, work: Awaitable[T]) -> Future[T]:
        """Runs `work` in the background, and makes `flush` wait for it."""
        import asyncio

        task = asyncio.ensure_future(work)
        self._pending.add(task)
        task.add_done_callback(self._pending.discard)
        return task

    async def flush(self) -> None:
        """Await it before a serverless host freezes the process."""
        import asyncio

        while self._pending:
            await asyncio.wait(self._pending)
