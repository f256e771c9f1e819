package api_test

import (
	"context"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/graph"
	sqlitememory "github.com/superstep-go/superstep/nodes/memory/sqlite"
	"github.com/superstep-go/superstep/serve/api"
	"github.com/superstep-go/superstep/serve/internal/servetest"
	"github.com/superstep-go/superstep/serve/worker"
)

func TestANodeSharesItsCallersPartOfTheStore(t *testing.T) {
	t.Parallel()
	store := servetest.SQLite(t)
	items, err := sqlitememory.New(t.Context(), store.(*sqlite.Store).DB())
	require.NoError(t, err)
	b := graph.New[claim]("noter")
	b.AddNode("note", func(ctx context.Context, _ *claim) error {
		namespace, err := api.CallerScope("notes")(ctx)
		if err != nil {
			return err
		}
		run, _ := worker.RunOf(ctx)
		return items.Put(ctx, namespace, "latest", run.Context)
	})
	b.AddEdge(graph.Start, "note")
	g, err := b.Compile(graph.WithCheckpointer(store))
	require.NoError(t, err)
	handler, err := api.New(api.Config{
		Worker:     servetest.Started(t, store, worker.Config{Graphs: []worker.Graph{worker.GraphOf(g)}}),
		Assistants: map[string]api.Access{"noter": {}}, Memory: items,
		Auth: api.Keys(map[string]string{"ada": "ada-key", "bob": "bob-key"}),
	})
	require.NoError(t, err)
	server := httptest.NewServer(handler)
	defer server.Close()

	const latest = "GET /store/items?namespace=notes&key=latest"
	ada := site{t: t, url: server.URL, key: "ada-key"}
	ada.must("POST /runs/wait", `{"assistant_id":"noter","input":{},"context":{"seat":"aisle"}}`)
	assert.Equal(t, "aisle", field(t, ada.must(latest, ""), "value", "seat"))
	assert.JSONEq(t, "null", ada.as("bob-key").must(latest, ""))

	_, err = g.Thread("outside").Invoke(t.Context(), nil)
	assert.ErrorContains(t, err, "no caller")
}
