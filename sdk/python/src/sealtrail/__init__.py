"""Decides, signs and explains every tool call of an AI agent."""

from ._batch import AsyncBatch, Batch
from ._binary import binary_path
from ._client import AsyncClient, Client
from ._context import current_run, use_run
from ._decorator import gated
from ._errors import Denied, Incompatible, RPCError, SealtrailError, SealtrailWarning, SignerUnavailable
from ._gate import AsyncPermit, Permit
from ._instrument import instrument
from ._run import AsyncRun, Run
from ._trail import SyncTrail, Trail

__all__ = [
    "AsyncBatch",
    "AsyncClient",
    "AsyncPermit",
    "AsyncRun",
    "Batch",
    "Client",
    "Denied",
    "Incompatible",
    "Permit",
    "RPCError",
    "Run",
    "SealtrailError",
    "SealtrailWarning",
    "SignerUnavailable",
    "SyncTrail",
    "Trail",
    "binary_path",
    "current_run",
    "gated",
    "instrument",
    "use_run",
]
