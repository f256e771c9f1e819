package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/examples/internal/demo"
	"github.com/superstep-go/superstep/examples/internal/indextest"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
)

const transcript = `user       "Order 1042 arrived broken. Please refund it."
assistant  calls 'find_order{"number":1042}'
tool       "One teapot, $35, delivered yesterday."
assistant  calls 'refund{"number":1042}'
-- paused for a person's approval, which this example gives --
tool       "Order 1042 is refunded."
assistant  "Sorry about the teapot. Your $35 is on its way back."
`

func TestTheRefundWaitsForApproval(t *testing.T) {
	for wantModel, baseURL := range map[string]string{"scripted": "", "served": chattest.NewServer(t, script()).URL} {
		t.Setenv("OPENROUTER_API_KEY", "")
		t.Setenv("OPENAI_API_KEY", "")
		t.Setenv("OPENAI_BASE_URL", baseURL)
		model, err := demo.Model("served", script())
		require.NoError(t, err)
		require.Equal(t, wantModel, model.Name())

		var out strings.Builder
		require.NoError(t, run(t.Context(), &out, model))
		assert.Equal(t, transcript, strings.ReplaceAll(out.String(), "`", "'"))
	}
}

func TestTheIndexShowsTheGraph(t *testing.T) {
	g, err := build(script(), checkpoint.NewMemory())
	require.NoError(t, err)
	indextest.AssertDrawn(t, g)
}
