package graphtest

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/graph/internal/exec"
	"github.com/superstep-go/superstep/internal/journal"
)

// A player makes the calls that a recording implies. A log does not list calls,
// so after each input, update or rewind it answers and continues for as long as
// the recording got further.
type player[S any] struct {
	*feed
	thread *graph.Thread[S]
	seed   string
	// tried holds each answer that was given and, with no slot, each task that was
	// continued for. Neither is worth doing twice.
	tried map[attempt]bool
	// detours counts the calls made for tasks that the recording does not have.
	detours int
}

type attempt struct {
	task *task
	slot string
}

// play replays the feed's recording and returns the thread that comes of it.
func play[S any](ctx context.Context, g *graph.Graph[S], f *feed, seed string) (*checkpoint.Dump, error) {
	f.reset()
	g, err := g.With(graph.WithCheckpointer(f), graph.WithDurability(graph.Sync), graph.WithMiddleware(f.gate))
	if err != nil {
		return nil, err
	}
	p := &player[S]{feed: f, thread: g.Thread(f.row.ID), seed: seed, tried: map[attempt]bool{}}
	for _, turn := range f.recorded.turns {
		f.phase = 0
		err := p.begin(ctx, turn)
		begun := len(f.playing.turns) > turn.turn
		if begun {
			err = p.catchUp(ctx, err)
			for _, ending := range turn.endings {
				f.phase++
				err = p.catchUp(ctx, p.end(ctx, ending))
			}
		}
		if f.stops = append(f.stops, err); !begun {
			break
		}
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case len(f.playing.turns) == 0:
		return &checkpoint.Dump{}, nil
	}
	d, err := checkpoint.Export(ctx, f.Store, f.row.ID)
	if err != nil {
		return nil, err
	}
	for t := range f.playing.head.open() {
		if t.held() {
			d.Thread.Status = f.row.Status // the replay's own says only that it was stopped
		}
	}
	return d, nil
}

// begin makes the input, update or rewind that opens a turn.
func (p *player[S]) begin(ctx context.Context, turn *course) (err error) {
	if turn.from != nil {
		return p.rewind(ctx, turn.from)
	}
	plan := turn.start.Plan
	ops := make([]checkpoint.Op, len(plan.Input))
	for i, op := range plan.Input {
		op.Schema = turn.start.Schema
		ops[i] = op
	}
	input := func(s *S) {
		inInput(s, func(scope *exec.Scope) (err error) {
			if turn.turn == 0 && p.seed != "" {
				err = reseed(scope, p.seed)
			}
			return errors.Join(err, scope.Replay(&checkpoint.Outcome{Writes: ops}))
		})
	}
	forInvoke, forUpdate := optionsOf(turn.start)
	if plan.Source == checkpoint.FromInput {
		_, err = p.thread.Invoke(ctx, input, forInvoke...)
	} else {
		_, err = p.thread.Update(ctx, input, forUpdate...)
	}
	return err
}

// optionsOf returns the options with which an input, or an update, makes a record like r.
func optionsOf(r *checkpoint.Record) (forInvoke []graph.InvokeOption, forUpdate []graph.UpdateOption) {
	add := func(o interface {
		graph.InvokeOption
		graph.UpdateOption
	}) {
		forInvoke, forUpdate = append(forInvoke, o), append(forUpdate, o)
	}
	plan := r.Plan
	if plan.GoingTo != nil {
		add(graph.GoingTo(plan.GoingTo...))
		for _, t := range plan.Tasks {
			if t.Arg != nil {
				add(graph.Sending(t.Node, t.Arg))
			}
		}
	}
	if r.At == 0 {
		add(graph.At(graph.Beginning))
	}
	if plan.Discard || plan.Source == checkpoint.FromInput {
		add(graph.DiscardPending())
	}
	if !plan.Amends {
		forUpdate = append(forUpdate, graph.As(plan.By))
	} else if plan.Fixed {
		forUpdate = append(forUpdate, graph.KeepingTasks())
	}
	return forInvoke, forUpdate
}

// end cancels the thread, or has it finish ahead of an input that the next turn gives.
func (p *player[S]) end(ctx context.Context, ending *checkpoint.Record) (err error) {
	if ending.Cancel != nil {
		_, err = p.thread.Cancel(ctx, ending.Cancel.Reason)
		return err
	}
	_, err = p.thread.Invoke(ctx, func(*S) { panic(errHeld) }, graph.Supersede())
	return err
}

