package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/superstep-go/superstep/claims/internal/recording"
	"github.com/superstep-go/superstep/graph/graphtest"
)

type exportCmd struct{ claimArg }

func (c exportCmd) Run(ctx context.Context, s *sources) error {
	s.claims = []string{c.Claim}
	o, err := s.open(ctx)
	if err != nil {
		return err
	}
	defer o.Close()
	return recording.Export(ctx, os.Stdout, o.Backend, o.Store, c.Claim)
}

type fileArg struct {
	File string `arg:"" help:"A file made by \"claims export\"."`
}

type importCmd struct{ fileArg }

func (c importCmd) Run(ctx context.Context, s *sources) error {
	r, err := recording.Read(c.File)
	if err != nil {
		return err
	}
	if s.Data == "" && !r.Follows(s.dataset.Rulebook) { // then an empty database gets the file's own rulebook
		s.seed = r.Seed("the export of " + r.Record.Claim.ID)
	}
	o, err := s.open(ctx)
	if err != nil {
		return err
	}
	defer o.Close()
	if err := r.Import(ctx, o.Backend, o.Store); err != nil {
		return err
	}
	stdout.Linef("Imported %s with its thread: %s.", r.Record.Claim.ID, standing(r.Record))
	return nil
}

type replayCmd struct{ fileArg }

// Run opens no database and asks no model.
func (c replayCmd) Run(ctx context.Context) error {
	r, err := recording.Read(c.File)
	if err != nil {
		return err
	}
	id := r.Record.Claim.ID
	trace, record, err := r.Replay(ctx)
	if diverged, ok := errors.AsType[*graphtest.Divergence](err); ok {
		stdout.Linef("%s", diverged)
		return fmt.Errorf("%s departs from its recording at step %d (%s)", id, diverged.Step, diverged.Node)
	} else if err != nil {
		return err
	}
	stdout.Linef("%s replays as recorded, in %s, with %s taken from the file:", id, plural(len(trace.Path), "step"), plural(trace.Fed, "result"))
	paragraph("  ", strings.Join(trace.Path, " > "))
	stdout.Linef("On the scratch database it was %s.", standing(record))
	return nil
}
