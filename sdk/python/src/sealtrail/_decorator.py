"""`@gated`: every call of a function goes through the gate."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection
from typing import Any, TypeVar, overload

from ._context import choose_run
from ._gate import DEFAULT_HOLD
from ._run import AsyncRun, Run

F = TypeVar("F", bound=Callable[..., Any])


@overload
def gated(tool: F, /) -> F: ...


@overload
def gated(
    tool: str | None = None,
    /,
    *,
    run: Run | AsyncRun | None = None,
    idempotency_key: Callable[..., str] | None = None,
    ignore: Collection[str] = (),
    hold: float = DEFAULT_HOLD,
    **fields: Any,
) -> Callable[[F], F]: ...


def gated(
    tool: Any = None,
    /,
    *,
    run: Run | AsyncRun | None = None,
    idempotency_key: Callable[..., str] | None = None,
    ignore: Collection[str] = (),
    **options: Any,
) -> Any:
    """Gates a function, plain or async, as `Run.call` does, in the current run or else in `run`.

    The policy sees the arguments by name, defaults included, except `self`, `cls` and those in `ignore`.
    `idempotency_key` is called with the function's own arguments.
    """
    import inspect

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("a generator runs after it returns, so it cannot be gated; use `run.gate` inside it")
        name = tool if isinstance(tool, str) else function.__name__
        signature, hidden = inspect.signature(function), {"self", "cls", *ignore}
        rest = [
            parameter.name for parameter in signature.parameters.values() if parameter.kind is parameter.VAR_KEYWORD
        ]

        def through(handle: Run | AsyncRun, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()
            named = dict(bound.arguments)
            if rest and not named.keys() & named[rest[0]].keys():
                named |= named.pop(rest[0])
            shown = {key: value for key, value in named.items() if key not in hidden}
            key = idempotency_key and str(idempotency_key(*args, **kwargs))
            return handle.call(name, shown, lambda: function(*args, **kwargs), idempotency_key=key, **options)

        def plain(*args: Any, **kwargs: Any) -> Any:
            return through(choose_run(run).sync, args, kwargs)

        async def asynchronous(*args: Any, **kwargs: Any) -> Any:
            return await through(choose_run(run).aio, args, kwargs)

        return functools.wraps(function)(asynchronous if inspect.iscoroutinefunction(function) else plain)

    return decorate(tool) if callable(tool) else decorate
