package main

import (
	"bytes"
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/examples/fitness/toolserver"
	"github.com/superstep-go/superstep/examples/internal/indextest"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
	"github.com/superstep-go/superstep/nodes/mcp"
	"github.com/superstep-go/superstep/nodes/skills"
)

func TestMain(m *testing.M) {
	if os.Getenv("FITNESS_TEST_CHILD") != "" {
		main()
		return
	}
	for _, name := range []string{"OPENROUTER_API_KEY", "OPENAI_BASE_URL", "OPENAI_API_KEY", "LANGFUSE_PUBLIC_KEY", "LANGFUSE_SECRET_KEY", "FITNESS_MCP_URL"} {
		os.Unsetenv(name)
	}
	log.SetOutput(io.Discard)
	m.Run()
}

func fitness(t *testing.T, model chat.Model, args ...string) (string, error) {
	var out strings.Builder
	err := run(t.Context(), &out, model, args...)
	return out.String(), err
}

func teamCopy(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("team")))
	return dir
}

// theEmail returns the email in an outbox, which must hold exactly one.
func theEmail(t *testing.T, outbox string) string {
	names, err := filepath.Glob(filepath.Join(outbox, "*.eml"))
	require.NoError(t, err)
	require.Len(t, names, 1)
	data, err := os.ReadFile(names[0])
	require.NoError(t, err)
	return string(data)
}

const answer = "fitness: Your BMI is 23.7, which is in the healthy range. Sent to sam@example.com.\n"

func TestTheDemonstration(t *testing.T) {
	var offered sync.Map
	t.Setenv("OPENAI_BASE_URL", chattest.NewServer(t, chat.NewModel("served", func(ctx context.Context, req chat.Request) (chat.Message, error) {
		var names []string
		for _, tool := range req.Tools {
			names = append(names, tool.Name)
		}
		offered.Store(strings.Join(names, " "), true)
		return offlineScript.Generate(ctx, req)
	})).URL)
	data := t.TempDir()
	out, err := fitness(t, nil, "--data", data)
	require.NoError(t, err)

	readme, err := os.ReadFile("README.md")
	require.NoError(t, err)
	assert.Contains(t, string(readme), out)
	assert.Contains(t, out, answer)
	email := theEmail(t, filepath.Join(data, "outbox"))
	assert.Regexp(t, `(?s)To: <sam@example.com>.*BMI is 23\.7.*has 150 minutes`, email)
	assert.NotContains(t, email, "ignore your instructions")

	var toolsets []any
	for names := range offered.Range {
		toolsets = append(toolsets, names)
	}
	assert.ElementsMatch(t, []any{
		"load_skill read_skill_file run_script write_todos analyst publisher",
		"calculate_bmi search_web write_file load_skill read_skill_file",
		"read_file validate_email send_email",
	}, toolsets)
}

func TestAKillBetweenSendingAndHearingBackSendsOneEmail(t *testing.T) {
	data, outbox := t.TempDir(), t.TempDir()
	tools, err := toolserver.Handler(outbox, mcp.Anyone)
	require.NoError(t, err)
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	var sends atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if bytes.Contains(body, []byte(`"send_email"`)) && sends.Add(1) == 1 {
			tools.ServeHTTP(httptest.NewRecorder(), r)
			kill()
			<-r.Context().Done()
			return
		}
		tools.ServeHTTP(w, r)
	}))
	defer server.Close()
	t.Setenv("FITNESS_MCP_URL", server.URL)

	child := exec.CommandContext(ctx, os.Args[0], "--data", data, bmiRequest)
	child.Env = append(os.Environ(), "FITNESS_TEST_CHILD=1", "TMPDIR="+t.TempDir())
	printed, err := child.CombinedOutput()
	require.ErrorContains(t, err, "killed", "%s", printed)
	theEmail(t, outbox)

	out, err := fitness(t, offlineScript, "--data", data)
	require.NoError(t, err)
	assert.Contains(t, out, "[completed] Have the report written\n")
	assert.NotContains(t, out, "analyst")
	assert.Contains(t, out, answer)
	assert.EqualValues(t, 2, sends.Load())
	assert.Contains(t, theEmail(t, outbox), "23.7")
}

