package subject

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/superstep-go/superstep/bench/trial"
	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers"
)

type (
	ledger struct {
		Count    reducers.Sum[int]
		Accounts graph.Value[map[string]account]
	}
	account struct {
		Owner  *owner
		Orders []order
	}
	owner struct {
		Name   string
		Labels map[string]string
	}
	order struct {
		Number int
		Lines  map[string][]int
	}
)

// Nested reads, edits and writes back a map of nested accounts in each step.
func Nested(accounts, steps int) trial.Setup {
	build := func(edits int) map[string]account {
		all := make(map[string]account, accounts)
		for i := range accounts {
			name := strconv.Itoa(i)
			all[name] = account{
				&owner{name, map[string]string{"tier": "gold", "region": "north"}},
				[]order{{0, map[string][]int{"nuts": {1, 2, 3}}}, {i, map[string][]int{"bolts": {4, 5}}}},
			}
		}
		all["0"].Orders[0].Number = edits
		return all
	}
	b := loop(steps, func(_ context.Context, s *ledger) error {
		s.Count.Add(1)
		s.Accounts.Update(func(all *map[string]account) { (*all)["0"].Orders[0].Number++ })
		return nil
	}, func(s *ledger) int { return s.Count.Get() })

	first, last := build(0), build(steps)
	return roundTrip(b, steps, func(s *ledger) { s.Accounts.Set(first) }, func(s *ledger) error {
		return trial.Expect("that the accounts are right", reflect.DeepEqual(s.Accounts.Get(), last), true)
	})
}

type library struct {
	Pages reducers.List[string]
}

// Large fills a list with pages in ten steps, appends one in each of so many more, and loads it.
func Large(megabytes, steps int) trial.Setup {
	const pageBytes, filling = 1000, 10
	given := megabytes * 1e6 / pageBytes
	pages := make([]string, given+steps)
	for i := range pages {
		pages[i] = trial.Text(pageBytes)
	}
	b := loop(len(pages), func(_ context.Context, s *library) error {
		have, more := s.Pages.Len(), 1
		if have < given {
			more = given / filling
		}
		s.Pages.Append(pages[have : have+more]...)
		return nil
	}, func(s *library) int { return s.Pages.Len() })

	return roundTrip(b, filling+steps, nil, func(s *library) error {
		return trial.Expect("that the pages are right", slices.Equal(s.Pages.Get(), pages), true)
	})
}

// roundTrip times running a new thread on Postgres, and loading it cold.
func roundTrip[S any](b *graph.Builder[S], steps int, input func(*S), check func(*S) error) trial.Setup {
	return compiled(b, Postgres, func(ctx context.Context, lab *trial.Lab, g *graph.Graph[S]) (trial.Sample, error) {
		ids := trial.IDs(1)
		return lab.Time(steps, func() error {
			if _, err := g.Thread(ids[0]).Invoke(ctx, input); err != nil {
				return err
			}
			return reread(ctx, g, ids, func(stored *graph.Snapshot[S]) error { return check(stored.State) })
		})
	})
}

// Long compiles a chain of nodes and runs threads through it, in a store in
// memory so that no commit hides what the graph's size costs.
func Long(nodes, threads int) trial.Setup {
	names := make([]string, nodes)
	for i := range names {
		names[i] = fmt.Sprint("node", i)
	}
	return func(_ context.Context, lab *trial.Lab) (trial.Run, error) {
		return func(ctx context.Context) (trial.Sample, error) {
			return lab.Time(nodes*threads, func() error {
				b := graph.New[counter]("long")
				addChain(b, graph.Start, graph.End, names...)
				g, err := b.Compile(graph.WithCheckpointer(checkpoint.NewMemory()))
				for i := 0; i < threads && err == nil; i++ {
					err = invoke(ctx, g, nil, countIs(nodes))
				}
				return err
			})
		}, nil
	}
}

// Deep runs subgraphs within subgraphs, each of which counts steps and then runs the next.
func Deep(depth, steps int) trial.Setup {
	return func(ctx context.Context, lab *trial.Lab) (trial.Run, error) {
		b := graph.New[counter]("innermost")
		names := trial.IDs(steps)
		addChain(b, graph.Start, graph.End, names...)
		for level := depth - 1; level >= 0; level-- {
			child, err := b.Compile()
			if err != nil {
				return nil, err
			}
			b = graph.New[counter](fmt.Sprint("level", level))
			if level > 0 {
				addChain(b, graph.Start, "child", names...)
			} else {
				b.AddEdge(graph.Start, "child")
			}
			b.AddSubgraph("child", child)
			b.AddEdge("child", graph.End)
		}
		return roundTrip(b, depth*steps, nil, countIs(depth*steps))(ctx, lab)
	}
}

// Streamed takes every kind of event from a thread whose steps each emit tokens and append a page.
func Streamed(steps, tokens int) trial.Setup {
	b := loop(steps, func(ctx context.Context, s *library) error {
		for range tokens {
			graph.Emit(ctx, "token")
		}
		s.Pages.Append("page")
		return nil
	}, func(s *library) int { return s.Pages.Len() })

	return compiled(b, Postgres, func(ctx context.Context, lab *trial.Lab, g *graph.Graph[library]) (trial.Sample, error) {
		return lab.Time(steps, func() error {
			var heard, pages int
			for event, err := range g.Thread(trial.IDs(1)[0]).Stream().Invoke(ctx, nil) {
				if err != nil {
					return err
				}
				switch event := event.(type) {
				case graph.CustomEvent:
					heard++
				case graph.ValuesEvent[library]:
					pages = event.State.Pages.Len()
				}
			}
			return errors.Join(trial.Expect("the number of tokens", heard, steps*tokens), trial.Expect("the number of pages", pages, steps))
		})
	})
}

// Crowd is [Steps] on Postgres, where no thread finishes a step until all have begun one.
func Crowd(threads, steps int) trial.Setup {
	var begun atomic.Int64
	var gate chan struct{}
	b := loop(steps, func(ctx context.Context, s *counter) error {
		if count(s) == 0 && begun.Add(1) == int64(threads) {
			close(gate)
		}
		select {
		case <-gate:
			return increment(ctx, s)
		case <-ctx.Done():
			return ctx.Err()
		}
	}, count)

	return compiled(b, Postgres, func(ctx context.Context, lab *trial.Lab, g *graph.Graph[counter]) (trial.Sample, error) {
		begun.Store(0)
		gate = make(chan struct{})
		return countOnThreads(ctx, lab, g, trial.IDs(threads), steps)
	})
}
