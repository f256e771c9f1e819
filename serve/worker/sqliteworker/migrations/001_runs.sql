-- +goose Up

-- Times are Unix microseconds, by the database's clock.

-- A thread is served before it has a checkpoint, or even a graph.
CREATE TABLE superstep_served_threads (
    created   INTEGER NOT NULL,
    updated   INTEGER NOT NULL,
    transient INTEGER NOT NULL,
    id        TEXT PRIMARY KEY,
    owner     TEXT NOT NULL,
    graph     TEXT NOT NULL
) STRICT;

CREATE INDEX superstep_served_threads_owner ON superstep_served_threads (owner, created, id);
CREATE INDEX superstep_served_threads_transient ON superstep_served_threads (created) WHERE transient;

-- created and owner repeat the thread's, so that one index gives a page of a search.
CREATE TABLE superstep_served_metadata (
    created INTEGER NOT NULL,
    thread  TEXT NOT NULL REFERENCES superstep_served_threads ON DELETE CASCADE,
    owner   TEXT NOT NULL,
    name    TEXT NOT NULL,
    value   TEXT NOT NULL, -- canonical JSON
    PRIMARY KEY (thread, name)
) STRICT;

CREATE INDEX superstep_served_metadata_pair ON superstep_served_metadata (owner, name, substr(value, 1, 100), created, thread);

-- turn numbers a thread's runs. Two that are admitted at once claim the same
-- turn, so one fails and looks again: no lock is needed.
CREATE TABLE superstep_runs (
    turn       INTEGER NOT NULL,
    attempt    INTEGER NOT NULL,
    checkpoint INTEGER NOT NULL DEFAULT 0,
    created    INTEGER NOT NULL,
    updated    INTEGER NOT NULL,
    not_before INTEGER NOT NULL,
    id         TEXT PRIMARY KEY,
    thread     TEXT NOT NULL,
    owner      TEXT NOT NULL,
    graph      TEXT NOT NULL,
    status     TEXT NOT NULL,
    strategy   TEXT NOT NULL,
    worker     TEXT NOT NULL,
    stop       TEXT NOT NULL DEFAULT '', -- how it has been asked to stop
    metadata   TEXT NOT NULL,
    request    BLOB,                    -- sealed, and NULL once it has ended
    error      BLOB,                    -- sealed
    UNIQUE (thread, turn)
) STRICT;

CREATE INDEX superstep_runs_open ON superstep_runs (thread, turn) WHERE status IN ('pending', 'running');
CREATE INDEX superstep_runs_running ON superstep_runs (worker) WHERE status = 'running';

-- Each row holds a stretch of a run's events, up to the one numbered upto.
CREATE TABLE superstep_run_events (
    upto    INTEGER NOT NULL,
    created INTEGER NOT NULL,
    run     TEXT NOT NULL,
    body    BLOB NOT NULL, -- sealed
    PRIMARY KEY (run, upto)
) STRICT;

CREATE INDEX superstep_run_events_created ON superstep_run_events (created);

CREATE TABLE superstep_workers (
    expires INTEGER NOT NULL,
    id      TEXT PRIMARY KEY
) STRICT;
