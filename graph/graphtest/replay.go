package graphtest

import (
	"bytes"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/superstep-go/superstep/checkpoint/dumpfile"
	"github.com/superstep-go/superstep/graph"
)

var update bool

func init() {
	if testing.Testing() {
		flag.BoolVar(&update, "graphtest.update", false, "rewrite the recordings that today's code diverges from")
	}
}

// Replay replays the exported thread in a file against g, as [Verify] does, and
// ends the test at the first divergence.
//
// With the flag -graphtest.update, it rewrites the file instead: today's code is
// fed the same inputs, answers and results, and what it does is the new recording.
func Replay[S any](t testing.TB, g *graph.Graph[S], path string, opts ...Option) *Trace {
	t.Helper()
	f, err := dumpfile.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	if update {
		return rewrite(t, g, path, f, opts)
	}
	trace, err := Verify(t.Context(), g, &f.Dump, opts...)
	if _, diverged := errors.AsType[*Divergence](err); diverged {
		t.Fatalf("%s: %v\nIf the change is meant, run the test with -graphtest.update.", path, err)
	} else if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return trace
}

func rewrite[S any](t testing.TB, g *graph.Graph[S], path string, f *dumpfile.File, opts []Option) *Trace {
	t.Helper()
	d, trace, err := rerecord(t.Context(), g, &f.Dump, opts)
	if err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	if d == nil {
		return trace
	}
	var content bytes.Buffer
	f.Dump = *d
	if err = f.Write(&content); err == nil {
		err = os.WriteFile(path, content.Bytes(), 0o666)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("rewrote %s", path)
	return trace
}

// ReplayAll runs [Replay] in a subtest for each file that matches a pattern, such
// as "testdata/*.json", so that adding a file adds a test. There must be at least
// one. It returns the traces of those that pass.
func ReplayAll[S any](t *testing.T, g *graph.Graph[S], pattern string, opts ...Option) []*Trace {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if err != nil {
		t.Fatalf("%s: %v", pattern, err)
	} else if paths == nil {
		t.Fatalf("no recording matches %s", pattern)
	}
	var traces []*Trace
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Helper()
			traces = append(traces, Replay(t, g, path, opts...))
		})
	}
	return traces
}
