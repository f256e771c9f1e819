package nodes

import (
	"context"
	"fmt"
	"strings"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes/chat"
)

// A Todo is one step of an agent's plan.
type Todo struct {
	Content string `json:"content"`
	Status  string `json:"status" enum:"pending,in_progress,completed"`
}

// Todos is the channel that holds an agent's plan. Each write replaces the whole list. Unlike
// a graph.Value it takes several writes in one step, and keeps the last.
type Todos struct {
	graph.Reduced[[]Todo, []Todo, lastPlan]
}

type lastPlan struct{}

var _ graph.Reducer[[]Todo, []Todo] = lastPlan{}

func (lastPlan) Reduce(_, plan []Todo) ([]Todo, error) { return plan, nil }

// TodoTool returns the tool write_todos, with which a model keeps its plan in the
// channel that todos picks from the state.
func TodoTool[S any](todos func(*S) *Todos) chat.Tool {
	type args struct {
		Todos []Todo `json:"todos" jsonschema:"the whole list, which replaces the earlier one"`
	}
	const description = "Keeps your plan for a task of several steps. Write it before you start, and again whenever a step's status changes."
	return StateTool("write_todos", description, func(_ context.Context, s *S, a args) (string, error) {
		todos(s).Write(a.Todos)
		var b strings.Builder
		fmt.Fprintf(&b, "The plan has %d steps.", len(a.Todos))
		for i, todo := range a.Todos {
			fmt.Fprintf(&b, "\n%d. [%s] %s", i+1, todo.Status, todo.Content)
		}
		return b.String(), nil
	}).AsPure()
}
