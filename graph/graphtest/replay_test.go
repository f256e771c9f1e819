package graphtest_test

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/dumpfile"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/graph/graphtest"
)

func save(t *testing.T, d *checkpoint.Dump) (path string) {
	path = filepath.Join(t.TempDir(), "thread.json")
	w, err := os.Create(path)
	require.NoError(t, err)
	defer w.Close()
	require.NoError(t, (&dumpfile.File{Dump: *d, Attachments: map[string]jsontext.Value{"rows": []byte("[1]")}}).Write(w))
	return path
}

// replay returns what Replay reports, with the update flag as given.
func replay(t *testing.T, update string, g *graph.Graph[state], path string) string {
	was := flag.Lookup("graphtest.update").Value.String()
	require.NoError(t, flag.Set("graphtest.update", update))
	defer func() { require.NoError(t, flag.Set("graphtest.update", was)) }()
	return failures(t, func(t testing.TB) { graphtest.Replay(t, g, path) })
}

func finalLog(t *testing.T, path string) string {
	f, err := dumpfile.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "[1]", string(f.Attachments["rows"]))
	l, err := f.Log()
	require.NoError(t, err)
	values, err := l.Head.Values()
	require.NoError(t, err)
	return string(values["log"])
}

func TestUpdateRewritesARecordingFromWhatItWasFed(t *testing.T) {
	path := save(t, record(t, line(t, "a", says("one"), "b", calls("fetch", gives("two")), "c", asks("ok?")), "yes"))
	today := line(t, "new", says("zero"), "a", says("uno"), "b", calls("fetch", forbidden(t)), "c", asks("sure?"))

	assert.Contains(t, replay(t, "false", today, path), "run the test with -graphtest.update")
	assert.Empty(t, replay(t, "true", today, path))
	assert.JSONEq(t, `["zero", "uno", "two", "yes"]`, finalLog(t, path))
	assert.Empty(t, replay(t, "false", today, path))
}

func TestUpdateGivesANewStepNoIDThatItFeedsToALaterOne(t *testing.T) {
	fed := node(func(ctx context.Context, s *state) error {
		fresh := graph.NewID(ctx)
		id, err := graph.Once(ctx, "model", func(context.Context, string) (string, error) { return fresh, nil })
		s.Marks.Put(id, 1)
		return err
	})
	fresh := node(func(ctx context.Context, s *state) error { s.Marks.Put(graph.NewID(ctx), 1); return nil })
	count := node(func(_ context.Context, s *state) error {
		s.Log.Append([]string{"none", "one", "two"}[s.Marks.Len()])
		return nil
	})
	path := save(t, record(t, line(t, "fed", fed, "count", count)))
	assert.Empty(t, replay(t, "true", line(t, "fresh", fresh, "fed", fed, "count", count), path))
	assert.JSONEq(t, `["two"]`, finalLog(t, path))
}

func TestUpdateLeavesAFileAloneIfItHoldsOrCannotFeedTheCode(t *testing.T) {
	path := save(t, record(t, line(t, "a", says("one"), "b", says("two"))))
	before, err := os.ReadFile(path)
	require.NoError(t, err)

	assert.Empty(t, replay(t, "true", line(t, "a", says("one"), "b", says("two")), path))
	for want, today := range map[string]*graph.Graph[state]{
		`no result for side effect "pay" of node "c"`: line(t, "a", says("one"), "c", calls("pay", forbidden(t))),
		`no answer for node "a"`:                      line(t, "a", asks("ok?"), "b", says("two")),
		`node "b" fails: bug`:                         line(t, "a", says("one"), "b", fails("bug")),
	} {
		assert.Contains(t, replay(t, "true", today, path), want)
	}
	after, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, string(before), string(after))
}
