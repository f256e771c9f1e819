package main

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/internal/terminal"
)

func TestUIServesTheThreadsOnLoopbackUntilItIsStopped(t *testing.T) {
	onBoth(t, func(t *testing.T, s *shop) {
		s.start("R-1", "kettle", 40)
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		r, w := io.Pipe()
		go func() {
			w.CloseWithError(run(ctx, &console{Printer: terminal.Printer{Writer: w}}, []string{"--db", s.db, "ui", "--port=0"}))
		}()
		line, err := bufio.NewReader(r).ReadString('\n')
		require.NoError(t, err)

		response, err := http.Get(regexp.MustCompile(`http://127\.0\.0\.1:\d+/`).FindString(line) + "?thread=R-1")
		require.NoError(t, err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		assert.Contains(t, string(page), "Refund 35 for kettle?")

		stop()
		_, err = io.ReadAll(r)
		assert.NoError(t, err)
	})
}
