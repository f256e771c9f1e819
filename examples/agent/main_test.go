package main

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/examples/internal/demo"
	"github.com/superstep-go/superstep/examples/internal/indextest"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
	"github.com/superstep-go/superstep/nodes/tracing/langfuse"
)

const transcript = `user       "Order 1042 arrived broken. Please refund it."
assistant  calls 'find_order{"number":1042}'
tool       "One teapot, $35, delivered yesterday."
assistant  calls 'refund{"number":1042}'
-- paused for a person's approval, which this example gives --
tool       "Order 1042 is refunded."
assistant  "Sorry about the teapot. Your $35 is on its way back."
`

func TestTheRefundWaitsForApproval(t *testing.T) {
	t.Setenv("LANGFUSE_PUBLIC_KEY", "")
	t.Setenv("LANGFUSE_SECRET_KEY", "")
	for wantModel, baseURL := range map[string]string{"scripted": "", "served": chattest.NewServer(t, script()).URL} {
		t.Setenv("OPENROUTER_API_KEY", "")
		t.Setenv("OPENAI_API_KEY", "")
		t.Setenv("OPENAI_BASE_URL", baseURL)
		model, err := demo.Model("served", script())
		require.NoError(t, err)
		require.Equal(t, wantModel, model.Name())

		var out strings.Builder
		require.NoError(t, run(t.Context(), &out, model))
		assert.Equal(t, transcript, strings.ReplaceAll(out.String(), "`", "'"))
	}
}

func TestLangfuseGetsTheTraces(t *testing.T) {
	var mu sync.Mutex
	var spans bytes.Buffer
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body, err := gzip.NewReader(r.Body)
		if assert.NoError(t, err) {
			_, err = spans.ReadFrom(body)
			assert.NoError(t, err)
		}
	}))
	defer server.Close()
	t.Setenv("LANGFUSE_BASE_URL", server.URL)
	t.Setenv("LANGFUSE_PUBLIC_KEY", "pk")
	t.Setenv("LANGFUSE_SECRET_KEY", "sk")

	require.NoError(t, run(t.Context(), io.Discard, script()))

	mu.Lock()
	defer mu.Unlock()
	for _, want := range []string{"ticket-1", "invoke_workflow support", "chat scripted", "execute_tool refund"} {
		assert.Contains(t, spans.String(), want)
	}
}

func TestTheIndexShowsTheGraph(t *testing.T) {
	tracer, err := langfuse.New(langfuse.Config{})
	require.NoError(t, err)
	g, err := build(script(), checkpoint.NewMemory(), tracer)
	require.NoError(t, err)
	indextest.AssertDrawn(t, g)
}
