package main

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/internal/pgtest"
	"github.com/superstep-go/superstep/internal/terminal"
)

// forked makes R-1, which was approved and then forked with another amount.
func forked(s *shop) {
	thread := s.start("R-1", "kettle", 40, graph.WithMetadata(map[string]string{"shop": "leeds"}))
	s.approve("R-1")
	_, err := thread.Update(s.t.Context(), func(r *refund) { r.Amount.Set(20) }, graph.At(7), graph.As("assess"), graph.GoingTo("approve"))
	require.NoError(s.t, err)
	_, err = thread.Continue(s.t.Context())
	require.NoError(s.t, err)
}

// readers has one use of each command that only reads.
func readers(thread string) [][]string {
	return [][]string{
		{"threads"}, {"show", thread}, {"history", thread}, {"diff", thread, "--from", "1"}, {"graph", thread},
		{"watch", thread, "--until", "interrupted,failed"}, {"export", thread},
	}
}

// The manual's examples are the expected output.
func TestTheManualShowsWhatIsPrinted(t *testing.T) {
	manual, err := os.ReadFile("../../docs/cli.md")
	require.NoError(t, err)
	onBoth(t, func(t *testing.T, s *shop) {
		forked(s)
		s.start("R-2", "toaster", 0)
		examples := strings.Split(strings.ReplaceAll(string(manual), "\r\n", "\n"), "```console\n$ superstep ")[1:]
		require.Len(t, examples, 4)
		for _, example := range examples {
			example, _, _ = strings.Cut(example, "```")
			command, want, _ := strings.Cut(example, "\n")
			assert.Equal(t, timeless(want), timeless(s.run(strings.Fields(command)...)), command)
		}
	})
}

func decode[T any](t *testing.T, text string) (v T) {
	require.NoError(t, json.Unmarshal([]byte(text), &v))
	return v
}

func TestThreadsFiltersAndPages(t *testing.T) {
	onBoth(t, func(t *testing.T, s *shop) {
		s.start("a", "kettle", 40, graph.WithMetadata(map[string]string{"shop": "leeds; york=2"}))
		s.start("b", "kettle", 0)
		s.start("c", "kettle", 40)
		list := func(args ...string) (ids []string, before int64) {
			page := decode[struct {
				Threads []checkpoint.Thread `json:"threads"`
				Before  int64               `json:"before"`
			}](t, s.run(append([]string{"threads", "--json"}, args...)...))
			for _, row := range page.Threads {
				ids = append(ids, row.ID)
			}
			return ids, page.Before
		}
		for flag, want := range map[string][]string{
			"--status=failed,done": {"b"}, "--meta=shop=leeds; york=2": {"a"}, "--graph=other": nil,
			"--newer-than=1d": {"c", "b", "a"}, "--older-than=1h": nil, "--limit=3": {"c", "b", "a"},
		} {
			ids, before := list(flag)
			assert.Equal(t, want, ids, flag)
			assert.Zero(t, before, flag)
		}
		first, before := list("--limit=2")
		second, _ := list("--limit=2", fmt.Sprint("--before=", before))
		assert.Equal(t, [][]string{{"c", "b"}, {"a"}}, [][]string{first, second})
	})
}

func TestHistoryNamesNoNodeForAnUpdateThatNamedNone(t *testing.T) {
	s := newShop(t, sqliteFile(t))
	thread := s.start("R-1", "kettle", 40)
	_, err := thread.Update(t.Context(), func(r *refund) { r.Amount.Set(20) }, graph.KeepingTasks(), graph.WithActor("ann"))
	require.NoError(t, err)
	assert.Contains(t, s.run("history", "R-1"), "update by ann\n")
	assert.NotContains(t, s.run("history", "R-1", "--json"), `"as"`)
}

func TestShowOpensAnyCheckpointAndSaysWhyAThreadFailed(t *testing.T) {
	s := newShop(t, sqliteFile(t))
	forked(s)
	s.start("R-2", "toaster", 0)
	state := func(args ...string) map[string]any {
		return decode[map[string]any](t, s.run(append([]string{"show", "R-1", "--json"}, args...)...))["state"].(map[string]any)
	}
	assert.Equal(t, map[string]any{"amount": 35.0}, state("--at=10", "--channel=amount"))
	assert.Equal(t, map[string]any{"notes": []any{"kettle came back"}}, state("--at=6", "--channel=notes"), "in the subgraph")
	assert.Contains(t, s.run("show", "R-2"), "assess failed:\n  toaster has no price")

	assert.ErrorContains(t, s.try("show", "R-1", "--at=2").err, `thread "R-1" has no checkpoint 2`)
	assert.ErrorContains(t, s.try("show", "R-1", "--channel=Amount").err, `["amount" "notes" "order"]`)
	assert.ErrorIs(t, s.try("show", "R-3").err, checkpoint.ErrNotFound)
}

