-- +goose Up

-- Times are Unix microseconds.
CREATE TABLE superstep_threads (
    serial      INTEGER PRIMARY KEY AUTOINCREMENT,
    id          TEXT NOT NULL UNIQUE,
    incarnation BLOB NOT NULL,
    graph       TEXT NOT NULL,
    version     TEXT NOT NULL DEFAULT '',
    revision    INTEGER NOT NULL DEFAULT 0,
    base        INTEGER NOT NULL DEFAULT 0,
    status      TEXT NOT NULL DEFAULT 'empty',
    wake_at     INTEGER,
    token       BLOB,             -- NULL once the lease is released
    expires     INTEGER NOT NULL, -- 0 once the lease is released
    created     INTEGER NOT NULL,
    updated     INTEGER NOT NULL,
    CONSTRAINT fewer_than_2_to_the_31_threads CHECK (serial < 1 << 31)
) STRICT;

CREATE INDEX superstep_threads_graph ON superstep_threads (graph);
CREATE INDEX superstep_threads_status ON superstep_threads (status);
CREATE INDEX superstep_threads_wake_at ON superstep_threads (wake_at) WHERE wake_at IS NOT NULL;

-- key is the thread's serial << 32 | seq. With the row id as its only key, an
-- entry dirties one page, and a thread's log lies in order.
CREATE TABLE superstep_entries (
    key  INTEGER PRIMARY KEY,
    body BLOB NOT NULL
) STRICT;

CREATE TABLE superstep_metadata (
    thread INTEGER NOT NULL,
    key    TEXT NOT NULL,
    value  TEXT NOT NULL,
    PRIMARY KEY (thread, key)
) STRICT, WITHOUT ROWID;

CREATE INDEX superstep_metadata_pair ON superstep_metadata (key, value, thread);

CREATE TABLE superstep_requests (
    thread INTEGER NOT NULL,
    id     TEXT NOT NULL,
    PRIMARY KEY (thread, id)
) STRICT, WITHOUT ROWID;

CREATE TABLE superstep_topologies (
    version TEXT PRIMARY KEY,
    body    BLOB NOT NULL
) STRICT;
