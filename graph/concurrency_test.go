package graph_test

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"go.uber.org/goleak"

	"github.com/superstep-go/superstep/graph"
)

// A gauge watches tasks that each take a number of seconds.
type gauge struct {
	mu            sync.Mutex
	running, most int
}

// fan starts a graph with one parallel task for each duration.
func (g *gauge) fan(seconds ...int) *graph.Builder[sheet] {
	const work graph.Target[int] = "work"
	b := sketch()
	graph.AddWorker(b, work, func(_ context.Context, s *sheet, n int) error {
		g.add(1)
		defer g.add(-1)
		time.Sleep(time.Duration(n) * time.Second)
		s.Sum.Add(1)
		return nil
	})
	b.AddConditionalEdges(graph.Start, func(ctx context.Context, _ *sheet) (string, error) { return graph.End, work.Send(ctx, seconds...) }, "work")
	return b
}

func (g *gauge) add(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running += n
	g.most = max(g.most, g.running)
}

func TestMaxConcurrencyStartsATaskTheMomentOneEnds(t *testing.T) {
	for name, c := range map[string]struct {
		limit, most, seconds int
		build                func(*testing.T, *gauge) *graph.Builder[sheet]
	}{
		"no limit":      {0, 500, 1, func(_ *testing.T, g *gauge) *graph.Builder[sheet] { return g.fan(slices.Repeat([]int{1}, 500)...) }},
		"one at a time": {1, 1, 6, func(_ *testing.T, g *gauge) *graph.Builder[sheet] { return g.fan(1, 2, 3) }},
		"one slow task": {2, 2, 5, func(_ *testing.T, g *gauge) *graph.Builder[sheet] { return g.fan(5, 1, 1, 1, 1, 1) }},
		"subgraphs share the limit": {3, 3, 4, func(t *testing.T, g *gauge) *graph.Builder[sheet] {
			b := sketch()
			for _, name := range []string{"a", "b", "c"} {
				b.AddSubgraph(name, compiled(t, g.fan(1, 1, 1, 1)))
			}
			return sideBySide(b, "a", "b", "c")
		}},
		"nested deeper than the limit": {1, 1, 2, func(t *testing.T, g *gauge) *graph.Builder[sheet] {
			return around(compiled(t, around(compiled(t, g.fan(1, 1)))))
		}},
		"a subgraph gets the place of its finished sibling": {2, 2, 6, func(t *testing.T, g *gauge) *graph.Builder[sheet] {
			b := around(compiled(t, g.fan(slices.Repeat([]int{1}, 11)...)))
			b.AddSubgraph("quick", compiled(t, g.fan(1)))
			return sideBySide(b, "quick")
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g, began := new(gauge), time.Now()
				succeeds(t)(threadOf(t, c.build(t, g)).Invoke(t.Context(), nil, graph.WithMaxConcurrency(c.limit)))
				assert.Equal(t, c.most, g.most)
				assert.Equal(t, time.Duration(c.seconds)*time.Second, time.Since(began))
			})
		})
	}
}

func TestASubgraphKeepsItsOwnLowerConcurrency(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, outer := range []int{0, 8} {
			g := new(gauge)
			child := compiled(t, g.fan(1, 1, 1, 1), graph.WithMaxConcurrency(2))
			succeeds(t)(threadOf(t, around(child)).Invoke(t.Context(), nil, graph.WithMaxConcurrency(outer)))
			assert.Equal(t, 2, g.most, "under a limit of %d", outer)
		}
	})
}

func TestOneGraphServesManyCallersAtOnce(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	b := around(compiled(t, new(gauge).fan(0, 0, 0)))
	plain, stored := compiled(t, b), remembering(t, b)
	var callers sync.WaitGroup
	for i := range 50 {
		callers.Go(func() {
			input := update{Sum: &i}.Write
			if result, err := plain.Invoke(t.Context(), input); assert.NoError(t, err) {
				assert.Equal(t, i+3, result.State.Sum.Get())
			}
			if result, err := stored.Thread(strconv.Itoa(i)).Invoke(t.Context(), input); assert.NoError(t, err) {
				assert.Equal(t, i+3, result.State.Sum.Get())
			}
		})
	}
	callers.Wait()
}

func TestALimitedRunGetsItsPlacesBackWhateverItsTasksDo(t *testing.T) {
	child := compiled(t, new(gauge).fan(1, 1, 1))
	call := func(ctx context.Context, _ *sheet) error { return errorOf(child.Call(ctx, "child", nil)) }
	carryOn := graph.OnError(func(context.Context, *sheet, error) error { return nil })
	for name, c := range map[string]struct {
		node    graph.Node[sheet]
		timeout time.Duration
	}{
		"call subgraphs from branches":  {inParallel(strand("a", call), strand("b", call), strand("c", call)), 0},
		"time out in a subgraph":        {call, time.Second / 2},
		"time out in several subgraphs": {inParallel(strand("a", call), strand("b", call)), 3 * time.Second / 2},
		"panic":                         {do(explode), 0},
		"call a subgraph inside of a Once": {func(ctx context.Context, s *sheet) error {
			return graph.Parallel(ctx, s, graph.Branch[sheet]{Key: "k", Once: true, Run: call})
		}, 0},
	} {
		for limit := 1; limit <= 3; limit++ {
			t.Run(fmt.Sprint(name, " ", limit), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					after, b := new(gauge), sketch()
					b.AddNode("x", c.node, graph.Timeout(c.timeout), carryOn)
					b.AddNode("y", c.node, graph.Timeout(c.timeout), carryOn)
					b.AddSubgraph("after", compiled(t, after.fan(5, 5, 5, 5, 5)))
					b.AddJoin([]string{"x", "y"}, "after")
					result := succeeds(t)(threadOf(t, sideBySide(b, "x", "y")).Invoke(t.Context(), nil, graph.WithMaxConcurrency(limit)))
					assert.Equal(t, 5, result.State.Sum.Get())
					assert.Equal(t, limit, after.most)
				})
			})
		}
	}
}
