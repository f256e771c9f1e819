package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
)

type graphCmd struct {
	Thread string `arg:"" help:"The thread's id. The nodes that it has yet to finish are marked."`
}

func (cmd *graphCmd) Run(ctx context.Context, db *database, c *console) error {
	store, err := db.read(ctx)
	if err != nil {
		return err
	}
	row, head, err := locate(ctx, store, cmd.Thread, 0)
	if err != nil {
		return err
	}
	if row.Version == "" {
		return fmt.Errorf("no graph has run thread %q yet", cmd.Thread)
	}
	topology, err := checkpoint.LoadTopology(ctx, store, row.Version)
	if err != nil {
		return about(cmd.Thread, err)
	}
	if c.json {
		return c.JSON(topology)
	}
	c.Linef("%s", strings.TrimSuffix(graph.Mermaid(topology, head), "\n"))
	return nil
}
