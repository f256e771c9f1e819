-- +goose Up

-- The server keeps a function's plans, even behind a pooler. Their settings
-- stop a plan made while a table was small from scanning it once it is large.
-- A changed function gets a new number, so that running programs keep theirs.

-- Returns a record that starts with its outcome: 'granted' (and then the
-- thread), 'busy', 'missing' or, unless _wait, 'locked'. The transaction
-- does not wait for the disk: the first append under the lease flushes it too.
-- +goose StatementBegin
CREATE FUNCTION superstep.acquire_v1(
    _id text, _token uuid, _ttl interval, _create boolean, _graph text, _request text, _wait boolean
) RETURNS record LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    ignored text := set_config('synchronous_commit', 'off', true);
    t       superstep.threads;
BEGIN
    IF NOT _wait THEN
        PERFORM FROM superstep.threads WHERE id = _id FOR NO KEY UPDATE SKIP LOCKED;
        IF NOT FOUND AND EXISTS (SELECT FROM superstep.threads WHERE id = _id) THEN
            RETURN ROW('locked'::text);
        END IF;
    END IF;

    IF _create THEN
        INSERT INTO superstep.threads AS held (id, graph, incarnation, token, expires)
        VALUES (_id, _graph, _token, _token, clock_timestamp() + _ttl)
        ON CONFLICT (id) DO UPDATE SET token = _token, expires = clock_timestamp() + _ttl
        WHERE held.token = _token OR held.expires <= clock_timestamp()
        RETURNING * INTO t;
    ELSE
        UPDATE superstep.threads SET token = _token, expires = clock_timestamp() + _ttl
        WHERE id = _id AND (token = _token OR expires <= clock_timestamp())
        RETURNING * INTO t;
    END IF;
    IF NOT FOUND THEN
        RETURN ROW(CASE WHEN _create OR EXISTS (SELECT FROM superstep.threads WHERE id = _id) THEN 'busy' ELSE 'missing' END);
    END IF;

    -- A statement of its own sees what the last holder committed while the
    -- update waited.
    IF _request <> '' THEN
        PERFORM FROM superstep.requests WHERE thread = t.serial AND id = _request;
    END IF;
    RETURN ROW('granted'::text, t.incarnation, t.graph, t.version, t.revision, t.base, t.status, t.wake_at, _request <> '' AND FOUND);
END $$;
-- +goose StatementEnd

-- Moves a thread from one revision to the next, with one entry unless _body is
-- NULL. Returns its serial, or NULL if the lease is not held. A NULL _ttl
-- releases the lease. _take, if it is the thread's incarnation, takes a free one.
-- _graph, unless it is NULL, makes a missing thread.
-- +goose StatementBegin
CREATE FUNCTION superstep.step_v1(
    _id text, _token uuid, _ttl interval, _from bigint, _to bigint, _base bigint, _status text,
    _wake_at timestamptz, _version text, _take uuid, _graph text, _body bytea, _touch boolean
) RETURNS bigint LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    key bigint;
BEGIN
    IF _graph IS NOT NULL THEN
        INSERT INTO superstep.threads (id, graph, incarnation, token, expires)
        VALUES (_id, _graph, _token, _token, '-infinity') ON CONFLICT DO NOTHING;
    END IF;
    UPDATE superstep.threads SET
        revision = _to, base = _base, status = _status, wake_at = _wake_at, version = _version,
        updated = CASE WHEN _touch THEN now() ELSE updated END,
        token = CASE WHEN _ttl IS NOT NULL THEN _token END,
        expires = coalesce(clock_timestamp() + _ttl, '-infinity')
    WHERE id = _id AND revision = _from AND (token = _token OR incarnation = _take AND expires <= clock_timestamp())
    RETURNING serial INTO key;
    IF FOUND AND _body IS NOT NULL THEN
        INSERT INTO superstep.entries VALUES (key, _to, _body);
    END IF;
    RETURN key;
END $$;
-- +goose StatementEnd

-- Is step_v1 for any commit. A null in _metadata removes its key.
-- +goose StatementBegin
CREATE FUNCTION superstep.append_v1(
    _id text, _token uuid, _ttl interval, _from bigint, _to bigint, _base bigint, _status text,
    _wake_at timestamptz, _version text, _take uuid, _graph text, _metadata jsonb,
    _reset boolean, _seqs bigint[], _bodies bytea[], _requests text[]
) RETURNS bigint LANGUAGE plpgsql SET enable_seqscan = off SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    key bigint := superstep.step_v1(
        _id, _token, _ttl, _from, _to, _base, _status, _wake_at, _version, _take, _graph, NULL, _to <> _from AND NOT _reset);
BEGIN
    IF key IS NULL THEN
        RETURN NULL;
    END IF;
    IF _reset THEN
        DELETE FROM superstep.entries WHERE thread = key;
    END IF;
    INSERT INTO superstep.entries SELECT key, unnest(_seqs), unnest(_bodies);
    IF _requests IS NOT NULL THEN
        INSERT INTO superstep.requests SELECT key, unnest(_requests) ON CONFLICT DO NOTHING;
    END IF;
    IF _metadata IS NOT NULL THEN
        UPDATE superstep.threads SET metadata = jsonb_strip_nulls(metadata || _metadata) WHERE serial = key;
    END IF;
    RETURN key;