// rewind goes back to the replay's counterpart of a recorded step.
func (p *player[S]) rewind(ctx context.Context, was *step) error {
	to := p.playing.twinCourse(was.course).last()
	if len(was.tasks) > 0 {
		now := p.playing.twin(was.tasks[0])
		if now == nil {
			return fmt.Errorf("the thread forks ahead of node %q, which no longer runs there", was.tasks[0].Node)
		}
		to = now.step
	}
	return amend(ctx, p.feed, p.row.ID, func(w *journal.Writer) error { return w.Rewind(to.id) })
}

// catchUp runs the thread on as far as the recording went in this turn. It
// returns the error of the last call, which at first is err.
func (p *player[S]) catchUp(ctx context.Context, err error) error {
	for ctx.Err() == nil {
		if replies := p.replies(); len(replies) > 0 {
			err = p.answer(ctx, replies)
		} else if p.behind() {
			_, err = p.thread.Continue(ctx)
		} else {
			break
		}
	}
	return err
}

// A reply is an answer for the replay's log.
type reply struct {
	*checkpoint.Record
	timed bool
}

// replies returns the recorded answers to the questions that are pending.
func (p *player[S]) replies() (replies []reply) {
	for now := range p.playing.head.open() {
		was := p.recorded.twin(now)
		if was == nil || now.result == nil {
			continue
		}
		for _, q := range now.result.Questions {
			answer := checkpoint.Answer{Expired: true}
			if x := was.asked[q.Slot]; x != nil && x.Answer != nil {
				answer = *x.Answer
			} else if !q.Sleep || was.status() != checkpoint.Done || was.dropped() {
				continue
			}
			if answer.ID = q.ID; p.first(attempt{now, q.Slot}) {
				replies = append(replies, reply{&checkpoint.Record{At: now.step.id, Task: now.index, Answer: &answer}, q.Sleep || answer.Signal != nil || !q.Deadline.IsZero()})
			}
		}
	}
	return replies
}

func (p *player[S]) first(a attempt) bool {
	again := p.tried[a]
	p.tried[a] = true
	return !again
}

// answer gives replies and runs on. Where the clock would have a say in that,
// it writes them to the log itself.
func (p *player[S]) answer(ctx context.Context, replies []reply) error {
	answers, records, timed := graph.Answers{}, []*checkpoint.Record(nil), false
	for _, r := range replies {
		answers[r.Answer.ID], records, timed = r.Answer.Value, append(records, r.Record), timed || r.timed
	}
	if !timed {
		_, err := p.thread.Resume(ctx, answers)
		return err
	}
	if err := giveAnswers(ctx, p.feed, p.row.ID, records); err != nil {
		return err
	}
	_, err := p.thread.Continue(ctx)
	return err
}

// behind reports whether a breakpoint, an update or the step limit keeps back a
// task that ran in the recording.
func (p *player[S]) behind() (behind bool) {
	for now := range p.playing.head.open() {
		if now.status() != checkpoint.Empty || p.tried[attempt{task: now}] {
			continue
		}
		was := p.recorded.twin(now)
		if was == nil && p.exploring && p.detours < maxCalls && now.step.Pause {
			p.detours++
		} else if was == nil || (!p.settled(was) || p.later(was)) && len(was.calls) == 0 {
			continue
		}
		behind = p.first(attempt{task: now})
	}
	return behind
}

// giveAnswers writes answers to a thread's log, whatever their deadlines.
func giveAnswers(ctx context.Context, store checkpoint.Store, thread string, answers []*checkpoint.Record) error {
	return amend(ctx, store, thread, func(w *journal.Writer) error { return w.Add(answers...) })
}

// amend changes a thread's log, and runs nothing.
func amend(ctx context.Context, store checkpoint.Store, thread string, change func(*journal.Writer) error) error {
	w, err := journal.Open(ctx, store, thread, journal.Options{Wait: true}, journal.Heads{})
	if err != nil {
		return err
	}
	if err := change(w); err != nil {
		return errors.Join(err, w.Abandon())
	}
	status := checkpoint.Paused
	if len(w.Head.Log.Head.Tasks) == 0 {
		status = checkpoint.Done
	}
	w.SetStatus(status, time.Time{}, nil)
	return w.Close()
}
