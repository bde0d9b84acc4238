"""Arguments, results and ids as the signer takes them."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping, Set
from typing import Any

LARGEST_RESULT_SENT = 1 << 20
LARGE_RESULT = "sealtrail/large-result"
# Wraps a result that JSON changes, so that it is not handed out again as if it were the original.
CONVERTED = "sealtrail/converted"


def _plain(value: Any) -> Any:
    """Only what can be shown in full, since the policy must see all that a call is given."""
    import dataclasses
    import datetime
    import decimal
    import enum
    import uuid

    if hasattr(value, "model_dump"):
        return value.model_dump()
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, decimal.Decimal):
        is_exact = decimal.Decimal(repr(float(value))) == value
        return float(value) if is_exact else str(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, os.PathLike | uuid.UUID | datetime.timedelta):
        return str(value)
    if isinstance(value, bytes):
        return value.decode("utf-8", "surrogateescape")
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return sorted(value, key=repr)
    raise TypeError(f"JSON cannot hold a `{type(value).__name__}`")


to_json = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False, allow_nan=False, default=_plain).encode


def given(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def new_id() -> str:
    return os.urandom(12).hex()


def call_id(foreign: str) -> str:
    """A framework's own call id, or the stand-in that the binary gives one which the format cannot hold."""
    is_id = re.fullmatch(r"[A-Za-z0-9_.:-]{1,128}", foreign)
    return foreign if is_id else f"call-{_sha256(foreign.encode('utf-8', 'replace'))[:32]}"


def args_members(args: object) -> dict[str, Any]:
    """A string is the model's own text. Any other value is already parsed."""
    return {"args_source": "raw" if isinstance(args, str) else "parsed", "args": {} if args is None else args}


def result_json(result: object, may_be_replayed: bool = False) -> str:
    if isinstance(result, BaseException):
        result = repr(result)
    try:
        text = to_json(result)
    except Exception as error:
        return to_json({CONVERTED: f"not JSON: {error}"})
    if len(text) * 6 > LARGEST_RESULT_SENT and len(data := text.encode("utf-8", "replace")) > LARGEST_RESULT_SENT:
        return to_json({LARGE_RESULT: {"bytes": len(data), "digest": f"sha256:{_sha256(data)}"}})
    return f'{{"{CONVERTED}":{text}}}' if may_be_replayed and not _survives_json(result) else text


def is_original(stored: object) -> bool:
    return not (isinstance(stored, dict) and CONVERTED in stored)


def _survives_json(value: Any) -> bool:
    if type(value) is dict:
        return all(type(key) is str and _survives_json(item) for key, item in value.items())
    if type(value) is list:
        return all(map(_survives_json, value))
    return value is None or type(value) in (str, int, float, bool)


def _sha256(data: bytes) -> str:
    import hashlib

    return hashlib.sha256(data).hexdigest()
