package postgres

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Every statement has a deadline, since a connection can die without a word.
const (
	// callTimeout is for a statement of bounded cost. It is below the usual
	// lease, so that a heartbeat gets a second chance.
	callTimeout = 5 * time.Second
	// bulkTimeout is for one whose cost grows with a thread or a table.
	bulkTimeout = 2 * time.Minute
)

// A statement is SQL that declares its parameters' types. So it can be sent in
// binary in one round trip, with no state on the server for a pooler to lose,
// and whatever query mode the pool has.
type statement struct {
	sql    string
	params []uint32
	// name, if set, is what to prepare it as on a direct connection.
	name string
	// direct, if set, is what to prepare in place of sql. It gives the same rows.
	direct string
	writes bool
}

// A scanner is given each row of a result.
type scanner func(pgx.Rows) error

func into(dest ...any) scanner {
	return func(rows pgx.Rows) error { return rows.Scan(dest...) }
}

// query runs a statement in a transaction of its own.
func (s *Store) query(ctx context.Context, timeout time.Duration, st *statement, args []any, scan scanner) error {
	if st.writes && s.readOnly {
		return errReadOnly
	}
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := s.pool.Acquire(bounded)
	if err != nil {
		return classify(ctx, err)
	}
	defer conn.Release()
	err = st.run(bounded, conn.Conn(), args, scan)
	if err != nil && ctx.Err() == nil && conn.Conn().IsClosed() {
		s.pool.Reset() // what killed this connection has probably killed the rest
	}
	return classify(ctx, err)
}

func (st *statement) run(ctx context.Context, conn *pgx.Conn, args []any, scan scanner) error {
	pg := conn.PgConn()
	sess, err := sessionOf(ctx, pg, st)
	if err != nil {
		return err
	}
	var b pgx.ExtendedQueryBuilder
	if err := b.Build(conn.TypeMap(), &pgconn.StatementDescription{ParamOIDs: st.params}, args); err != nil {
		return err
	}
	binary := []int16{pgx.BinaryFormatCode}
	var result *pgconn.ResultReader
	if p := sess.prepared[st]; p != nil {
		p.uses++
		result = pg.ExecStatement(ctx, p.StatementDescription, b.ParamValues, b.ParamFormats, binary)
	} else {
		result = pg.ExecParams(ctx, st.sql, b.ParamValues, st.params, b.ParamFormats, binary)
	}
	rows := pgx.RowsFromResultReader(conn.TypeMap(), result)
	for err == nil && rows.Next() {
		err = scan(rows)
	}
	rows.Close()
	if code(rows.Err()) == undefinedStatement {
		sess.direct, sess.prepared = false, nil
	}
	return errors.Join(rows.Err(), err)
}

// A session is what the store knows of one connection.
type session struct {
	// direct means that every statement reaches the same server process.
	direct   bool
	prepared map[*statement]*prepared
}

type prepared struct {
	*pgconn.StatementDescription
	uses int
}

// replanEvery is how many uses the plan of a direct statement lasts. Nothing else
// keeps one that was made while a table was small from scanning it once it is large.
const replanEvery = 1024

const sessionKey = "superstep.session"

// sessionOf returns the connection's session, with st prepared if that is safe.
// A pooler gives itself away by greeting its client with a made-up process id,
// which it needs in order to route cancellations.
func sessionOf(ctx context.Context, pg *pgconn.PgConn, st *statement) (*session, error) {
	if st.name == "" {
		return new(session), nil
	}
	sess, known := pg.CustomData()[sessionKey].(*session)
	if !known {
		pid := []byte(strconv.FormatUint(uint64(pg.PID()), 10))
		result := pg.ExecParams(ctx, `SELECT WHERE pg_backend_pid() = $1::bigint`, [][]byte{pid}, nil, nil, nil).Read()
		if result.Err != nil {
			return nil, result.Err
		}
		sess = &session{direct: result.CommandTag.RowsAffected() == 1, prepared: map[*statement]*prepared{}}
		pg.CustomData()[sessionKey] = sess
	}
	if p := sess.prepared[st]; p != nil && st.direct != "" && p.uses >= replanEvery {
		if err := pg.Deallocate(ctx, st.name); err != nil {
			return nil, err
		}
		delete(sess.prepared, st)
	}
	if sess.direct && sess.prepared[st] == nil {
		description, err := pg.Prepare(ctx, st.name, cmp.Or(st.direct, st.sql), st.params)
		if err != nil {
			return nil, err
		}
		sess.prepared[st] = &prepared{StatementDescription: description}
	}
	return sess, nil
}
