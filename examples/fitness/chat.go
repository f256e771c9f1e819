package main

import (
	"context"
	"errors"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/skills"
)

const (
	bmiRequest     = "I am 5 ft 11 in and weigh 170 lb. Please email my BMI report to sam@example.com."
	workoutRequest = "Can you make me a workout plan?"
	apology        = "I am sorry, I cannot finish that just now. Please try again in a little while, and I will carry on from where I stopped."
)

type chatCommand struct {
	Messages []string `arg:"" optional:"" help:"What to say, each in quotes."`
}

var threadName = regexp.MustCompile(`^[a-z0-9_-]{1,64}$`)

func (c chatCommand) Run(ctx context.Context, a *app) error {
	if !threadName.MatchString(a.Thread) {
		return errors.New("--thread also names a folder, so it must be up to 64 lower-case letters, digits, _ or -")
	}
	workspace := filepath.Join(a.Data, "files", a.Thread)
	if err := os.MkdirAll(workspace, 0o700); err != nil {
		return err
	}
	team, err := skills.Load(a.Team)
	if err != nil {
		return err
	}
	tools, disconnect, err := a.connect(ctx)
	if err != nil {
		return err
	}
	defer disconnect()
	store, err := sqlite.Open(ctx, filepath.Join(a.Data, "threads.db"))
	if err != nil {
		return err
	}
	defer store.Close()

	g, err := team.Compile(skills.Config{Model: a.model, Tools: tools, Workspace: workspace},
		graph.WithCheckpointer(store), a.traces.Trace(),
		graph.WaitIfBusy(), graph.WithLeaseTTL(3*time.Second)) // a killed run's thread is soon free again
	if err != nil {
		return err
	}
	// The apology stays out of the thread, which remains at the step that failed. Asking
	// the sub-agent afresh instead could send its email a second time.
	if err := a.converse(ctx, g.Thread(a.Thread), c.Messages); err != nil {
		a.out.Linef("fitness: %s", apology)
		return err
	}
	return nil
}

func (a *app) converse(ctx context.Context, thread *graph.Thread[skills.State], messages []string) error {
	stream := thread.Stream(graph.Updates)
	switch now, err := thread.State(ctx); {
	case errors.Is(err, graph.ErrEmptyThread):
		if len(messages) == 0 {
			messages = []string{bmiRequest, workoutRequest}
		}
	case err != nil:
		return err
	case now.Status != graph.Done:
		a.out.Linef("Carrying on from where the last run stopped.")
		for _, todo := range now.State.Todos.Get() {
			a.out.Linef("  [%s] %s", todo.Status, todo.Content)
		}
		if err := a.show(stream.Continue(ctx)); err != nil && (len(messages) == 0 || !hopeless(err)) {
			return err
		}
	case len(messages) == 0:
		a.out.Linef("Nothing is unfinished. Give a message to go on.")
	}
	for _, text := range messages {
		a.out.Linef("you: %s", text)
		say := func(s *skills.State) { s.Messages.Append(chat.User(text)) }
		if err := a.show(stream.Invoke(ctx, say, graph.DiscardPending())); err != nil {
			return err
		}
	}
	return nil
}

// hopeless reports whether a step would only fail again. A new message may replace it.
func hopeless(err error) bool {
	return errors.Is(err, nodes.ErrLoop) || errors.Is(err, chat.ErrFiltered) || errors.Is(err, chat.ErrTruncated)
}

// show prints the tools that each agent calls, as it does so, and then the reply.
func (a *app) show(events iter.Seq2[graph.Event, error]) error {
	for event, err := range events {
		switch e := event.(type) {
		case nil:
			return err
		case graph.UpdateEvent[skills.State]:
			a.showCalls(e.State.Messages.Last(), "  ")
		case graph.UpdateEvent[chat.Conversation]:
			a.showCalls(e.State.Messages.Last(), "    ")
		case graph.ResultEvent[skills.State]:
			a.out.Linef("fitness: %s", e.Result.State.Messages.Last().Text)
		}
	}
	return nil
}

func (a *app) showCalls(reply chat.Message, indent string) {
	var names []string
	for _, call := range reply.ToolCalls {
		names = append(names, call.Name)
	}
	if len(names) > 0 {
		a.out.Linef("%s%s calls %s", indent, reply.Name, strings.Join(names, ", "))
	}
}
