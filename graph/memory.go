package graph

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/exec"
	"github.com/superstep-go/superstep/graph/internal/machine"
)

// A taskMemory is a running task's part of the log. An attempt that was abandoned may
// use it after the step has ended.
type taskMemory struct {
	driver  *driver
	at      *checkpoint.Checkpoint
	task    int
	earlier []string
	keeper  exec.Keeper

	mu sync.Mutex
	// begun holds what the task's next record says of side effects that have no result.
	begun map[string]checkpoint.Begun
}

func (t *taskMemory) View(fn func(*checkpoint.TaskLog)) {
	t.driver.run.writer.View(func() { fn(t.at.TaskLog(t.task)) })
}

func (t *taskMemory) Earlier() []string { return t.earlier }
func (t *taskMemory) Format() int       { return t.at.Format }

// Prepare stores the checkpoint that an effect's key derives from, so that it outlasts a crash.
func (t *taskMemory) Prepare(_ string, recorded bool) (*checkpoint.Once, error) {
	if recorded {
		return nil, nil
	}
	return nil, t.driver.run.writer.Secure()
}

func (t *taskMemory) Note(b checkpoint.Begun) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.begun == nil {
		t.begun = map[string]checkpoint.Begun{}
	}
	if b.Failed {
		b.Key = ""
	}
	if was, noted := t.begun[b.Name]; !noted || was.Failed || was.Running {
		t.begun[b.Name] = b
	}
}

// record returns the task's next record, with what has been noted but for the effect done.
func (t *taskMemory) record(done string) checkpoint.Record {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := checkpoint.Record{At: t.at.ID, Task: t.task}
	if delete(t.begun, done); len(t.begun) > 0 {
		r.Begun = slices.SortedFunc(maps.Values(t.begun), func(a, b checkpoint.Begun) int { return strings.Compare(a.Name, b.Name) })
		clear(t.begun)
	}
	return r
}

func (t *taskMemory) Store(once *checkpoint.Once, hooks []checkpoint.Hook) error {
	w, r := t.driver.run.writer, new(t.record(once.Name))
	if r.Once = once; len(hooks) > 0 {
		err := t.commitWith(r, hooks)
		if _, refused := errors.AsType[*checkpoint.HookError](err); refused {
			t.Note(checkpoint.Begun{Name: once.Name, Failed: true})
		}
		return err
	}
	if err := w.Add(r); err != nil || once.Recorded {
		return err
	}
	return w.Flush()
}

// commitWith stores one of the task's records with hooks. If they fail, its notes go in the next.
func (t *taskMemory) commitWith(r *checkpoint.Record, hooks []checkpoint.Hook) error {
	err := t.driver.run.writer.CommitWith(r, hooks)
	for i := 0; err != nil && i < len(r.Begun); i++ {
		t.Note(r.Begun[i])
	}
	return err
}

func (t *taskMemory) Deadline(slot string) (deadline time.Time) {
	w := t.driver.run.writer
	w.View(func() {
		deadline = machine.CarriedDeadline(w.Head.Log.Head, t.driver.env.Path, t.at.Tasks[t.task], slot)
	})
	return deadline
}

// keeper returns where tasks that may run again keep their results, if there is no log.
func (p *position) keeper() *exec.Keeper {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.kept == nil {
		both := new(struct {
			keeper  exec.Keeper
			results exec.Results
		})
		p.kept, both.keeper.Results = &both.keeper, &both.results
	}
	return p.kept
}
