package skills

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
)

// State is the state of a team's graph.
type State struct {
	chat.Conversation
	// Todos is the orchestrator's plan.
	Todos nodes.Todos `json:"todos"`
}

// Config supplies the models and tools that a team's files refer to by name.
type Config struct {
	// Model returns the model for an agent's [Agent.Model], which may be empty.
	Model func(name string) (chat.Model, error)
	// Tools are those that agents may name, such as an MCP client's.
	Tools []chat.Tool
	// Workspace, if set, is the folder of the [FileTools], which agents may then name.
	// Every thread of the graph shares it.
	Workspace string
	// Sandbox runs scripts. It is [Local] unless set.
	Sandbox Sandbox
}

// Compile returns the orchestrator's graph. Each agent gets the tools that its file
// names and those that open its skills. The orchestrator also gets write_todos and a
// tool for each sub-agent, and is shown its plan before every reply.
//
// A sub-agent runs as a subgraph, so a thread that is continued after a failure or a
// crash goes on from the very step at which any of them stopped.
func (t *Team) Compile(config Config, options ...graph.Option) (*graph.Graph[State], error) {
	k, err := t.kit(config)
	if err != nil {
		return nil, fmt.Errorf("skills: %w", err)
	}
	lead, err := equip[State](k, t.Orchestrator)
	if err != nil {
		return nil, err
	}
	lead.Tools = append(lead.Tools, nodes.TodoTool(func(s *State) *nodes.Todos { return &s.Todos }))
	lead.BeforeModel = append(lead.BeforeModel, showPlan)

	for _, a := range t.Agents {
		agent, err := equip[chat.Conversation](k, a)
		if err != nil {
			return nil, err
		}
		g, err := agent.Compile()
		if err != nil {
			return nil, err
		}
		lead.Tools = append(lead.Tools, nodes.AgentTool(g, a.Description))
		lead.ToolOptions = append(lead.ToolOptions, graph.Calls(g))
	}
	return lead.Compile(options...)
}

// showPlan lets the orchestrator carry on from its plan, whatever became of the run that wrote it.
func showPlan(_ context.Context, s *State, req *chat.Request) error {
	todos := s.Todos.Get()
	if !slices.ContainsFunc(todos, func(todo nodes.Todo) bool { return todo.Status != "completed" }) {
		return nil
	}
	var b strings.Builder
	b.WriteString("Your plan so far. Carry on from the first step that is not completed, unless I have asked for something else.")
	for _, todo := range todos {
		fmt.Fprintf(&b, "\n- [%s] %s", todo.Status, todo.Content)
	}
	// A model wrote the plan, perhaps after reading a stranger's text, so it is no system message.
	req.Messages = append(req.Messages, chat.User(b.String()))
	return nil
}

// A kit holds, by name, all that agents may be given.
type kit struct {
	Config
	tools  map[string]chat.Tool
	skills map[string]Skill
}

func (t *Team) kit(config Config) (kit, error) {
	k := kit{config, map[string]chat.Tool{}, map[string]Skill{}}
	if config.Model == nil {
		return k, errors.New("the config has no Model")
	}
	tools := config.Tools
	if config.Workspace != "" {
		if err := t.checkApartFrom(config.Workspace); err != nil {
			return k, err
		}
		tools = slices.Concat(tools, FileTools(config.Workspace))
	}
	for _, tool := range tools {
		if _, taken := k.tools[tool.Name]; taken {
			return k, fmt.Errorf("two tools are named %q", tool.Name)
		}
		k.tools[tool.Name] = tool
	}
	for _, skill := range t.Skills {
		k.skills[skill.Name] = skill
	}
	return k, nil
}

// checkApartFrom refuses a workspace in which a model could rewrite a script or an agent.
func (t *Team) checkApartFrom(workspace string) error {
	w, err := realPath(workspace)
	if err != nil {
		return fmt.Errorf("the workspace: %w", err)
	}
	dirs := []string{t.Dir}
	for _, skill := range t.Skills {
		dirs = append(dirs, skill.Dir)
	}
	for _, dir := range dirs {
		d, err := realPath(dir)
		if err != nil {
			return err
		}
		if strings.HasPrefix(w, d) || strings.HasPrefix(d, w) {
			return fmt.Errorf("the workspace %s overlaps %s, so a model could rewrite the team's files; use a folder elsewhere", workspace, dir)
		}
	}
	return nil
}

// realPath returns a folder's absolute path, with no links and with a final separator.
func realPath(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	const separator = string(filepath.Separator)
	return strings.TrimSuffix(dir, separator) + separator, err
}

func equip[S chat.State](k kit, a Agent) (nodes.Agent[S], error) {
	model, modelErr := k.Model(a.Model)
	tools, toolsErr := pick("tool", k.tools, a.Tools)
	skills, skillsErr := pick("skill", k.skills, a.Skills)
	if err := errors.Join(modelErr, toolsErr, skillsErr); err != nil {
		return nodes.Agent[S]{}, fmt.Errorf("skills: agent %q: %w", a.Name, err)
	}
	return nodes.Agent[S]{
		Name:   a.Name,
		Model:  model,
		System: strings.TrimSpace(a.Instructions + "\n\n" + Prompt(skills...)),
		Tools:  append(tools, Tools(k.Sandbox, skills...)...),
	}, nil
}

func pick[T any](kind string, from map[string]T, wanted []string) (picked []T, _ error) {
	for _, name := range wanted {
		item, ok := from[name]
		if !ok {
			return nil, fmt.Errorf("there is no %s named %q; the %ss are: %s", kind, name, kind, keysOf(from))
		}
		picked = append(picked, item)
	}
	return picked, nil
}
