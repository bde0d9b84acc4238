"""The current run, which follows the code into the tasks that it starts."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from ._errors import SealtrailError

if TYPE_CHECKING:
    from ._run import AsyncRun, Run

_entered: ContextVar[tuple[Run | AsyncRun, ...]] = ContextVar("sealtrail_runs", default=())
# The one that `instrument()` made.
process_run: Run | None = None


def current_run() -> Run | AsyncRun | None:
    """The run of the innermost `with` block or `use_run`, else that of `instrument()`."""
    return (_entered.get() or (process_run,))[-1]


@contextmanager
def use_run(run: Run | AsyncRun) -> Iterator[None]:
    """Makes `run` the current one in the block, and leaves it open. Adapters prefer it to their own."""
    enter(run)
    try:
        yield
    finally:
        leave()


def choose_run(own: Run | AsyncRun | None) -> Run | AsyncRun:
    run = (_entered.get() or (own or process_run,))[-1]
    if run is None:
        raise SealtrailError("there is no current run; call `sealtrail.instrument()`, or use `with run:`")
    return run


def enter(run: Run | AsyncRun) -> None:
    _entered.set((*_entered.get(), run))


def leave() -> None:
    _entered.set(_entered.get()[:-1])
