package conformance_test

import (
	"bytes"
	"slices"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/postgres"
	"github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/internal/review"
)

var (
	oldKey = checkpoint.Key{ID: "old", Secret: bytes.Repeat([]byte{1}, 32)}
	newKey = checkpoint.Key{ID: "new", Secret: bytes.Repeat([]byte{2}, 32)}
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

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
	durableOnEachStore(t, func(t *testing.T, store checkpoint.Store) {
		ctx := t.Context()
		review.Begin(t, store, "t", "one", graph.WithRequestID("r"), graph.WithMetadata(map[string]string{"user": "dana"}))
		require.NoError(t, checkpoint.Copy(ctx, store, "t", "copy"))
		require.NoError(t, checkpoint.Delete(ctx, store, "t"))
		assert.ErrorIs(t, checkpoint.Delete(ctx, store, "t"), checkpoint.ErrNotFound)
		assert.Equal(t, []string{"one", "checked", "yes"}, review.Finish(t, store, "copy", "yes"))
		require.NoError(t, checkpoint.Delete(ctx, store, "copy"))
		assert.Zero(t, rowsIn(t, store))

		assert.Equal(t, []string{"new", "checked"}, review.Begin(t, store, "t", "new", graph.WithRequestID("r")).State.Lines.Get())
		assert.Empty(t, must(checkpoint.Stat(ctx, store, "t")).Metadata)
	})
}

func TestACopyGoesItsOwnWayAndReplacesNoThread(t *testing.T) {
	durableOnEachStore(t, func(t *testing.T, store checkpoint.Store) {
		review.Begin(t, store, "t", "one")
		require.NoError(t, checkpoint.Copy(t.Context(), store, "t", "copy"))
		assert.Equal(t, []string{"one", "checked", "no"}, review.Finish(t, store, "copy", "no"))
		assert.ErrorIs(t, checkpoint.Copy(t.Context(), store, "copy", "t"), checkpoint.ErrExists)
		assert.ErrorIs(t, checkpoint.Copy(t.Context(), store, "missing", "other"), checkpoint.ErrNotFound)
		assert.Equal(t, []string{"one", "checked", "yes"}, review.Finish(t, store, "t", "yes"))
	})
}

func TestAThreadMovesToAnotherStoreAsJSON(t *testing.T) {
	ctx, from := t.Context(), checkpoint.NewMemory()
	first := review.Begin(t, from, "t", "one", graph.WithMetadata(map[string]string{"user": "dana"}))
	review.Finish(t, from, "t", "yes")
	paused := review.Begin(t, from, "t", "fork", graph.At(first.ID), graph.WithRequestID("r"))
	data := must(json.Marshal(must(checkpoint.Export(ctx, from, "t"))))

	durableOnEachStore(t, func(t *testing.T, store checkpoint.Store) {
		var dump checkpoint.Dump
		require.NoError(t, json.Unmarshal(data, &dump))
		require.NoError(t, checkpoint.Import(ctx, store, "moved", &dump))
		moved := must(checkpoint.Export(ctx, store, "moved"))
		assert.Equal(t, dump.Records, moved.Records)
		assert.Equal(t, dump.Topology, moved.Topology)
		assert.Equal(t, dump.Thread.Metadata, moved.Thread.Metadata)
		assert.Equal(t, review.History(t, from, "t"), review.History(t, store, "moved"))
		assert.Equal(t, paused.Interrupts, review.Begin(t, store, "moved", "a repeat", graph.WithRequestID("r")).Interrupts)
		assert.Equal(t, []string{"one", "fork", "checked", "no"}, review.Finish(t, store, "moved", "no"))
	})
}

func TestAPrunedThreadGoesOnFromItsPause(t *testing.T) {
	durableOnEachStore(t, func(t *testing.T, store checkpoint.Store) {
		first := review.Begin(t, store, "t", "one", graph.WithRequestID("r"))
		review.Finish(t, store, "t", "yes")
		paused := review.Begin(t, store, "t", "two")
		removed, err := checkpoint.Prune(t.Context(), store, "t", checkpoint.Retention{Last: 1})
		require.NoError(t, err)
		assert.Equal(t, 2, removed)
		assert.Equal(t, paused.ID, review.Entries(t, store, "t")[0].Seq)

		_, err = review.Graph(store).Thread("t").Replay(t.Context(), first.ID)
		assert.ErrorIs(t, err, checkpoint.ErrNotFound)
		assert.Equal(t, paused.Interrupts, review.Begin(t, store, "t", "a repeat", graph.WithRequestID("r")).Interrupts)
		assert.Equal(t, []string{"one", "checked", "yes", "two", "checked", "no"}, review.Finish(t, store, "t", "no"))
	})
}

