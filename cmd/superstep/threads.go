package main

import (
	"context"
	"errors"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/internal/phrase"
	"github.com/superstep-go/superstep/internal/terminal"
)

type threadsCmd struct {
	Graph     string              `placeholder:"NAME" help:"Only threads of this graph."`
	Status    []checkpoint.Status `enum:"${statuses}" placeholder:"STATUS" help:"Only threads with one of these statuses: ${statuses}."`
	Meta      map[string]string   `mapsep:"none" placeholder:"KEY=VALUE" help:"Only threads with this metadata. May be repeated."`
	NewerThan age                 `placeholder:"AGE" help:"Only threads updated within this time, such as 15m or 30d."`
	OlderThan age                 `placeholder:"AGE" help:"Only threads not updated within this time."`
	Paging    paging              `embed:""`
}

// paging selects a page of a list that runs from newest to oldest.
type paging struct {
	Limit  int   `default:"50" help:"How many to show; 0 for all."`
	Before int64 `placeholder:"N" help:"Go on from where an earlier page ended."`
}

func (p paging) Validate() error {
	if p.Limit < 0 || p.Before < 0 {
		return errors.New("--limit and --before cannot be negative")
	}
	return nil
}

// full reports whether n items fill the page.
func (p paging) full(n int) bool { return p.Limit > 0 && n == p.Limit }

func (cmd *threadsCmd) Run(ctx context.Context, db *database, c *console) error {
	store, err := db.read(ctx)
	if err != nil {
		return err
	}
	filter := checkpoint.Filter{
		Graph: cmd.Graph, Status: cmd.Status, Metadata: cmd.Meta, Before: cmd.Paging.Before,
		UpdatedAfter: cmd.NewerThan.ago(), UpdatedBefore: cmd.OlderThan.ago(),
	}
	if cmd.Paging.Limit > 0 {
		filter.Limit = cmd.Paging.Limit + 1 // to learn whether there are more
	}
	var page struct {
		Threads []checkpoint.Thread `json:"threads"`
		Before  int64               `json:"before,omitzero"`
	}
	for row, err := range checkpoint.Threads(ctx, store, filter) {
		if err != nil {
			return err
		}
		if cmd.Paging.full(len(page.Threads)) {
			page.Before = page.Threads[len(page.Threads)-1].Serial
			break
		}
		page.Threads = append(page.Threads, row)
	}
	switch {
	case c.json:
		return c.JSON(page)
	case len(page.Threads) == 0:
		c.notes.Linef("No threads found in %s.", db.name)
		return nil
	}
	rows := [][]string{{"THREAD", "GRAPH", "STATUS", "UPDATED", "METADATA"}}
	for _, row := range page.Threads {
		rows = append(rows, []string{row.ID, row.Graph, phrase.Standing(row), clock(row.Updated), terminal.Clip(pairs(row.Metadata), width/2)})
	}
	c.Table("", rows)
	if page.Before != 0 {
		c.notes.Linef("There are more: add --before %d.", page.Before)
	}
	return nil
}
