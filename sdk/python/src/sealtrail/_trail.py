"""A TRAIL log. The binary reads and writes it; no signer is needed."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from ._companion import Companion
from ._encode import given
from ._steps import Steps, awaitable, blocking

if TYPE_CHECKING:
    from datetime import datetime

Entry = dict[str, Any]


class _Trail:
    def __init__(self, folder: str | os.PathLike[str], server: str = "sealtrail") -> None:
        """The log is `trail.jsonl` in `folder`. Its entries name `server`."""
        self.path = os.path.abspath(os.path.join(folder, "trail.jsonl"))
        self.server = server
        self._companion = Companion.shared()

    def _append(
        self,
        content_id: str,
        action: str,
        requester: str,
        details: Mapping[str, Any] | None = None,
        *,
        trace_id: str | None = None,
        entry_id: str | None = None,
        caused_by: str | None = None,
        tags: list[str] | None = None,
    ) -> Steps[Entry]:
        """Returns the entry when it is on disk."""
        entry = {"content_id": content_id, "action": action, "requester": requester, "details": details}
        links = {"trace_id": trace_id, "entry_id": entry_id, "caused_by": caused_by, "tags": tags}
        return self._ask("mark_trail", given(entry | links))

    def _query(self, **filters: Any) -> Steps[tuple[list[Entry], int]]:
        """The entries, newest first, and how many match in all.

        Filters: `content_id`, `action`, `requester`, `trace_id`, `server`, `tags`, `since`, `until`, `offset`, and
        `limit`, which is 50 by default; 0 gives all.
        """
        page = yield from self._ask("query", given(filters))
        return page["entries"], page["total"]

    def _is_used(self, content_id: str, requester: str | None = None) -> Steps[bool]:
        """Whether it was posted, by anyone or by `requester`."""
        return not (yield from self._get_unused_ids([content_id], requester))

    def _get_unused_ids(self, content_ids: Iterable[str], requester: str | None = None) -> Steps[list[str]]:
        """Those of `content_ids` that were not posted."""
        question = given({"content_ids": list(content_ids), "requester": requester})
        return list((yield from self._ask("get_unused_ids", question))["unused"])

    def _get_used_ids(self, requester: str | None = None) -> Steps[set[str]]:
        return set((yield from self._ask("used_ids", requester)))

    def _stats(self, requester: str | None = None, since: str | datetime | None = None) -> Steps[dict[str, Any]]:
        return self._ask("get_trail_stats", given({"requester": requester, "since": since}))

    def _ask(self, method: str, params: object) -> Steps[Any]:
        request = {"log": self.path, "server": self.server, "method": method, "params": params}
        return self._companion.ask("trail", request)


class Trail(_Trail):
    """Asynchronous, like the MCP servers that use it."""

    append = awaitable(_Trail._append)
    query = awaitable(_Trail._query)
    is_used = awaitable(_Trail._is_used)
    get_unused_ids = awaitable(_Trail._get_unused_ids)
    get_used_ids = awaitable(_Trail._get_used_ids)
    stats = awaitable(_Trail._stats)


class SyncTrail(_Trail):
    """`Trail` with blocking methods."""

    append = blocking(_Trail._append)
    query = blocking(_Trail._query)
    is_used = blocking(_Trail._is_used)
    get_unused_ids = blocking(_Trail._get_unused_ids)
    get_used_ids = blocking(_Trail._get_used_ids)
    stats = blocking(_Trail._stats)
