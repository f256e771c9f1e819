package graph_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
)

func TestParallelQuestionsAreAllReportedAndAnsweredInAnyOrder(t *testing.T) {
	branches := func() *graph.Builder[sheet] {
		return lone(func(ctx context.Context, s *sheet) error {
			return graph.Parallel(ctx, s, strand("x", ask("x")), strand("y", ask("y")), strand("z", ask("z")))
		})
	}
	for name, b := range map[string]*graph.Builder[sheet]{
		"tasks":                  askers("x", "y", "z"),
		"branches":               branches(),
		"tasks in a subgraph":    around(compiled(t, askers("x", "y", "z"))),
		"branches in a subgraph": around(compiled(t, branches())),
	} {
		for _, order := range [][]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
			t.Run(fmt.Sprint(name, order), func(t *testing.T) {
				ok, thread := succeeds(t), threadOf(t, b)
				result := ok(thread.Invoke(t.Context(), nil))
				require.Equal(t, []string{"x", "y", "z"}, questionsOf(t, result))
				asked, left := result.Interrupts, slices.Clone(result.Interrupts)
				for _, i := range order {
					result = ok(thread.Resume(t.Context(), graph.Answers{asked[i].ID: strconv.Itoa(i)}))
					left = slices.DeleteFunc(left, func(q graph.Question) bool { return q.ID == asked[i].ID })
					assert.ElementsMatch(t, left, result.Interrupts, "the others keep their ids, and the answered stay answered")
				}
				assert.Equal(t, []string{"x=0", "y=1", "z=2"}, result.State.Log.Get())
			})
		}
	}
}

func TestAResumedSubgraphKeepsItsFinishedWork(t *testing.T) {
	ok, runs, inner := succeeds(t), new(tally), sketch("before", "beside", "after")
	inner.AddNode("ask", ask("q"))
	inSeries(inner, "before", "ask", "after").AddEdge("before", "beside")
	g := remembering(t, around(compiled(t, around(compiled(t, inner)))), runs.option())
	asked := ok(g.Thread("t").Invoke(t.Context(), nil))
	assert.Equal(t, []string{"sub", "sub"}, asked.Interrupts[0].Path)
	assert.Equal(t, "ask", asked.Interrupts[0].Node)

	restarted, err := g.With()
	require.NoError(t, err)
	assert.Equal(t, []string{"before", "q=a", "beside", "after"}, ok(restarted.Thread("t").Resume(t.Context(), "a")).State.Log.Get())
	assert.Equal(t, map[string]int{"sub": 4, "before": 1, "beside": 1, "ask": 2, "after": 1}, runs.runs)
}

func TestNamingTheHeadWhenResumingIsNotAFork(t *testing.T) {
	ok, runs, b := succeeds(t), new(tally), sketch("work")
	b.AddNode("ask", ask("q"))
	thread := threadOf(t, sideBySide(b, "ask", "work"), runs.option())
	asked := ok(thread.Invoke(t.Context(), nil))
	assert.Equal(t, []string{"q=a", "work"}, ok(thread.Resume(t.Context(), "a", graph.At(asked.ID))).State.Log.Get())
	assert.Equal(t, 1, runs.runs["work"])
	assert.Len(t, pastOf(t, thread), 2)
}

func TestAnAnswerAimedAtAnEarlierCheckpointChangesNothing(t *testing.T) {
	ok, b := succeeds(t), sketch()
	b.AddNode("x", ask("x"))
	b.AddNode("y", ask("y"))
	thread := threadOf(t, inSeries(b, "x", "y"))
	first := ok(thread.Invoke(t.Context(), nil))
	second := ok(thread.Resume(t.Context(), "a"))
	require.ErrorIs(t, errorOf(thread.Resume(t.Context(), "late", graph.At(first.ID))), graph.ErrNoQuestion)
	assert.Equal(t, second.Interrupts, ok(thread.State(t.Context())).Interrupts)
	assert.Equal(t, []string{"x=a", "y=b"}, ok(thread.Resume(t.Context(), "b")).State.Log.Get())
}

func TestAReplayAsksAnAnsweredQuestionAgain(t *testing.T) {
	ok, b := succeeds(t), sketch("first")
	b.AddSubgraph("sub", compiled(t, lone(ask("q"))))
	thread := threadOf(t, inSeries(b, "first", "sub"))
	asked := ok(thread.Invoke(t.Context(), nil))
	ok(thread.Resume(t.Context(), "a"))
	for _, from := range pastOf(t, thread)[:2] {
		assert.Equal(t, []string{"q"}, questionsOf(t, ok(thread.Replay(t.Context(), from.ID))))
		assert.ErrorIs(t, errorOf(thread.Resume(t.Context(), graph.Answers{asked.Interrupts[0].ID: "a"})), graph.ErrNoQuestion)
	}
}

