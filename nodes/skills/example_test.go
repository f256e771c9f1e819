package skills_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
	"github.com/superstep-go/superstep/nodes/skills"
)

func Example() {
	model := chattest.Script(
		chattest.Call("poet", `{"task":"A haiku on rain."}`),
		chattest.Call("load_skill", `{"skill":"haiku"}`),
		chattest.Say("Rain on the tin roof"),
		chattest.Say("The poet begins: Rain on the tin roof"),
	)
	workspace, err := os.MkdirTemp("", "workspace")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(workspace)

	team, err := skills.Load("testdata/team")
	if err != nil {
		log.Fatal(err)
	}
	g, err := team.Compile(skills.Config{
		Model:     func(name string) (chat.Model, error) { return model, nil },
		Workspace: workspace,
	})
	if err != nil {
		log.Fatal(err)
	}
	result, err := g.Invoke(context.Background(), func(s *skills.State) { s.Messages.Append(chat.User("A poem, please.")) })
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.State.Messages.Last().Text)
	// Output: The poet begins: Rain on the tin roof
}

func ExampleSkill_Evaluate() {
	ctx := context.Background()
	model := chattest.Script(chattest.Say("Rain."))
	judge := chattest.Script(chattest.Say(`{"reason": "It is one word.", "assertions": [0, 1]}`))

	skill, err := skills.LoadSkill("testdata/team/skills/haiku")
	if err != nil {
		log.Fatal(err)
	}
	report, err := skill.Evaluate(ctx, skills.Evaluation{Model: model, Judge: judge})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(report.Held(), "of", len(report), "hold; passed:", report.Passed())
	// Output: 1 of 2 hold; passed: false
}
