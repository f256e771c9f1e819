package nodes_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
)

var done = chattest.Say("done")

// noting returns a tool that appends its word to the notes, and counts its runs.
func noting(runs *atomic.Int32) chat.Tool {
	return nodes.StateTool("note", "", func(_ context.Context, s *state, w word) (string, error) {
		runs.Add(1)
		s.Notes.Append(w.Word)
		return "noted " + w.Word, nil
	})
}

func TestCallsRunAtOnceAndAnswerInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wait := chat.NewTool("wait", "", func(_ context.Context, a struct{ Seconds int }) (int, error) {
			<-time.After(time.Duration(a.Seconds) * time.Second)
			return a.Seconds, nil
		})
		start := time.Now()
		s := run(t, agent{Model: chattest.Script(chattest.Call("wait", `{"Seconds":3}`).Call("wait", `{"Seconds":1}`), done), Tools: []chat.Tool{wait}})
		assert.Equal(t, []string{"hi", "", "3", "1", "done"}, texts(s.Messages.Get()))
		assert.Equal(t, 3*time.Second, time.Since(start))
	})
}

func TestAModelsMistakesGoBackToIt(t *testing.T) {
	script := chattest.Script(chattest.Call("whis\x00per", "{}").Call("shout", `{"word":`).Call("shout", `{"word":1}`), done)
	messages := run(t, agent{Model: strict(t, script), Tools: []chat.Tool{shout}}).Messages.Get()
	for i, want := range []string{"the tools are: shout", "one JSON object", "invalid arguments"} {
		assert.Contains(t, messages[2+i].Text, want)
		assert.True(t, messages[2+i].Failed)
	}
}

func TestAFinishedCallIsNotRepeatedAfterASiblingFails(t *testing.T) {
	var notes atomic.Int32
	var keys []string
	flaky := chat.NewTool("flaky", "", func(ctx context.Context, _ struct{}) (string, error) {
		if keys = append(keys, graph.IdempotencyKey(ctx)); len(keys) == 1 {
			return "", errors.New("connection reset")
		}
		return "sent", nil
	})
	a := agent{
		Model: chattest.Script(chattest.Call("flaky", "").Call("note", `{"word":"a"}`), chattest.Call("flaky", ""), done),
		Tools: []chat.Tool{flaky, noting(&notes)},
	}
	store := checkpoint.NewMemory()
	_, err := threadOf(t, store, a).Invoke(t.Context(), saying("hi"))
	require.ErrorContains(t, err, `tool "flaky": connection reset`)

	result, err := threadOf(t, store, a).Continue(t.Context())

	require.NoError(t, err)
	assert.Equal(t, []string{"hi", "", "sent", "noted a", "", "sent", "done"}, texts(result.State.Messages.Get()))
	assert.Equal(t, []string{"a"}, result.State.Notes.Get())
	assert.EqualValues(t, 1, notes.Load())
	assert.Equal(t, keys[0], keys[1], "the same call keeps its key")
	assert.NotEqual(t, keys[1], keys[2], "another call has another")
}

func TestTheSameCallThreeTimesRunningIsALoop(t *testing.T) {
	runs := 0
	find := chat.NewTool("find", "", func(context.Context, struct{ A, B int }) (string, error) { runs++; return "nothing", nil })
	same, reordered, other := chattest.Call("find", `{"A":1,"B":2}`), chattest.Call("find", `{"B":2,"A":1}`), chattest.Call("find", `{"A":0,"B":0}`)
	tools := []chat.Tool{find}

	messages := run(t, agent{Model: chattest.Script(same, reordered, same, done), Tools: tools}).Messages.Get()
	assert.Equal(t, 2, runs)
	assert.Contains(t, messages[6].Text, "stopped as a loop")

	_, err := threadOf(t, checkpoint.NewMemory(), agent{Model: chattest.Script(same, same, same, same), Tools: tools}).Invoke(t.Context(), saying("hi"))
	require.ErrorIs(t, err, nodes.ErrLoop)

	runs = 0
	run(t, agent{Model: chattest.Script(same, same, other, same, same, done), Tools: tools})
	assert.Equal(t, 5, runs, "another call in between breaks the run")
}

func TestAStateToolNeedsItsState(t *testing.T) {
	_, err := noting(nil).Call(t.Context(), chat.ToolCall{Args: chat.ParseArgs(`{"word":"a"}`)})
	require.ErrorContains(t, err, "whose state is *nodes_test.state")
}

func TestTheLastOfSeveralPlansStands(t *testing.T) {
	plans := chattest.Call("write_todos", `{"todos":[{"content":"a","status":"pending"}]}`).
		Call("write_todos", `{"todos":[{"content":"b","status":"completed"}]}`).
		Call("write_todos", `{"todos":[{"content":"c","status":"someday"}]}`)
	todos := nodes.TodoTool(func(s *state) *nodes.Todos { return &s.Plan })
	s := run(t, agent{Model: chattest.Script(plans, done), Tools: []chat.Tool{todos}})
	assert.Equal(t, []nodes.Todo{{Content: "b", Status: "completed"}}, s.Plan.Get())
}
