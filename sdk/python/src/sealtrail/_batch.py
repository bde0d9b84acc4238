"""A sealed batch: each of its items ends once, and closing it shows what was left undone."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._companion import Companion
from ._steps import Steps, awaitable, blocking

if TYPE_CHECKING:
    from .protocol import BatchStatus, FailureClass, Tally


class _Batch:
    def __init__(self, companion: Companion, run_id: str) -> None:
        self._companion = companion
        self.run_id = run_id

    def _status(self) -> Steps[BatchStatus]:
        """Every item by its outcome. `pending` is what remains to do."""
        return self._companion.ask("batch_status", self.run_id)

    def _start(self, item: str) -> Steps[Tally]:
        """Says that work begins, so that after a crash the item is not repeated unasked."""
        return self._companion.request("batch_report", {"run": self.run_id, "started": [item]})

    def _complete(self, item: str) -> Steps[Tally]:
        return self._end(item, {"outcome": "completed"})

    def _fail(self, item: str, failure: FailureClass = "unknown", detail: str | None = None) -> Steps[Tally]:
        return self._end(item, {"outcome": "failed", "class": failure, "detail": detail})

    def _waive(self, item: str, reason: str) -> Steps[Tally]:
        return self._end(item, {"outcome": "waived", "reason": reason})

    def _close(self, cause: FailureClass | None = None) -> Steps[Tally]:
        """Marks every unreported item failed. `cause` says that the run itself failed."""
        return self._companion.request("batch_close", {"run": self.run_id, "cause": cause})

    def _end(self, item: str, outcome: dict[str, object]) -> Steps[Tally]:
        return self._companion.request("batch_report", {"run": self.run_id, "ended": [outcome | {"items": [item]}]})


class Batch(_Batch):
    status = blocking(_Batch._status)
    start = blocking(_Batch._start)
    complete = blocking(_Batch._complete)
    fail = blocking(_Batch._fail)
    waive = blocking(_Batch._waive)
    close = blocking(_Batch._close)


class AsyncBatch(_Batch):
    status = awaitable(_Batch._status)
    start = awaitable(_Batch._start)
    complete = awaitable(_Batch._complete)
    fail = awaitable(_Batch._fail)
    waive = awaitable(_Batch._waive)
    close = awaitable(_Batch._close)
