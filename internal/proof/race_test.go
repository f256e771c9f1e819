package proof_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/postgres"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/internal/pgtest"
	"github.com/superstep-go/superstep/reducers"
)

type journal struct {
	Lines reducers.List[string] `json:"lines"`
}

// approval asks who approves, tells approved, and books the answer.
func approval(store checkpoint.Store, approved func(by string)) *graph.Graph[journal] {
	b := graph.New[journal]("approval")
	b.AddNode("approve", func(ctx context.Context, s *journal) error {
		by, err := graph.Interrupt[string](ctx, "who approves?")
		if err != nil {
			return err
		}
		approved(by)
		s.Lines.Append(by)
		task, _ := graph.TaskOf(ctx)
		return book(ctx, task.Thread, by)
	})
	b.AddEdge(graph.Start, "approve")
	return must(b.Compile(graph.WithCheckpointer(store)))
}

const resumersEach = 4

// resumers has several goroutines resume each thread that it is given, one of which
// waits if the thread is busy. It reports what became of each.
func resumers(ctx context.Context, store *postgres.Store, name string, orders *bufio.Scanner) error {
	g := approval(store, func(by string) { fmt.Println("ran", by) })
	for fmt.Println("ready"); orders.Scan(); fmt.Println("ready") {
		var all sync.WaitGroup
		for i := range resumersEach {
			var options []graph.RunOption
			if i == 0 {
				options = append(options, graph.WaitIfBusy())
			}
			all.Go(func() {
				by := fmt.Sprint(name, i)
				switch _, err := g.Thread(orders.Text()).Resume(ctx, by, options...); {
				case err == nil:
					fmt.Println("won", by)
				case errors.Is(err, graph.ErrBusy):
					fmt.Println("busy", by)
				case errors.Is(err, graph.ErrNoQuestion):
					fmt.Println("late", by)
				default:
					fmt.Println("failed", by, err)
				}
			})
		}
		all.Wait()
	}
	return orders.Err()
}

func TestOneOfEightResumersWins(t *testing.T) {
	ctx, url := t.Context(), pgtest.URL(t)
	store := openStore(t, url)
	execute(t, store.Pool(), ledgerTable)
	g := approval(store, nil)
	workers := []*worker{startWorker(t, "resumers", url, "a"), startWorker(t, "resumers", url, "b")}
	collect := func() map[string][]string {
		outcomes := map[string][]string{}
		for _, w := range workers {
			for line := w.report(t); line != "ready"; line = w.report(t) {
				outcome, by, _ := strings.Cut(line, " ")
				outcomes[outcome] = append(outcomes[outcome], by)
			}
		}
		return outcomes
	}
	require.Empty(t, collect())

	races, chance, wins, busy := size(50, 1000), random(0), map[string]int{}, 0
	for race := range races {
		thread := g.Thread(fmt.Sprint(race))
		_, err := thread.Invoke(ctx, nil)
		require.NoError(t, err)
		for _, i := range chance.Perm(len(workers)) {
			workers[i].order(t, thread.ID())
		}
		outcomes := collect()
		require.Len(t, outcomes["won"], 1, "%v", outcomes)
		require.Equal(t, 2*resumersEach-1, len(outcomes["busy"])+len(outcomes["late"]), "%v", outcomes)
		require.Equal(t, outcomes["won"], outcomes["ran"])
		require.Equal(t, outcomes["won"], must(thread.State(ctx)).State.Lines.Get())
		require.Equal(t, outcomes["won"], column[string](t, store.Pool(), `SELECT task FROM ledger WHERE thread = $1`, thread.ID()))
		wins[outcomes["won"][0][:1]]++
		busy += len(outcomes["busy"])
	}
	require.Positive(t, busy, "the resumers never met")
	t.Logf("%d races; wins by process: %v; %d losers found the thread busy, and the rest found it answered", races, wins, busy)
}