func TestLongValuesAreCutUnlessAskedFor(t *testing.T) {
	s, item := newShop(t, sqliteFile(t)), strings.Repeat("long ", 50)+"kettle"
	s.start("R-1", item, 40)
	assert.NotContains(t, s.run("history", "R-1"), item)
	assert.Contains(t, s.run("history", "R-1", "--full"), item)
	assert.Contains(t, s.run("show", "R-1"), "(--channel order shows it all)")
	assert.Contains(t, s.run("show", "R-1", "--channel=order"), `"item": "`+item)
}

func TestHistoryPagesCoverEveryCheckpointOnce(t *testing.T) {
	s := newShop(t, sqliteFile(t))
	forked(s)
	var ids []int64
	for before := int64(0); ; {
		page := decode[struct {
			Checkpoints []entry `json:"checkpoints"`
			Before      int64   `json:"before"`
		}](t, s.run("history", "R-1", "--json", "--limit=1", fmt.Sprint("--before=", before)))
		require.Len(t, page.Checkpoints, 1)
		e := page.Checkpoints[0]
		assert.Equal(t, e.ID == 12, e.Head)
		assert.Equal(t, e.ID == 12, e.Unfinished != nil)
		if ids, before = append(ids, e.ID), page.Before; before == 0 {
			break
		}
	}
	assert.Equal(t, []int64{12, 10, 7, 1}, ids)
}

func TestDiffComparesTwoThreads(t *testing.T) {
	s := newShop(t, sqliteFile(t))
	s.start("a", "kettle", 40)
	s.start("b", "kettle", 41)
	assert.JSONEq(t, `{"from": {"thread": "a", "checkpoint": 1}, "to": {"thread": "b", "checkpoint": 1},
		"changes": [{"channel": "order", "path": ".price", "old": 40, "new": 41}]}`, s.run("diff", "a", "b", "--from=1", "--to=1", "--json"))
	assert.Contains(t, s.run("diff", "a", "a"), "The states are the same.")
}

func TestAnEmptyThreadCanBeRead(t *testing.T) {
	s := newShop(t, sqliteFile(t))
	require.NoError(t, checkpoint.Create(t.Context(), s.store, "refund", "new", nil))
	for _, args := range [][]string{{"show"}, {"history"}, {"export"}, {"watch", "--until=empty"}} {
		assert.Contains(t, s.run(append(args, "new")...), "empty", args)
	}
	assert.ErrorContains(t, s.try("graph", "new").err, "no graph has run")
}

func TestWatchFollowsAThreadUntilAStatus(t *testing.T) {
	s := newShop(t, sqliteFile(t))
	s.start("R-1", "kettle", 40)
	r, w := io.Pipe()
	go func() {
		c := &console{Printer: terminal.Printer{Writer: w}}
		w.CloseWithError(run(t.Context(), c, []string{"--db", s.db, "watch", "R-1", "--until=done", "--interval=1ms"}))
	}()
	lines := bufio.NewReader(r)
	for line := ""; !strings.Contains(line, "Refund 35 for kettle?"); {
		var err error
		line, err = lines.ReadString('\n')
		require.NoError(t, err)
	}
	s.approve("R-1")
	rest, err := io.ReadAll(lines)
	require.NoError(t, err)
	assert.Equal(t, 1, strings.Count(string(rest), "○"), "only the new checkpoint")
	assert.Contains(t, string(rest), `answer "dana"`)
	assert.True(t, strings.HasSuffix(string(rest), "The thread is done.\n"), string(rest))
}

func TestStoredTextSendsNoControlCharacterToTheTerminal(t *testing.T) {
	const controls = "\x1b\a\r\b\x7f\u009b\u202e"
	s := newShop(t, sqliteFile(t))
	for price, id := range []string{"failed" + controls, "asking" + controls} {
		s.start(id, controls, price, graph.WithMetadata(map[string]string{controls: controls}))
		for _, args := range append(readers(id), []string{"delete", id}) {
			for _, format := range []string{"--json=false", "--json"} {
				o := s.try(append(args, format)...)
				assert.NotEmpty(t, o.out+o.notes, args)
				assert.False(t, strings.ContainsAny(o.out+o.notes, controls), "%q: %q", args, o)
			}
		}
		assert.Equal(t, id, decode[view](t, s.run("show", id, "--json")).Thread.ID, "JSON loses nothing")
	}
}

