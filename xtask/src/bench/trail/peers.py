"""DuckDB and SQLite doing what the TRAIL benchmarks time, on ./logs. Prints one JSON value."""

import glob
import json
import os
import sqlite3
import sys
import time
from collections.abc import Callable

FIELDS = ["timestamp", "content_id", "action", "requester", "server", "trace_id", "entry_id", "caused_by"]
COLUMNS = {**dict.fromkeys(FIELDS, "VARCHAR"), "timestamp": "TIMESTAMP", "details": "JSON", "tags": "VARCHAR[]"}
FILES = f"read_ndjson('logs/*/trail.jsonl', columns = {COLUMNS})"


def timed(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def queries(source: str) -> dict[str, str]:
    """Each query's first cell is a count that Sealtrail's answer must equal."""
    with open("logs/probes.json", encoding="utf-8") as file:
        probes = json.load(file)

    def page(condition: str) -> str:
        return f"select count(*) over (), * from {source} where {condition} order by timestamp desc limit 50"

    return {
        "lookup": page(f"content_id = '{probes['content_id']}'"),
        "recent": page(f"action = 'posted' and timestamp > '{probes['since']}'"),
        "stats": f"select count(distinct content_id), count(*), histogram(action), min(timestamp), max(timestamp)"
        f" from {source}",
    }


def scan(query: str) -> int:
    import duckdb

    duckdb.sql("set enable_progress_bar = false")
    return duckdb.sql(queries(FILES)[query]).fetchall()[0][0]


def table() -> dict[str, dict[str, float]]:
    import duckdb

    duckdb.sql("set enable_progress_bar = false")
    duckdb.sql(f"create table trail as select * from {FILES}")

    def measure(sql: str) -> dict[str, float]:
        samples = sorted(timed(lambda: duckdb.execute(sql).fetchall()) for _ in range(15))
        return {"seconds": samples[7], "count": duckdb.execute(sql).fetchall()[0][0]}

    return {name: measure(sql) for name, sql in queries("trail").items()}


def load() -> float:
    def work() -> None:
        database = sqlite3.connect("trail.db")
        database.execute(f"create table trail ({', '.join(FIELDS)}, line)")
        values = ", ".join(f"json_extract(?1, '$.{field}')" for field in FIELDS)
        for path in glob.glob("logs/*/trail.jsonl"):
            with open(path, encoding="utf-8") as lines:
                database.executemany(f"insert into trail values ({values}, ?1)", zip(lines))
        for number, key in enumerate(["content_id", "trace_id", "entry_id", "action, timestamp"]):
            database.execute(f"create index by_{number} on trail ({key})")
        database.commit()

    return timed(work)


def appends(count: str) -> dict[str, float]:
    lines = ["x" * 250 + "\n"] * int(count)
    database = sqlite3.connect("appends.db", isolation_level=None)
    database.executescript("pragma journal_mode = wal; pragma synchronous = full; create table trail (line)")
    file = os.open("bare.jsonl", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    sync = getattr(os, "fdatasync", os.fsync)
    return {
        "sqlite": timed(lambda: [database.execute("insert into trail values (?)", (line,)) for line in lines]),
        "bare": timed(lambda: [(os.write(file, line.encode()), sync(file)) for line in lines]),
    }


JOBS = {"scan": scan, "table": table, "import": load, "appends": appends}
print(json.dumps(JOBS[sys.argv[1]](*sys.argv[2:])))
