package nodes_test

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
)

func TestEachCallIsDecidedOnItsOwnInAnyOrder(t *testing.T) {
	var runs atomic.Int32
	calls := chattest.Call("note", `{"word":"a"}`).Call("note", `{"word":"b"}`).Call("note", `{"word":"c"}`).Call("note", `{"word":"free"}`)
	a := agent{
		Model: chattest.Script(calls, done),
		Tools: []chat.Tool{nodes.ApproveIf(noting(&runs), func(w word) bool { return w.Word != "free" })},
	}
	store := checkpoint.NewMemory()
	result, err := threadOf(t, store, a).Invoke(t.Context(), saying("hi"))
	require.NoError(t, err)
	questions := result.Interrupts
	require.Len(t, questions, 3)
	assert.EqualValues(t, 1, runs.Load())

	for _, answer := range []graph.Answers{
		{questions[2].ID: nodes.Edited(nodes.Action{Name: "note", Args: jsontext.Value(`{"word":"C"}`)})},
		{questions[0].ID: nodes.Approved()},
		{questions[1].ID: nodes.Rejected("not today")},
	} {
		result, err = threadOf(t, store, a).Resume(t.Context(), answer)
		require.NoError(t, err)
	}

	assert.Equal(t, []string{
		"hi", "", "noted a", "Error: a person rejected this call, so it was not run: not today",
		"noted C\n(A person changed the arguments to {\"word\":\"C\"}.)", "noted free", "done",
	}, texts(result.State.Messages.Get()))
	assert.Equal(t, []string{"a", "C", "free"}, result.State.Notes.Get())
	assert.EqualValues(t, 3, runs.Load())
}

func TestApprovalHasLangChainsShapesAndOutlastsBadAnswers(t *testing.T) {
	var runs atomic.Int32
	note := noting(&runs)
	thread := threadOf(t, checkpoint.NewMemory(), agent{
		Model: chattest.Script(chattest.Call("note", `{"word":"a"}`), done), Tools: []chat.Tool{nodes.Approve(note)},
	})
	result, err := thread.Invoke(t.Context(), saying("hi"))
	require.NoError(t, err)
	assert.JSONEq(t, `{
		"action_requests": [{"name": "note", "args": {"word": "a"}, "description": "The tool note needs approval."}],
		"review_configs": [{"action_name": "note", "allowed_decisions": ["approve", "edit", "reject"], "args_schema": `+string(note.Schema)+`}]
	}`, string(result.Interrupts[0].Value))

	for _, answer := range []string{`true`, `{"decisions":[{"type":"yes"}]}`} {
		_, err = thread.Resume(t.Context(), jsontext.Value(answer))
		require.ErrorIs(t, err, graph.ErrInvalidAnswer, answer)
	}
	for answer, want := range map[string]string{
		`{"decisions":[]}`:                "one decision",
		`{"decisions":[{"type":"edit"}]}`: "needs an edited_action",
		`{"decisions":[{"type":"edit","edited_action":{"name":"other","args":{}}}]}`:        "same tool",
		`{"decisions":[{"type":"approve","edited_action":{"name":"note","args":{}}}]}`:      "of type edit",
		`{"decisions":[{"type":"edit","edited_action":{"name":"note","args":{"word":3}}}]}`: "edited arguments are invalid",
		`{"decisions":[{"type":"respond","message":"noted"}]}`:                              "is not allowed",
	} {
		result, err = thread.Resume(t.Context(), jsontext.Value(answer))
		require.NoError(t, err)
		assert.Contains(t, string(result.Interrupts[0].Value), want)
	}
	assert.Zero(t, runs.Load())

	result, err = thread.Resume(t.Context(), jsontext.Value(`{"decisions":[{"type":"approve"}]}`))
	require.NoError(t, err)
	assert.Equal(t, []string{"a"}, result.State.Notes.Get())
}

