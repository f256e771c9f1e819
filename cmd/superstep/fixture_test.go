package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/internal/anystore"
	"github.com/superstep-go/superstep/internal/pgtest"
	"github.com/superstep-go/superstep/internal/terminal"
	"github.com/superstep-go/superstep/reducers"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

type order struct {
	Item  string `json:"item"`
	Price int    `json:"price"`
}

type refund struct {
	Order  graph.Value[order]    `json:"order"`
	Amount graph.Value[int]      `json:"amount"`
	Notes  reducers.List[string] `json:"notes"`
}

// refunds has a retry, a side effect, a subgraph, a question and, for an order
// with no price, a failure.
func refunds(t testing.TB, store checkpoint.Store) *graph.Graph[refund] {
	in := graph.New[refund]("checks")
	in.AddNode("stock", func(_ context.Context, s *refund) error {
		s.Notes.Append(s.Order.Get().Item + " came back")
		return nil
	})
	in.AddEdge(graph.Start, "stock")
	checks, err := in.Compile()
	require.NoError(t, err)

	b := graph.New[refund]("refund")
	b.AddNode("assess", func(ctx context.Context, s *refund) error {
		o := s.Order.Get()
		if o.Price == 0 {
			return graph.Permanent(fmt.Errorf("%s has no price", o.Item))
		}
		if task, _ := graph.TaskOf(ctx); task.Attempt == 1 {
			return errors.New("the price list is busy")
		}
		fee, err := graph.Once(ctx, "fee", func(context.Context, string) (int, error) { return 5, nil })
		s.Amount.Set(o.Price - fee)
		return err
	}, graph.Retry{Attempts: 2, Delay: time.Microsecond})
	b.AddSubgraph("check", checks)
	b.AddNode("approve", func(ctx context.Context, s *refund) error {
		by, err := graph.Interrupt[string](ctx, fmt.Sprintf("Refund %d for %s?", s.Amount.Get(), s.Order.Get().Item))
		s.Notes.Append("approved by " + by)
		return err
	})
	b.AddEdge(graph.Start, "assess")
	b.AddEdge(graph.Start, "check")
	b.AddJoin([]string{"assess", "check"}, "approve")
	g, err := b.Compile(graph.WithCheckpointer(store), graph.WithMaxConcurrency(1))
	require.NoError(t, err)
	return g
}

// A shop is a database and a program that runs refunds on it.
type shop struct {
	t     testing.TB
	db    string
	store checkpoint.Store
	graph *graph.Graph[refund]
}

func sqliteFile(t testing.TB) string { return filepath.Join(t.TempDir(), "threads.db") }

func newShop(t testing.TB, db string) *shop {
	store, _, err := anystore.Open(t.Context(), db)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return &shop{t, db, store, refunds(t, store)}
}

func onBoth(t *testing.T, test func(*testing.T, *shop)) {
	t.Run("sqlite", func(t *testing.T) { test(t, newShop(t, sqliteFile(t))) })
	t.Run("postgres", func(t *testing.T) { test(t, newShop(t, pgtest.URL(t))) })
}

// start runs a refund up to its question, or with no price to its failure.
func (s *shop) start(id, item string, price int, options ...graph.InvokeOption) *graph.Thread[refund] {
	thread := s.graph.Thread(id)
	_, err := thread.Invoke(s.t.Context(), func(r *refund) { r.Order.Set(order{item, price}) }, options...)
	require.Equal(s.t, price == 0, err != nil, err)
	return thread
}

func (s *shop) approve(id string) *refund {
	result, err := s.graph.Thread(id).Resume(s.t.Context(), "dana")
	require.NoError(s.t, err)
	return result.State
}

type outcome struct {
	out, notes string
	err        error
}

// superstep runs the command. With input, a person is there to type it.
func superstep(ctx context.Context, input string, args ...string) outcome {
	var out, notes strings.Builder
	err := run(ctx, &console{
		Printer: terminal.Printer{Writer: &out}, notes: terminal.Printer{Writer: &notes},
		input: strings.NewReader(input), attended: input != "",
	}, args)
	return outcome{out.String(), notes.String(), err}
}

func (s *shop) try(args ...string) outcome {
	return superstep(s.t.Context(), "", append(args, "--db", s.db)...)
}

// run returns the output of a command that must succeed.
func (s *shop) run(args ...string) string {
	s.t.Helper()
	o := s.try(args...)
	require.NoError(s.t, o.err)
	return o.out
}

var (
	clockTime = regexp.MustCompile(`\d{4}-\d\d-\d\d \d\d:\d\d:\d\d`)
	duration  = regexp.MustCompile(`\([\d.]+[µm]?s`)
)

// timeless gives all times and durations one value.
func timeless(text string) string {
	return duration.ReplaceAllString(clockTime.ReplaceAllString(text, "2027-01-02 09:30:00"), "(1ms")
}
