package graphtest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
)

// Crash plays a scenario twice for each of its commits: once with the process
// dying just before the commit is stored, and once just after. Each time a new
// process finishes the thread. It reports every [Effect] that then happened more
// or less often than without a crash, and any difference in the final state.
func Crash[S any](t testing.TB, s Scenario[S]) {
	t.Helper()
	want := s.steady(t)
	var order []string
	crashes := map[string][]string{} // by the fault that they lead to
	for play := 0; ; play++ {
		p := s.prepare(t)
		store := &mortal{Store: p.graph.Checkpointer(), left: play / 2, late: play%2 == 1}
		err := p.crash(t.Context(), store)
		if store.where == "" && err != nil {
			t.Fatal(err)
		} else if store.where == "" {
			break
		}
		if err == nil {
			err = p.finish(t.Context())
		}
		var faults []string
		if err != nil {
			faults = []string{"the thread cannot be finished: " + err.Error()}
		} else {
			faults = p.against(want)
		}
		for _, fault := range faults {
			if crashes[fault] == nil {
				order = append(order, fault)
			}
			crashes[fault] = append(crashes[fault], fmt.Sprintf("%s commit %d (%s)", store.when(), play/2+1, store.where))
		}
	}
	for _, fault := range order {
		t.Errorf("%s\nafter a crash %s", fault, strings.Join(crashes[fault], "\nor "))
	}
}

// crash drives the thread until the store's process dies, and then lets its
// lease expire. It returns only errors that are not the crash's.
func (p *performance[S]) crash(ctx context.Context, store *mortal) error {
	g, err := p.graph.With(graph.WithCheckpointer(store))
	if err != nil {
		return err
	}
	life, kill := context.WithCancelCause(ctx)
	defer kill(nil)
	store.kill = kill
	_, err = p.drive(life, g)
	store.mu.Lock()
	defer store.mu.Unlock()
	if store.where == "" {
		return err
	}
	store.lease.TTL = time.Microsecond
	if err := store.Store.Renew(ctx, store.lease); !errors.Is(err, checkpoint.ErrLeaseLost) {
		return err
	}
	return nil
}

var errCrashed = errors.New("graphtest: the process has crashed")

// A mortal is a store as one process sees it, until that dies at a commit.
type mortal struct {
	checkpoint.Store
	// left counts the commits that get through first. late lets the fatal one through too.
	left int
	late bool
	kill context.CancelCauseFunc

	mu sync.Mutex
	// where describes the fatal commit once it has come, and lease is the one it was under.
	where string
	lease checkpoint.Lease
	nodes map[int64][]checkpoint.Task // by checkpoint
}

func (m *mortal) when() string {
	if m.late {
		return "just after"
	}
	return "just before"
}

// alive runs write unless the process is dead.
func (m *mortal) alive(write func() error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.where != "" {
		return errCrashed
	}
	return write()
}

func (m *mortal) Append(ctx context.Context, c checkpoint.Commit) error {
	return m.alive(func() error {
		what := m.describe(c)
		if m.left--; m.left >= 0 {
			return m.Store.Append(ctx, c)
		}
		if m.late {
			_ = m.Store.Append(ctx, c) // nobody is left to hear how it went
		}
		m.where, m.lease = what, c.Lease
		m.kill(errCrashed)
		return errCrashed
	})
}

func (m *mortal) Renew(ctx context.Context, lease checkpoint.Lease) error {
	return m.alive(func() error { return m.Store.Renew(ctx, lease) })
}

func (m *mortal) Delete(ctx context.Context, lease checkpoint.Lease) error {
	return m.alive(func() error { return m.Store.Delete(ctx, lease) })
}

// describe says what a commit stores.
func (m *mortal) describe(c checkpoint.Commit) string {
	if m.nodes == nil {
		m.nodes = map[int64][]checkpoint.Task{}
	}
	var parts []string
	for _, e := range c.Entries {
		var r checkpoint.Record
		if json.Unmarshal(e.Body, &r) != nil {
			continue
		}
		if r.Plan != nil {
			m.nodes[e.Seq] = r.Plan.Tasks
		}
		switch {
		case r.Answer != nil:
			parts = append(parts, fmt.Sprintf("the answer to node %q", m.nodes[r.At][r.Task].Node))
		case r.Once != nil:
			parts = append(parts, fmt.Sprintf("side effect %q of node %q", r.Once.Name, m.nodes[r.At][r.Task].Node))
		case r.Result != nil:
			parts = append(parts, fmt.Sprintf("the result of node %q", m.nodes[r.At][r.Task].Node))
		case r.Plan != nil && r.Plan.Source == checkpoint.FromInput:
			parts = append(parts, "an input")
		}
	}
	if parts == nil {
		return "the status " + string(c.Status)
	}
	return strings.Join(distinct(parts), ", ")
}
