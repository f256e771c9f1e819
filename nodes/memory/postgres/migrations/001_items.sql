-- +goose Up

-- A vector is a plain array, so that pgvector may be installed at any time, or
-- never. serial is renewed by each write, and so tells their order.
CREATE TABLE superstep.memory (
    serial  bigint GENERATED ALWAYS AS IDENTITY,
    created timestamptz NOT NULL,
    updated timestamptz NOT NULL,
    expires timestamptz,
    path    text COLLATE "C" NOT NULL,
    key     text COLLATE "C" NOT NULL,
    model   text NOT NULL,
    source  json NOT NULL,
    value   json NOT NULL,
    terms   tsvector NOT NULL,
    vector  real[],
    PRIMARY KEY (path, key)
);

ALTER TABLE superstep.memory ALTER vector SET STORAGE EXTERNAL;

CREATE INDEX memory_expires ON superstep.memory (expires) WHERE expires IS NOT NULL;
CREATE INDEX memory_terms ON superstep.memory USING gin (terms) WITH (gin_pending_list_limit = 256);
