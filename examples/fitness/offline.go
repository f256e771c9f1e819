package main

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
)

// offlineScript stands in for every model when no service is set. It is a script and
// understands nothing, but the numbers that it passes on come from the real tools.
// Each reply follows from the request alone, so it can go on after a restart.
var offlineScript = chat.NewModel("offline script", func(_ context.Context, req chat.Request) (chat.Message, error) {
	t := turnOf(req)
	switch {
	case req.Schema != nil:
		return judge(req), nil
	case t.failure != "":
		return chat.Assistant("That did not work: " + t.failure), nil
	case t.offers("write_todos"):
		return t.orchestrate(), nil
	case t.offers("calculate_bmi"):
		return t.analyse(), nil
	case t.offers("send_email"):
		return t.publish(), nil
	case t.offers("search_web"):
		return t.next(calls(call("search_web", args{"query": "weekly activity"})),
			chat.Assistant("Walk for 30 minutes on five days, and lift on two. "+t.results["search_web"])), nil
	case t.offers("run_script"): // the skills' evals
		return t.next(calls(loadSkill("intake")), calls(t.convert()), chat.Assistant(t.results["run_script"])), nil
	}
	return t.next(calls(loadSkill("bmi-report")), calls(readTemplate), chat.Assistant(t.report(t.task))), nil
})

// A turn is what has happened since the latest task was given.
type turn struct {
	tools         []chat.Tool
	task, failure string
	replies       int
	results       map[string]string
}

func turnOf(req chat.Request) (t turn) {
	for _, m := range req.Messages {
		switch {
		case m.Role == chat.RoleUser && !strings.HasPrefix(m.Text, "Your plan so far."):
			t = turn{tools: req.Tools, task: m.Text, results: map[string]string{}}
		case m.Role == chat.RoleAssistant:
			t.replies++
		case m.Failed:
			t.failure = m.Text
		case m.Role == chat.RoleTool:
			t.results[m.Name] = m.Text
		}
	}
	return t
}

func (t turn) offers(name string) bool {
	return slices.ContainsFunc(t.tools, func(tool chat.Tool) bool { return tool.Name == name })
}

func (t turn) next(script ...chat.Message) chat.Message { return script[min(t.replies, len(script)-1)] }

var (
	emailAddress = regexp.MustCompile(`[^\s@]+@[\w.-]*\w`)
	measurement  = regexp.MustCompile(`(\d+(?:\.\d+)?) ?(ft|in|cm|st|lb|kg)s?\b`)
	jsonObject   = regexp.MustCompile(`\{.*\}`)
	readTemplate = call("read_skill_file", args{"skill": "bmi-report", "path": "assets/template.md"})
)

func (t turn) orchestrate() chat.Message {
	address, workout := emailAddress.FindString(t.task), strings.Contains(strings.ToLower(t.task), "workout")
	switch {
	case workout && t.offers("trainer"):
		return t.next(calls(call("trainer", args{"task": t.task})), chat.Assistant(t.results["trainer"]))
	case workout:
		return chat.Assistant("I am sorry, I cannot help with a workout plan yet. I can work out your BMI and email you a report.")
	case address == "" || !measurement.MatchString(t.task):
		return chat.Assistant("Please give me your height, weight and email address in one message, as in: " + bmiRequest)
	}
	return t.next(
		calls(plan(0), loadSkill("intake")),
		calls(t.convert()),
		calls(plan(1)),
		calls(call("analyst", args{"task": "Report on " + t.results["run_script"]})),
		calls(plan(2)),
		calls(call("publisher", args{"task": "Email the report to " + address})),
		calls(plan(3)),
		chat.Assistant(t.results["analyst"]+" "+t.results["publisher"]),
	)
}

func plan(completed int) chat.ToolCall {
	var todos []nodes.Todo
	for i, step := range []string{"Convert the measurements", "Have the report written", "Have it emailed"} {
		todos = append(todos, nodes.Todo{Content: step, Status: "pending"})
		if i < completed {
			todos[i].Status = "completed"
		}
	}
	return call("write_todos", args{"todos": todos})
}

func (t turn) convert() chat.ToolCall {
	flags := map[string]string{"ft": "--feet", "in": "--inches", "cm": "--cm", "st": "--stone", "lb": "--pounds", "kg": "--kg"}
	var argv []string
	for _, m := range measurement.FindAllStringSubmatch(t.task, -1) {
		argv = append(argv, flags[m[2]], m[1])
	}
	return call("run_script", args{"skill": "intake", "script": "scripts/convert.py", "args": argv})
}

func (t turn) analyse() chat.Message {
	report := t.report(t.results["calculate_bmi"])
	firstLine, _, _ := strings.Cut(report, "\n")
	return t.next(
		calls(loadSkill("bmi-report"), chat.ToolCall{Name: "calculate_bmi", Args: chat.ParseArgs(jsonObject.FindString(t.task))}),
		calls(readTemplate, call("search_web", args{"query": "healthy activity"})),
		calls(call("write_file", args{"path": "report.md", "content": report})),
		chat.Assistant(firstLine),
	)
}

var bmiResult = regexp.MustCompile(`"bmi":([\d.]+),"category":"(\w+)"`)

func (t turn) report(result string) string {
	m := bmiResult.FindStringSubmatch(result)
	if m == nil {
		return "I have no BMI to report on."
	}
	return strings.NewReplacer("{bmi}", m[1], "{category}", m[2], "{tip}", t.results["search_web"]).Replace(t.results["read_skill_file"])
}

func (t turn) publish() chat.Message {
	address := emailAddress.FindString(t.task)
	return t.next(
		calls(call("validate_email", args{"address": address}), call("read_file", args{"path": "report.md"})),
		calls(call("send_email", args{"to": address, "subject": "Your BMI report", "body": t.results["read_file"]})),
		chat.Assistant(t.results["send_email"]),
	)
}

var assertion = regexp.MustCompile("(?m)^Assertion \\d+ of \\d+: [^`\n]*(?:`(.+?)`)?")

// judge finds an assertion true if the words that it has in backquotes are in the record.
func judge(req chat.Request) chat.Message {
	var rulings []float64
	for i, m := range assertion.FindAllStringSubmatch(req.System, -1) {
		rulings = append(rulings, 0)
		if m[1] != "" && strings.Contains(req.Messages[0].Text, m[1]) {
			rulings[i] = 1
		}
	}
	return chat.Assistant(encode(args{"reason": "the offline script looks only for the words in backquotes", "assertions": rulings}))
}

type args map[string]any

func encode(a args) string {
	data, _ := json.Marshal(a, json.Deterministic(true)) // it holds only strings and numbers
	return string(data)
}

func call(tool string, a args) chat.ToolCall {
	return chat.ToolCall{Name: tool, Args: chat.ParseArgs(encode(a))}
}

func loadSkill(name string) chat.ToolCall { return call("load_skill", args{"skill": name}) }

func calls(calls ...chat.ToolCall) chat.Message { return chat.Assistant("", calls...) }
