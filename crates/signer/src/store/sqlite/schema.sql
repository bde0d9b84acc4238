CREATE TABLE log (id TEXT NOT NULL, dictionary BLOB NOT NULL);

CREATE TABLE records (
    seq       INTEGER PRIMARY KEY,
    run       INTEGER NOT NULL,
    run_seq   INTEGER NOT NULL,
    event     BLOB NOT NULL,
    signature BLOB NOT NULL,
    answer    BLOB
);

-- An index on `records` would dirty a page per run in every commit. This is filled a block at a time instead.
CREATE TABLE positions (run INTEGER, run_seq INTEGER, seq INTEGER NOT NULL, PRIMARY KEY (run, run_seq)) WITHOUT ROWID;

CREATE TABLE runs (
    number       INTEGER PRIMARY KEY,
    tenant       TEXT NOT NULL,
    run_id       TEXT NOT NULL,
    state        INTEGER NOT NULL,
    origin       TEXT NOT NULL,
    -- When it was closed, for as long as its secret is kept.
    salted_since INTEGER,
    UNIQUE (run_id, tenant)
);
CREATE INDEX unfinished_runs ON runs (number) WHERE state < 2;
CREATE INDEX salted_runs ON runs (salted_since) WHERE salted_since IS NOT NULL;

-- Rows are only appended or overwritten in place, so SQLite never leaves a second copy of a secret.
CREATE TABLE secrets (run INTEGER PRIMARY KEY, secret BLOB NOT NULL);

-- `total` is the sum of all sizes up to this row, which gives the size of any range at once.
CREATE TABLE content (seq INTEGER PRIMARY KEY, at INTEGER NOT NULL, total INTEGER NOT NULL, sealed BLOB NOT NULL);

-- The record tree has the empty tenant.
CREATE TABLE nodes (tenant TEXT, level INTEGER, at INTEGER, hash BLOB NOT NULL, PRIMARY KEY (tenant, level, at)) WITHOUT ROWID;
CREATE TABLE leaves (tenant TEXT, at INTEGER, leaf BLOB NOT NULL, PRIMARY KEY (tenant, at)) WITHOUT ROWID;

CREATE TABLE facts (
    space   TEXT NOT NULL,
    key     TEXT NOT NULL,
    at      INTEGER NOT NULL,
    is_open INTEGER NOT NULL,
    expires INTEGER,
    json    TEXT NOT NULL,
    UNIQUE (space, key)
);
CREATE INDEX newest_facts ON facts (space, at);
CREATE INDEX open_facts ON facts (space, at) WHERE is_open;
CREATE INDEX expiring_facts ON facts (expires) WHERE expires IS NOT NULL;