func TestAnUnansweredQuestionWakesItsNodeAtTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ok, thread := succeeds(t), threadOf(t, lone(func(ctx context.Context, s *sheet) error {
			_, err := graph.Interrupt[string](ctx, "q", graph.Deadline(time.Hour))
			if errors.Is(err, graph.ErrDeadline) {
				return say("nobody answered")(ctx, s)
			}
			return err
		}))
		ok(thread.Invoke(t.Context(), nil))
		time.Sleep(time.Hour - time.Second)
		assert.Equal(t, graph.Interrupted, ok(thread.Recover(t.Context())).Status)
		time.Sleep(time.Second)
		assert.Equal(t, []string{"nobody answered"}, ok(thread.Recover(t.Context())).State.Log.Get())
	})
}

func TestANodeThatSwallowsItsInterruptStillPauses(t *testing.T) {
	for name, returned := range map[string]error{"nil": nil, "another error": errBoom} {
		t.Run(name, func(t *testing.T) {
			paid := false
			result := succeeds(t)(threadOf(t, lone(func(ctx context.Context, s *sheet) error {
				_, _ = graph.Interrupt[bool](ctx, "pay?")
				_, _ = graph.Once(ctx, "pay", func(context.Context, string) (bool, error) {
					paid = true
					return true, nil
				})
				s.Log.Append("paid")
				return returned
			})).Invoke(t.Context(), nil))
			assert.Equal(t, graph.Interrupted, result.Status)
			assert.Empty(t, result.State.Log.Get())
			assert.False(t, paid)
		})
	}
}

type signOff struct {
	By      string  `json:"by" jsonschema:"who signs"`
	Verdict string  `json:"verdict" enum:"pay,refuse"`
	Cents   int64   `json:"cents,omitzero"`
	Dates   *[2]int `json:"dates"`
}

func askForSignOff(ctx context.Context, s *sheet) error {
	answer, err := graph.Interrupt[signOff](ctx, "q")
	s.Log.Append(fmt.Sprint(answer.By, " ", answer.Cents))
	return err
}

func TestAQuestionCarriesTheSchemaOfItsAnswer(t *testing.T) {
	type note struct {
		By   string `json:"by" jsonschema:"who signs"`
		Text string `json:"text,omitempty"`
	}
	thread := threadOf(t, lone(func(ctx context.Context, _ *sheet) error { return errorOf(graph.Interrupt[note](ctx, "q")) }))
	assert.JSONEq(t, `{"type":"object","additionalProperties":false,"required":["by"],
		"properties":{"by":{"type":"string","description":"who signs"},"text":{"type":"string"}}}`,
		string(succeeds(t)(thread.Invoke(t.Context(), nil)).Interrupts[0].Schema))
}

func TestAWrongAnswerIsRefusedBeforeAnythingIsSaved(t *testing.T) {
	for name, c := range map[string]struct {
		answer any
		cause  string
	}{
		"nil":             {nil, "want object"},
		"another type":    {"yes", "want object"},
		"a func":          {func() {}, "no JSON form"},
		"broken JSON":     {jsontext.Value(`{"by":`), "EOF"},
		"a missing field": {jsontext.Value(`{"verdict":"pay"}`), `"by" is missing`},
		"an extra field":  {jsontext.Value(`{"by":"d","verdict":"pay","x":1}`), `unknown field "x"`},
		"outside an enum": {signOff{By: "d", Verdict: "maybe"}, `"maybe"`},
		"a fraction":      {jsontext.Value(`{"by":"d","verdict":"pay","cents":1.5}`), "cents"},
		"past 64 bits":    {jsontext.Value(`{"by":"d","verdict":"pay","cents":99999999999999999999}`), "cents"},
		"a short array":   {jsontext.Value(`{"by":"d","verdict":"pay","dates":[1]}`), "dates"},
	} {
		t.Run(name, func(t *testing.T) {
			g := remembering(t, lone(askForSignOff))
			succeeds(t)(g.Thread("t").Invoke(t.Context(), nil))
			before, err := checkpoint.Export(t.Context(), g.Checkpointer(), "t")
			require.NoError(t, err)

			_, err = g.Thread("t").Resume(t.Context(), c.answer)
			require.ErrorIs(t, err, graph.ErrInvalidAnswer)
			assert.ErrorContains(t, err, c.cause)
			after, err := checkpoint.Export(t.Context(), g.Checkpointer(), "t")
			require.NoError(t, err)
			assert.Equal(t, before.Records, after.Records)
			assert.Equal(t, graph.Interrupted, after.Thread.Status)
		})
	}
}