func TestACallThatNobodyApprovesInTimeIsNotRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const twoDays = 48 * time.Hour
		var runs atomic.Int32
		calls := chattest.Call("note", `{"word":"early"}`).Call("note", `{"word":"late"}`).Call("note", `{"word":"free"}`)
		note := nodes.ApproveIf(noting(&runs), func(w word) bool { return w.Word != "free" }, graph.Deadline(twoDays))
		thread := threadOf(t, checkpoint.NewMemory(), agent{Model: chattest.Script(calls, done), Tools: []chat.Tool{note}})
		due := time.Now().Add(twoDays)
		result, err := thread.Invoke(t.Context(), saying("hi"))
		require.NoError(t, err)
		questions := result.Interrupts
		require.Len(t, questions, 2)

		time.Sleep(twoDays / 2)
		result, err = thread.Resume(t.Context(), graph.Answers{questions[0].ID: nodes.Approved()})
		require.NoError(t, err)
		assert.WithinDuration(t, due, result.WakeAt, 0, "the other call's deadline has not moved")

		time.Sleep(twoDays / 2)
		_, err = thread.Resume(t.Context(), nodes.Approved())
		require.ErrorIs(t, err, graph.ErrDeadline)
		result, err = thread.Recover(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []string{
			"hi", "", "noted early", "Error: nobody approved this call in time, so it was not run", "noted free", "done",
		}, texts(result.State.Messages.Get()))
		assert.EqualValues(t, 2, runs.Load())
	})
}

func TestApprovalFailsClosed(t *testing.T) {
	call := chat.ToolCall{Name: "shout", Args: chat.ParseArgs(`{"word":"a"}`)}
	for name, tool := range map[string]chat.Tool{
		"outside a graph":          nodes.Approve(shout),
		"the wrong argument type":  nodes.ApproveIf(shout, func(a struct{ Cents int }) bool { return a.Cents > 0 }),
		"a second, looser setting": nodes.ApproveIf(nodes.Approve(shout), func(word) bool { return false }),
	} {
		_, err := tool.Call(t.Context(), call)
		assert.ErrorIs(t, err, chat.ErrNotApproved, name)
	}

	g, err := agent{Name: "a", Model: chattest.Script(chattest.Call("shout", `{"word":"a"}`)), Tools: []chat.Tool{nodes.Approve(shout)}}.Compile()
	require.NoError(t, err)
	_, err = g.Invoke(t.Context(), saying("hi"))
	require.ErrorIs(t, err, graph.ErrNoCheckpointer)
}

func TestAToolSetsItsDecisionsAndAPersonMayRespondForIt(t *testing.T) {
	var runs atomic.Int32
	note := nodes.AllowDecisions(nodes.Approve(noting(&runs)), nodes.DecisionRespond, nodes.DecisionReject)
	thread := threadOf(t, checkpoint.NewMemory(), agent{Model: chattest.Script(chattest.Call("note", `{"word":"a"}`), done), Tools: []chat.Tool{note}})
	_, err := thread.Invoke(t.Context(), saying("hi"))
	require.NoError(t, err)

	for _, refused := range []nodes.ApprovalResponse{nodes.Approved(), nodes.Responded(" ")} {
		result, err := thread.Resume(t.Context(), refused)
		require.NoError(t, err)
		var request nodes.ApprovalRequest
		require.NoError(t, result.Interrupts[0].Decode(&request))
		assert.Equal(t, []string{"respond", "reject"}, request.Reviews[0].AllowedDecisions)
		assert.ErrorContains(t, request.Check(refused), "respon")
	}

	result, err := thread.Resume(t.Context(), nodes.Responded("I wrote it down."))
	require.NoError(t, err)
	assert.Equal(t, []string{"hi", "", "I wrote it down.", "done"}, texts(result.State.Messages.Get()))
	assert.False(t, result.State.Messages.Get()[2].Failed)
	assert.Zero(t, runs.Load())
}

func TestDecisionsAreCheckedAtCompile(t *testing.T) {
	for want, tool := range map[string]chat.Tool{
		"never asks":     nodes.AllowDecisions(shout, nodes.DecisionApprove),
		"there are only": nodes.AllowDecisions(nodes.Approve(shout), "accept"),
	} {
		_, err := agent{Name: "a", Model: chattest.Script(), Tools: []chat.Tool{tool}}.Compile()
		assert.ErrorContains(t, err, want)
	}
}
