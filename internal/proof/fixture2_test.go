package proof_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers"
)

// This file has the fixtures' threads that use what format 2 added.

type storedOrder struct {
	Items graph.Value[[]string] `json:"items"`
	Lines reducers.List[string] `json:"lines"`
}

const (
	orderPaid graph.Signal[string]             = "paid"
	orderUndo graph.Target[graph.Cancellation] = "undo"
)

// ordering edits a large value, reserves, waits for two signals and ships. A service
// that fails is retried after an hour.
func ordering(store checkpoint.Store, service func(name string) (string, error)) *graph.Graph[storedOrder] {
	b := graph.New[storedOrder]("ordering")
	b.AddNode("tick", func(_ context.Context, s *storedOrder) error {
		s.Items.Update(func(items *[]string) { (*items)[17] = "ticked" })
		return nil
	})
	b.AddNode("reserve", func(ctx context.Context, s *storedOrder) error {
		quote, recording := graph.Record(ctx, "quote", func(context.Context) (string, error) { return service("quote") })
		hold, reserving := graph.Once(ctx, "reserve", func(context.Context, string) (string, error) { return service("reserve") })
		first, waiting := orderPaid.Receive(ctx)
		second, waitingAgain := orderPaid.Receive(ctx)
		s.Lines.Append(quote, hold, first, second)
		return errors.Join(recording, reserving, waiting, waitingAgain)
	})
	b.AddNode("ship", func(ctx context.Context, s *storedOrder) error {
		task, _ := graph.TaskOf(ctx)
		s.Lines.Append(strings.Repeat("ship ", task.Attempt))
		_, err := graph.Once(ctx, "ship", func(context.Context, string) (string, error) { return service("ship") })
		return err
	}, graph.Retry{Attempts: 2, Delay: time.Hour})
	graph.AddWorker(b, orderUndo, func(ctx context.Context, s *storedOrder, c graph.Cancellation) error {
		_, err := graph.Interrupt[bool](ctx, "undone?")
		s.Lines.Append(c.Reason, c.Effects[0].Name)
		return err
	})
	b.AddEdge(graph.Start, "tick")
	b.AddEdge("tick", "reserve")
	b.AddEdge("reserve", "ship")
	return must(b.Compile(graph.WithCheckpointer(store), graph.OnCancel(orderUndo)))
}

func writeOrders(t *testing.T, store checkpoint.Store) {
	ctx := t.Context()
	g := ordering(store, func(name string) (string, error) {
		if name == "ship" {
			return "", errors.New("the carrier is down")
		}
		return name, nil
	})
	for id, signals := range map[string][]string{"awaiting": {"one"}, "retrying": {"one", "two"}, "cancelled": nil} {
		for _, value := range signals {
			require.NoError(t, orderPaid.Send(ctx, store, id, value, graph.WithRequestID(value)))
		}
		var options []graph.InvokeOption
		if id == "awaiting" {
			options = append(options, graph.PauseBefore("ship"))
		}
		must(g.Thread(id).Invoke(ctx, func(s *storedOrder) { s.Items.Set(strings.Fields(strings.Repeat("item ", 500))) }, options...))
	}
	require.NoError(t, orderPaid.Send(ctx, store, "awaiting", "two"))
	must(g.Thread("cancelled").Cancel(ctx, "sold out"))
}

func resumeOrders(t *testing.T, store checkpoint.Store) {
	ctx := t.Context()
	g := ordering(store, func(name string) (string, error) {
		assert.Equal(t, "ship", name, "it ran again")
		return name, nil
	})
	require.NoError(t, orderPaid.Send(ctx, store, "awaiting", "a repeat", graph.WithRequestID("one")))
	awaiting := must(g.Thread("awaiting").Recover(ctx))
	assert.Equal(t, []any{graph.Paused, []string{"quote", "reserve", "one", "two"}}, []any{awaiting.Status, awaiting.State.Lines.Get()})
	assert.Equal(t, []string{"item", "ticked"}, awaiting.State.Items.Get()[16:18])

	retried := must(g.Thread("retrying").Recover(ctx, graph.AsOf(time.Now().AddDate(100, 0, 0))))
	assert.Equal(t, "ship ship ", retried.State.Lines.Last())

	assert.Equal(t, []string{"sold out", "reserve"}, must(g.Thread("cancelled").Resume(ctx, true)).State.Lines.Get())
}
