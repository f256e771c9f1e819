package skills_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/nodes/chat/chattest"
	"github.com/superstep-go/superstep/nodes/skills"
)

const evalsFile = "skills/haiku/evals/evals.json"

func TestASkillPassesAtSeventyPercent(t *testing.T) {
	haiku := load(t, files{
		evalsFile:                      `{"evals":[{"prompt":"A haiku.","files":["evals/topic.txt"],"assertions":["a"` + strings.Repeat(`,"a"`, 9) + `]}]}`,
		"skills/haiku/evals/topic.txt": "thunder",
	}).Skills[0]
	for seventh, passes := range map[string]bool{"0.9": true, "0.5": false} {
		model := chattest.Script(
			chattest.Call("load_skill", `{"skill":"haiku"}`).Call("read_file", `{"path":"evals/topic.txt"}`), chattest.Say("Boom."))
		judge := chattest.Script(chattest.Say(`{"reason":"r","assertions":[1,1,1,1,1,1,` + seventh + `,0,0,0]}`))
		report, err := haiku.Evaluate(t.Context(), skills.Evaluation{Model: model, Judge: judge})
		require.NoError(t, err)

		assert.Len(t, report, 10)
		assert.Equal(t, passes, report.Passed())
		record := judge.Requests()[0].Messages[0].Text
		assert.Contains(t, record, "tool: thunder\nassistant: Boom.")
		assert.NotContains(t, record, "syllables")
	}
}

func TestAJudgeThatSkipsAnAssertionGivesNoScore(t *testing.T) {
	short := chattest.Say(`{"reason":"r","assertions":[1]}`)
	report, err := load(t, nil).Skills[0].Evaluate(t.Context(), skills.Evaluation{
		Model: chattest.Script(chattest.Say("Rain.")), Judge: chattest.Script(short, short),
	})
	require.ErrorContains(t, err, "haiku, case 1")
	assert.False(t, report.Passed())
}

func TestEvalsThatCouldNotFailAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		`{"cases":[]}`: `no cases under "evals"`,
		`{"evals":[{"prompt":"p","asserts":["a"]}]}`: `case 1 needs a "prompt" and "assertions"`,
		`{"evals":`: "not valid JSON",
	} {
		_, err := load(t, files{evalsFile: text}).Skills[0].Evaluate(t.Context(), skills.Evaluation{Model: chattest.Script(), Judge: chattest.Script()})
		assert.ErrorContains(t, err, want)
	}
}
