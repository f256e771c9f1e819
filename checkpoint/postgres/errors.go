package postgres

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/superstep-go/superstep/checkpoint"
)

var errReadOnly = errors.New("postgres: the store was opened read-only")

// SQLSTATE codes.
const (
	undefinedTable      = "42P01"
	undefinedStatement  = "26000"
	readOnlyTransaction = "25006"
)

// passing lists the SQLSTATE codes and classes that a retry may get past.
var passing = []string{
	"08",                // connection exception, which is also how a pooler fails
	"40",                // deadlock or serialization failure
	"57",                // shutdown, restart or a cancelled statement
	"53100",             // the disk is full
	"53200",             // out of memory
	"53300",             // too many connections
	"55P03",             // lock time-out
	"25P03",             // idle in a transaction for too long
	"25P04",             // transaction time-out
	readOnlyTransaction, // a standby, until a failover is complete
	undefinedStatement,  // the session was reset
}

// code returns the SQLSTATE of an error that the server sent, or else "".
func code(err error) string {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgErr.Code
	}
	return ""
}

// rolledBack reports whether the server refused a statement, which then had no
// effect. After any other failure it may have committed.
func rolledBack(err error) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && pgErr.SeverityUnlocalized == "ERROR" && !strings.HasPrefix(pgErr.Code, "08")
}

func mayPass(err error) bool {
	if code := code(err); code != "" {
		for _, prefix := range passing {
			if strings.HasPrefix(code, prefix) {
				return true
			}
		}
		return false
	}
	_, network := errors.AsType[net.Error](err) // this includes a missed deadline
	return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, pgconn.ErrConnClosed) || errors.Is(err, pgconn.ErrStandbyConnection) || errors.Is(err, pgconn.ErrReadOnlyConnection)
}

// classify turns the driver's error into the store's. ctx is the caller's own.
func classify(ctx context.Context, err error) error {
	switch {
	case err == nil || errors.Is(err, checkpoint.ErrLeaseLost):
		return err
	case ctx.Err() != nil:
		return ctx.Err()
	case mayPass(err):
		return fmt.Errorf("postgres: %w: %w", checkpoint.ErrUnavailable, err)
	default:
		return fmt.Errorf("postgres: %w", err)
	}
}
