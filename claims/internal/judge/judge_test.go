package judge_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/claims/internal/dataset"
	"github.com/superstep-go/superstep/claims/internal/judge"
	"github.com/superstep-go/superstep/nodes/chat"
)

func grade(t *testing.T, agent, handler judge.Account) judge.Grade {
	g, _, err := judge.Compare(t.Context(), nil, agent, handler)
	require.NoError(t, err)
	return g
}

func TestTheBaselineIsCalibrated(t *testing.T) {
	var letters string
	for _, trial := range judge.Calibration() {
		letters += grade(t, trial.Agent, trial.Handler).Letter
	}
	assert.Equal(t, "BFCA", letters)
}

func TestTheBaselineWeighsGroundsAndSections(t *testing.T) {
	handler := judge.Account{Decision: dataset.Approve, Reason: "We are paying $410 after the $50 deductible.", Section: "Policy wording, section 5; Claims manual, section 6"}
	for name, c := range map[string]struct {
		agent judge.Account
		score float64
	}{
		"other words":      {judge.Account{Decision: dataset.Approve, Reason: "Less the deductible, we will pay $410.00 of the $460.00 claimed.", Section: "MANUAL 6, wording 5"}, 2},
		"another sum":      {judge.Account{Decision: dataset.Approve, Reason: "We are paying $41 after the $50 deductible.", Section: handler.Section}, 1.5},
		"another document": {judge.Account{Decision: dataset.Approve, Reason: handler.Reason, Section: "Policy wording, sections 5 and 6"}, 1.5},
		"another decision": {judge.Account{Decision: dataset.Decline, Reason: handler.Reason, Section: handler.Section}, 0},
	} {
		assert.InDelta(t, c.score, grade(t, c.agent, handler).Score, 1e-9, name)
	}
}

func TestTheJudgeHasTenSecondsAndNoRetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent := chat.NewModel("silent", func(ctx context.Context, _ chat.Request) (chat.Message, error) {
			<-ctx.Done()
			return chat.Message{}, ctx.Err()
		})
		start := time.Now()
		_, _, err := judge.Compare(t.Context(), silent, judge.Account{}, judge.Account{})
		assert.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, 10*time.Second, time.Since(start))
	})
}
