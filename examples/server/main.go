// Server serves an offline chat agent, as assistant "agent", to LangGraph's SDKs
// and chat interfaces on this machine. Its one tool needs a person's approval.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
	sqlitememory "github.com/superstep-go/superstep/nodes/memory/sqlite"
	"github.com/superstep-go/superstep/serve/api"
	"github.com/superstep-go/superstep/serve/inspector"
	"github.com/superstep-go/superstep/serve/worker"
	"github.com/superstep-go/superstep/serve/worker/sqliteworker"
)

// run serves until ctx ends.
func run(ctx context.Context, out io.Writer, listener net.Listener, path string) error {
	store, err := sqlite.Open(ctx, path)
	if err != nil {
		return err
	}
	defer store.Close()
	items, err := sqlitememory.New(ctx, store.DB())
	if err != nil {
		return err
	}
	agent, err := nodes.Agent[chat.Conversation]{
		Name:  "agent",
		Model: offline,
		Tools: []chat.Tool{nodes.Approve(refund)},
	}.Compile(graph.WithCheckpointer(store))
	if err != nil {
		return err
	}

	w, err := sqliteworker.New(ctx, store, worker.Config{Graphs: []worker.Graph{worker.GraphOf(agent)}})
	if err != nil {
		return err
	}
	defer w.Close()
	handler, err := api.New(api.Config{
		Worker:      w,
		Assistants:  map[string]api.Access{"agent": {Update: true, Goto: true, Fork: true}},
		Memory:      items,
		Auth:        api.Loopback,
		AllowOrigin: api.LoopbackOrigin,
	})
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/", handler)
	mux.Handle("/inspector/", http.StripPrefix("/inspector", inspector.New(store, inspector.WithGraph(agent))))

	if err := w.Start(ctx); err != nil {
		return err
	}
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	fmt.Fprintf(out, "API        http://%s (assistant \"agent\")\nInspector  http://%[1]s/inspector/\n", listener.Addr())

	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.Background(), 20*time.Second)
	defer cancel()
	return errors.Join(w.Stop(grace), server.Shutdown(grace))
}

func main() {
	addr := flag.String("addr", "127.0.0.1:2024", "the address to listen on")
	path := flag.String("db", "server.db", "the SQLite file that keeps the threads")
	flag.Parse()
	log.SetFlags(0)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	listener, err := net.Listen("tcp", *addr)
	if err == nil {
		err = run(ctx, os.Stdout, listener, *path)
	}
	if err != nil {
		log.Fatal(err)
	}
}
