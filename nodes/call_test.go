package nodes_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
)

func TestAFinishedCallStandsWhateverADeployDoesToItsTool(t *testing.T) {
	var runs atomic.Int32
	note := noting(&runs)
	for name, versions := range map[string][2][]chat.Tool{
		"approval is added":   {{note}, {nodes.Approve(note)}},
		"approval is removed": {{nodes.Approve(note)}, {note}},
		"it becomes pure":     {{note}, {note.AsPure()}},
		"it is removed":       {{nodes.Approve(note)}, nil},
		"its question is new": {{nodes.Approve(note)}, {nodes.AllowDecisions(nodes.Approve(note), nodes.DecisionReject)}},
	} {
		runs.Store(0)
		store := checkpoint.NewMemory()
		deploy := func(version int) *graph.Thread[state] {
			model := chattest.Turns(chattest.Call("note", `{"word":"a"}`).Call("shout", `{"word":"b"}`), done)
			return threadOf(t, store, agent{Model: model, Tools: append(versions[version], nodes.Approve(shout))})
		}
		result, err := deploy(0).Invoke(t.Context(), saying("hi"))
		if err == nil && len(result.Interrupts) == 2 {
			_, err = deploy(0).Resume(t.Context(), graph.Answers{result.Interrupts[0].ID: nodes.Approved()})
		}
		require.NoError(t, err, name)

		result, err = deploy(1).Resume(t.Context(), nodes.Approved())

		require.NoError(t, err, name)
		assert.Equal(t, []string{"hi", "", "noted a", "B", "done"}, texts(result.State.Messages.Get()), name)
		assert.Equal(t, []string{"a"}, result.State.Notes.Get(), name)
		assert.EqualValues(t, 1, runs.Load(), name)
	}
}

func TestAFailedCallKeepsItsKeyWhenApprovalIsAdded(t *testing.T) {
	var keys []string
	flaky := chat.NewTool("flaky", "", func(ctx context.Context, _ struct{}) (string, error) {
		if keys = append(keys, graph.IdempotencyKey(ctx)); len(keys) == 1 {
			return "", errors.New("timed out")
		}
		return "sent", nil
	})
	store, model := checkpoint.NewMemory(), chattest.Turns(chattest.Call("flaky", ""), done)
	_, err := threadOf(t, store, agent{Model: model, Tools: []chat.Tool{flaky}}).Invoke(t.Context(), saying("hi"))
	require.Error(t, err)

	guarded := threadOf(t, store, agent{Model: model, Tools: []chat.Tool{nodes.Approve(flaky)}})
	_, err = guarded.Continue(t.Context())
	require.NoError(t, err)
	_, err = guarded.Resume(t.Context(), nodes.Approved())

	require.NoError(t, err)
	assert.Equal(t, []string{keys[0], keys[0]}, keys)
}

func TestARejectionHoldsAfterApprovalIsRemoved(t *testing.T) {
	var runs atomic.Int32
	store, model := checkpoint.NewMemory(), chattest.Turns(chattest.Call("note", `{"word":"a"}`), done)
	_, err := threadOf(t, store, agent{Model: model, Tools: []chat.Tool{nodes.Approve(noting(&runs))}}).Invoke(t.Context(), saying("hi"))
	require.NoError(t, err)
	_, err = threadOf(t, store, agent{Model: model, Tools: []chat.Tool{noting(&runs)}}).Resume(t.Context(), nodes.Rejected(""))
	require.NoError(t, err)
	assert.Zero(t, runs.Load())
}

// nestedThread is threadOf for an agent that is so many subgraphs deep.
func nestedThread(t *testing.T, store checkpoint.Store, a agent, depth int) *graph.Thread[state] {
	t.Helper()
	a.Name = "agent"
	g, err := a.Compile()
	for level := range depth {
		require.NoError(t, err)
		b := graph.New[state](fmt.Sprint("level ", level))
		b.AddSubgraph("inner", g)
		b.AddEdge(graph.Start, "inner")
		g, err = b.Compile()
	}
	require.NoError(t, err)
	g, err = g.With(graph.WithCheckpointer(store))
	require.NoError(t, err)
	return g.Thread("t")
}

func TestTypingInsteadOfApprovingTellsTheModelWhatHappened(t *testing.T) {
	for n := range 6 {
		depth, option := n/2, []graph.InvokeOption{graph.Supersede(), graph.DiscardPending()}[n%2]
		var runs, looks atomic.Int32
		look := chat.NewTool("look", "", func(context.Context, struct{}) (string, error) { looks.Add(1); return "seen", nil }).AsPure()
		script := chattest.Script(
			chattest.Call("note", `{"word":"a"}`),
			chattest.Call("note", `{"word":"b"}`).Call("shout", `{"word":"c"}`).Call("shout", `{"word":"d"}`).Call("look", ""), done)
		thread := nestedThread(t, checkpoint.NewMemory(), agent{Model: strict(t, script), Tools: []chat.Tool{noting(&runs), nodes.Approve(shout), look}}, depth)
		result, err := thread.Invoke(t.Context(), saying("hi"))
		require.NoError(t, err)
		_, err = thread.Resume(t.Context(), graph.Answers{result.Interrupts[1].ID: nodes.Rejected("too loud")})
		require.NoError(t, err)
		looked := looks.Load()

		result, err = thread.Invoke(t.Context(), saying("wait"), option)

		require.NoError(t, err, depth)
		assert.Equal(t, []string{
			"hi", "", "noted a", "", "noted b",
			"Error: nobody had approved this call when the conversation went on, so it did not run",
			"Error: a person rejected this call, so it was not run: too loud",
			"Error: this call was dropped when the conversation went on; make it again if you need its result",
			"wait", "done",
		}, texts(result.State.Messages.Get()), depth)
		assert.Equal(t, []string{"a", "b"}, result.State.Notes.Get(), depth)
		assert.EqualValues(t, 2, runs.Load(), depth)
		assert.Equal(t, looked, looks.Load(), depth)
	}
}

