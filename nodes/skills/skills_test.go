package skills_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
	"github.com/superstep-go/superstep/nodes/skills"
)

type files = map[string]string

// folder returns a copy of testdata/team, with some files added or replaced.
func folder(t *testing.T, changes files) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/team")))
	for name, text := range changes {
		name = filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
	return dir
}

func load(t *testing.T, changes files) *skills.Team {
	team, err := skills.Load(folder(t, changes))
	require.NoError(t, err)
	return team
}

func call(t *testing.T, tools []chat.Tool, name, args string) chat.Message {
	for _, tool := range tools {
		if tool.Name == name {
			result, err := tool.Call(t.Context(), chat.ToolCall{Name: name, Args: jsontext.Value(args)})
			require.NoError(t, err)
			return result
		}
	}
	require.FailNow(t, "no such tool", name)
	return chat.Message{}
}

func toolNames(req chat.Request) (names []string) {
	for _, tool := range req.Tools {
		names = append(names, tool.Name)
	}
	return names
}

func config(t *testing.T, large, small chat.Model) skills.Config {
	models := map[string]chat.Model{"large": large, "small": small}
	return skills.Config{Workspace: t.TempDir(), Model: func(name string) (chat.Model, error) { return models[name], nil }}
}

func say(text string) func(*skills.State) {
	return func(s *skills.State) { s.Messages.Append(chat.User(text)) }
}

func TestAnAgentsFileIsReadHoweverItWasSaved(t *testing.T) {
	const clean = "---\ndescription: Writes poems.\ntools: [read_file, write_file]\n---\nWrite.\nBe brief.\n"
	want := skills.Agent{
		Name: "poet", Description: "Writes poems.", Model: "large",
		Tools: []string{"read_file", "write_file"}, Instructions: "Write.\nBe brief.",
	}
	for name, text := range map[string]string{
		"clean":        clean,
		"Windows":      "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":       "\xFF\xFE" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00",
		"loose spaces": "\n\n" + strings.ReplaceAll(clean, "---\n", "---  \n\n"),
		"no-break":     strings.ReplaceAll(clean, ": ", ":\u00a0"),
		"capitals":     strings.Replace(clean, "tools", "Tools", 1),
		"commas":       strings.NewReplacer("[", "", "]", "").Replace(clean),
		"folded":       strings.Replace(clean, "Writes poems.", ">\n  Writes\n  poems.", 1),
	} {
		assert.Equal(t, []skills.Agent{want}, load(t, files{"agents/poet.md": text}).Agents, name)
	}
}

func TestATeamsFilesMayBeNamedInAnyLetterCase(t *testing.T) {
	dir := folder(t, files{"skills/haiku/Scripts/count.py": "print(17)"})
	for _, name := range []string{"orchestrator.md", "agents", "skills/haiku/evals", "skills"} {
		require.NoError(t, os.Rename(filepath.Join(dir, name), filepath.Join(dir, filepath.Dir(name), strings.ToUpper(filepath.Base(name)))))
	}
	require.NoError(t, os.Rename(filepath.Join(dir, "SKILLS/haiku/SKILL.md"), filepath.Join(dir, "SKILLS/haiku/skill.md")))

	team, err := skills.Load(dir)

	require.NoError(t, err)
	assert.Equal(t, load(t, nil).Agents, team.Agents)
	require.Len(t, team.Skills, 1)
	assert.Equal(t, []string{"Scripts/count.py", "references/seasons.md"}, team.Skills[0].Files)
	assert.Contains(t, toolNames(chat.Request{Tools: skills.Tools(nil, team.Skills...)}), "run_script")
	_, err = team.Skills[0].Evaluate(t.Context(), skills.Evaluation{Model: chattest.Script(), Judge: chattest.Script()})
	assert.ErrorContains(t, err, "case 1", "its cases were found")
}

func TestAMistakeNamesItsFileAndCause(t *testing.T) {
	const agent, skill = "agents/poet.md", "skills/haiku/SKILL.md"
	for _, c := range []struct{ file, text, want string }{
		{agent, "Write.", "must begin with YAML front matter"},
		{agent, "---\ndescription: d\ntool: x\n---\nb", `line 3: the key "tool" is not one of`},
		{agent, "---\ndescription: Use when: asked\n---\nb", "quote a value that has a colon"},
		{agent, "---\ndescription: d\ntools: a\nTools: b\n---\nb", "twice"},
		{agent, "---\nname: poet\n---\nb", "no description"},
		{agent, "---\ndescription: d\n---\n", "no instructions"},
		{agent, "---\ndescription: caf\xe9\n---\nb", "not UTF-8"},
		{agent, "-\x00-\x00-\x00\n\x00", "not UTF-8"},
		{agent, strings.Repeat("x", 300<<10), "larger than 256 KiB"},
		{skill, "---\nname: Haiku\ndescription: d\n---\nb", "lower-case"},
		{skill, "---\nname: sonnet\ndescription: d\n---\nb", `that of its folder, "haiku"`},
	} {
		_, err := skills.Load(folder(t, files{c.file: c.text}))
		assert.ErrorContains(t, err, filepath.FromSlash(c.file))
		assert.ErrorContains(t, err, c.want)
	}
}

func TestCompileRefusesWhatDoesNotExistOrIsUnsafe(t *testing.T) {
	c := config(t, chattest.Script(), chattest.Script())
	for front, want := range map[string]string{
		"tools: rm":      `agent "poet": there is no tool named "rm"; the tools are: list_files, read_file, write_file`,
		"skills: sonnet": `agent "poet": there is no skill named "sonnet"; the skills are: haiku`,
	} {
		_, err := load(t, files{"agents/poet.md": "---\ndescription: d\n" + front + "\n---\nb"}).Compile(c)
		assert.ErrorContains(t, err, want)
	}
	team := load(t, nil)
	for _, c.Workspace = range []string{team.Dir, filepath.Dir(team.Dir), team.Skills[0].Dir} {
		_, err := team.Compile(c)
		assert.ErrorContains(t, err, "could rewrite the team's files")
	}
}

