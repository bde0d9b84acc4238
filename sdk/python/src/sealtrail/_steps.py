"""Every operation is written once, as a generator of exchanges. These run one with blocking or with asyncio."""

from __future__ import annotations

import functools
from collections.abc import Callable, Coroutine, Generator
from typing import Any, ParamSpec, TypeVar

from ._errors import warn
from ._link import Pool

P = ParamSpec("P")
T = TypeVar("T")

# Where to send, the line, the timeout in seconds, and whether the answer is held on purpose.
Exchange = tuple[Pool, bytes, float, bool]
Steps = Generator[Exchange, bytes, T]


def run_blocking(steps: Steps[T], interruption: BaseException | None = None) -> T:
    try:
        exchange = steps.throw(interruption) if interruption else next(steps)
        while True:
            pool, line, timeout, _ = exchange
            try:
                answer = pool.exchange(line, timeout)
            except BaseException as error:
                exchange = steps.throw(error)
            else:
                exchange = steps.send(answer)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]


async def run_async(steps: Steps[T]) -> T:
    try:
        exchange = next(steps)
        while True:
            pool, line, timeout, is_long = exchange
            try:
                answer = await pool.exchange_async(line, timeout, is_long)
            except Exception as error:
                exchange = steps.throw(error)
            except BaseException as cancellation:
                # A cancelled task may not be let to wait again, so it tidies up without the loop.
                return run_blocking(steps, cancellation)
            else:
                exchange = steps.send(answer)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]


def blocking(operation: Callable[P, Steps[T]]) -> Callable[P, T]:
    @functools.wraps(operation)
    def method(*args: P.args, **kwargs: P.kwargs) -> T:
        return run_blocking(operation(*args, **kwargs))

    return method


def awaitable(operation: Callable[P, Steps[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    @functools.wraps(operation)
    async def method(*args: P.args, **kwargs: P.kwargs) -> T:
        return await run_async(operation(*args, **kwargs))

    return method


def or_warn(what: str, steps: Steps[T]) -> Steps[T | None]:
    """For recording, which must never change a result."""
    try:
        return (yield from steps)
    except Exception as error:
        warn(f"{what} was not recorded: {error}")
        return None