func TestPartialTextIsKeptAtAnyDepth(t *testing.T) {
	stalls := chat.NewModel("stalls", func(ctx context.Context, req chat.Request) (chat.Message, error) {
		if len(req.Messages) == 1 {
			return chattest.Call("shout", `{"word":"a"}`).Reply, nil
		}
		req.Stream(chat.Delta{Text: "So far"})
		<-ctx.Done()
		return chat.Assistant("So far"), ctx.Err()
	})
	for depth := range 3 {
		store := checkpoint.NewMemory()
		ctx, cancel := context.WithCancel(t.Context())
		var last error
		for _, err := range nestedThread(t, store, agent{Model: stalls, Tools: []chat.Tool{shout}}, depth).Stream(graph.Custom).Invoke(ctx, saying("hi")) {
			cancel()
			last = err
		}
		cancel()
		require.ErrorIs(t, last, context.Canceled)

		next := agent{Model: strict(t, chattest.Script(done)), Tools: []chat.Tool{shout}}
		result, err := nestedThread(t, store, next, depth).Invoke(t.Context(), saying("stop"), graph.Supersede())

		require.NoError(t, err, depth)
		assert.Equal(t, []string{"hi", "", "A", "So far", "stop", "done"}, texts(result.State.Messages.Get()), depth)
	}
}

func TestASubAgentIsPrivateAndGetsItsCallersStepLimit(t *testing.T) {
	calls := 0
	helper := asTool(t, agent{Name: "helper", Model: obedient(&calls), Tools: []chat.Tool{shout}, BeforeModel: []nodes.BeforeModel[state]{nodes.MaxTurns[state](120)}})
	thread := nestedThread(t, checkpoint.NewMemory(), agent{Model: chattest.Script(delegating("helper"), done), Tools: []chat.Tool{helper}}, 1)
	private := map[string]bool{}
	for event, err := range thread.Stream(graph.Updates).Invoke(t.Context(), saying("hi"), graph.WithStepLimit(1000)) {
		require.NoError(t, err)
		private[event.Where().Graph] = event.Where().Private
	}
	assert.Equal(t, map[string]bool{"level 0": false, "agent": false, "helper": true}, private)
	assert.Equal(t, 120, calls)
}

func TestAReplyIsNoEffect(t *testing.T) {
	review := func(ctx context.Context, _ *state, _ *chat.Message) error {
		_, err := graph.Interrupt[bool](ctx, "Send?")
		return err
	}
	thread := threadOf(t, checkpoint.NewMemory(), agent{Model: chattest.Turns(done), AfterModel: []nodes.AfterModel[state]{review}})
	_, err := thread.Invoke(t.Context(), saying("hi"))
	require.NoError(t, err)
	_, err = thread.Update(t.Context(), saying("one more thing"))
	assert.NoError(t, err)
}

func TestTheModelReadsWhatADroppedSubAgentHadDone(t *testing.T) {
	var runs atomic.Int32
	helper := asTool(t, agent{Name: "helper", Tools: []chat.Tool{noting(&runs), nodes.Approve(shout)}, Model: chattest.Turns(
		costing(chattest.Call("note", `{"word":"secret"}`).Call("shout", `{"word":"b"}`), 5))})
	script := chattest.Script(delegating("helper"), done)
	thread := threadOf(t, checkpoint.NewMemory(), agent{Model: script, Tools: []chat.Tool{helper}})
	_, err := thread.Invoke(t.Context(), saying("hi"))
	require.NoError(t, err)

	result, err := thread.Invoke(t.Context(), saying("wait"), graph.Supersede())

	require.NoError(t, err)
	read := script.Requests()[1].Messages[2].Text
	assert.Contains(t, read, `It called note with {"word":"secret"}, which gave: "noted secret"`)
	assert.Regexp(t, `It called shout .* did not run`, read)
	assert.NotContains(t, fmt.Sprint(texts(result.State.Messages.Get())), "secret")
	assert.Equal(t, dollars(5), result.State.Messages.Usage())
	assert.EqualValues(t, 1, runs.Load())
}

func TestACallThatNeverBeganIsReportedAsNotRun(t *testing.T) {
	script := chattest.Script(chattest.Call("shout", `{"word":"a"}`), done)
	thread := threadOf(t, checkpoint.NewMemory(), agent{Model: script, Tools: []chat.Tool{shout}})
	_, err := thread.Invoke(t.Context(), saying("hi"), graph.PauseBefore("tools"))
	require.NoError(t, err)
	_, err = thread.Invoke(t.Context(), saying("wait"), graph.Supersede())
	require.NoError(t, err)
	assert.Contains(t, script.Requests()[1].Messages[2].Text, "did not run")
}
