package inspector_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/serve/inspector"
)

func ExampleNew() {
	type State struct {
		Greeting graph.Value[string] `json:"greeting"`
	}
	b := graph.New[State]("hello")
	b.AddNode("greet", func(_ context.Context, s *State) error { s.Greeting.Set("hello"); return nil })
	b.AddEdge(graph.Start, "greet")
	store := checkpoint.NewMemory()
	g, err := b.Compile(graph.WithCheckpointer(store))
	if err != nil {
		log.Fatal(err)
	}
	if _, err := g.Thread("t-1").Invoke(context.Background(), nil); err != nil {
		log.Fatal(err)
	}

	mux := http.NewServeMux()
	ui := inspector.New(store, inspector.WithGraph(g))
	mux.Handle("/inspector/", http.StripPrefix("/inspector", ui))

	server := httptest.NewServer(mux)
	defer server.Close()
	response, err := http.Get(server.URL + "/inspector/state.json?thread=t-1")
	if err != nil {
		log.Fatal(err)
	}
	defer response.Body.Close()
	state, _ := io.ReadAll(response.Body)
	fmt.Println(string(state))
	// Output:
	// {
	//   "greeting": "hello"
	// }
}
