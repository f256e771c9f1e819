package graph

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/codec"
)

// changes is how a graph differs from its earlier deployments.
type changes struct {
	renamedNodes, renamedChannels map[string]string
	migrations                    []migration
	// schema is the version of the state: that of the latest migration.
	schema int
}

type migration struct {
	version int
	channel string
	convert func(jsontext.Value) (jsontext.Value, error) // nil for a rename
}

func (m migration) converts(channel string, from int) bool {
	return m.convert != nil && m.channel == channel && m.version > from
}

// RenameNode lets threads that were stored when a node had an older name go on.
func RenameNode(old, current string) Option {
	return option(func(c *config) { rename(&c.renamedNodes, old, current) })
}

// RenameChannel lets threads that were stored when a channel had an older name go
// on. Like [Migrate] it takes the state to a new version, so that a program from
// before the rename refuses a thread that it would find the channel missing from.
func RenameChannel(version int, old, current string) Option {
	return option(func(c *config) {
		rename(&c.renamedChannels, old, current)
		c.schema = max(c.schema, version)
		c.migrations = append(c.migrations, migration{version: version, channel: current})
	})
}

func rename(names *map[string]string, old, current string) {
	if *names == nil {
		*names = map[string]string{}
	}
	(*names)[old] = current
}

// Migrate converts a channel's value in threads that were stored before the state
// reached version, which counts from 1. Old and New are the types of the channel's
// whole value, such as []T for a list. Migrations apply in order of version, when
// a thread is loaded; its past stays as it was stored.
//
// Adding a channel or a struct's field needs no migration: it starts at zero. The
// value of a removed channel is kept. Removing or renaming a field does need one,
// in which Old may leave out what is to be dropped.
func Migrate[Old, New any](version int, channel string, convert func(Old) (New, error)) Option {
	return option(func(c *config) {
		c.schema = max(c.schema, version)
		c.migrations = append(c.migrations, migration{version, channel, func(data jsontext.Value) (jsontext.Value, error) {
			var old Old
			if err := codec.UnmarshalPart(data, &old); err != nil {
				return nil, err
			}
			converted, err := convert(old)
			if err != nil {
				return nil, err
			}
			return codec.EncodeAny(converted)
		}})
	})
}

func (*changes) currentName(renamed map[string]string, name string) string {
	for range renamed {
		name = cmp.Or(renamed[name], name)
	}
	return name
}

func (c *changes) migrates(channel string, from int) bool {
	return slices.ContainsFunc(c.migrations, func(m migration) bool { return m.converts(channel, from) })
}

func (c *changes) migrate(channel string, from int, value jsontext.Value) (_ jsontext.Value, err error) {
	for _, m := range c.migrations {
		if m.converts(channel, from) {
			if value, err = m.convert(value); err != nil {
				return nil, fmt.Errorf("migrating to version %d: %w", m.version, err)
			}
		}
	}
	return value, nil
}

func (c *compiler) checkChanges() {
	checkRenames(c, "node", c.renamedNodes, c.byName)
	checkRenames(c, "channel", c.renamedChannels, c.layout.byName)
	slices.SortStableFunc(c.migrations, func(a, b migration) int { return a.version - b.version })
	for i := range c.migrations {
		m := &c.migrations[i]
		m.channel = c.currentName(c.renamedChannels, m.channel)
		if _, ok := c.layout.byName[m.channel]; !ok && m.convert != nil {
			c.mistake("migration %d is for the unknown channel %q", m.version, m.channel)
		}
		if m.version < 1 {
			c.mistake("the migration of channel %q has version %d; versions count from 1", m.channel, m.version)
		}
	}
}

func checkRenames[V any](c *compiler, what string, renamed map[string]string, present map[string]V) {
	for _, old := range slices.Sorted(maps.Keys(renamed)) {
		current := c.currentName(renamed, old)
		if _, ok := present[old]; ok {
			c.mistake("%s %q is renamed, but its old name is still in use", what, old)
		} else if _, ok := present[current]; !ok {
			c.mistake("%s %q is renamed to %q, which does not exist", what, old, current)
		}
	}
}

// A Misfit is a thread that a graph could not continue, and why.
type Misfit struct {
	Thread string
	Err    error
}

// Check yields the graph's unfinished threads that this version of it could not
// continue. Run it before a deploy: it changes nothing and takes no lease. It
// looks into subgraphs that are nodes or are declared with [Calls].
func (g *Graph[S]) Check(ctx context.Context) iter.Seq2[Misfit, error] {
	unfinished := checkpoint.Filter{Status: []Status{Running, Interrupted, Sleeping, Paused, Failed}}
	return func(yield func(Misfit, error) bool) {
		for row, err := range g.Threads(ctx, unfinished) {
			if err != nil {
				yield(Misfit{}, err)
				return
			}
			l, err := checkpoint.Load(ctx, g.store, row.ID)
			switch {
			case ctx.Err() != nil || errors.Is(err, checkpoint.ErrUnavailable):
				yield(Misfit{}, g.Thread(row.ID).wrap(cmp.Or(err, ctx.Err())))
				return
			case errors.Is(err, checkpoint.ErrNotFound):
				continue
			case err == nil && l.Head != nil:
				err = g.fits(l.Head)
			}
			if err != nil && !yield(Misfit{row.ID, err}, nil) {
				return
			}
		}
	}
}

func (p *program) fits(c *checkpoint.Checkpoint) error {
	s, err := p.decode(c)
	if err != nil {
		return err
	}
	f, err := p.inspect(c, s)
	for i := 0; err == nil && i < len(f.tasks); i++ {
		n, calls := &p.nodes[f.tasks[i].node], c.TaskLog(i).Calls
		for _, name := range slices.Sorted(maps.Keys(calls)) {
			called := calls[name].Start().Call.Graph
			at := slices.IndexFunc(n.calls, func(sub *program) bool { return sub.name == called })
			switch {
			case f.tasks[i].done != nil:
			case at >= 0:
				if err := n.calls[at].fits(calls[name]); err != nil {
					return fmt.Errorf("in subgraph %q of node %q: %w", called, n.name, err)
				}
			case name == nodeCall:
				return incompatible("node %q is part of the way through subgraph %q, which it no longer runs", n.name, called)
			}
		}
	}
	return err
}
