package skills

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/superstep-go/superstep/nodes/chat"
)

// A Skill is a folder with a SKILL.md, in the agentskills.io format.
type Skill struct {
	Name, Description string
	// Instructions are the body of SKILL.md.
	Instructions string
	// Dir is the folder's absolute path.
	Dir string
	// Files are the other files that a model may ask for, as slash-separated paths.
	// Links, hidden files and the folder evals are left out.
	Files []string
}

const skillFile = "SKILL.md"

// LoadSkill reads the skill in dir. Of its front matter it uses only the name and the
// description: allowed-tools grants nothing.
func LoadSkill(dir string) (Skill, error) {
	s, err := loadSkill(dir)
	if err != nil {
		return Skill{}, fmt.Errorf("skills: %s: %w", filepath.Join(dir, skillFile), err)
	}
	return s, nil
}

func loadSkill(dir string) (s Skill, err error) {
	if s.Dir, err = filepath.Abs(dir); err != nil {
		return s, err
	}
	fields := map[string]any{"name": (*line)(&s.Name), "description": (*line)(&s.Description)}
	if s.Instructions, err = readDocument(dir, spelled(dir, skillFile), fields, false); err != nil {
		return s, err
	}
	if err := checkHeading(s.Name, s.Description); err != nil {
		return s, err
	}
	if folder := filepath.Base(s.Dir); s.Name != folder {
		return s, fmt.Errorf("its name %q must be that of its folder, %q", s.Name, folder)
	}
	err = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		omitted := hidden(entry) || strings.EqualFold(name, "evals") || strings.EqualFold(name, skillFile)
		if omitted && entry.IsDir() {
			return fs.SkipDir
		}
		if !omitted && entry.Type().IsRegular() {
			s.Files = append(s.Files, name)
		}
		return nil
	})
	return s, err
}

func hidden(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), ".") }

func (s Skill) scripts() []string {
	return slices.DeleteFunc(slices.Clone(s.Files), func(name string) bool { return !strings.HasPrefix(strings.ToLower(name), "scripts/") })
}

// Prompt returns the part of a system prompt that goes with [Tools]: each skill's
// name and description, and no more.
func Prompt(skills ...Skill) string {
	if len(skills) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString("## Skills\n\nWhen a task fits one of these skills, call load_skill first and follow what it says.\n")
	for _, s := range skills {
		fmt.Fprintf(&b, "\n- %s: %s", s.Name, s.Description)
	}
	return b.String()
}

// Tools returns the tools that open these skills and no others: load_skill,
// read_skill_file and, if any has scripts, run_script. A nil sandbox is [Local].
func Tools(sandbox Sandbox, skills ...Skill) []chat.Tool {
	if len(skills) == 0 {
		return nil
	}
	if sandbox == nil {
		sandbox = Local{}
	}
	s := shelf{sandbox, map[string]Skill{}}
	for _, skill := range skills {
		s.skills[skill.Name] = skill
	}
	tools := []chat.Tool{
		chat.NewTool("load_skill", "Gives a skill's instructions and lists its files.", s.load).AsPure(),
		chat.NewTool("read_skill_file", "Reads one of a skill's files.", s.read).AsPure(),
	}
	if slices.ContainsFunc(skills, func(s Skill) bool { return len(s.scripts()) > 0 }) {
		tools = append(tools, chat.NewTool("run_script", "Runs one of a skill's scripts and gives what it printed.", s.run))
	}
	return tools
}

// A shelf holds the skills of one agent.
type shelf struct {
	sandbox Sandbox
	skills  map[string]Skill
}

type (
	skillArgs struct {
		Skill string `json:"skill" jsonschema:"the skill's name"`
	}
	skillFileArgs struct {
		Skill string `json:"skill" jsonschema:"the skill's name"`
		Path  string `json:"path" jsonschema:"the file, as load_skill lists it"`
	}
	scriptArgs struct {
		Skill  string   `json:"skill" jsonschema:"the skill's name"`
		Script string   `json:"script" jsonschema:"the script, as load_skill lists it"`
		Args   []string `json:"args,omitempty" jsonschema:"its arguments, one to a string; no shell reads them"`
	}
)

func (s shelf) find(name string) (Skill, error) {
	skill, ok := s.skills[name]
	if !ok {
		return skill, chat.Refuse("you have no skill named %q; yours are: %s", name, keysOf(s.skills))
	}
	return skill, nil
}

func (s shelf) load(_ context.Context, a skillArgs) (string, error) {
	skill, err := s.find(a.Skill)
	if err != nil || len(skill.Files) == 0 {
		return skill.Instructions, err
	}
	return skill.Instructions + "\n\nThe skill's files: " + strings.Join(skill.Files, ", "), nil
}

func (s shelf) read(_ context.Context, a skillFileArgs) (string, error) {
	skill, err := s.find(a.Skill)
	if err != nil {
		return "", err
	}
	name := path.Clean(a.Path)
	if !slices.Contains(skill.Files, name) {
		return "", chat.Refuse("the skill has no file %q; its files are: %s", a.Path, strings.Join(skill.Files, ", "))
	}
	text, err := readText(skill.Dir, name)
	return text, refusal(name, err)
}

func (s shelf) run(ctx context.Context, a scriptArgs) (string, error) {
	skill, err := s.find(a.Skill)
	if err != nil {
		return "", err
	}
	name := path.Clean(a.Script)
	if scripts := skill.scripts(); !slices.Contains(scripts, name) {
		return "", chat.Refuse("the skill has no script %q; its scripts are: %s", a.Script, strings.Join(scripts, ", "))
	}
	return s.sandbox.Run(ctx, Script{Dir: skill.Dir, Path: name, Args: a.Args})
}

func keysOf[V any](m map[string]V) string { return strings.Join(slices.Sorted(maps.Keys(m)), ", ") }
