package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/internal/jsondiff"
	"github.com/superstep-go/superstep/internal/terminal"
)

type diffCmd struct {
	Thread string `arg:"" help:"The thread to compare from."`
	Other  string `arg:"" optional:"" help:"The thread to compare to; by default the same one."`
	From   int64  `placeholder:"CHECKPOINT" help:"By default the one before --to, or with two threads the first one's head."`
	To     int64  `placeholder:"CHECKPOINT" help:"By default the head."`
	Full   bool   `help:"Shorten no value."`
}

// A side is one of the states that are compared.
type side struct {
	Thread     string `json:"thread"`
	Checkpoint int64  `json:"checkpoint,omitzero"`

	parent int64
	state  map[string]jsontext.Value
}

func (s side) String() string {
	if s.Checkpoint == 0 {
		return terminal.OneLine(s.Thread) + " before its oldest checkpoint"
	}
	return fmt.Sprintf("%s at %d", terminal.OneLine(s.Thread), s.Checkpoint)
}

func sideOf(ctx context.Context, store checkpoint.Store, thread string, id int64) (side, error) {
	s := side{Thread: thread}
	_, at, err := locate(ctx, store, thread, id)
	if at == nil {
		return s, err
	}
	s.Checkpoint, s.parent = at.ID, at.ParentID
	s.state, err = at.Values()
	return s, about(thread, err)
}

func (cmd *diffCmd) Run(ctx context.Context, db *database, c *console) error {
	store, err := db.read(ctx)
	if err != nil {
		return err
	}
	to, err := sideOf(ctx, store, cmp.Or(cmd.Other, cmd.Thread), cmd.To)
	if err != nil {
		return err
	}
	from := side{Thread: cmd.Thread}
	if cmd.Other != "" || cmd.From != 0 {
		from, err = sideOf(ctx, store, cmd.Thread, cmd.From)
	} else if to.parent != 0 {
		from, err = sideOf(ctx, store, cmd.Thread, to.parent)
		if errors.Is(err, errNoCheckpoint) {
			from, err = side{Thread: cmd.Thread}, nil // it was pruned
		}
	}
	if err != nil {
		return err
	}
	changes := jsondiff.States(from.state, to.state)
	if c.json {
		return c.JSON(struct {
			From    side              `json:"from"`
			To      side              `json:"to"`
			Changes []jsondiff.Change `json:"changes"`
		}{from, to, changes})
	}
	c.Linef("- %s\n+ %s\n", from, to)
	switch {
	case len(changes) == 0:
		c.Linef("The states are the same.")
	case cmd.Full:
		c.Linef("%s", jsondiff.Text(changes, 0))
	default:
		c.Linef("%s", jsondiff.Text(changes, width))
	}
	return nil
}
