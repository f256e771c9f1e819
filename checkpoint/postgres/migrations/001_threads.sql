-- +goose Up

-- No index covers a column that each step or heartbeat changes, so those
-- updates stay on their page and touch no index.
CREATE TABLE superstep.threads (
    serial      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    revision    bigint NOT NULL DEFAULT 0,
    base        bigint NOT NULL DEFAULT 0,
    created     timestamptz NOT NULL DEFAULT now(),
    updated     timestamptz NOT NULL DEFAULT now(),
    expires     timestamptz NOT NULL, -- '-infinity' once the lease is released
    wake_at     timestamptz,
    token       uuid,                 -- NULL once the lease is released
    incarnation uuid NOT NULL,
    id          text COLLATE "C" NOT NULL UNIQUE,
    graph       text COLLATE "C" NOT NULL,
    status      text COLLATE "C" NOT NULL DEFAULT 'empty',
    version     text NOT NULL DEFAULT '',
    metadata    jsonb NOT NULL DEFAULT '{}'
) WITH (fillfactor = 50);

-- Each index slows every change of status, so three filters share this one. Most
-- rows repeat a key, which keeps it small enough to scan for a later column.
CREATE INDEX threads_state ON superstep.threads (status, wake_at, graph);
CREATE INDEX threads_metadata ON superstep.threads USING gin (metadata jsonb_path_ops)
    WITH (gin_pending_list_limit = 256) WHERE metadata <> '{}';

-- thread is a serial. Entries and requests are only written under their
-- thread's row lock, which does a foreign key's job at no cost.
CREATE TABLE superstep.entries (
    thread bigint NOT NULL,
    seq    bigint NOT NULL,
    body   bytea NOT NULL,
    PRIMARY KEY (thread, seq)
) WITH (toast_tuple_target = 4000);

CREATE TABLE superstep.requests (
    thread bigint NOT NULL,
    id     text COLLATE "C" NOT NULL,
    PRIMARY KEY (thread, id)
);

CREATE TABLE superstep.topologies (
    version text COLLATE "C" PRIMARY KEY,
    body    bytea NOT NULL
);

-- +goose StatementBegin
DO $$ BEGIN
    ALTER TABLE superstep.entries ALTER body SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN
    NULL; -- a server built without it uses its slower default
END $$;
-- +goose StatementEnd
