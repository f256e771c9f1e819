package proof_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/postgres"
	"github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/internal/pgtest"
	"github.com/superstep-go/superstep/reducers"
)

var regenerate = flag.Bool("regenerate", false, "write the format fixtures that are missing")

// The fixtures are threads as each format stored them, and every later version must
// resume them, so they never change. Only a missing one is written, with -regenerate
// and pg_dump: that is how a new format gets its own.
func TestEveryFormatStillResumes(t *testing.T) {
	for format := 1; format <= checkpoint.Format; format++ {
		t.Run(fmt.Sprint("format ", format), func(t *testing.T) { testFormat(t, format) })
	}
}

func testFormat(t *testing.T, format int) {
	sqliteFixture, postgresFixture := fmt.Sprintf("testdata/format%d.db", format), fmt.Sprintf("testdata/format%d.sql", format)
	resume := func(t *testing.T, store checkpoint.Store) {
		if resumeThreads(t, store); format >= 2 {
			resumeOrders(t, store)
		}
	}
	t.Run("sqlite", func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "threads.db")
		if wanted(sqliteFixture) {
			fresh := filepath.Join(t.TempDir(), "fresh.db")
			store := must(sqlite.Open(t.Context(), fresh))
			writeThreads(t, store)
			require.NoError(t, store.Close())
			require.NoError(t, os.WriteFile(sqliteFixture, must(os.ReadFile(fresh)), 0o644))
		}
		require.NoError(t, os.WriteFile(path, must(os.ReadFile(sqliteFixture)), 0o600))
		store := must(sqlite.Open(t.Context(), path))
		defer store.Close()
		resume(t, store)
	})
	t.Run("postgres", func(t *testing.T) {
		url := pgtest.URL(t)
		if wanted(postgresFixture) {
			fresh := pgtest.URL(t)
			writeThreads(t, openStore(t, fresh))
			dump := must(exec.CommandContext(t.Context(), "pg_dump", "--inserts", "--no-owner", "--no-privileges", "--dbname", fresh).Output())
			// Comments and psql's commands go, and settings that not every server has.
			dump = regexp.MustCompile(`(?m)^(--|\\|SET transaction_timeout|$).*\n`).ReplaceAll(dump, nil)
			require.NoError(t, os.WriteFile(postgresFixture, dump, 0o644))
		}
		pgtest.Exec(t, url, string(must(os.ReadFile(postgresFixture))))
		store := must(postgres.Open(t.Context(), url))
		defer store.Close()
		resume(t, store)
	})
}

func wanted(fixture string) bool {
	_, err := os.Stat(fixture)
	return *regenerate && errors.Is(err, os.ErrNotExist)
}

type folder struct {
	Title graph.Value[string]          `json:"title"`
	Lines reducers.List[string]        `json:"lines"`
	Tags  reducers.Map[string, string] `json:"tags"`
	Seen  reducers.Set[string]         `json:"seen"`
	Total reducers.Sum[int]            `json:"total"`
}

var (
	fixtureKey = checkpoint.Key{ID: "fixture", Secret: bytes.Repeat([]byte{7}, 32)}
	// receipt is long enough to be stored once and referred to.
	receipt = strings.Repeat("receipt ", 15)
)

// filing plans; then sends two items to be priced beside a subgraph, whose own
// subgraph pays and asks; and closes when all that has joined. Its question holds
// an idempotency key and an id, so it would ask again if their derivation changed.
func filing(store checkpoint.Store, pay func() (string, error)) *graph.Graph[folder] {
	inner := graph.New[folder]("inner")
	inner.AddNode("ask", func(ctx context.Context, s *folder) error {
		paid, err := graph.Once(ctx, "pay", func(context.Context, string) (string, error) { return pay() })
		if err != nil {
			return err
		}
		var options []graph.InterruptOption
		if task, _ := graph.TaskOf(ctx); task.Thread == "overdue" {
			options = append(options, graph.Deadline(-time.Second))
		}
		answer, err := graph.Interrupt[string](ctx, []string{graph.IdempotencyKey(ctx), graph.NewID(ctx)}, options...)
		if errors.Is(err, graph.ErrDeadline) {
			answer, err = "expired", nil
		}
		s.Title.Set(paid)
		s.Lines.Append(answer)
		return err
	})
	inner.AddEdge(graph.Start, "ask")
	outer := graph.New[folder]("outer")
	graph.AddNested(outer, "inner", must(inner.Compile()), func(_, _ *folder) {}, func(child, parent *folder) {
		parent.Title.Set(child.Title.Get())
		parent.Lines.Append(child.Lines.Get()...)
	})
	outer.AddEdge(graph.Start, "inner")

	const price graph.Target[int] = "price"
	b := graph.New[folder]("filing")
	b.AddNode("plan", func(ctx context.Context, s *folder) error {
		s.Tags.Merge(map[string]string{"stage": "planned", "draft": "yes"})
		s.Seen.Add("plan", "draft")
		return price.Send(ctx, 400, 20)
	})
	graph.AddWorker(b, price, func(_ context.Context, s *folder, amount int) error {
		s.Total.Add(amount)
		s.Tags.Delete("draft")
		s.Seen.Remove("draft")
		return nil
	})
	b.AddSubgraph("approve", must(outer.Compile()))
	b.AddNode("close", func(_ context.Context, s *folder) error {
		s.Lines.Append("closed")
		return nil
	})
	b.AddEdge(graph.Start, "plan")
	b.AddEdge("plan", "approve")
	b.AddJoin([]string{"plan", "approve"}, "close")
	return must(b.Compile(graph.WithCheckpointer(store)))
}

