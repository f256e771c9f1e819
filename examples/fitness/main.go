// Fitness is a deep agent: an orchestrator, its sub-agents and their skills, all
// defined by the Markdown in team/. See README.md.
//
// It follows an offline script unless OPENROUTER_API_KEY or OPENAI_BASE_URL is set.
package main

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"io"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/superstep-go/superstep/examples/internal/demo"
	"github.com/superstep-go/superstep/internal/terminal"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/tracing/langfuse"
)

//go:embed team
var builtIn embed.FS

type commands struct {
	Team   string `type:"existingdir" help:"The team's folder, in place of the built-in one."`
	Data   string `type:"path" help:"Where to keep conversations, files and emails. By default nothing is kept."`
	Thread string `default:"demo" help:"The conversation's name."`
	Model  string `help:"A model for every agent, in place of those that their files name."`

	Chat     chatCommand     `cmd:"" default:"withargs" help:"Finish any work that was cut short, and answer the messages. With neither, run a demonstration."`
	Feedback feedbackCommand `cmd:"" help:"Give the conversation a thumbs up or down, as a Langfuse score."`
	Evals    evalsCommand    `cmd:"" help:"Score each skill, and fail if any is under 70%."`
	Tools    toolsCommand    `cmd:"" help:"Serve the MCP tools."`
}

// An app is what the commands share.
type app struct {
	*commands
	out     terminal.Printer
	offline chat.Model
	models  map[string]chat.Model
	traces  *langfuse.Client
}

// model returns the model that a file names, unless a flag names another.
func (a *app) model(name string) (_ chat.Model, err error) {
	name = cmp.Or(a.Model, name, demo.DefaultModel)
	if a.models[name] == nil {
		a.models[name], err = demo.Model(name, a.offline)
	}
	return a.models[name], err
}

func run(ctx context.Context, out io.Writer, offline chat.Model, args ...string) (err error) {
	a := &app{commands: &commands{}, out: terminal.Printer{Writer: out}, offline: offline, models: map[string]chat.Model{}}
	command, err := kong.Must(a.commands, kong.Name("fitness"), kong.BindTo(ctx, (*context.Context)(nil))).Parse(args)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "fitness")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	a.Data = cmp.Or(a.Data, filepath.Join(scratch, "data"))
	if a.Team == "" { // scripts have to be files
		a.Team = filepath.Join(scratch, "team")
		if err := os.CopyFS(scratch, builtIn); err != nil {
			return err
		}
	}

	if a.traces, err = langfuse.FromEnv(langfuse.Config{}); err != nil {
		return err
	}
	return errors.Join(command.Run(a), a.traces.Close(ctx))
}

type feedbackCommand struct {
	Thumb   string `arg:"" enum:"up,down" help:"up or down."`
	Comment string `arg:"" optional:""`
}

func (c feedbackCommand) Run(ctx context.Context, a *app) error {
	if !a.traces.Enabled() {
		return errors.New("feedback goes to Langfuse: set LANGFUSE_PUBLIC_KEY and LANGFUSE_SECRET_KEY")
	}
	return a.traces.Feedback(ctx, langfuse.Target{Thread: a.Thread}, c.Thumb == "up", c.Comment)
}

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	if err := run(ctx, os.Stdout, offlineScript, os.Args[1:]...); err != nil {
		log.Fatal(terminal.Safe(err.Error()))
	}
}
