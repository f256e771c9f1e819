package graph_test

import (
	"context"
	"math/big"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers"
)

func TestCompileReportsEveryMistakeAtOnceByName(t *testing.T) {
	stay := func(context.Context, *sheet) (string, error) { return graph.End, nil }
	b := sketch("a", "twice", "twice", graph.End, "")
	b.AddNode("empty", nil)
	b.AddNode("retry", say(""), graph.Retry{})
	b.AddNode("timeout", say(""), graph.Timeout(-1))
	b.AddNode("cache", say(""), graph.Cache[sheet](0, nil))
	b.AddNode("handler", say(""), graph.OnError(func(context.Context, *relay, error) error { return nil }))
	b.AddNode("no handler", say(""), graph.OnError[sheet](nil))
	b.AddNode("goto", say(""), graph.GoesTo("nowhere"))
	b.AddSubgraph("sub", nil)
	graph.AddWorker(b, "worker", func(context.Context, *sheet, chan int) error { return nil })
	b.AddEdge("a", "typo")
	b.AddEdge("ghost", "a")
	b.AddEdge("a", graph.Start)
	b.AddEdge(graph.End, "a")
	b.AddJoin(nil, "a")
	b.AddJoin([]string{"a", "absent"}, "goto")
	b.AddConditionalEdges("a", stay, "a", "undeclared")
	b.AddConditionalEdges("goto", nil)

	g, err := b.Compile(graph.PauseBefore("break"), graph.WithStepLimit(0), graph.WithDurability(9))
	assert.Nil(t, g)
	assert.ErrorIs(t, err, graph.ErrUnknownNode)
	for _, mistake := range []string{
		`graph "test"`, "no entry", `"twice" is added twice`, `"__end__" is reserved`, "node name is empty",
		`"empty" has no function`, `"retry": graph.Retry needs at least one attempt`, `"timeout": its time-out is negative`,
		`"cache": its cache needs a positive TTL`, `"handler": its error handler is for the state graph_test.relay`, `"no handler"`,
		`"goto" leads to unknown node "nowhere"`, `"sub": its subgraph is nil`, `the argument of node "worker"`,
		`unknown node "typo"`, `unknown node "ghost"`, "leads to graph.Start", "leaves graph.End", `into "a" has no sources`,
		`unknown node "absent"`, `unknown node "undeclared"`, `"goto" has no route function`,
		`breakpoint is at unknown node "break"`, "step limit must be positive", "9 is not a durability",
	} {
		assert.ErrorContains(t, err, mistake)
	}
}

func mistakesIn[S any]() error { return errorOf(lone(do(func(*S) {})).Compile()) }

func TestCompileNamesEachFieldThatIsNoChannelOrCannotBeStored(t *testing.T) {
	type secretive struct{ token string } //nolint:unused // its being there is the mistake
	type twin struct{ Twin graph.Value[int] }
	err := mistakesIn[struct {
		twin
		Plain    int
		Pointer  *graph.Value[int]
		hidden   graph.Value[int]
		Skipped  graph.Value[int] `json:"-"`
		Second   graph.Value[int] `json:"Twin"`
		Iface    graph.Value[error]
		Func     reducers.List[func()]
		Private  graph.Value[[]secretive]
		FloatKey graph.Value[map[float64]int]
		Complex  reducers.Map[string, complex128]

		Time graph.Value[time.Time]
		Big  graph.Value[*big.Int]
		Any  graph.Value[any]
	}]()
	require.Error(t, err)
	lines := strings.Split(err.Error(), "\n")
	want := []string{
		"Plain.*not a channel", "Pointer.*not a channel", "hidden.*must be exported", `Skipped.*json:"-"`, `Second.*also named "Twin"`,
		"Iface.*interface", "Func.*no JSON form", "Private.*token.*unexported", "FloatKey.*keys", "Complex.*no JSON form",
	}
	require.Len(t, lines, len(want))
	for i := range want {
		assert.Regexp(t, "state field "+want[i], lines[i])
	}
	assert.ErrorContains(t, mistakesIn[map[string]any](), "must be a struct of channels")
	assert.ErrorContains(t, mistakesIn[*sheet](), "must be a struct of channels")
	assert.NoError(t, mistakesIn[struct{}]())
}

func TestACompiledGraphIgnoresLaterChangesToItsBuilder(t *testing.T) {
	b := lone(say("only"))
	g := compiled(t, b)
	b.AddNode("later", say("later"))
	b.AddEdge("only", "later")
	again, err := g.With(graph.WithStepLimit(5))
	require.NoError(t, err)
	for _, g := range []*graph.Graph[sheet]{g, again} {
		assert.Equal(t, []string{"only"}, succeeds(t)(g.Invoke(t.Context(), nil)).State.Log.Get())
	}
}

func TestMistakesThatOnlyARunCanShow(t *testing.T) {
	undeclared := inSeries(sketch("a", "b"), "a")
	undeclared.AddConditionalEdges("a", func(context.Context, *sheet) (string, error) { return "b", nil }, "a")
	send := func(ctx context.Context, _ *sheet) error { return graph.Target[int]("only").Send(ctx, 1) }
	flood := func(ctx context.Context, _ *sheet) error {
		return graph.Target[struct{}]("only").Send(ctx, make([]struct{}, graph.MaxTasksPerStep+1)...)
	}
	ctx, plain, stored := t.Context(), compiled(t, lone(say("a"))), remembering(t, lone(say("a")))
	for want, err := range map[string]error{
		`"b"; the targets given to AddConditionalEdges are ["a"]`: errorOf(compiled(t, undeclared).Invoke(ctx, nil)),
		`node "only" takes a struct {}, not a int`:                errorOf(compiled(t, lone(send)).Invoke(ctx, nil)),
		"over the limit of 250000":                                errorOf(compiled(t, lone(flood)).Invoke(ctx, nil)),
		"run it on a thread":                                      errorOf(stored.Invoke(ctx, nil)),
		"compile it with graph.WithCheckpointer":                  errorOf(plain.Thread("t").Invoke(ctx, nil)),
		"thread id is empty":                                      errorOf(stored.Thread("").Invoke(ctx, nil)),
		`a breakpoint is at unknown node "typo"`:                  errorOf(stored.Thread("t").Invoke(ctx, nil, graph.PauseAfter("typo"))),
	} {
		assert.ErrorContains(t, err, want)
	}
}

func TestARouteMaySendOnlyToItsTargets(t *testing.T) {
	b := greeting(say("a"))
	b.AddConditionalEdges("a", func(ctx context.Context, _ *sheet) (string, error) { return graph.End, greeter.Send(ctx, "ann") }, "other")
	assert.ErrorContains(t, errorOf(threadOf(t, b).Invoke(t.Context(), nil)), `node "greet", which is not among the targets`)
}
