package pagetest_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
	"github.com/superstep-go/superstep/reducers"
	"github.com/superstep-go/superstep/serve/inspector"
)

type order struct {
	Amount graph.Value[int]      `json:"amount"`
	Notes  reducers.List[string] `json:"notes"`
	Ruling graph.Value[ruling]   `json:"ruling"`
}

type ruling struct {
	Verdict string   `json:"verdict" enum:"ship,refuse"`
	Account int64    `json:"account" jsonschema:"who pays"`
	Urgent  bool     `json:"urgent"`
	Note    string   `json:"note,omitzero"`
	Labels  []string `json:"labels,omitempty"`
}

// A shop takes an order: two checks at once, of which one is a subgraph and the
// other fails at first; a charge; a review if the amount is large; and shipping.
type shop struct {
	*graph.Graph[order]
	store   checkpoint.Store
	charges atomic.Int32
	// ship, if set, runs in the last node.
	ship func() error
}

func newShop(t testing.TB) *shop { return shopOn(t, checkpoint.NewMemory()) }

func shopOn(t testing.TB, store checkpoint.Store) *shop {
	t.Helper()
	s := &shop{store: store}
	inner := graph.New[order]("screening")
	inner.AddNode("lookup", func(ctx context.Context, _ *order) error {
		_, err := graph.Once(ctx, "bureau", func(context.Context, string) (int, error) { return 710, nil })
		return err
	})
	inner.AddNode("score", noting("no fraud"))
	inner.AddEdge(graph.Start, "lookup")
	inner.AddEdge("lookup", "score")
	inner.AddEdge("score", graph.End)
	screening, err := inner.Compile()
	require.NoError(t, err)

	b := graph.New[order]("order")
	b.AddSubgraph("fraud", screening)
	b.AddNode("stock", func(ctx context.Context, o *order) error {
		if task, _ := graph.TaskOf(ctx); task.Attempt == 1 {
			return errors.New("the warehouse timed out")
		}
		return noting("in stock")(ctx, o)
	}, graph.Retry{Attempts: 2, Delay: time.Microsecond})
	b.AddNode("charge", func(ctx context.Context, _ *order) error {
		_, err := graph.Once(ctx, "card", func(context.Context, string) (string, error) {
			return fmt.Sprint("receipt-", s.charges.Add(1)), nil
		})
		return err
	})
	b.AddNode("review", func(ctx context.Context, o *order) error {
		answer, err := graph.Interrupt[ruling](ctx, map[string]int{"amount": o.Amount.Get()})
		o.Ruling.Set(answer)
		return err
	})
	b.AddNode("ship", func(ctx context.Context, o *order) error {
		if s.ship != nil {
			if err := s.ship(); err != nil {
				return err
			}
		}
		return noting("shipped")(ctx, o)
	})
	b.AddEdge(graph.Start, "fraud")
	b.AddEdge(graph.Start, "stock")
	b.AddJoin([]string{"fraud", "stock"}, "charge")
	b.AddConditionalEdges("charge", func(_ context.Context, o *order) (string, error) {
		if o.Amount.Get() > 100 {
			return "review", nil
		}
		return "ship", nil
	}, "review", "ship")
	b.AddConditionalEdges("review", func(_ context.Context, o *order) (string, error) {
		if o.Ruling.Get().Verdict == "ship" {
			return "ship", nil
		}
		return graph.End, nil
	}, "ship", graph.End)
	b.AddEdge("ship", graph.End)
	s.Graph, err = b.Compile(graph.WithCheckpointer(s.store))
	require.NoError(t, err)
	return s
}

func (s *shop) order(t testing.TB, id string, amount int, options ...graph.InvokeOption) *graph.Snapshot[order] {
	t.Helper()
	result, err := s.Thread(id).Invoke(t.Context(), func(o *order) { o.Amount.Set(amount) }, options...)
	require.NoError(t, err)
	return result
}

func (s *shop) state(t testing.TB, id string) *graph.Snapshot[order] {
	t.Helper()
	result, err := s.Thread(id).State(t.Context())
	require.NoError(t, err)
	return result
}

// supportAgent looks an order up, and then waits for approval to refund it.
func supportAgent(t testing.TB, store checkpoint.Store, said string) *graph.Graph[chat.Conversation] {
	t.Helper()
	type args struct {
		Number int `json:"number"`
	}
	find := chat.NewTool("find_order", "Describes an order.", func(context.Context, args) (string, error) { return "One teapot, $35.", nil })
	refund := chat.NewTool("refund", "Refunds an order.", func(context.Context, args) (string, error) { return "Refunded.", nil })
	g, err := nodes.Agent[chat.Conversation]{
		Name: "support", Tools: []chat.Tool{find, nodes.Approve(refund)},
		Model: chattest.Script(chattest.Call("find_order", `{"number":1042}`), chattest.Call("refund", `{"number":1042}`), chattest.Say("That is settled.")),
	}.Compile(graph.WithCheckpointer(store))
	require.NoError(t, err)
	_, err = g.Thread("ticket").Invoke(t.Context(), func(s *chat.Conversation) { s.Messages.Append(chat.User(said)) })
	require.NoError(t, err)
	return g
}

type counter struct {
	N graph.Value[int] `json:"n"`
}

// countTo runs a thread whose state at each step is that step's number.
func countTo(t testing.TB, store checkpoint.Store, id string, steps int) *graph.Graph[counter] {
	t.Helper()
	b := graph.New[counter]("count")
	b.AddNode("add", func(_ context.Context, c *counter) error { c.N.Set(c.N.Get() + 1); return nil })
	b.AddEdge(graph.Start, "add")
	b.AddConditionalEdges("add", func(_ context.Context, c *counter) (string, error) {
		if c.N.Get() < steps {
			return "add", nil
		}
		return graph.End, nil
	}, "add", graph.End)
	g, err := b.Compile(graph.WithCheckpointer(store), graph.WithDurability(graph.OnExit))
	require.NoError(t, err)
	_, err = g.Thread(id).Invoke(t.Context(), nil)
	require.NoError(t, err)
	return g
}

// A site is the address of an inspector that is mounted under a prefix.
type site string

func serve(t testing.TB, store checkpoint.Store, options ...inspector.Option) site {
	mux := http.NewServeMux()
	mux.Handle("/inspector/", http.StripPrefix("/inspector", inspector.New(store, options...)))
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return site(server.URL + "/inspector/")
}

func (s site) thread(id string) string { return string(s) + "?thread=" + url.QueryEscape(id) }

// request is one from this machine.
func request(method, target, body string) *http.Request {
	r := httptest.NewRequest(method, "http://localhost:7420"+target, strings.NewReader(body))
	r.RemoteAddr = "127.0.0.1:50000"
	return r
}

func send(h http.Handler, r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

// versionOf is what a page of the thread sends with an action.
func versionOf(h http.Handler, thread string) string {
	return regexp.MustCompile(`data-version="(.*?)"`).FindStringSubmatch(get(h, "/?thread="+thread).Body.String())[1]
}

func get(h http.Handler, target string) *httptest.ResponseRecorder {
	return send(h, request(http.MethodGet, target, ""))
}