END $$;
-- +goose StatementEnd

-- Does as append_v1 for many threads, passing over those whose row is locked.
-- Entries and requests name their commit by its position, from 1. The result
-- has the thread's serial at the position of each commit that was applied.
-- +goose StatementBegin
CREATE FUNCTION superstep.append_many_v1(
    _id text[], _token uuid[], _ttl interval[], _from bigint[], _to bigint[], _base bigint[], _status text[],
    _wake_at timestamptz[], _version text[], _take uuid[], _graph text[], _metadata jsonb[],
    _entry_of integer[], _seqs bigint[], _bodies bytea[], _request_of integer[], _requests text[]
) RETURNS bigint[] LANGUAGE plpgsql
SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET enable_bitmapscan = off
SET plan_cache_mode = force_generic_plan SET jit = off AS $$
DECLARE
    keys bigint[] := array_fill(0, ARRAY[cardinality(_id)]);
    applied record;
BEGIN
    -- In order of id, so that two batches cannot deadlock.
    IF _graph IS NOT NULL THEN
        INSERT INTO superstep.threads (id, graph, incarnation, token, expires)
        SELECT c.id, c.graph, c.token, c.token, '-infinity' FROM unnest(_id, _graph, _token) c (id, graph, token)
        WHERE c.graph IS NOT NULL AND NOT EXISTS (SELECT FROM superstep.threads t WHERE t.id = c.id)
        ORDER BY c.id COLLATE "C" ON CONFLICT DO NOTHING;
    END IF;

    FOR applied IN
        UPDATE superstep.threads t SET
            revision = c.next, base = c.base, status = c.status, wake_at = c.wake_at, version = c.version,
            updated = CASE WHEN c.next <> c.revision THEN now() ELSE t.updated END,
            token = CASE WHEN c.ttl IS NOT NULL THEN c.token END,
            expires = coalesce(clock_timestamp() + c.ttl, '-infinity'),
            metadata = coalesce(jsonb_strip_nulls(t.metadata || c.metadata), t.metadata)
        FROM unnest(_id, _token, _ttl, _from, _to, _base, _status, _wake_at, _version, _take, _metadata) WITH ORDINALITY
            AS c (id, token, ttl, revision, next, base, status, wake_at, version, take, metadata, n),
        LATERAL (
            SELECT l.ctid FROM superstep.threads l
            WHERE l.id = c.id AND l.revision = c.revision
                AND (l.token = c.token OR l.incarnation = c.take AND l.expires <= clock_timestamp())
            FOR NO KEY UPDATE SKIP LOCKED
        ) held
        WHERE t.ctid = held.ctid
        RETURNING c.n, t.serial
    LOOP
        keys[applied.n] := applied.serial;
    END LOOP;

    INSERT INTO superstep.entries
    SELECT keys[e.n], e.seq, e.body
    FROM (SELECT unnest(_entry_of), unnest(_seqs), unnest(_bodies)) e (n, seq, body) WHERE keys[e.n] <> 0;
    IF _requests IS NOT NULL THEN
        INSERT INTO superstep.requests
        SELECT keys[r.n], r.id FROM unnest(_request_of, _requests) r (n, id) WHERE keys[r.n] <> 0
        ON CONFLICT DO NOTHING;
    END IF;
    RETURN keys;
END $$;
-- +goose StatementEnd

-- Reports whether the lease was held.
-- +goose StatementBegin
CREATE FUNCTION superstep.renew_v1(_id text, _token uuid, _ttl interval)
RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    UPDATE superstep.threads SET expires = clock_timestamp() + _ttl WHERE id = _id AND token = _token;
    RETURN FOUND;
END $$;
-- +goose StatementEnd

-- Does as renew_v1 for many leases, passing over those whose row is locked.
-- Returns the position, from 1, of each that was renewed.
-- +goose StatementBegin
CREATE FUNCTION superstep.renew_many_v1(_id text[], _token uuid[], _ttl interval[])
RETURNS SETOF bigint LANGUAGE plpgsql
SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET enable_bitmapscan = off
SET plan_cache_mode = force_generic_plan SET jit = off AS $$
BEGIN
    RETURN QUERY UPDATE superstep.threads t SET expires = clock_timestamp() + c.ttl
    FROM unnest(_id, _token, _ttl) WITH ORDINALITY AS c (id, token, ttl, n),
    LATERAL (
        SELECT l.ctid FROM superstep.threads l WHERE l.id = c.id AND l.token = c.token FOR NO KEY UPDATE SKIP LOCKED
    ) held
    WHERE t.ctid = held.ctid
    RETURNING c.n;
END $$;
-- +goose StatementEnd

-- Reports whether the lease was held.
-- +goose StatementBegin
CREATE FUNCTION superstep.delete_v1(_id text, _token uuid)
RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    key bigint;
BEGIN
    DELETE FROM superstep.threads WHERE id = _id AND token = _token RETURNING serial INTO key;
    DELETE FROM superstep.entries WHERE thread = key;
    DELETE FROM superstep.requests WHERE thread = key;
    RETURN key IS NOT NULL;
END $$;
-- +goose StatementEnd
