-- +goose Up
-- SQLite has no schemas, so there these tables are named superstep_claims_*.
-- A column that holds a whole record holds it as JSON. Money is in cents.

-- One row: what the database was seeded with.
CREATE TABLE superstep_claims.seed (
    source      text NOT NULL,
    fingerprint text NOT NULL,
    rulebook    text NOT NULL
);

-- Every state that the settings have had. The highest number is in force.
CREATE TABLE superstep_claims.settings (
    number     integer PRIMARY KEY,
    settings   text NOT NULL,
    changed_by text NOT NULL,
    changed_at text NOT NULL
);

CREATE TABLE superstep_claims.handlers (
    handler_id text PRIMARY KEY,
    handler    text NOT NULL
);

CREATE TABLE superstep_claims.customers (
    customer_id text PRIMARY KEY,
    customer    text NOT NULL
);

CREATE TABLE superstep_claims.policies (
    policy_id text PRIMARY KEY,
    policy    text NOT NULL
);

CREATE TABLE superstep_claims.claims (
    claim_id     text PRIMARY KEY,
    policy_id    text NOT NULL,
    customer_id  text NOT NULL,
    submitted_on text NOT NULL,
    revision     integer NOT NULL DEFAULT 0, -- every change is conditional on it
    status       text NOT NULL DEFAULT 'waiting',
    attempts     integer NOT NULL DEFAULT 0,
    failure      text NOT NULL DEFAULT '',
    calculation  text NOT NULL DEFAULT 'null',
    claim        text NOT NULL -- last, so that SQLite need not read through it to reach a status
);

CREATE INDEX superstep_claims_by_customer ON superstep_claims.claims (customer_id);

-- A decision that was sent back stays, and the next gets the next number.
CREATE TABLE superstep_claims.decisions (
    claim_id       text NOT NULL,
    number         integer NOT NULL,
    outcome        text NOT NULL,
    payout         bigint NOT NULL,
    section        text NOT NULL,
    reason         text NOT NULL,
    author         text NOT NULL,
    calculation    text NOT NULL,
    decided_at     text NOT NULL,
    manual_version text NOT NULL,
    approval_limit bigint NOT NULL,
    hold           text NOT NULL, -- why a payment within the limit waits for a sign-off
    reviewed_by    text,
    reviewed_at    text,
    note           text, -- given when sending back; empty for a sign-off
    PRIMARY KEY (claim_id, number)
);

CREATE TABLE superstep_claims.payments (
    claim_id text PRIMARY KEY,
    amount   bigint NOT NULL CHECK (amount > 0),
    paid_at  text NOT NULL
);
