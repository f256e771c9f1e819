package graph

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/exec"
)

// A Thread is one stored run of a graph, and all its history. The value is only
// a handle: make one wherever it is needed, in any process.
//
// One call at a time may run a thread; another gets [ErrBusy]. A call that runs
// nodes returns when the thread is done or has to wait, and a pause is a result,
// not an error. After an error the thread can be continued.
type Thread[S any] struct {
	graph *Graph[S]
	id    string
}

// Thread returns the thread with this id, which need not exist yet.
func (g *Graph[S]) Thread(id string) *Thread[S] { return &Thread[S]{g, id} }

// Threads yields the rows of the graph's threads that match, newest first.
func (g *Graph[S]) Threads(ctx context.Context, filter checkpoint.Filter) iter.Seq2[checkpoint.Thread, error] {
	if g.store == nil {
		return func(yield func(checkpoint.Thread, error) bool) {
			yield(checkpoint.Thread{}, &Error{Graph: g.name, Err: ErrNoCheckpointer})
		}
	}
	filter.Graph = g.name
	return checkpoint.Threads(ctx, g.store, filter)
}

// ID returns the thread's id.
func (t *Thread[S]) ID() string { return t.id }

// Invoke starts a run, on top of the thread's state if it has any. input, which
// may be nil, makes the first writes. If tasks are still planned it returns
// [ErrUnfinished], unless given [Supersede] or [DiscardPending].
func (t *Thread[S]) Invoke(ctx context.Context, input func(*S), options ...InvokeOption) (*Snapshot[S], error) {
	act := action{writes: true, begin: func(c *threadCall) (sequel, error) { return c.invoke(inputOf(input)) }}
	if p := &t.graph.exec; (input == nil || isJSONInput(input)) && len(p.Nodes[p.Wiring.Start].Routes) == 0 {
		act.expects = Done
	}
	return t.act(ctx, optionsOf(t.graph.program, options), act)
}

func (c *threadCall) invoke(write exec.Func) (sequel, error) {
	switch o, head := c.options, c.driver.pos.at; {
	case head == nil || len(head.Tasks) == 0 || c.forked || o.discard:
	case !o.supersede:
		return 0, ErrUnfinished
	case c.mustFinish():
		c.write = write
		return runThenInput, nil
	}
	return runPlanned, c.input(write)
}

// input drops whatever is planned at the head, and makes the input's checkpoint.
func (c *threadCall) input(write exec.Func) error {
	d, from := &c.driver, 0
	in := d.program.input()
	err := d.program.direct(in, c.options)
	if head := d.pos.at; err == nil && head != nil && c.forked {
		d.pos.machine.Clear(head)
	} else if err == nil && head != nil {
		in.change, err = c.discard()
	}
	if err != nil {
		return err
	} else if d.pos.at != nil {
		from = d.pos.at.Step + 1
	}
	c.run.writer.SetOptions(d.settings.lasting(&d.program.settings, from))
	return d.commitInput(in, write)
}

// Resume answers the pending interrupt and runs on. To answer some of several,
// pass [Answers]. An answer is any value, or [jsontext.Value], whose JSON fits
// the type that was asked for; one that does not is refused, and nothing is saved.
func (t *Thread[S]) Resume(ctx context.Context, answer any, options ...RunOption) (*Snapshot[S], error) {
	return t.act(ctx, optionsOf(t.graph.program, options), action{expects: Interrupted, begin: func(c *threadCall) (sequel, error) {
		return runPastPause, c.answer(answer)
	}})
}

// Continue runs on from the head with no new input: past a breakpoint, or after
// an error, a crash or a sleep. Finished tasks do not run again, and those that
// wait for an answer go on waiting.
func (t *Thread[S]) Continue(ctx context.Context, options ...RunOption) (*Snapshot[S], error) {
	return t.act(ctx, optionsOf(t.graph.program, options), action{begin: func(*threadCall) (sequel, error) { return runPastPause, nil }})
}

// Replay runs again from a checkpoint, on a new branch: every task runs, every
// interrupt asks and every [Once] happens again. The old branch stays.
func (t *Thread[S]) Replay(ctx context.Context, checkpointID int64, options ...RunOption) (*Snapshot[S], error) {
	options = append(slices.Clip(options), At(checkpointID))
	return t.act(ctx, optionsOf(t.graph.program, options), action{rewinds: true, begin: func(*threadCall) (sequel, error) { return runPastPause, nil }})
}

// Delete removes the thread and all that is stored for it.
func (t *Thread[S]) Delete(ctx context.Context) error {
	if _, err := t.stat(ctx); err != nil && !errors.Is(err, ErrEmptyThread) {
		return t.wrap(err)
	}
	t.graph.heads.Take(t.id)
	return t.wrap(t.own(checkpoint.Thread{}, checkpoint.Delete(ctx, t.graph.store, t.id)))
}

// Copy makes a new thread with this one's whole history, and returns it. The copy
// runs only when it is continued or resumed.
func (t *Thread[S]) Copy(ctx context.Context, id string) (*Thread[S], error) {
	_, err := t.stat(ctx)
	if err == nil {
		err = checkpoint.Copy(ctx, t.graph.store, t.id, id)
	}
	if err != nil {
		return nil, t.wrap(err)
	}
	return t.graph.Thread(id), nil
}

func (t *Thread[S]) stat(ctx context.Context) (checkpoint.Thread, error) {
	if t.graph.store == nil {
		return checkpoint.Thread{}, ErrNoCheckpointer
	}
	row, err := checkpoint.Stat(ctx, t.graph.store, t.id)
	return row, t.own(row, err)
}

// own checks the outcome of reading the thread's row.
func (t *Thread[S]) own(row checkpoint.Thread, err error) error {
	switch {
	case errors.Is(err, checkpoint.ErrNotFound):
		return fmt.Errorf("%w: %w", ErrEmptyThread, err)
	case errors.Is(err, checkpoint.ErrNewerFormat):
		return fmt.Errorf("%w: %w", ErrIncompatible, err)
	case err == nil && row.Graph != "" && row.Graph != t.graph.name:
		return fmt.Errorf("the thread belongs to graph %q", row.Graph)
	}
	return err
}

func (t *Thread[S]) wrap(err error) error { return t.graph.wrap(t.id, err) }
