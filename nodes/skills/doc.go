// Package skills builds a deep agent from a folder of Markdown: an orchestrator that
// plans and delegates, its sub-agents, and skills in the agentskills.io format.
//
//	orchestrator.md
//	agents/analyst.md
//	skills/intake/SKILL.md
//	skills/intake/scripts/convert.py
//	skills/intake/evals/evals.json
//
// [Load] reads the folder, and [Team.Compile] makes a graph of it. A model sees only
// a skill's description until it asks for the rest. Scripts run in a [Sandbox], and
// [Skill.Evaluate] has a judge score a skill.
package skills
