"""One run for the whole process."""

from __future__ import annotations

import os
import sys
from _thread import allocate_lock
from typing import Any

from . import _context
from ._companion import Companion
from ._run import Run
from ._session import Session
from ._steps import run_blocking

_registering = allocate_lock()


def instrument(agent: str | None = None, *, signer: str | None = None, **fields: Any) -> Run:
    """Registers the run that is current wherever no other is, and gives the same on a second call.

    It is closed when the process ends, unless an approval waits. No signal handler is installed: the companion
    process closes it.
    """
    with _registering:
        if _context.process_run is None:
            name = agent or os.path.basename(sys.argv[0]).removesuffix(".py").lstrip("-") or "python"
            run = fields | {"agent": {"name": name}}
            _context.process_run = Run(run_blocking(Session.register(Companion.shared(signer), run, True)))
        return _context.process_run
