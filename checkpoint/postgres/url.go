package postgres

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// userinfo takes all that could be meant as a URL's password, even where a
// parser would see a port, path or host in it.
var userinfo = regexp.MustCompile(`(?s)^(postgres(?:ql)?://[^:/]*:)(.*)(@[^@]*)$`)

// parseURL makes a pool's configuration. No part of a password can reach its
// error, or a field that a later error would print.
func parseURL(connString string) (*pgxpool.Config, error) {
	connString = strings.TrimSpace(connString)
	if connString == "" {
		return nil, errors.New("the database URL is empty")
	}
	config, err := pgxpool.ParseConfig(connString)
	if parts := userinfo.FindStringSubmatch(connString); parts != nil {
		if _, err := pgxpool.ParseConfig(parts[1] + "xxxxx" + parts[3]); err != nil {
			return nil, invalidURL(parts[1]+parts[3], err)
		}
		meant, _ := url.PathUnescape(parts[2]) // if this fails, so did ParseConfig
		if err != nil || meant != "" && config.ConnConfig.Password != meant {
			return nil, errors.New("the database URL is ambiguous: percent-encode each of @ / ? # % in its password and options (@ is %40)")
		}
	} else if err != nil {
		return nil, invalidURL(connString, err)
	}

	if !strings.Contains(connString, "pool_max_conns") {
		config.MaxConns = 10
	}
	// pgx's default names its prepared statements, which a pooler mixes up.
	if !strings.Contains(connString, "default_query_exec_mode") && config.ConnConfig.DescriptionCacheCapacity > 0 {
		config.ConnConfig.DefaultQueryExecMode = pgx.QueryExecModeCacheDescribe
	}
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, 15*time.Second)
	return config, nil
}

// invalidURL gives pgx's reason, which quotes the string, only if that cannot
// hold a password.
func invalidURL(connString string, reason error) error {
	const hint = "the database URL is not of the form postgres://user:password@host:port/database?option=value"
	isURL := strings.HasPrefix(connString, "postgres://") || strings.HasPrefix(connString, "postgresql://")
	if !isURL || strings.Contains(strings.ToLower(connString), "password") || !strings.Contains(connString, "@") {
		return errors.New(hint)
	}
	return fmt.Errorf("the database URL is invalid: %w", reason)
}
