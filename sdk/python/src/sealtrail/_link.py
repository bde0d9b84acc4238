"""Connections to one local socket, each carrying one line each way at a time."""

from __future__ import annotations

import os
import socket
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop, Semaphore

# More would only take descriptors here and threads in the signer.
MOST_BUSY = 64
CHUNK = 1 << 16
GREETING_SECONDS = 5.0


class Pool:
    """Safe to share between threads and event loops. A forked process opens connections of its own."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._pid = os.getpid()
        self._idle: list[socket.socket] = []
        self._turns: dict[AbstractEventLoop, Semaphore] = {}

    def exchange(self, line: bytes, timeout: float) -> bytes:
        link = self._take(timeout)
        try:
            link.sendall(line)
            chunks = [link.recv(CHUNK)]
            while _is_unfinished(chunks[-1]):
                chunks.append(link.recv(CHUNK))
        except BaseException as error:
            self._drop(link, error)
            raise
        return self._keep(link, chunks)

    async def exchange_async(self, line: bytes, timeout: float, is_long: bool) -> bytes:
        """A long exchange, such as the wait for a person, holds up no other."""
        import asyncio

        loop = asyncio.get_running_loop()
        if is_long:
            return await self._exchange_on(loop, line, timeout)
        if (turns := self._turns.get(loop)) is None:
            turns = asyncio.Semaphore(MOST_BUSY)
            self._turns = {other: kept for other, kept in self._turns.items() if not other.is_closed()} | {loop: turns}
        async with turns:
            return await self._exchange_on(loop, line, timeout)

    async def _exchange_on(self, loop: AbstractEventLoop, line: bytes, timeout: float) -> bytes:
        import asyncio

        link = self._take(0)
        try:
            async with asyncio.timeout(timeout):
                await loop.sock_sendall(link, line)
                chunks = [await loop.sock_recv(link, CHUNK)]
                while _is_unfinished(chunks[-1]):
                    chunks.append(await loop.sock_recv(link, CHUNK))
        except BaseException as error:
            self._drop(link, error)
            raise
        return self._keep(link, chunks)

    def close(self) -> None:
        idle, self._idle = self._idle, []
        for link in idle:
            link.close()

    def _take(self, timeout: float) -> socket.socket:
        if self._pid != os.getpid():
            self.close()
            self._pid = os.getpid()
        try:
            link = self._idle.pop()
        except IndexError:
            link = _connect(self._path)
        if link.gettimeout() != timeout:
            link.settimeout(timeout)
        return link

    def _keep(self, link: socket.socket, chunks: list[bytes]) -> bytes:
        if len(self._idle) < MOST_BUSY:
            self._idle.append(link)
        else:
            link.close()
        return b"".join(chunks)

    def _drop(self, link: socket.socket, error: BaseException) -> None:
        link.close()
        # The others went to the same process, so they are dead too.
        if isinstance(error, ConnectionError):
            self.close()


def _connect(path: str) -> socket.socket:
    link = socket.socket() if sys.platform == "win32" else socket.socket(socket.AF_UNIX)
    try:
        if sys.platform == "win32":
            _greet(link, path)
        else:
            link.connect(path)
    except OSError:
        link.close()
        raise
    return link


def _greet(link: socket.socket, path: str) -> None:
    """On Windows the path is a private file with a loopback port, a secret to send, and one to await."""
    with open(path, "rb") as file:
        line = file.read()
    if not line.endswith(b"\n"):
        raise ConnectionRefusedError("nobody listens there yet")
    port, call, answer = line.split(b" ")
    link.connect(("127.0.0.1", int(port)))
    link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    link.settimeout(GREETING_SECONDS)
    link.sendall(call)
    if link.recv(len(answer)) != answer:
        raise ConnectionRefusedError("another program listens there")


def _is_unfinished(chunk: bytes) -> bool:
    if not chunk:
        raise ConnectionResetError("the connection was closed")
    return not chunk.endswith(b"\n")