func TestNoUserDataReachesASealedStore(t *testing.T) {
	durableOnEachStore(t, func(t *testing.T, plain checkpoint.Store) {
		ctx, store := t.Context(), must(checkpoint.Encrypt(plain, oldKey))
		review.Begin(t, store, "t", "secret input")
		review.Finish(t, store, "t", "secret answer")
		review.Begin(t, store, "t", "secret input")
		require.NoError(t, checkpoint.Copy(ctx, store, "t", "copy"))
		require.Equal(t, 2, must(checkpoint.Prune(ctx, store, "copy", checkpoint.Retention{Last: 1})))
		assert.Equal(t, review.Finish(t, store, "t", "yes"), review.Finish(t, store, "copy", "yes"))

		for _, e := range slices.Concat(review.Entries(t, plain, "t"), review.Entries(t, plain, "copy")) {
			assert.NotContains(t, string(e.Body), "secret")
		}
		_, err := review.Graph(plain).Thread("t").Invoke(ctx, nil)
		assert.ErrorIs(t, err, checkpoint.ErrEncrypted)
	})
}

func TestKeysRotate(t *testing.T) {
	durableOnEachStore(t, func(t *testing.T, plain checkpoint.Store) {
		ctx := t.Context()
		before, during, after := must(checkpoint.Encrypt(plain, oldKey)), must(checkpoint.Encrypt(plain, newKey, oldKey)), must(checkpoint.Encrypt(plain, newKey))
		review.Begin(t, before, "t", "one")
		review.Finish(t, during, "t", "yes")
		review.Begin(t, during, "t", "two")
		_, err := checkpoint.Load(ctx, after, "t")
		require.ErrorIs(t, err, checkpoint.ErrEncrypted)
		assert.ErrorContains(t, err, `key "old"`)

		want := review.History(t, during, "t")
		require.NoError(t, checkpoint.Reseal(ctx, during, "t"))
		assert.Equal(t, want, review.History(t, after, "t"))
		assert.Equal(t, []string{"one", "checked", "yes", "two", "checked", "no"}, review.Finish(t, after, "t", "no"))
		_, err = checkpoint.Load(ctx, before, "t")
		assert.ErrorIs(t, err, checkpoint.ErrEncrypted)
	})
}

func TestThreadsAreListedAndFilteredByMetadataAndStatus(t *testing.T) {
	durableOnEachStore(t, func(t *testing.T, store checkpoint.Store) {
		type tags = map[string]string
		g := durableChain(t, store, durableAsk)
		const odd = `a"b') OR 1=1 --.$[0]`
		must(g.Thread("1").Invoke(t.Context(), nil, graph.WithMetadata(tags{"team": "red", odd: "x"})))
		must(g.Thread("2").Invoke(t.Context(), nil, graph.WithMetadata(tags{"team": "red"})))
		must(g.Thread("3").Invoke(t.Context(), nil, graph.WithMetadata(tags{"team": "blue"})))
		must(g.Thread("2").Resume(t.Context(), "a", graph.WithMetadata(tags{"by": "dana"})))
		other := durableFan(t, store, durableAsk)
		must(other.Thread("4").Invoke(t.Context(), nil, graph.WithMetadata(tags{"team": "red"})))

		ids := func(filter checkpoint.Filter) (ids []string) {
			for row, err := range g.Threads(t.Context(), filter) {
				require.NoError(t, err)
				ids = append(ids, row.ID)
			}
			return ids
		}
		assert.Equal(t, []string{"3", "2", "1"}, ids(checkpoint.Filter{}))
		assert.Equal(t, []string{"3"}, ids(checkpoint.Filter{Limit: 1}))
		assert.Equal(t, []string{"2", "1"}, ids(checkpoint.Filter{Metadata: tags{"team": "red"}}))
		assert.Equal(t, []string{"2"}, ids(checkpoint.Filter{Metadata: tags{"team": "red", "by": "dana"}}))
		assert.Equal(t, []string{"1"}, ids(checkpoint.Filter{Metadata: tags{odd: "x"}}))
		assert.Equal(t, []string{"3", "1"}, ids(checkpoint.Filter{Status: []graph.Status{graph.Interrupted}}))

		_, read := g.Thread("4").State(t.Context())
		_, run := g.Thread("4").Continue(t.Context())
		for _, err := range []error{read, run, g.Thread("4").Delete(t.Context())} {
			assert.ErrorContains(t, err, `belongs to graph "fan"`)
		}
	})
}
