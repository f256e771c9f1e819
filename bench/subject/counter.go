package subject

import (
	"context"
	"errors"

	"github.com/superstep-go/superstep/bench/trial"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers"
)

type counter struct {
	Count reducers.Sum[int]
}

func increment(_ context.Context, s *counter) error {
	s.Count.Add(1)
	return nil
}

func countIs(want int) func(*counter) error {
	return func(s *counter) error { return trial.Expect("the count", s.Count.Get(), want) }
}

// loop runs node until count reaches steps.
func loop[S any](steps int, node graph.Node[S], count func(*S) int) *graph.Builder[S] {
	b := graph.New[S]("loop")
	b.AddNode("add", node)
	b.AddEdge(graph.Start, "add")
	b.AddConditionalEdges("add", func(_ context.Context, s *S) (string, error) {
		if count(s) < steps {
			return "add", nil
		}
		return graph.End, nil
	}, "add", graph.End)
	return b
}

func count(s *counter) int { return s.Count.Get() }

// Loop is W1: calls of a graph that counts to steps, with no checkpointer.
func Loop(steps, calls int) trial.Setup {
	check := countIs(steps)
	return compiled(loop(steps, increment, count), nil, func(ctx context.Context, lab *trial.Lab, g *graph.Graph[counter]) (trial.Sample, error) {
		return lab.Repeat(calls, steps, func() error { return invoke(ctx, g, nil, check) })
	})
}

// Chain is W2: calls of a chain of three nodes, with no checkpointer.
func Chain(calls int) trial.Setup {
	b := graph.New[counter]("chain")
	addChain(b, graph.Start, graph.End, "a", "b", "c")
	input, check := func(s *counter) { s.Count.Add(1) }, countIs(4)
	return compiled(b, nil, func(ctx context.Context, lab *trial.Lab, g *graph.Graph[counter]) (trial.Sample, error) {
		return lab.Repeat(calls, 1, func() error { return invoke(ctx, g, input, check) })
	})
}

// addChain leads from one node to another through new ones that each add 1.
func addChain(b *graph.Builder[counter], from, to string, nodes ...string) {
	for _, node := range nodes {
		b.AddNode(node, increment)
		b.AddEdge(from, node)
		from = node
	}
	b.AddEdge(from, to)
}

// Steps is W4 and W5: new threads that all count to steps at the same time.
func Steps(store Store, threads, steps int) trial.Setup {
	return compiled(loop(steps, increment, count), store, func(ctx context.Context, lab *trial.Lab, g *graph.Graph[counter]) (trial.Sample, error) {
		return countOnThreads(ctx, lab, g, trial.IDs(threads), steps)
	})
}

func countOnThreads(ctx context.Context, lab *trial.Lab, g *graph.Graph[counter], ids []string, steps int) (trial.Sample, error) {
	sample, err := lab.Time(len(ids)*steps, func() error {
		return trial.Together(ctx, ids, func(ctx context.Context, id string) error {
			result, err := g.Thread(id).Invoke(ctx, nil)
			if err != nil {
				return err
			}
			return countIs(steps)(result.State)
		})
	})
	if err != nil {
		return sample, err
	}
	return sample, reread(ctx, g, ids, func(stored *graph.Snapshot[counter]) error {
		return errors.Join(countIs(steps)(stored.State), trial.Expect("the stored step", stored.Step, steps))
	})
}

type laden struct {
	Count reducers.Sum[int]
	Cargo graph.Value[string]

	A, B, C, D, E, F, G, H, I, J, K, L, M, N, O, P, Q, R, S, T, U, V, W, X, Y, Z, AA, AB graph.Value[int]
}

func (s *laden) load(cargo string) {
	s.Cargo.Set(cargo)
	for i, channel := range []*graph.Value[int]{
		&s.A, &s.B, &s.C, &s.D, &s.E, &s.F, &s.G, &s.H, &s.I, &s.J, &s.K, &s.L, &s.M, &s.N,
		&s.O, &s.P, &s.Q, &s.R, &s.S, &s.T, &s.U, &s.V, &s.W, &s.X, &s.Y, &s.Z, &s.AA, &s.AB,
	} {
		channel.Set(i + 1)
	}
}

// Laden is W8: [Steps] on a thread of 30 channels, one of which already holds so many bytes.
func Laden(steps, bytes int) trial.Setup {
	b := loop(steps, func(_ context.Context, s *laden) error {
		s.Count.Add(1)
		return nil
	}, func(s *laden) int { return s.Count.Get() })

	return compiled(b, Postgres, func(ctx context.Context, lab *trial.Lab, g *graph.Graph[laden]) (trial.Sample, error) {
		ids, cargo := trial.IDs(1), trial.Text(bytes)
		thread := g.Thread(ids[0])
		if _, err := thread.Invoke(ctx, func(s *laden) { s.load(cargo) }, graph.GoingTo(graph.End)); err != nil {
			return trial.Sample{}, err
		}
		sample, err := lab.Time(steps, func() error {
			_, err := thread.Invoke(ctx, nil)
			return err
		})
		if err != nil {
			return sample, err
		}
		return sample, reread(ctx, g, ids, func(stored *graph.Snapshot[laden]) error {
			return errors.Join(
				trial.Expect("the count", stored.State.Count.Get(), steps),
				trial.Expect("the stored step", stored.Step, steps+1),
				trial.Expect("that the cargo is intact", stored.State.Cargo.Get() == cargo, true))
		})
	})
}
