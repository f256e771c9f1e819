package checkpoint_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/postgres"
	"github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/internal/proof"
)

// rowsIn counts the rows that a SQL store has for threads, in all its tables.
func rowsIn(t *testing.T, store checkpoint.Store) (n int) {
	switch s := store.(type) {
	case *sqlite.Store:
		require.NoError(t, s.DB().QueryRowContext(t.Context(), `SELECT (SELECT count(*) FROM superstep_threads) + (SELECT count(*) FROM superstep_entries)
			+ (SELECT count(*) FROM superstep_requests) + (SELECT count(*) FROM superstep_metadata)`).Scan(&n))
	case *postgres.Store:
		require.NoError(t, s.Pool().QueryRow(t.Context(), `SELECT (SELECT count(*) FROM superstep.threads) + (SELECT count(*) FROM superstep.entries)
			+ (SELECT count(*) FROM superstep.requests)`).Scan(&n))
	}
	return n
}

func TestDeleteRemovesAllOfAThreadAndNothingOfItsCopy(t *testing.T) {
	onEachStore(t, func(t *testing.T, store checkpoint.Store) {
		ctx := t.Context()
		begin(t, store, "t", "one", graph.WithRequestID("r"), graph.WithMetadata(map[string]string{"user": "dana"}))
		require.NoError(t, checkpoint.Copy(ctx, store, "t", "copy"))
		require.NoError(t, checkpoint.Delete(ctx, store, "t"))
		assert.ErrorIs(t, checkpoint.Delete(ctx, store, "t"), checkpoint.ErrNotFound)
		assert.Equal(t, []string{"one", "checked", "yes"}, finish(t, store, "copy", "yes"))
		require.NoError(t, checkpoint.Delete(ctx, store, "copy"))
		assert.Zero(t, rowsIn(t, store))

		assert.Equal(t, []string{"new", "checked"}, begin(t, store, "t", "new", graph.WithRequestID("r")).State.Lines.Get())
		assert.Empty(t, must(checkpoint.Stat(ctx, store, "t")).Metadata)
	})
}

func TestACopyGoesItsOwnWayAndReplacesNoThread(t *testing.T) {
	onEachStore(t, func(t *testing.T, store checkpoint.Store) {
		begin(t, store, "t", "one")
		require.NoError(t, checkpoint.Copy(t.Context(), store, "t", "copy"))
		assert.Equal(t, []string{"one", "checked", "no"}, finish(t, store, "copy", "no"))
		assert.ErrorIs(t, checkpoint.Copy(t.Context(), store, "copy", "t"), checkpoint.ErrExists)
		assert.ErrorIs(t, checkpoint.Copy(t.Context(), store, "missing", "other"), checkpoint.ErrNotFound)
		assert.Equal(t, []string{"one", "checked", "yes"}, finish(t, store, "t", "yes"))
	})
}

func TestAThreadMovesToAnotherStoreAsJSON(t *testing.T) {
	ctx, from := t.Context(), checkpoint.NewMemory()
	first := begin(t, from, "t", "one", graph.WithMetadata(map[string]string{"user": "dana"}))
	finish(t, from, "t", "yes")
	paused := begin(t, from, "t", "fork", graph.At(first.ID), graph.WithRequestID("r"))
	data := must(json.Marshal(must(checkpoint.Export(ctx, from, "t"))))

	onEachStore(t, func(t *testing.T, store checkpoint.Store) {
		var dump checkpoint.Dump
		require.NoError(t, json.Unmarshal(data, &dump))
		require.NoError(t, checkpoint.Import(ctx, store, "moved", &dump))
		moved := must(checkpoint.Export(ctx, store, "moved"))
		assert.Equal(t, dump.Records, moved.Records)
		assert.Equal(t, dump.Topology, moved.Topology)
		assert.Equal(t, dump.Thread.Metadata, moved.Thread.Metadata)
		assert.Equal(t, history(t, from, "t"), history(t, store, "moved"))
		assert.Equal(t, paused.Interrupts, begin(t, store, "moved", "a repeat", graph.WithRequestID("r")).Interrupts)
		assert.Equal(t, []string{"one", "fork", "checked", "no"}, finish(t, store, "moved", "no"))
	})
}

func TestADamagedDumpIsRefusedAndLeavesNothing(t *testing.T) {
	ctx, store := t.Context(), checkpoint.NewMemory()
	begin(t, store, "t", "one")
	finish(t, store, "t", "yes")
	for name, damage := range map[string]func(*checkpoint.Dump){
		"no start":       func(d *checkpoint.Dump) { d.Records = d.Records[1:] },
		"no end":         func(d *checkpoint.Dump) { d.Records = d.Records[:len(d.Records)-1] },
		"a gap":          func(d *checkpoint.Dump) { d.Records = slices.Delete(d.Records, 2, 3) },
		"a null":         func(d *checkpoint.Dump) { d.Records[1] = nil },
		"a later format": func(d *checkpoint.Dump) { d.Records[1].Format++ },
		"no status":      func(d *checkpoint.Dump) { d.Thread.Status = "" },
		"no graph":       func(d *checkpoint.Dump) { d.Thread.Graph = "" },
		"an unknown op":  func(d *checkpoint.Dump) { d.Records[0].Plan.Input[0].Kind = "run" },
		"no such task":   func(d *checkpoint.Dump) { d.Records[1].Task = 7 },
	} {
		dump := must(checkpoint.Export(ctx, store, "t"))
		damage(dump)
		assert.Error(t, checkpoint.Import(ctx, store, name, dump), name)
		_, err := checkpoint.Stat(ctx, store, name)
		assert.ErrorIs(t, err, checkpoint.ErrNotFound, name)
	}
}

func TestAnImportCutShortByACrashCanBeRepeated(t *testing.T) {
	ctx, store := t.Context(), checkpoint.NewMemory()
	begin(t, store, "t", "one")
	process := proof.NewProcess(store)
	err := checkpoint.Copy(ctx, proof.Intercept(process, func(c proof.Call) error {
		if c.Method == "Append" {
			require.NoError(t, process.Die())
		}
		return c.Do()
	}), "t", "copy")
	require.ErrorIs(t, err, proof.ErrDead)
	require.NoError(t, checkpoint.Copy(ctx, store, "t", "copy"))
	assert.Equal(t, history(t, store, "t"), history(t, store, "copy"))
}

func TestThreadsAreListedPastOnePage(t *testing.T) {
	ctx, store := t.Context(), checkpoint.NewMemory()
	var ids []string
	for i := range 1100 {
		ids = append(ids, fmt.Sprint(i))
		require.NoError(t, checkpoint.Create(ctx, store, "review", ids[i], nil))
	}
	slices.Reverse(ids)
	for limit, want := range map[int]int{0: 1100, 1: 1, 500: 500, 501: 501, 2000: 1100} {
		var listed []string
		for row, err := range checkpoint.Threads(ctx, store, checkpoint.Filter{Limit: limit}) {
			require.NoError(t, err)
			listed = append(listed, row.ID)
		}
		assert.Equal(t, ids[:want], listed)
	}
}
