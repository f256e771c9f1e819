package api_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/serve/api"
	"github.com/superstep-go/superstep/serve/worker"
	"github.com/superstep-go/superstep/serve/worker/sqliteworker"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func Example() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "api"))
	defer os.RemoveAll(dir)
	store := must(sqlite.Open(ctx, filepath.Join(dir, "threads.db")))
	defer store.Close()

	type Quote struct {
		Nights graph.Value[int] `json:"nights"`
		Price  graph.Value[int] `json:"price"`
		Margin graph.Value[int] `json:"margin"`
	}
	b := graph.New[Quote]("quote")
	b.AddNode("price", func(_ context.Context, q *Quote) error {
		q.Margin.Set(20)
		q.Price.Set(q.Nights.Get() * 100)
		return nil
	})
	b.AddEdge(graph.Start, "price")
	g := must(b.Compile(graph.WithCheckpointer(store)))

	w := must(sqliteworker.New(ctx, store, worker.Config{Graphs: []worker.Graph{worker.GraphOf(g)}}))
	defer w.Close()
	if err := w.Start(ctx); err != nil {
		log.Fatal(err)
	}
	handler := must(api.New(api.Config{
		Worker: w,
		Assistants: map[string]api.Access{
			"quote": {Write: []string{"nights"}, Read: []string{"nights", "price"}},
		},
		Auth: api.Keys(map[string]string{"ada": "a long random key"}),
	}))

	for _, input := range []string{`{"nights": 3}`, `{"price": 1}`} {
		req := httptest.NewRequest(http.MethodPost, "/runs/wait", strings.NewReader(`{"assistant_id": "quote", "input": `+input+`}`))
		req.Header.Set("X-Api-Key", "a long random key")
		res := httptest.NewRecorder()
		handler.ServeHTTP(res, req)
		fmt.Println(res.Code, res.Body)
	}
	// Output:
	// 200 {"nights":3,"price":300}
	// 422 {"detail":"input.price: callers may write only the channels [\"nights\"]"}
}