func TestEachAgentSeesItsOwnToolsAndASkillOnlyOnceLoaded(t *testing.T) {
	editor := chattest.Script(chattest.Call("poet", `{"task":"On rain."}`), chattest.Say("Done."))
	poet := chattest.Script(chattest.Call("load_skill", `{"skill":"haiku"}`), chattest.Say("Rain."))
	g, err := load(t, nil).Compile(config(t, editor, poet))
	require.NoError(t, err)
	_, err = g.Invoke(t.Context(), say("A poem, please."))
	require.NoError(t, err)

	assert.Equal(t, []string{"write_todos", "poet"}, toolNames(editor.Requests()[0]))
	assert.NotContains(t, editor.Requests()[0].System, "haiku")
	before, after := poet.Requests()[0], poet.Requests()[1]
	assert.Equal(t, []string{"write_file", "load_skill", "read_skill_file"}, toolNames(before))
	assert.Contains(t, before.System, "- haiku: Use when asked for a haiku.")
	assert.NotContains(t, before.System, "syllables")
	assert.Contains(t, after.Messages[2].Text, "syllables")
}

func TestAfterAFailureTheOrchestratorIsShownItsPlan(t *testing.T) {
	editor := chattest.Script(
		chattest.Call("write_todos", `{"todos":[{"content":"Draft","status":"completed"},{"content":"Polish","status":"pending"}]}`),
		chattest.Fail(graph.Permanent(errors.New("down"))),
		chattest.Say("Polished."),
	)
	g, err := load(t, nil).Compile(config(t, editor, chattest.Script()), graph.WithCheckpointer(checkpoint.NewMemory()))
	require.NoError(t, err)
	_, err = g.Thread("t").Invoke(t.Context(), say("A poem, please."))
	require.ErrorContains(t, err, "down")

	result, err := g.Thread("t").Continue(t.Context())
	require.NoError(t, err)
	seen := editor.Requests()[2].Messages
	assert.Contains(t, seen[len(seen)-1].Text, "- [completed] Draft\n- [pending] Polish")
	assert.Equal(t, 4, result.State.Messages.Len(), "the reminder is not stored")
}

type sandboxFunc func(skills.Script) string

func (f sandboxFunc) Run(_ context.Context, s skills.Script) (string, error) { return f(s), nil }

func TestOnlyASkillsOwnFilesAreReadOrRun(t *testing.T) {
	dir := folder(t, files{"skills/haiku/scripts/count.py": "", "skills/haiku/other.py": "", "skills/haiku/.env": "KEY=1"})
	require.NoError(t, os.Symlink("../../../orchestrator.md", filepath.Join(dir, "skills/haiku/scripts/link.py")))
	haiku, err := skills.LoadSkill(filepath.Join(dir, "skills/haiku"))
	require.NoError(t, err)
	tools := skills.Tools(sandboxFunc(func(s skills.Script) string { return s.Path + " " + s.Args[0] }), haiku)

	assert.Equal(t, "scripts/count.py x", call(t, tools, "run_script", `{"skill":"haiku","script":"./scripts/count.py","args":["x"]}`).Text)
	assert.Contains(t, call(t, tools, "read_skill_file", `{"skill":"haiku","path":"references/seasons.md"}`).Text, "frost")
	assert.True(t, call(t, tools, "load_skill", `{"skill":"sonnet"}`).Failed)
	for _, name := range []string{"../../orchestrator.md", "scripts/link.py", "evals/evals.json", ".env"} {
		assert.True(t, call(t, tools, "read_skill_file", `{"skill":"haiku","path":"`+name+`"}`).Failed, name)
	}
	for _, name := range []string{"other.py", "scripts/../other.py", "scripts/link.py"} {
		assert.True(t, call(t, tools, "run_script", `{"skill":"haiku","script":"`+name+`","args":["x"]}`).Failed, name)
	}
}

func TestFileToolsCannotLeaveTheirFolder(t *testing.T) {
	outside := t.TempDir()
	dir, secret := filepath.Join(outside, "work"), filepath.Join(outside, "secret")
	require.NoError(t, errors.Join(os.Mkdir(dir, 0o700), os.WriteFile(secret, []byte("kept"), 0o600), os.Symlink(outside, filepath.Join(dir, "up"))))
	tools := skills.FileTools(dir)

	assert.False(t, call(t, tools, "write_file", `{"path":"notes/a.md","content":"hello"}`).Failed)
	assert.Equal(t, "hello", call(t, tools, "read_file", `{"path":"notes/a.md"}`).Text)
	assert.Equal(t, "notes/\nup\n", call(t, tools, "list_files", `{"path":"."}`).Text)
	for _, name := range []string{"../secret", "up/secret", "notes/../../secret", filepath.ToSlash(secret)} {
		assert.Contains(t, call(t, tools, "read_file", `{"path":"`+name+`"}`).Text, "escapes", name)
		assert.True(t, call(t, tools, "write_file", `{"path":"`+name+`","content":"lost"}`).Failed, name)
		assert.True(t, call(t, tools, "list_files", `{"path":"`+strings.TrimSuffix(name, "secret")+`"}`).Failed, name)
	}
	kept, err := os.ReadFile(secret)
	require.NoError(t, err)
	assert.Equal(t, "kept", string(kept))
}
