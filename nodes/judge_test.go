package nodes_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
)

func judge(model chat.Model) nodes.Judge {
	return nodes.Judge{
		Model:      model,
		Levels:     []nodes.Level{{Name: "F", Description: "wrong"}, {Name: "C", Description: "partly right"}, {Name: "A", Description: "right"}},
		Assertions: []string{"It cites a section."},
	}
}

func TestJudgeWeighsTheLevels(t *testing.T) {
	model := chattest.Script(chattest.Say(`{"reason":"close","levels":[0.25,0.5,0.25],"assertions":[0.9]}`))
	verdict, err := judge(model).Grade(t.Context(), "an answer")
	require.NoError(t, err)
	assert.Equal(t, nodes.Verdict{Reason: "close", Level: "C", Score: 1, Assertions: []float64{0.9}}, verdict)
	assert.Contains(t, model.Requests()[0].System, "Level 2 of 3, C: partly right")
}

func TestJudgeRefusesAnIncoherentRuling(t *testing.T) {
	for ruling, want := range map[string]string{
		`{"reason":"","levels":[1],"assertions":[1]}`:      "3 probabilities",
		`{"reason":"","levels":[0,0,1]}`:                   "1 probabilities",
		`{"reason":"","levels":[0,0,0],"assertions":[1]}`:  "add up to 1",
		`{"reason":"","levels":[0,0,1],"assertions":[90]}`: "between 0 and 1",
	} {
		_, err := judge(chattest.Script(chattest.Say(ruling), chattest.Say(ruling))).Grade(t.Context(), "an answer")
		require.ErrorIs(t, err, chat.ErrInvalidOutput)
		assert.ErrorContains(t, err, want)
	}
}
