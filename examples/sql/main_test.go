package main

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/examples/internal/indextest"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
)

const transcript = `Asked: Who are our best customers?
Tried: SELECT name, salary FROM staff
  refused: it reads a table other than customers and orders
Ran:   SELECT name, sum(total) AS spent FROM customers JOIN orders ON customer = customers.id GROUP BY customer ORDER BY spent DESC
  name   spent
  Bo     120
  Ana    95
  Chidi  15
`

func TestTheAnswerShowsItsQuery(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out, script()))
	assert.Equal(t, transcript, out.String())
}

func TestTheModelIsToldWhyAndGetsThreeTries(t *testing.T) {
	bad := chattest.Say(`{"sql": "SELECT age FROM customers"}`)
	model := chattest.Script(bad, bad, bad)
	require.ErrorContains(t, run(t.Context(), io.Discard, model), "3 queries were refused")
	last := model.Requests()[2]
	assert.Contains(t, last.Messages[2].Text, "no such column: age")
	assert.Contains(t, last.System, "CREATE TABLE orders")
	assert.NotContains(t, last.System, "staff")
}

func open(t *testing.T) *database {
	db, err := openShop(t.Context(), t.TempDir())
	require.NoError(t, err)
	t.Cleanup(func() { db.pool.Close() })
	return db
}

func TestOnlyOneSelectOnTheAllowedTablesRuns(t *testing.T) {
	db := open(t)
	for want, queries := range map[string][]string{
		"a table other than": {
			`SELECT count(*) FROM main."STAFF" AS orders`,
			`SELECT max(salary) FROM [staff]`,
			`SELECT name FROM customers UNION SELECT name FROM staff`,
			`SELECT name FROM customers WHERE id IN (SELECT id FROM staff)`,
			`WITH orders AS (SELECT * FROM staff) SELECT * FROM orders`,
			`SELECT 1 FROM (SELECT 52000 AS salary) NATURAL JOIN staff`,
			`SELECT * FROM payroll`,
			`SELECT sql FROM sqlite_schema`,
			`SELECT * FROM pragma_table_info('staff')`,
		},
		"one valid SELECT": {
			``, `orders`, `DELETE FROM orders`, `PRAGMA query_only = 0`, `ATTACH ':memory:' AS other`,
			`WITH x AS (SELECT 1) DELETE FROM orders RETURNING id`,
			`SELECT 1; SELECT * FROM staff`,
			`SELECT 1)) SELECT 1; SELECT * FROM staff; WITH _answer AS (SELECT * FROM (SELECT 1`,
			`SELECT "age" FROM customers`,
			"SELECT 1\x00",
		},
		"too big": {`SELECT zeroblob(1000000000)`},
	} {
		for _, query := range queries {
			_, err := db.query(t.Context(), query)
			assert.ErrorIs(t, err, errRefused, query)
			assert.ErrorContains(t, err, want, query)
		}
	}
	for query, want := range map[string]string{
		`SELECT 'DROP TABLE staff;';`:                                     "DROP TABLE staff;",
		`WITH staff AS (SELECT * FROM orders) SELECT count(*) FROM staff`: "4",
		`select city from CUSTOMERS where id = 3 -- staff`:                "NULL",
		`SELECT sum(total) * 100000.0 FROM orders WHERE customer = 1`:     "9500000",
	} {
		answer, err := db.query(t.Context(), query)
		require.NoError(t, err, query)
		assert.Equal(t, [][]string{{want}}, answer.Rows)
	}
}

func TestTheConnectionCannotWriteEvenWithoutTheCheck(t *testing.T) {
	_, err := open(t).pool.ExecContext(t.Context(), "DELETE FROM orders")
	assert.ErrorContains(t, err, "readonly")
}

func TestRowsAndTimeAreLimited(t *testing.T) {
	const counting = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT n FROM c"
	db := open(t)
	for query, more := range map[string]bool{counting: true, counting + " LIMIT 20": false} {
		answer, err := db.query(t.Context(), query)
		require.NoError(t, err)
		assert.Len(t, answer.Rows, 20)
		assert.Equal(t, more, answer.More)
	}
	db.timeout = 100 * time.Millisecond
	_, err := db.query(t.Context(), counting+" WHERE n = 1") // one row at once, and then never another
	assert.ErrorContains(t, err, "took longer than 100ms")
}

func TestTheIndexShowsTheGraph(t *testing.T) {
	g, err := build(script(), nil)
	require.NoError(t, err)
	indextest.AssertDrawn(t, g)
}
