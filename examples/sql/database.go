package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// A database runs a stranger's queries, within limits.
type database struct {
	pool    *sql.DB
	tables  []string
	maxRows int
	timeout time.Duration
}

type table struct {
	Columns []string
	Rows    [][]string
	// More reports that rows were left out.
	More bool
}

// errRefused marks the errors that are the query's fault.
var errRefused = errors.New("refused")

func openReadOnly(path string) (*sql.DB, error) {
	return sql.Open("sqlite", "file:"+url.PathEscape(path)+"?mode=ro&_dqs=false")
}

// schema describes the allowed tables only.
func (d *database) schema(ctx context.Context) (string, error) {
	statements := make([]string, len(d.tables))
	for i, name := range d.tables {
		if err := d.pool.QueryRowContext(ctx, "SELECT sql FROM sqlite_schema WHERE name = ?", name).Scan(&statements[i]); err != nil {
			return "", fmt.Errorf("table %s: %w", name, err)
		}
	}
	return strings.Join(statements, ";\n"), nil
}

func (d *database) query(ctx context.Context, query string) (*table, error) {
	conn, err := d.pool.Conn(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	for _, limit := range []int{sqlite3.SQLITE_LIMIT_LENGTH, sqlite3.SQLITE_LIMIT_SQL_LENGTH} { // of a value, and of the query
		if _, err := sqlite.Limit(conn, limit, 100_000); err != nil {
			return nil, err
		}
	}
	limited, cancel := context.WithTimeout(ctx, d.timeout)
	defer cancel()

	switch t, err := d.checkAndRun(limited, conn, strings.TrimRight(query, "; \t\r\n")); {
	case err == nil:
		return t, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case limited.Err() != nil:
		return nil, fmt.Errorf("%w: it took longer than %s", errRefused, d.timeout)
	default:
		return nil, fmt.Errorf("%w: %w", errRefused, err)
	}
}

func (d *database) checkAndRun(ctx context.Context, conn *sql.Conn, query string) (*table, error) {
	// Only a SELECT parses in this place. MATERIALIZED has all the work done before the
	// first row, which is as long as the driver heeds the context.
	bounded := fmt.Sprintf("WITH _answer AS MATERIALIZED (SELECT * FROM (\n%s\n) LIMIT %d) SELECT * FROM _answer", query, d.maxRows+1)
	if _, err := parse(conn, bounded); err != nil {
		return nil, fmt.Errorf("it must be one valid SELECT: %w", err)
	}
	// If it also parses alone, it does not close the brackets around it.
	columns, err := parse(conn, query)
	if err != nil {
		return nil, fmt.Errorf("it must be one valid SELECT: %w", err)
	}
	if err := d.checkTables(ctx, conn, bounded); err != nil {
		return nil, err
	}
	rows, err := readAll(ctx, conn, bounded)
	return &table{Columns: columns, Rows: rows[:min(len(rows), d.maxRows)], More: len(rows) > d.maxRows}, err
}

// parse compiles the first statement of query without running it, and names its columns.
func parse(conn *sql.Conn, query string) (names []string, err error) {
	type parser interface {
		ColumnInfo(query string) ([]sqlite.ColumnInfo, error)
	}
	err = conn.Raw(func(driver any) error {
		columns, err := driver.(parser).ColumnInfo(query)
		for _, column := range columns {
			names = append(names, column.Name)
		}
		return err
	})
	return names, err
}

// checkTables reads the program that SQLite's parser makes of the query. A second
// parser could read the text differently; here aliases, quoting, views and subqueries
// have already come down to the tables and indexes that would be opened.
func (d *database) checkTables(ctx context.Context, conn *sql.Conn, query string) error {
	objects, err := readAll(ctx, conn, "SELECT rootpage, tbl_name FROM sqlite_schema")
	if err != nil {
		return err
	}
	allowed := map[string]bool{}
	for _, object := range objects {
		allowed[object[0]] = slices.Contains(d.tables, object[1])
	}
	program, err := readAll(ctx, conn, "EXPLAIN "+query)
	if err != nil {
		return err
	}
	for _, instruction := range program {
		switch opcode, rootPage := instruction[1], instruction[3]; opcode {
		case "OpenRead", "ReopenIdx", "OpenWrite", "VOpen":
			if opcode == "VOpen" || !allowed[rootPage] { // a virtual table can expose any other
				return fmt.Errorf("it reads a table other than %s", strings.Join(d.tables, " and "))
			}
		}
	}
	return nil
}

func readAll(ctx context.Context, conn *sql.Conn, query string) (all [][]string, _ error) {
	rows, err := conn.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	for rows.Next() {
		row, cells := make([]string, len(columns)), make([]any, len(columns))
		for i := range row {
			cells[i] = (*cell)(&row[i])
		}
		if err := rows.Scan(cells...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

// A cell is any value as text.
type cell string

func (c *cell) Scan(value any) error {
	switch v := value.(type) {
	case nil:
		*c = "NULL"
	case float64:
		*c = cell(strconv.FormatFloat(v, 'f', -1, 64))
	case []byte:
		*c = cell(fmt.Sprintf("x'%x'", v))
	default:
		*c = cell(strings.ToValidUTF8(fmt.Sprint(v), "\uFFFD"))
	}
	return nil
}
