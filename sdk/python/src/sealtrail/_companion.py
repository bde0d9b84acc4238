"""The companion process, `sealtrail sdk`, and the way to the signer: straight to its socket, else through that."""

from __future__ import annotations

import atexit
import json
import os
from _thread import allocate_lock
from typing import TYPE_CHECKING, Any

from ._binary import binary_path
from ._encode import to_json
from ._errors import RPCError, SealtrailError, SignerUnavailable, error_of
from ._link import Pool
from ._steps import Steps

if TYPE_CHECKING:
    from subprocess import Popen

ANSWER_SECONDS = 30.0
# The companion has deadlines of its own, and may be indexing a large log.
COMPANION_SECONDS = 3600.0
LARGEST_LINE = 64 << 20
SETTINGS = ("SEALTRAIL_HOME", "SEALTRAIL_BINARY", "SEALTRAIL_SIGNER")

_companions: dict[object, Companion] = {}


class Companion:
    def __init__(self, environment: dict[str, str]) -> None:
        self._environment = environment
        self._starting = allocate_lock()
        self._running: tuple[Popen[bytes], Pool] | None = None
        self._is_located = False
        self._direct: Pool | None = None

    @staticmethod
    def shared(signer: str | None = None) -> Companion:
        """One process serves everything that has the same settings."""
        environment = dict(os.environ) | ({"SEALTRAIL_SIGNER": signer} if signer else {})
        key = frozenset(item for item in environment.items() if item[0] == "HOME" or item[0].startswith(SETTINGS))
        return _companions.setdefault(key, Companion(environment))

    def ask(self, method: str, params: object) -> Steps[Any]:
        return (yield from self._exchange(_line({"sdk": method, "params": params})))

    def request(self, method: str, fields: dict[str, Any], encoded: str = "", waits: float = 0) -> Steps[Any]:
        """Sends a method of the RPC. `encoded` holds further members, already as JSON.

        If the direct way fails, the companion sends the same line again, and starts the signer if need be.
        """
        line = _line({"method": method, "request_id": os.urandom(10).hex(), **fields}, encoded)
        if not self._is_located:
            socket = yield from self.ask("locate", {})
            self._direct, self._is_located = self._direct or socket and Pool(socket), True
        if self._direct:
            try:
                answer = yield (self._direct, line, ANSWER_SECONDS + waits, waits > 0)
                if not (_is_error(answer) and b'"retry_after_ms":' in answer):
                    return _decode(answer)
            except TimeoutError:
                raise SignerUnavailable("the signer did not answer in time") from None
            except OSError:
                pass
        return (yield from self._exchange(line, waits > 0))

    def stop(self) -> None:
        """Waits until the process has closed the runs that it was to close."""
        if self._direct:
            self._direct.close()
        if self._running:
            (process, pool), self._running = self._running, None
            pool.close()
            with process:
                pass

    def _exchange(self, line: bytes, is_long: bool = False) -> Steps[Any]:
        try:
            return _decode((yield (self._pool(), line, COMPANION_SECONDS, is_long)))
        except OSError as error:
            raise SealtrailError(f"`sealtrail sdk` did not answer: {error}") from error

    def _pool(self) -> Pool:
        with self._starting:
            if self._running and self._running[0].poll() is not None:
                self.stop()
            self._running = self._running or self._start()
            return self._running[1]

    def _start(self) -> tuple[Popen[bytes], Pool]:
        from subprocess import PIPE, Popen

        # It ends when this process does, because its stdin closes.
        process = Popen([binary_path(), "sdk"], stdin=PIPE, stdout=PIPE, env=self._environment, bufsize=0)
        socket = process.stdout.readline().strip() if process.stdout else b""
        if not socket:
            raise SealtrailError(f"cannot run `{binary_path()} sdk`: it ended with {process.wait()}")
        return process, Pool(os.fsdecode(socket))

    def _leave_to_parent(self) -> None:
        """A forked process must not keep its parent's companion alive, nor end it."""
        self._starting = allocate_lock()
        self.stop()


def _line(members: dict[str, Any], encoded: str = "") -> bytes:
    text = to_json(members)
    line = (f"{text[:-1]},{encoded}}}\n" if encoded else f"{text}\n").encode("utf-8", "backslashreplace")
    if len(line) > LARGEST_LINE:
        raise RPCError("a request may hold at most 64 MiB", "quota_exceeded")
    return line


def _is_error(answer: bytes) -> bool:
    return answer.startswith(b'{"error"')


def _decode(answer: bytes) -> Any:
    value = json.loads(answer.decode())
    if _is_error(answer):
        raise error_of(value["error"]["code"], value["error"]["message"])
    return value


@atexit.register
def _stop_all() -> None:
    for companion in list(_companions.values()):
        companion.stop()


def _leave_all_to_parent() -> None:
    for companion in _companions.values():
        companion._leave_to_parent()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_all_to_parent)
