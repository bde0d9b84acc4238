"""What the SDK raises, and how it warns."""

from __future__ import annotations

import sys
import warnings
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .protocol import Ruling


class SealtrailError(Exception):
    pass


class RPCError(SealtrailError):
    """The signer refused the request. No fail mode opens that."""

    def __init__(self, message: str, code: str = "") -> None:
        super().__init__(message)
        self.code = code


class SignerUnavailable(SealtrailError):
    """The signer cannot be reached."""


class Incompatible(SealtrailError):
    """The signer does not speak this SDK's version of the RPC."""


class Denied(SealtrailError):
    """The call did not run. The message is written for the model.

    `ruling` is `None` if the signer gave no decision. While a person has yet to answer, its decision is `ask`.
    """

    def __init__(self, message: str, ruling: Ruling | None = None) -> None:
        super().__init__(message)
        self.ruling = ruling


class SealtrailWarning(UserWarning):
    """Something was not recorded."""


def error_of(code: str | None, message: str) -> SealtrailError:
    if code == "unreachable":
        return SignerUnavailable(message)
    if code == "incompatible":
        return Incompatible(message)
    return RPCError(message, code) if code else SealtrailError(message)


def warn(message: str) -> None:
    """Does not raise even where warnings are errors, since that would replace a call's result."""
    try:
        warnings.warn(message, SealtrailWarning, stacklevel=2)
    except SealtrailWarning:
        print(f"SealtrailWarning: {message}", file=sys.stderr)