// timed asks one question, which has so long to be answered.
func timed(store checkpoint.Store, wait time.Duration) *graph.Thread[folder] {
	b := graph.New[folder]("timed")
	b.AddNode("ask", func(ctx context.Context, _ *folder) error {
		_, err := graph.Interrupt[bool](ctx, "in time?", graph.Deadline(wait))
		return err
	})
	b.AddEdge(graph.Start, graph.End)
	return must(b.Compile(graph.WithCheckpointer(store))).Thread("amended")
}

func writeThreads(t *testing.T, store checkpoint.Store) {
	ctx, pay := t.Context(), func() (string, error) { return receipt, nil }
	g := filing(store, pay)
	file := func(thread *graph.Thread[folder], options ...graph.InvokeOption) *graph.Snapshot[folder] {
		options = append(options, graph.WithRequestID("file"), graph.WithMetadata(map[string]string{"case": thread.ID()}))
		return must(thread.Invoke(ctx, func(s *folder) { s.Lines.Append("filed") }, options...))
	}
	file(g.Thread("nested"))
	file(g.Thread("overdue"))
	file(filing(must(checkpoint.Encrypt(store, fixtureKey)), pay).Thread("sealed"))
	file(g.Thread("paused"), graph.PauseBefore("plan"))
	must(g.Thread("paused").Continue(ctx))
	must(g.Thread("paused").Resume(ctx, "yes", graph.PauseBefore("close")))
	for _, thread := range []*graph.Thread[folder]{g.Thread("forked"), g.Thread("pruned")} {
		asked := file(thread)
		must(thread.Resume(ctx, "no"))
		must(thread.Update(ctx, func(s *folder) { s.Lines.Append("forked") }, graph.At(asked.Parent), graph.As(graph.Start)))
		must(thread.Continue(ctx))
	}
	must(checkpoint.Prune(ctx, store, "pruned", checkpoint.Retention{Last: 3}))
	must(timed(store, -time.Second).Invoke(ctx, nil, graph.GoingTo("ask")))
	must(timed(store, -time.Second).Update(ctx, nil))
	writeOrders(t, store)
}

func resumeThreads(t *testing.T, plain checkpoint.Store) {
	ctx := t.Context()
	t.Run("amended", func(t *testing.T) {
		thread := timed(plain, time.Hour)
		must(thread.Update(ctx, nil))
		asked := must(thread.Continue(ctx)).Interrupts
		require.Len(t, asked, 1)
		assert.True(t, asked[0].Deadline.Before(time.Now()), "it keeps its first deadline")
	})
	for id, want := range map[string]struct {
		status      graph.Status
		lines       []string
		checkpoints int
	}{
		"nested":  {graph.Interrupted, []string{"filed", "yes", "closed"}, 4},
		"sealed":  {graph.Interrupted, []string{"filed", "yes", "closed"}, 4},
		"overdue": {graph.Interrupted, []string{"filed", "expired", "closed"}, 4},
		"paused":  {graph.Paused, []string{"filed", "yes", "closed"}, 4},
		"forked":  {graph.Interrupted, []string{"filed", "forked", "yes", "closed"}, 8},
		"pruned":  {graph.Interrupted, []string{"filed", "forked", "yes", "closed"}, 5},
	} {
		t.Run(id, func(t *testing.T) {
			store := plain
			if id == "sealed" {
				store = must(checkpoint.Encrypt(plain, fixtureKey))
			}
			g := filing(store, func() (string, error) { return "", errors.New("it paid again") })
			thread := g.Thread(id)
			require.Equal(t, id, must(store.List(ctx, checkpoint.Filter{Metadata: map[string]string{"case": id}}))[0].ID)
			require.Equal(t, "filing", must(checkpoint.Export(ctx, store, id)).Topology.Name)
			repeat, err := thread.Invoke(ctx, nil, graph.WithRequestID("file"))
			require.NoError(t, err)
			require.Equal(t, want.status, repeat.Status)

			switch id {
			case "overdue":
				_, err = g.Recover(ctx)
			case "paused":
				_, err = thread.Continue(ctx)
			default:
				_, err = thread.Resume(ctx, "yes")
			}
			require.NoError(t, err)
			s := must(must(g.With()).Thread(id).State(ctx))
			require.Equal(t, graph.Done, s.Status)
			assert.Equal(t, want.lines, s.State.Lines.Get())
			assert.Equal(t, receipt, s.State.Title.Get())
			assert.Equal(t, 420, s.State.Total.Get())
			assert.Equal(t, map[string]string{"stage": "planned"}, s.State.Tags.Get())
			assert.Equal(t, []string{"plan"}, s.State.Seen.Get())

			checkpoints := 0
			for _, err := range thread.History(ctx) {
				require.NoError(t, err)
				checkpoints++
			}
			assert.Equal(t, want.checkpoints, checkpoints)
		})
	}
}