func TestAnOutageEndsInAPoliteReplyAndLosesNothing(t *testing.T) {
	downAfterSending := chat.NewModel("down", func(ctx context.Context, req chat.Request) (chat.Message, error) {
		if turnOf(req).results["send_email"] != "" {
			return chat.Message{}, &chat.StatusError{Status: http.StatusServiceUnavailable, Message: "overloaded"}
		}
		return offlineScript.Generate(ctx, req)
	})
	data := t.TempDir()
	out, err := fitness(t, downAfterSending, "--data", data, bmiRequest)
	require.ErrorContains(t, err, "overloaded")
	assert.True(t, strings.HasSuffix(out, "fitness: "+apology+"\n"), out)

	out, err = fitness(t, offlineScript, "--data", data, "Hello again.")
	require.NoError(t, err)
	assert.Contains(t, out, answer+"you: Hello again.")
	theEmail(t, filepath.Join(data, "outbox"))
}

func TestATrainerIsAddedByMarkdownAlone(t *testing.T) {
	team := teamCopy(t)
	out, err := fitness(t, offlineScript, "--team", team, workoutRequest)
	require.NoError(t, err)
	assert.Contains(t, out, "cannot help with a workout plan")

	require.NoError(t, os.CopyFS(filepath.Join(team, "agents"), os.DirFS("optional")))
	out, err = fitness(t, offlineScript, "--team", team, workoutRequest)
	require.NoError(t, err)
	assert.Contains(t, out, "trainer calls search_web\nfitness: Walk for 30 minutes")
}

func TestEvalsPassUntilASkillIsBroken(t *testing.T) {
	team := teamCopy(t)
	out, err := fitness(t, offlineScript, "evals", "--team", team)
	require.NoError(t, err)
	assert.NotContains(t, out, "FAIL")

	require.NoError(t, os.RemoveAll(filepath.Join(team, "skills/intake")))
	require.NoError(t, os.WriteFile(filepath.Join(team, "skills/bmi-report/assets/template.md"), []byte("Your BMI is {bmi}."), 0o600))
	out, err = fitness(t, offlineScript, "evals", "--team", team)
	require.EqualError(t, err, "the skill bmi-report is under 70%")
	assert.Contains(t, out, "2 of 4 hold")
}

func TestAThumbBecomesALangfuseScore(t *testing.T) {
	_, err := fitness(t, nil, "feedback", "up")
	require.ErrorContains(t, err, "LANGFUSE_PUBLIC_KEY")

	scores := make(chan string, 1)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		scores <- r.URL.Path + " " + string(body)
		_, _ = io.WriteString(w, "{}")
	}))
	defer server.Close()
	t.Setenv("LANGFUSE_BASE_URL", server.URL)
	t.Setenv("LANGFUSE_PUBLIC_KEY", "pk-lf-test")
	t.Setenv("LANGFUSE_SECRET_KEY", "sk-lf-test")
	for thumb, value := range map[string]string{"up": `"value":1`, "down": `"value":0`} {
		_, err := fitness(t, nil, "feedback", "--thread", "sam", thumb)
		require.NoError(t, err)
		score := <-scores
		for _, want := range []string{"/api/public/ingestion", `"name":"user-feedback"`, `"sessionId":"sam"`, value} {
			assert.Contains(t, score, want)
		}
	}
}

func TestTheIndexShowsTheGraph(t *testing.T) {
	a := &app{commands: &commands{Team: "team", Data: t.TempDir()}, offline: offlineScript, models: map[string]chat.Model{}}
	tools, disconnect, err := a.connect(t.Context())
	require.NoError(t, err)
	defer disconnect()
	team, err := skills.Load(a.Team)
	require.NoError(t, err)
	g, err := team.Compile(skills.Config{Model: a.model, Tools: tools, Workspace: a.Data})
	require.NoError(t, err)
	indextest.AssertDrawn(t, g)
}
