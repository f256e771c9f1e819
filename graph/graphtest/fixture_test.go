package graphtest_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers"
)

type state struct {
	N     graph.Value[int]          `json:"n"`
	Log   reducers.List[string]     `json:"log"`
	Marks reducers.Map[string, int] `json:"marks"`
	Total reducers.Sum[int]         `json:"total"`
}

type node = graph.Node[state]

// line builds a graph that runs its nodes in a row. They come as a name, a
// node, and any options.
func line(t testing.TB, parts ...any) *graph.Graph[state] {
	t.Helper()
	b, last := graph.New[state]("line"), graph.Start
	for i := 0; i < len(parts); {
		name, run := parts[i].(string), parts[i+1].(node)
		var options []graph.NodeOption
		for i += 2; i < len(parts); i++ {
			option, ok := parts[i].(graph.NodeOption)
			if !ok {
				break
			}
			options = append(options, option)
		}
		b.AddNode(name, run, options...)
		b.AddEdge(last, name)
		last = name
	}
	g, err := b.Compile(graph.WithCheckpointer(checkpoint.NewMemory()))
	require.NoError(t, err)
	return g
}

func says(text string) node {
	return func(_ context.Context, s *state) error {
		s.Log.Append(text)
		return nil
	}
}

func asks(question string, options ...graph.InterruptOption) node {
	return func(ctx context.Context, s *state) error {
		answer, err := graph.Interrupt[string](ctx, question, options...)
		s.Log.Append(answer)
		return err
	}
}

// calls writes the result of a side effect.
func calls(name string, service func() (string, error)) node {
	return func(ctx context.Context, s *state) error {
		result, err := graph.Once(ctx, name, func(context.Context, string) (string, error) { return service() })
		if err != nil {
			return fmt.Errorf("calling %s: %w", name, err)
		}
		s.Log.Append(result)
		return nil
	}
}

func gives(result string) func() (string, error) {
	return func() (string, error) { return result, nil }
}

// forbidden is a service that a replay must not reach.
func forbidden(t testing.TB) func() (string, error) {
	return func() (string, error) {
		t.Error("a side effect was repeated")
		return "", nil
	}
}

// record invokes thread "t", gives it answers, and exports it, however that went.
func record[S any](t testing.TB, g *graph.Graph[S], answers ...any) *checkpoint.Dump {
	t.Helper()
	_, _ = g.Thread("t").Invoke(t.Context(), nil)
	for _, answer := range answers {
		_, err := g.Thread("t").Resume(t.Context(), answer)
		require.NoError(t, err)
	}
	return export(t, g)
}

func export[S any](t testing.TB, g *graph.Graph[S]) *checkpoint.Dump {
	t.Helper()
	d, err := checkpoint.Export(t.Context(), g.Checkpointer(), "t")
	require.NoError(t, err)
	return d
}

// A spy takes the failures of a check that is meant to fail.
type spy struct {
	testing.TB
	failures []string
}

func (s *spy) Errorf(format string, args ...any) {
	s.failures = append(s.failures, fmt.Sprintf(format, args...))
}

func (s *spy) Fatalf(format string, args ...any) {
	s.Errorf(format, args...)
	runtime.Goexit()
}

func (*spy) Logf(string, ...any) {}

func (s *spy) Fatal(args ...any) { s.Fatalf("%s", fmt.Sprint(args...)) }

// failures returns all that check reports.
func failures(t *testing.T, check func(testing.TB)) string {
	s, done := &spy{TB: t}, make(chan struct{})
	go func() {
		defer close(done)
		check(s)
	}()
	<-done
	return strings.Join(s.failures, "\n")
}
