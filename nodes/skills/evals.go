package skills

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/tailscale/hujson"

	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
)

// PassMark is the percentage of a skill's assertions that must hold.
const PassMark = 70

// An eval is one case of a skill's evals/evals.json.
type eval struct {
	Prompt string `json:"prompt"`
	// Expected describes a good outcome to the judge.
	Expected string `json:"expected_output"`
	// Files name text files in the skill's folder, which are copied to the workspace.
	Files      []string `json:"files"`
	Assertions []string `json:"assertions"`
}

const evalsFile = "evals/evals.json"

func (s Skill) readEvals() ([]eval, error) {
	text, err := readText(s.Dir, spelled(s.Dir, evalsFile))
	if err != nil {
		return nil, err
	}
	data, err := hujson.Standardize([]byte(text + "\n")) // which ends a comment on the last line
	if err != nil {
		return nil, fmt.Errorf("it is not valid JSON: %w", err)
	}
	var file struct {
		Evals []eval `json:"evals"`
	}
	if err := json.Unmarshal(data, &file, json.MatchCaseInsensitiveNames(true)); err != nil {
		return nil, err
	}
	if len(file.Evals) == 0 {
		return nil, errors.New(`it has no cases under "evals"`)
	}
	blank := func(text string) bool { return strings.TrimSpace(text) == "" }
	for i, e := range file.Evals {
		if blank(e.Prompt) || len(e.Assertions) == 0 || slices.ContainsFunc(e.Assertions, blank) {
			return nil, fmt.Errorf(`case %d needs a "prompt" and "assertions", none of them blank`, i+1)
		}
	}
	return file.Evals, nil
}

// An Evaluation says how to run a skill's cases.
type Evaluation struct {
	// Model uses the skill, and Judge rules on what it did.
	Model, Judge chat.Model
	// Sandbox is [Local] unless set.
	Sandbox Sandbox
	// Progress, if set, is called with each ruling as it is made.
	Progress func(Ruling)
}

// A Ruling is the judge's finding on one assertion.
type Ruling struct {
	// Case counts from 1.
	Case      int
	Assertion string
	Holds     bool
	// Reason is the judge's, for the case as a whole.
	Reason string
}

// A Report holds a ruling on each of a skill's assertions.
type Report []Ruling

// Held counts the assertions that hold.
func (r Report) Held() (n int) {
	for _, ruling := range r {
		if ruling.Holds {
			n++
		}
	}
	return n
}

// Passed reports whether the skill reaches [PassMark].
func (r Report) Passed() bool { return len(r) > 0 && 100*r.Held() >= PassMark*len(r) }

// Evaluate gives each case to an agent that has only this skill and an empty workspace,
// so that no real tool is called. The judge reads all that the agent did, and an
// assertion holds if it finds that more likely than not.
//
// The cases are in evals/evals.json. If there is no such file, the error is an fs.ErrNotExist.
func (s Skill) Evaluate(ctx context.Context, how Evaluation) (Report, error) {
	if how.Model == nil || how.Judge == nil {
		return nil, errors.New("skills: an evaluation needs both a Model and a Judge")
	}
	evals, err := s.readEvals()
	if err != nil {
		return nil, fmt.Errorf("skills: %s: %w", filepath.Join(s.Dir, evalsFile), err)
	}
	var report Report
	for i, e := range evals {
		verdict, err := s.try(ctx, how, e)
		if err != nil {
			return nil, fmt.Errorf("skills: %s, case %d: %w", s.Name, i+1, err)
		}
		for j, probability := range verdict.Assertions {
			ruling := Ruling{Case: i + 1, Assertion: e.Assertions[j], Holds: probability > 0.5, Reason: verdict.Reason}
			report = append(report, ruling)
			if how.Progress != nil {
				how.Progress(ruling)
			}
		}
	}
	return report, nil
}

func (s Skill) try(ctx context.Context, how Evaluation, e eval) (none nodes.Verdict, _ error) {
	dir, err := os.MkdirTemp("", "eval")
	if err != nil {
		return none, err
	}
	defer os.RemoveAll(dir)
	for _, name := range e.Files {
		text, err := readText(s.Dir, name)
		if err == nil {
			_, err = workspace(dir).write(ctx, writeArgs{name, text})
		}
		if err != nil {
			return none, fmt.Errorf("its file %q: %w", name, err)
		}
		e.Prompt += "\n\nIn the workspace: " + name
	}

	agent, err := nodes.Agent[chat.Conversation]{
		Name: s.Name, Model: how.Model, System: Prompt(s), Tools: append(Tools(how.Sandbox, s), FileTools(dir)...),
	}.Compile()
	if err != nil {
		return none, err
	}
	result, err := agent.Invoke(ctx, func(c *chat.Conversation) { c.Messages.Append(chat.User(e.Prompt)) })
	if err != nil {
		return none, err
	}
	return nodes.Judge{
		Model:        how.Judge,
		Instructions: "The text is the record of an assistant's work. Rule on what it did, not on what it was told to do. A good outcome: " + e.Expected,
		Assertions:   e.Assertions,
	}.Grade(ctx, transcript(result.State.Messages.Get()))
}

// transcript leaves out the skill's own instructions, which could pass for the work itself.
func transcript(messages []chat.Message) string {
	var b strings.Builder
	for _, m := range messages {
		if m.Text != "" && (m.Role != chat.RoleTool || m.Name != "load_skill") {
			fmt.Fprintf(&b, "%s: %s\n", m.Role, m.Text)
		}
		for _, call := range m.ToolCalls {
			fmt.Fprintf(&b, "%s calls %s %s\n", m.Role, call.Name, call.Args)
		}
	}
	return b.String()
}
