package platform_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/claims/internal/agent"
	"github.com/superstep-go/superstep/claims/internal/app/contextserver"
	"github.com/superstep-go/superstep/claims/internal/app/platform"
	"github.com/superstep-go/superstep/claims/internal/baseline"
	"github.com/superstep-go/superstep/claims/internal/claimstest"
	"github.com/superstep-go/superstep/claims/internal/recording"
	"github.com/superstep-go/superstep/nodes/chat"
)

func TestAClaimWorkedThroughTheGatewayReplaysWithoutIt(t *testing.T) {
	f, p := start(t, platform.Flags{Policies: "../gateway/example.cedar"})
	reader := chat.NewModel("reader", func(ctx context.Context, req chat.Request) (chat.Message, error) {
		if len(req.Messages) > 1 {
			return baseline.Agent().Generate(ctx, req)
		}
		return chat.Assistant("",
			chat.ToolCall{ID: "1", Name: agent.ReadWording, Args: []byte(`{"section":3}`)},
			chat.ToolCall{ID: "2", Name: contextserver.Read, Args: []byte(`{"file":"glossary.md"}`)},
			chat.ToolCall{ID: "3", Name: contextserver.Search, Args: []byte(`{"query":"delay"}`)}), nil
	})
	r := runner(t, f, p, reader)
	_, err := r.Work(t.Context(), claimstest.Small)
	require.NoError(t, err)
	signed, err := f.Backend.SignOff(t.Context(), claimstest.Small, 1, "HND-01")
	require.NoError(t, err)
	require.NoError(t, r.Deliver(t.Context(), claimstest.Small))

	var file bytes.Buffer
	require.NoError(t, recording.Export(t.Context(), &file, f.Backend, f.Store, claimstest.Small))
	path := filepath.Join(t.TempDir(), "claim.json")
	require.NoError(t, os.WriteFile(path, file.Bytes(), 0o600))
	recorded, err := recording.Read(path)
	require.NoError(t, err)
	_, replayed, err := recorded.Replay(t.Context())
	require.NoError(t, err)
	assert.Equal(t, signed.Decision().Hold, replayed.Decision().Hold)
	assert.Equal(t, signed.Payment.Amount, replayed.Payment.Amount)
}
