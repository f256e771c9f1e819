-- +goose Up

-- The server keeps a function's plans, even behind a pooler. Their settings
-- stop a plan made while a table was small from scanning it once it is large.
-- A changed function gets a new number, so that running programs keep theirs.

-- outcome is 'granted', 'busy', 'missing' or, unless _wait, 'locked'. The
-- transaction commits without waiting for the disk: the first append under the
-- lease flushes it too.
-- +goose StatementBegin
CREATE FUNCTION superstep.acquire_v1(
    _id text, _token uuid, _ttl interval, _create boolean, _graph text, _request text, _wait boolean,
    OUT outcome text, OUT incarnation uuid, OUT graph text, OUT version text, OUT revision bigint,
    OUT base bigint, OUT status text, OUT wake_at timestamptz, OUT repeated boolean
) LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    free boolean;
    key  bigint;
BEGIN
    outcome := set_config('synchronous_commit', 'off', true);
    LOOP -- goes round again only after losing a race
        SELECT t.token = _token OR t.expires <= clock_timestamp() INTO free
        FROM superstep.threads t WHERE t.id = _id;

        IF NOT FOUND THEN
            IF NOT _create THEN
                outcome := 'missing';
                RETURN;
            END IF;
            INSERT INTO superstep.threads AS t (id, graph, incarnation, token, expires)
            VALUES (_id, _graph, _token, _token, clock_timestamp() + _ttl)
            ON CONFLICT (id) DO NOTHING
            RETURNING 'granted', t.incarnation, t.graph, t.version, t.revision, t.base, t.status, false
            INTO outcome, incarnation, graph, version, revision, base, status, repeated;
            EXIT WHEN FOUND;
            CONTINUE;
        END IF;

        IF NOT free THEN
            outcome := 'busy';
            RETURN;
        END IF;
        IF NOT _wait THEN
            PERFORM FROM superstep.threads t WHERE t.id = _id FOR NO KEY UPDATE SKIP LOCKED;
            IF NOT FOUND THEN
                outcome := 'locked';
                RETURN;
            END IF;
        END IF;
        UPDATE superstep.threads t SET token = _token, expires = clock_timestamp() + _ttl
        WHERE t.id = _id AND (t.token = _token OR t.expires <= clock_timestamp())
        RETURNING 'granted', t.serial, t.incarnation, t.graph, t.version, t.revision, t.base, t.status, t.wake_at, false
        INTO outcome, key, incarnation, graph, version, revision, base, status, wake_at, repeated;
        CONTINUE WHEN NOT FOUND;

        -- A statement of its own sees what the last holder committed while
        -- the update waited.
        IF _request <> '' THEN
            repeated := EXISTS (SELECT FROM superstep.requests r WHERE r.thread = key AND r.id = _request);
        END IF;
        RETURN;
    END LOOP;
END $$;
-- +goose StatementEnd

-- Reports whether the lease was held. A NULL _ttl releases it, and a null in
-- _metadata removes its key.
-- +goose StatementBegin
CREATE FUNCTION superstep.append_v1(
    _id text, _token uuid, _ttl interval, _from bigint, _to bigint, _base bigint, _status text,
    _wake_at timestamptz, _version text, _metadata jsonb,
    _reset boolean, _seqs bigint[], _bodies bytea[], _requests text[]
) RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    key bigint;
BEGIN
    UPDATE superstep.threads SET
        revision = _to, base = _base, status = _status, wake_at = _wake_at, version = _version, updated = now(),
        token = CASE WHEN _ttl IS NOT NULL THEN token END,
        expires = coalesce(clock_timestamp() + _ttl, '-infinity')
    WHERE id = _id AND token = _token AND revision = _from
    RETURNING serial INTO key;
    IF NOT FOUND THEN
        RETURN false;
    END IF;

    IF _reset THEN
        DELETE FROM superstep.entries WHERE thread = key;
    END IF;
    IF cardinality(_seqs) = 1 THEN
        INSERT INTO superstep.entries VALUES (key, _seqs[1], _bodies[1]);
    ELSE
        INSERT INTO superstep.entries SELECT key, unnest(_seqs), unnest(_bodies);
    END IF;
    IF _requests IS NOT NULL THEN
        INSERT INTO superstep.requests SELECT key, unnest(_requests) ON CONFLICT DO NOTHING;
    END IF;
    IF _metadata IS NOT NULL THEN
        UPDATE superstep.threads SET metadata = jsonb_strip_nulls(metadata || _metadata) WHERE serial = key;
    END IF;
    RETURN true;
END $$;
-- +goose StatementEnd

-- Does as append_v1 for many threads, passing over those whose row is locked.
-- Entries and requests name their commit by its position, from 1. The result
-- has the thread's serial at the position of each commit that was applied.
-- +goose StatementBegin
CREATE FUNCTION superstep.append_many_v1(
    _id text[], _token uuid[], _ttl interval[], _from bigint[], _to bigint[], _base bigint[], _status text[],
    _wake_at timestamptz[], _version text[], _metadata jsonb[],
    _entry_of integer[], _seqs bigint[], _bodies bytea[], _request_of integer[], _requests text[]
) RETURNS bigint[] LANGUAGE plpgsql
SET enable_seqscan = off SET enable_hashjoin = off SET enable_mergejoin = off SET enable_bitmapscan = off
SET plan_cache_mode = force_generic_plan SET jit = off AS $$
DECLARE
    keys bigint[] := array_fill(0, ARRAY[cardinality(_id)]);
    applied record;
BEGIN
    FOR applied IN
        UPDATE superstep.threads t SET
            revision = c.next, base = c.base, status = c.status, wake_at = c.wake_at, version = c.version, updated = now(),
            token = CASE WHEN c.ttl IS NOT NULL THEN t.token END,
            expires = coalesce(clock_timestamp() + c.ttl, '-infinity'),
            metadata = coalesce(jsonb_strip_nulls(t.metadata || c.metadata), t.metadata)
        FROM unnest(_id, _token, _ttl, _from, _to, _base, _status, _wake_at, _version, _metadata) WITH ORDINALITY
            AS c (id, token, ttl, revision, next, base, status, wake_at, version, metadata, n),
        LATERAL (
            SELECT l.ctid FROM superstep.threads l
            WHERE l.id = c.id AND l.token = c.token AND l.revision = c.revision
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

-- Reports whether the lease was renewed: it is held and, unless _wait, its row
-- is not locked.
-- +goose StatementBegin
CREATE FUNCTION superstep.renew_v1(_id text, _token uuid, _ttl interval, _wait boolean)
RETURNS boolean LANGUAGE plpgsql SET enable_seqscan = off AS $$
BEGIN
    IF NOT _wait THEN
        PERFORM FROM superstep.threads WHERE id = _id AND token = _token FOR NO KEY UPDATE SKIP LOCKED;
        IF NOT FOUND THEN
            RETURN false;
        END IF;
    END IF;
    UPDATE superstep.threads SET expires = clock_timestamp() + _ttl WHERE id = _id AND token = _token;
    RETURN FOUND;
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
