package scratchpg_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/internal/pgtest"
	"github.com/superstep-go/superstep/internal/scratchpg"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func query(t *testing.T, url, sql string) (string, error) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), url)
	if err != nil {
		return "", err
	}
	defer conn.Close(t.Context())
	var value string
	err = conn.QueryRow(t.Context(), sql, pgx.QueryExecModeExec).Scan(&value)
	return value, err
}

func TestARestartKeepsTheURLAndTheData(t *testing.T) {
	t.Parallel()
	server := pgtest.Server(t, scratchpg.Options{})
	pgtest.Exec(t, server.URL(), "CREATE TABLE kept AS SELECT 'yes' AS answer")
	require.NoError(t, server.Restart(t.Context()))
	answer, err := query(t, server.URL(), "SELECT answer FROM kept")
	require.NoError(t, err)
	require.Equal(t, "yes", answer)
}

func TestNothingOutlivesAKilledParent(t *testing.T) {
	t.Parallel()
	if os.Getenv("SCRATCHPG_PARENT") != "" {
		url := pgtest.Server(t, scratchpg.Options{}).URL()
		fmt.Println(url, pgtest.Pooler(t, url))
		_, err := io.Copy(io.Discard, os.Stdin)
		require.NoError(t, err)
		return
	}
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run="+t.Name())
	parent.Env = append(os.Environ(), "SCRATCHPG_PARENT=1")
	_, err := parent.StdinPipe()
	require.NoError(t, err)
	out, err := parent.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, parent.Start())
	var urls []string
	for lines := bufio.NewScanner(out); urls == nil && lines.Scan(); {
		if strings.HasPrefix(lines.Text(), "postgres://") {
			urls = strings.Fields(lines.Text())
		}
	}
	if urls == nil {
		require.NoError(t, parent.Wait())
		t.Skip("skipped: Postgres or pgbouncer is not installed")
	}
	dir, err := query(t, urls[1], "SHOW data_directory")
	require.NoError(t, err)

	require.NoError(t, parent.Process.Kill())
	require.Error(t, parent.Wait())

	require.Eventually(t, func() bool {
		_, server := query(t, urls[0], "SELECT ''")
		_, pooler := query(t, urls[1], "SELECT ''")
		_, files := os.Stat(dir)
		return server != nil && pooler != nil && strings.Contains(pooler.Error(), "dial") && os.IsNotExist(files)
	}, time.Minute, 10*time.Millisecond)
}
