package skills

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Team is an orchestrator, the sub-agents that it may delegate to, and their skills.
type Team struct {
	// Dir is the folder that the team was read from.
	Dir          string
	Orchestrator Agent
	Agents       []Agent
	Skills       []Skill
}

// An Agent is what one Markdown file defines.
type Agent struct {
	// Name is the file's, unless its front matter gives another.
	Name string
	// Description tells the orchestrator when to delegate to the agent.
	Description string
	// Model is given to [Config.Model]. If a sub-agent names none, it is the orchestrator's.
	Model string
	// Tools and Skills name all that the agent may use. Empty means none.
	Tools, Skills []string
	// Instructions are the body of the file.
	Instructions string
}

// Load reads orchestrator.md, agents/*.md and skills/*/SKILL.md in dir, in any letter
// case. Its error names every file that has a mistake.
func Load(dir string) (*Team, error) {
	orchestrator, err := loadAgent(dir, spelled(dir, "orchestrator.md"))
	t := &Team{Dir: dir, Orchestrator: orchestrator}
	agentsDir, skillsDir := spelled(dir, "agents"), spelled(dir, "skills")
	agents, agentsErr := visibleEntries(filepath.Join(dir, agentsDir))
	skills, skillsErr := visibleEntries(filepath.Join(dir, skillsDir))
	errs := []error{err, agentsErr, skillsErr}

	for _, entry := range agents {
		if strings.EqualFold(filepath.Ext(entry.Name()), ".md") {
			agent, err := loadAgent(dir, filepath.Join(agentsDir, entry.Name()))
			agent.Model = cmp.Or(agent.Model, orchestrator.Model)
			t.Agents, errs = append(t.Agents, agent), append(errs, err)
		}
	}
	for _, entry := range skills {
		if !entry.Type().IsRegular() {
			skill, err := LoadSkill(filepath.Join(dir, skillsDir, entry.Name()))
			t.Skills, errs = append(t.Skills, skill), append(errs, err)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return t, nil
}

// visibleEntries lists a folder that need not exist.
func visibleEntries(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("skills: %w", err)
	}
	return slices.DeleteFunc(entries, hidden), nil
}

func loadAgent(dir, file string) (a Agent, err error) {
	a.Instructions, err = readDocument(dir, file, map[string]any{
		"name": (*line)(&a.Name), "description": (*line)(&a.Description), "model": (*line)(&a.Model),
		"tools": (*names)(&a.Tools), "skills": (*names)(&a.Skills),
	}, true)
	if err == nil {
		a.Name = cmp.Or(a.Name, strings.ToLower(strings.TrimSuffix(filepath.Base(file), filepath.Ext(file))))
		err = checkHeading(a.Name, a.Description)
	}
	if err != nil {
		return a, fmt.Errorf("skills: %s: %w", filepath.Join(dir, file), err)
	}
	return a, nil
}
