-- +goose Up

-- Times are Unix microseconds, by the database's clock.

-- A thread is served before it has a checkpoint, or even a graph.
CREATE TABLE superstep.served_threads (
    created   bigint NOT NULL,
    updated   bigint NOT NULL,
    transient boolean NOT NULL,
    id        text COLLATE "C" PRIMARY KEY,
    owner     text COLLATE "C" NOT NULL,
    graph     text COLLATE "C" NOT NULL
);

CREATE INDEX served_threads_owner ON superstep.served_threads (owner, created, id);
CREATE INDEX served_threads_transient ON superstep.served_threads (created) WHERE transient;

-- created and owner repeat the thread's, so that one index gives a page of a search.
CREATE TABLE superstep.served_metadata (
    created bigint NOT NULL,
    thread  text COLLATE "C" NOT NULL REFERENCES superstep.served_threads ON DELETE CASCADE,
    owner   text COLLATE "C" NOT NULL,
    name    text COLLATE "C" NOT NULL,
    value   text COLLATE "C" NOT NULL, -- canonical JSON
    PRIMARY KEY (thread, name)
);

CREATE INDEX served_metadata_pair ON superstep.served_metadata (owner, name, substr(value, 1, 100), created, thread);

-- turn numbers a thread's runs. Two that are admitted at once claim the same
-- turn, so one fails and looks again: no lock is needed.
CREATE TABLE superstep.runs (
    turn       bigint NOT NULL,
    attempt    bigint NOT NULL,
    checkpoint bigint NOT NULL DEFAULT 0,
    created    bigint NOT NULL,
    updated    bigint NOT NULL,
    not_before bigint NOT NULL,
    id         text COLLATE "C" PRIMARY KEY,
    thread     text COLLATE "C" NOT NULL,
    owner      text COLLATE "C" NOT NULL,
    graph      text COLLATE "C" NOT NULL,
    status     text COLLATE "C" NOT NULL,
    strategy   text NOT NULL,
    worker     text COLLATE "C" NOT NULL,
    stop       text NOT NULL DEFAULT '', -- how it has been asked to stop
    metadata   text NOT NULL,
    request    bytea,                    -- sealed, and NULL once it has ended
    error      bytea,                    -- sealed
    UNIQUE (thread, turn)
);

CREATE INDEX runs_open ON superstep.runs (thread, turn) WHERE status IN ('pending', 'running');
CREATE INDEX runs_running ON superstep.runs (worker) WHERE status = 'running';

-- Each row holds a stretch of a run's events, up to the one numbered upto.
CREATE TABLE superstep.run_events (
    upto    bigint NOT NULL,
    created bigint NOT NULL,
    run     text COLLATE "C" NOT NULL,
    body    bytea NOT NULL, -- sealed
    PRIMARY KEY (run, upto)
);

CREATE INDEX run_events_created ON superstep.run_events (created);

CREATE TABLE superstep.workers (
    expires bigint NOT NULL,
    id      text COLLATE "C" PRIMARY KEY
);
