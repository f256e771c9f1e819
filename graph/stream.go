package graph

import (
	"context"
	"iter"
	"slices"

	"github.com/superstep-go/superstep/graph/internal/fault"
)

// A Stream runs a thread and yields its events as they happen. The run starts with
// the loop over them and goes at that loop's pace. Leaving the loop cancels the run,
// which can then be continued.
type Stream[S any] struct {
	thread *Thread[S]
	modes  Mode
}

// Stream streams the thread's calls. With no modes it yields every kind of event.
func (t *Thread[S]) Stream(modes ...Mode) Stream[S] { return Stream[S]{t, allOf(modes)} }

// An UnstoredStream is a [Stream] of a graph that has no checkpointer.
type UnstoredStream[S any] struct{ stream Stream[S] }

// Stream streams a graph that has no checkpointer. With no modes it yields every kind of event.
func (g *Graph[S]) Stream(modes ...Mode) UnstoredStream[S] {
	return UnstoredStream[S]{g.Thread("").Stream(modes...)}
}

// Invoke is [Graph.Invoke] as a stream.
func (s UnstoredStream[S]) Invoke(ctx context.Context, input func(*S), options ...InputOption) iter.Seq2[Event, error] {
	return s.stream.events(ctx, func(ctx context.Context, emit callOption) (*Snapshot[S], error) {
		return s.stream.thread.graph.Invoke(ctx, input, append(slices.Clip(options), emit)...)
	})
}

// Invoke is [Thread.Invoke] as a stream.
func (s Stream[S]) Invoke(ctx context.Context, input func(*S), options ...InvokeOption) iter.Seq2[Event, error] {
	return s.events(ctx, func(ctx context.Context, emit callOption) (*Snapshot[S], error) {
		return s.thread.Invoke(ctx, input, append(slices.Clip(options), emit)...)
	})
}

// Resume is [Thread.Resume] as a stream.
func (s Stream[S]) Resume(ctx context.Context, answer any, options ...RunOption) iter.Seq2[Event, error] {
	return s.events(ctx, func(ctx context.Context, emit callOption) (*Snapshot[S], error) {
		return s.thread.Resume(ctx, answer, RunOptions(options), emit)
	})
}

// Continue is [Thread.Continue] as a stream.
func (s Stream[S]) Continue(ctx context.Context, options ...RunOption) iter.Seq2[Event, error] {
	return s.events(ctx, func(ctx context.Context, emit callOption) (*Snapshot[S], error) {
		return s.thread.Continue(ctx, RunOptions(options), emit)
	})
}

// Replay is [Thread.Replay] as a stream.
func (s Stream[S]) Replay(ctx context.Context, checkpointID int64, options ...RunOption) iter.Seq2[Event, error] {
	return s.events(ctx, func(ctx context.Context, emit callOption) (*Snapshot[S], error) {
		return s.thread.Replay(ctx, checkpointID, RunOptions(options), emit)
	})
}

// Cancel is [Thread.Cancel] as a stream.
func (s Stream[S]) Cancel(ctx context.Context, reason string, options ...RunOption) iter.Seq2[Event, error] {
	return s.events(ctx, func(ctx context.Context, emit callOption) (*Snapshot[S], error) {
		return s.thread.Cancel(ctx, reason, RunOptions(options), emit)
	})
}

// Recover is [Thread.Recover] as a stream.
func (s Stream[S]) Recover(ctx context.Context, options ...RunOption) iter.Seq2[Event, error] {
	return s.events(ctx, func(ctx context.Context, emit callOption) (*Snapshot[S], error) {
		return s.thread.Recover(ctx, RunOptions(options), emit)
	})
}

func (s Stream[S]) events(ctx context.Context, run func(context.Context, callOption) (*Snapshot[S], error)) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		events, left, ended := make(chan Event), make(chan struct{}), make(chan struct{})
		e := &emitter{modes: s.modes, sendUnless: func(event Event, done <-chan struct{}) {
			select {
			case events <- event:
			case <-left:
			case <-done:
			}
		}}
		var result *Snapshot[S]
		err := fault.ErrExited
		go func() {
			defer close(ended)
			defer fault.Catch(&err)
			result, err = run(ctx, func(c *callOptions) { c.stream = e })
		}()
		defer func() {
			cancel()
			close(left)
			<-ended
		}()
		for {
			select {
			case event := <-events:
				if !yield(event, nil) {
					return
				}
			case <-ended:
				if err != nil {
					yield(nil, err)
				} else {
					yield(ResultEvent[S]{Place{Graph: s.thread.graph.name, Thread: s.thread.id, Step: result.Step}, result}, nil)
				}
				return
			}
		}
	}
}
