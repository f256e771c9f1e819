// Package demo is what the examples that talk to a model have in common: the
// choice between a real model and an offline one, a transcript's layout and a server.
package demo

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/openai"
)

// DefaultModel is the model that is asked unless -model names another.
const DefaultModel = "openai/gpt-6-luna"

// Main parses the flags, to which it adds -model, and calls run with the result
// of [Model]. The context ends at an interrupt, and an error ends the program.
func Main(offline chat.Model, run func(context.Context, io.Writer, chat.Model) error) {
	name := flag.String("model", DefaultModel, "the model's name at the service")
	flag.Parse()
	log.SetFlags(0)

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the program at once
	model, err := Model(*name, offline)
	if err == nil {
		err = run(ctx, os.Stdout, model)
	}
	if err != nil {
		log.Fatal(err)
	}
}

// Model returns the named model at the service that the environment names, or
// offline if it names none. It logs which.
func Model(name string, offline chat.Model) (chat.Model, error) {
	model, err := openai.FromEnv(openai.Config{Model: name})
	if errors.Is(err, openai.ErrNoService) {
		log.Print("model: an offline script (set OPENROUTER_API_KEY or OPENAI_BASE_URL for a real one)")
		return offline, nil
	} else if err != nil {
		return nil, err
	}
	log.Print("model: ", model)
	return model, nil
}

// Show prints messages. It quotes what a model wrote, which thus cannot steer the terminal.
func Show(out io.Writer, messages ...chat.Message) {
	for _, m := range messages {
		if m.Text != "" {
			fmt.Fprintf(out, "%-9s  %q\n", m.Role, m.Text)
		}
		for _, call := range m.ToolCalls {
			fmt.Fprintf(out, "%-9s  calls %#q\n", m.Role, call.Name+string(call.Args))
		}
	}
}