func TestAnAnswerIsAnyValueWhoseJSONFits(t *testing.T) {
	for _, answer := range []any{
		signOff{By: "d", Verdict: "pay", Cents: math.MaxInt64},
		&signOff{By: "d", Verdict: "pay", Cents: math.MaxInt64},
		jsontext.Value(` { "verdict": "pay", "by": "d", "cents": 9223372036854775807 } `),
	} {
		t.Run(fmt.Sprintf("%T", answer), func(t *testing.T) {
			ok, thread := succeeds(t), threadOf(t, lone(askForSignOff))
			ok(thread.Invoke(t.Context(), nil))
			assert.Equal(t, []string{"d 9223372036854775807"}, ok(thread.Resume(t.Context(), answer)).State.Log.Get())
		})
	}
}

func TestAnAnswerThatOnlyItsTypeCanRefuseIsAskedForAgain(t *testing.T) {
	ok, thread := succeeds(t), threadOf(t, lone(func(ctx context.Context, s *sheet) error {
		address, err := graph.Interrupt[netip.Addr](ctx, "where?")
		s.Last.Set(address.String())
		return err
	}))
	ok(thread.Invoke(t.Context(), nil))
	again := ok(thread.Resume(t.Context(), "nowhere"))
	require.Len(t, again.Interrupts, 1)
	assert.Contains(t, again.Interrupts[0].Reason, "nowhere")
	assert.Equal(t, "192.0.2.1", ok(thread.Resume(t.Context(), "192.0.2.1")).State.Last.Get())
}

func TestAnAnswerHoldsOnlyForTheQuestionThatWasShown(t *testing.T) {
	question := "pay $10?"
	ok, thread := succeeds(t), threadOf(t, lone(func(ctx context.Context, s *sheet) error { return ask(question)(ctx, s) }))
	first := ok(thread.Invoke(t.Context(), nil))
	question = "pay $9000?"
	second := ok(thread.Resume(t.Context(), "yes"))
	require.Equal(t, []string{"pay $9000?"}, questionsOf(t, second))
	assert.NotEqual(t, first.Interrupts[0].ID, second.Interrupts[0].ID)
	assert.Contains(t, second.Interrupts[0].Reason, "other than what was shown")
	assert.Equal(t, []string{"pay $9000?=no"}, ok(thread.Resume(t.Context(), "no")).State.Log.Get())
}

func TestANodeCanAskInALoopUntilItLikesTheAnswer(t *testing.T) {
	ok, thread := succeeds(t), threadOf(t, lone(func(ctx context.Context, s *sheet) error {
		for {
			age, err := graph.Interrupt[int](ctx, "age?")
			if err != nil || age > 0 {
				s.N.Set(age)
				return err
			}
		}
	}))
	ok(thread.Invoke(t.Context(), nil))
	for _, age := range []int{0, -1} {
		require.Equal(t, graph.Interrupted, ok(thread.Resume(t.Context(), age)).Status)
	}
	assert.Equal(t, 30, ok(thread.Resume(t.Context(), 30)).State.N.Get())
}

func TestARouteCanAsk(t *testing.T) {
	ok, b := succeeds(t), inSeries(sketch("a", "b"), "a")
	b.AddConditionalEdges("a", func(ctx context.Context, _ *sheet) (string, error) { return graph.Interrupt[string](ctx, "next?") }, "b")
	thread := threadOf(t, b)
	ok(thread.Invoke(t.Context(), nil))
	assert.Equal(t, []string{"a", "b"}, ok(thread.Resume(t.Context(), "b")).State.Log.Get())
}

func TestPausingNeedsACheckpointer(t *testing.T) {
	assert.ErrorIs(t, errorOf(compiled(t, lone(ask("q"))).Invoke(t.Context(), nil)), graph.ErrNoCheckpointer)
	assert.ErrorIs(t, errorOf(compiled(t, lone(say("a"))).Invoke(t.Context(), nil, graph.PauseBefore("only"))), graph.ErrNoCheckpointer)
}
