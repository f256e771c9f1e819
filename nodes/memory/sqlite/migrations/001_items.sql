-- +goose Up

-- Times are microseconds since 1970. A vector is little-endian float32s.
CREATE TABLE superstep_memory (
    id      INTEGER PRIMARY KEY,
    path    TEXT NOT NULL,
    key     TEXT NOT NULL,
    created INTEGER NOT NULL,
    updated INTEGER NOT NULL,
    expires INTEGER,
    model   TEXT NOT NULL,
    source  TEXT NOT NULL,
    vector  BLOB,
    value   TEXT NOT NULL,
    UNIQUE (path, key)
) STRICT;

CREATE INDEX superstep_memory_expires ON superstep_memory (expires) WHERE expires IS NOT NULL;

-- scopes has a token for the item's namespace and for each above it, so that a
-- search skips the matches of other namespaces inside the index.
CREATE VIRTUAL TABLE superstep_memory_terms USING fts5 (
    terms, scopes, content = '', contentless_delete = 1, tokenize = 'ascii'
);

-- +goose StatementBegin
CREATE TRIGGER superstep_memory_delete AFTER DELETE ON superstep_memory BEGIN
    DELETE FROM superstep_memory_terms WHERE rowid = old.id;
END;
-- +goose StatementEnd
