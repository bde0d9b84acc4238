CREATE TABLE fleet (
    version     integer NOT NULL,
    dictionary  bytea NOT NULL,
    -- Of content, by pruning and erasure. `logs` counts what was added.
    freed_bytes bigint NOT NULL DEFAULT 0
);

-- A turn locks its log's row.
CREATE TABLE logs (
    log           smallint PRIMARY KEY,
    id            text NOT NULL,
    size          bigint NOT NULL DEFAULT 0,
    head          bytea NOT NULL DEFAULT '',
    content_bytes bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 10);

CREATE TABLE records (
    position  bigint PRIMARY KEY,
    log       smallint NOT NULL,
    seq       bigint NOT NULL,
    run       bigint NOT NULL,
    run_seq   bigint NOT NULL,
    event     bytea NOT NULL,
    signature bytea NOT NULL,
    answer    bytea,
    -- Whatever happens to the locks, this rules out a fork.
    UNIQUE (log, seq),
    UNIQUE (run, run_seq)
);

CREATE TABLE runs (
    number       bigint PRIMARY KEY,
    log          smallint NOT NULL,
    tenant       text COLLATE "C" NOT NULL,
    run_id       text COLLATE "C" NOT NULL,
    state        smallint NOT NULL,
    origin       text NOT NULL,
    secret       bytea,
    -- When it was closed, for as long as its secret is kept.
    salted_since bigint
);
-- Every log has a run of the signer's own, all under one id.
CREATE UNIQUE INDEX runs_by_id ON runs (run_id, tenant, (CASE tenant WHEN 'tracekit' THEN log ELSE 0 END));
CREATE INDEX unfinished_runs ON runs (log) WHERE state < 2;
CREATE INDEX salted_runs ON runs (salted_since) WHERE salted_since IS NOT NULL;

CREATE TABLE content (position bigint PRIMARY KEY, at bigint NOT NULL, sealed bytea NOT NULL);

-- The record tree has the empty tenant.
CREATE TABLE nodes (log smallint, tenant text, level smallint, at bigint, hash bytea NOT NULL, PRIMARY KEY (log, tenant, level, at));
CREATE TABLE leaves (log smallint, tenant text, at bigint, leaf bytea NOT NULL, PRIMARY KEY (log, tenant, at));
CREATE INDEX first_leaves ON leaves (tenant, log) WHERE at = 0;

CREATE TABLE facts (
    space   text COLLATE "C",
    key     text COLLATE "C",
    at      bigint NOT NULL,
    is_open boolean NOT NULL,
    expires bigint,
    json    text NOT NULL,
    PRIMARY KEY (space, key)
);
CREATE INDEX newest_facts ON facts (space, at, key);
CREATE INDEX open_facts ON facts (space, at, key) WHERE is_open;
CREATE INDEX expiring_facts ON facts (expires) WHERE expires IS NOT NULL;
