package checkpoint_test

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/internal/review"
)

func TestADamagedLogIsAnErrorAndIsLeftAsItIs(t *testing.T) {
	type entries = []checkpoint.Entry
	store := checkpoint.NewMemory()
	review.Begin(t, store, "t", "one")
	edit := func(old, replacement string) func(entries) entries {
		return func(e entries) entries {
			e[0].Body = bytes.Replace(e[0].Body, []byte(old), []byte(replacement), 1)
			return e
		}
	}
	for _, c := range []struct {
		want   string
		change func(entries) entries
	}{
		{"record 1 is damaged", edit(`{`, `[`)},
		{"record 1 is in format 3", edit(`"v":2`, `"v":3`)},
		{"a value that is not there", edit(`"v":2`, `"v":2,"refs":[[0,9,0]]`)},
		{`channel "lines" no longer decodes`, edit(`["one"]`, `[1]`)},
		{"record 2 is damaged: it is missing", func(e entries) entries { return slices.Delete(e, 1, 2) }},
		{"records are missing", func(e entries) entries { return e[1:] }},
		{"records are missing", func(e entries) entries { return e[:len(e)-1] }},
		{"records are missing", func(entries) entries { return nil }},
	} {
		_, err := review.Graph(tampered{store, c.change}).Thread("t").Invoke(t.Context(), nil, graph.DiscardPending())
		assert.ErrorContains(t, err, c.want)
		assert.ErrorContains(t, err, `thread "t"`)
	}
	assert.Equal(t, []string{"one", "checked", "yes"}, review.Finish(t, store, "t", "yes"))
}

// Each line of the input is a record. To search beyond the seeds:
//
//	go test ./checkpoint -run '^$' -fuzz FuzzNoLogCausesAPanic
func FuzzNoLogCausesAPanic(f *testing.F) {
	store := checkpoint.NewMemory()
	seed := func() {
		var lines [][]byte
		for _, e := range review.Entries(f, store, "t") {
			lines = append(lines, e.Body)
		}
		f.Add(uint8(review.Entries(f, store, "t")[0].Seq), bytes.Join(lines, []byte("\n")))
	}
	first := review.Begin(f, store, "t", "one")
	seed()
	review.Finish(f, store, "t", strings.Repeat("long ", 20))
	seed()
	must(review.Graph(store).Thread("t").Replay(f.Context(), first.ID))
	seed()
	review.Finish(f, store, "t", "no")
	must(checkpoint.Prune(f.Context(), store, "t", checkpoint.Retention{Last: 2}))
	seed()
	f.Add(uint8(1), []byte(`{"v":1,"base":1,"plan":{"input":[{"ch":"a","op":"upsert","key":"k","value":1},{"ch":"a","op":"remove","key":"k"}]}}
{"v":1,"at":1,"base":1,"plan":{"input":[{"ch":"b","op":"put","key":"k","value":1},{"ch":"b","op":"delete","key":"k"}]},"snapshot":[]}`))
	f.Add(uint8(1), []byte(`{"v":2,"base":1,"request":"r","options":{"before":["sign"],"step_limit":3},"plan":{"source":"input","input":[{"ch":"lines","op":"set","value":["a"]}],"tasks":[{"node":"check"},{"node":"sign"}]}}
{"v":2,"at":1,"begun":[{"name":"pay","key":"k","running":true}],"once":{"name":"reply","value":1,"recorded":true}}
{"v":2,"at":1,"task":1,"attempts":1,"result":{"status":"interrupted","questions":[{"id":"q","slot":"#0","signals":[{"name":"paid"}]},{"id":"w","slot":"!retry#0","sleep":true,"retry":2}]}}
{"v":2,"at":1,"task":1,"answer":{"id":"q","value":1,"signal":{"id":"s","name":"paid","time":"2030-01-01T00:00:00Z"}}}
{"v":2,"at":1,"result":{"status":"done","writes":[{"ch":"lines","op":"edit","value":[{"op":"set","path":"/0","value":"b"}]}]}}
{"v":2,"at":1,"failure":{"node":"sign","reason":"no"}}
{"v":2,"at":1,"base":1,"rewind":true,"rollback":{"epoch":1}}
{"v":2,"at":1,"cancel":{"reason":"late"}}
{"v":2,"at":1,"base":1,"plan":{"step":1,"source":"cancel","discard":true,"keep":[0],"cancelled":{"reason":"late"},"tasks":[{"node":"check"}]}}`))

	f.Fuzz(func(t *testing.T, first uint8, log []byte) {
		store := checkpoint.NewMemory()
		lease := checkpoint.Lease{Thread: "t"}
		commit := checkpoint.Commit{Lease: lease, Base: int64(max(first, 1)), Status: checkpoint.Interrupted, Release: true}
		for i, line := range bytes.Split(log, []byte("\n")) {
			commit.Entries = append(commit.Entries, checkpoint.Entry{Seq: commit.Base + int64(i), Body: line})
		}
		must(store.Acquire(t.Context(), checkpoint.Claim{Lease: lease, Create: true, Graph: "review"}))
		require.NoError(t, store.Append(t.Context(), commit))
		useInEveryWay(t.Context(), t, store, len(commit.Entries))
	})
}

// useInEveryWay ignores errors, which are the right answer to most logs.
func useInEveryWay(ctx context.Context, t *testing.T, store checkpoint.Store, records int) {
	seen := 0
	for c, err := range checkpoint.History(ctx, store, "t") {
		if err == nil {
			_, _ = c.Values()
			_, _ = checkpoint.LoadAt(ctx, store, "t", c.ID)
			c.Pending()
		}
		seen++
		require.LessOrEqual(t, seen, records+1, "the history goes round in a circle")
	}
	_ = checkpoint.Copy(ctx, store, "t", "copy")
	_, _ = checkpoint.Prune(ctx, store, "copy", checkpoint.Retention{Last: 1})
	thread := review.Graph(store).Thread("t")
	_, _ = thread.State(ctx)
	for s, err := range thread.History(ctx) {
		require.NotEqual(t, s == nil, err == nil)
	}
	_, _ = checkpoint.Effects(ctx, store, "t")
	_, _ = thread.Rollback(ctx, []string{"r"})
	_, _ = thread.Resume(ctx, "yes")
	_, _ = thread.Cancel(ctx, "enough")
}
