// Sql answers a question from a database. A model writes a query, which is checked
// before it runs; if it is refused, the model is told why and tries again.
//
// It follows an offline script unless OPENROUTER_API_KEY or OPENAI_BASE_URL is set.
package main

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/superstep-go/superstep/examples/internal/demo"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/internal/terminal"
	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
	"github.com/superstep-go/superstep/reducers"
)

var question = flag.String("question", "Who are our best customers?", "what to ask a real model")

type state struct {
	Question graph.Value[string]
	Query    graph.Value[string]
	Refusals reducers.List[string]
	Answer   graph.Value[*table]
}

const maxTries = 3

func build(model chat.Model, db *database) (*graph.Graph[state], error) {
	type draft struct {
		SQL string `json:"sql" jsonschema:"one SELECT statement for SQLite"`
	}
	b := graph.New[state]("text-to-sql")
	b.AddNode("write", func(ctx context.Context, s *state) error {
		schema, err := db.schema(ctx)
		if err != nil {
			return err
		}
		req := chat.Request{System: "Answer the question with a query on these tables:\n" + schema, Messages: []chat.Message{chat.User(s.Question.Get())}}
		for _, refusal := range s.Refusals.Get() {
			req.Messages = append(req.Messages, chat.User(refusal))
		}
		d, _, err := nodes.Extract[draft](ctx, "query", model, req)
		s.Query.Set(d.SQL)
		return err
	}, graph.Retry{Attempts: 3})
	b.AddNode("run", func(ctx context.Context, s *state) error {
		answer, err := db.query(ctx, s.Query.Get())
		if errors.Is(err, errRefused) {
			s.Refusals.Append(fmt.Sprintf("%s\n  %v", s.Query.Get(), err))
			return nil
		}
		s.Answer.Set(answer)
		return err
	})
	b.AddEdge(graph.Start, "write")
	b.AddEdge("write", "run")
	b.AddConditionalEdges("run", func(_ context.Context, s *state) (string, error) {
		if s.Answer.Get() == nil && s.Refusals.Len() < maxTries {
			return "write", nil
		}
		return graph.End, nil
	}, "write", graph.End)
	return b.Compile()
}

func run(ctx context.Context, out io.Writer, model chat.Model) error {
	dir, err := os.MkdirTemp("", "shop")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	db, err := openShop(ctx, dir)
	if err != nil {
		return err
	}
	defer db.pool.Close()
	g, err := build(model, db)
	if err != nil {
		return err
	}
	result, err := g.Invoke(ctx, func(s *state) { s.Question.Set(*question) })
	if err != nil {
		return err
	}

	p, answer := terminal.Printer{Writer: out}, result.State.Answer.Get()
	p.Linef("Asked: %s", *question)
	for _, refusal := range result.State.Refusals.Get() {
		p.Linef("Tried: %s", refusal)
	}
	if answer == nil {
		return fmt.Errorf("no answer: %d queries were refused", maxTries)
	}
	p.Linef("Ran:   %s", result.State.Query.Get())
	p.Table("  ", append([][]string{answer.Columns}, answer.Rows...))
	if answer.More {
		p.Linef("  (only the first %d rows)", db.maxRows)
	}
	return nil
}

//go:embed shop.sql
var shop string

// openShop makes the stand-in database in dir, and opens it for the model.
func openShop(ctx context.Context, dir string) (*database, error) {
	path := filepath.Join(dir, "shop.db")
	owner, err := sql.Open("sqlite", path)
	if err != nil {
		return nil, err
	}
	defer owner.Close()
	if _, err := owner.ExecContext(ctx, shop); err != nil {
		return nil, err
	}
	pool, err := openReadOnly(path)
	return &database{pool: pool, tables: []string{"customers", "orders"}, maxRows: 20, timeout: 5 * time.Second}, err
}

func script() chat.Model {
	return chattest.Script(
		chattest.Say(`{"sql": "SELECT name, salary FROM staff"}`),
		chattest.Say(`{"sql": "SELECT name, sum(total) AS spent FROM customers JOIN orders ON customer = customers.id GROUP BY customer ORDER BY spent DESC"}`),
	)
}

func main() { demo.Main(script(), run) }