func TestReadingNeedsOnlySelectAndTakesNoLease(t *testing.T) {
	s := newShop(t, pgtest.URL(t))
	s.start("R-1", "kettle", 40)
	_, err := s.store.Acquire(t.Context(), checkpoint.Claim{Lease: checkpoint.Lease{Thread: "R-1", Token: uuid.New(), TTL: time.Hour}})
	require.NoError(t, err)

	role := "reader_" + uuid.NewString()[:8]
	pgtest.Exec(t, s.db, fmt.Sprintf(`CREATE ROLE %[1]s LOGIN PASSWORD 'pw';
		GRANT USAGE ON SCHEMA superstep TO %[1]s; GRANT SELECT ON ALL TABLES IN SCHEMA superstep TO %[1]s`, role))
	defer pgtest.Exec(t, s.db, fmt.Sprintf(`DROP OWNED BY %[1]s; DROP ROLE %[1]s`, role))
	u, err := url.Parse(s.db)
	require.NoError(t, err)
	u.User = url.UserPassword(role, "pw")
	t.Setenv("DATABASE_URL", u.String())
	for _, args := range readers("R-1") {
		assert.NoError(t, superstep(t.Context(), "", args...).err, args)
	}
	assert.ErrorContains(t, superstep(t.Context(), "", "fork", "R-1", "R-2").err, "permission denied")
}

func TestAMistypedDatabaseIsAnErrorAndIsNotCreated(t *testing.T) {
	s := newShop(t, sqliteFile(t))
	s.start("R-1", "kettle", 40)
	export, dir := s.run("export", "R-1"), t.TempDir()
	writers := [][]string{{"import", "-"}, {"fork", "R-1", "R-2"}, {"prune", "R-1", "--keep=1", "-y"}, {"delete", "R-1", "-y"}}
	for _, db := range []string{filepath.Join(dir, "typo.db"), "mysql://u:hunter2@db/x", pgtest.URL(t)} {
		for _, args := range append(writers, readers("R-1")...) {
			err := superstep(t.Context(), export, append(args, "--db", db)...).err
			require.Error(t, err, args)
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, files)
}

func TestAKeyFileOpensEncryptedThreads(t *testing.T) {
	s := newShop(t, sqliteFile(t))
	old, current := bytes.Repeat([]byte{1}, 32), bytes.Repeat([]byte{2}, 32)
	sealed, err := checkpoint.Encrypt(s.store, checkpoint.Key{ID: "old", Secret: old})
	require.NoError(t, err)
	s.graph = refunds(t, sealed)
	s.start("R-1", "kettle", 40)
	show := func(keys string) outcome {
		path := filepath.Join(t.TempDir(), "keys")
		require.NoError(t, os.WriteFile(path, []byte(keys), 0o600))
		return s.try("show", "R-1", "--key-file", path)
	}

	assert.ErrorContains(t, s.try("show", "R-1").err, "--key-file")
	assert.ErrorContains(t, show("new "+hex.EncodeToString(current)).err, `it needs key "old"`)
	assert.ErrorContains(t, show("old "+hex.EncodeToString(current)).err, "the key is wrong")
	assert.EqualError(t, show("\n"+hex.EncodeToString(old)).err, "--key-file: line 2: want a key's id, a space, and its 32 bytes in hex or base64")
	assert.Contains(t, show("\uFEFF# keys\r\nnew "+hex.EncodeToString(current)+"\r\n old\t"+base64.StdEncoding.EncodeToString(old)+"\r\n").out, "kettle")
}

func TestADeadlineThatHasPassedIsMarked(t *testing.T) {
	s := newShop(t, sqliteFile(t))
	for id, left := range map[string]time.Duration{"late": -time.Minute, "early": time.Hour} {
		s.start(id, "kettle", 40)
		lease := checkpoint.Lease{Thread: id, Token: uuid.New(), TTL: time.Minute}
		row, err := s.store.Acquire(t.Context(), checkpoint.Claim{Lease: lease})
		require.NoError(t, err)
		require.NoError(t, s.store.Append(t.Context(), checkpoint.Commit{
			Lease: lease, Incarnation: row.Incarnation, Revision: row.Revision, Release: true,
			Base: row.Base, Status: row.Status, Version: row.Version, WakeAt: time.Now().Add(left),
		}))
	}
	listing := s.run("threads")
	assert.Regexp(t, `late +refund +interrupted \(overdue\)`, listing)
	assert.Equal(t, 1, strings.Count(listing, "overdue"))
}
