package nodes_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
)

func TestAnAgentAsAToolHasAFreshContextAndPausesItsCaller(t *testing.T) {
	inner := chattest.Script(chattest.Call("shout", `{"word":"a"}`), chattest.Say("It is A."))
	crier, err := nodes.Agent[chat.Conversation]{Name: "crier", Model: inner, Tools: []chat.Tool{nodes.Approve(shout)}}.Compile()
	require.NoError(t, err)
	a := agent{Model: chattest.Script(chattest.Call("crier", `{"task":"Shout a."}`), done), Tools: []chat.Tool{nodes.AgentTool(crier, "")}}
	store := checkpoint.NewMemory()
	result, err := threadOf(t, store, a).Invoke(t.Context(), saying("hi"))
	require.NoError(t, err)
	require.Len(t, result.Interrupts, 1)

	result, err = threadOf(t, store, a).Resume(t.Context(), nodes.Approved())

	require.NoError(t, err)
	assert.Equal(t, []string{"hi", "", "It is A.", "done"}, texts(result.State.Messages.Get()))
	require.Len(t, inner.Requests(), 2)
	assert.Equal(t, []string{"Shout a.", "", "A"}, texts(inner.Requests()[1].Messages))
}

func TestAnAgentAsAToolInheritsTheStepLimit(t *testing.T) {
	inner := chattest.Script(chattest.Call("shout", `{"word":"a"}`), chattest.Call("shout", `{"word":"b"}`), done)
	crier, err := agent{Name: "crier", Model: inner, Tools: []chat.Tool{shout}}.Compile()
	require.NoError(t, err)
	a := agent{Model: chattest.Script(chattest.Call("crier", `{"task":""}`), done), Tools: []chat.Tool{nodes.AgentTool(crier, "")}}

	_, err = threadOf(t, checkpoint.NewMemory(), a).Invoke(t.Context(), saying("hi"), graph.WithStepLimit(3))

	require.ErrorIs(t, err, graph.ErrStepLimit)
	assert.Len(t, inner.Requests(), 2)
}

func TestAHandOffPassesTheConversationToOneAgent(t *testing.T) {
	b := graph.New[state]("desk")
	add := func(a agent, options ...graph.NodeOption) {
		g, err := a.Compile()
		require.NoError(t, err)
		b.AddSubgraph(a.Name, g, options...)
	}
	add(agent{
		Name: "triage",
		Model: chattest.Script(
			chattest.Call("hand_off_to_billing", "").Call("hand_off_to_baggage", ""),
			chattest.Call("hand_off_to_billing", "").Call("shout", `{"word":"a"}`)),
		Tools: []chat.Tool{nodes.HandOff[state]("billing", ""), nodes.HandOff[state]("baggage", ""), shout},
	}, graph.GoesTo("billing", "baggage"))
	add(agent{Name: "billing", Model: strict(t, chattest.Script(chattest.Say("Billing here.")))})
	add(agent{Name: "baggage", Model: chattest.Script()})
	b.AddEdge(graph.Start, "triage")
	g, err := b.Compile(graph.WithCheckpointer(checkpoint.NewMemory()))
	require.NoError(t, err)

	result, err := g.Thread("t").Invoke(t.Context(), saying("hi"))

	require.NoError(t, err)
	messages := result.State.Messages.Get()
	assert.Contains(t, messages[2].Text, "choose one")
	assert.Equal(t, []string{"Handed off to billing.", "A", "Billing here."}, texts(messages[5:]))
	assert.Equal(t, "billing", messages[7].Name)
}
