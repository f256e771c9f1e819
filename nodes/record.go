package nodes

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes/chat"
)

const (
	// longWait is the longest rate limit that is left to a node's retry policy.
	longWait = 30 * time.Second
	// maxLongWaits is how many longer ones a model call sleeps through before it fails.
	maxLongWaits = 10
)

// A miss is stored in the place of a result when a model call failed and that must be
// remembered: the call used tokens, or the service said to wait for long.
type miss struct {
	Wait time.Duration `json:"wait,omitzero"`
}

// A storedCall is what is stored of a model call: its result or a miss, and its usage.
type storedCall[T any] interface {
	outcome() (chat.Usage, *miss)
	withOutcome(chat.Usage, *miss) T
}

type storedReply struct {
	chat.Message
	Miss *miss `json:"miss,omitzero"`
}

func (r storedReply) outcome() (chat.Usage, *miss) { return r.Usage, r.Miss }

func (r storedReply) withOutcome(u chat.Usage, m *miss) storedReply {
	r.Usage, r.Miss = u, m
	return r
}

type storedValue[T any] struct {
	Value T          `json:"value,omitzero"`
	Usage chat.Usage `json:"usage,omitzero"`
	Miss  *miss      `json:"miss,omitzero"`
}

func (v storedValue[T]) outcome() (chat.Usage, *miss) { return v.Usage, v.Miss }

func (v storedValue[T]) withOutcome(u chat.Usage, m *miss) storedValue[T] {
	v.Usage, v.Miss = u, m
	return v
}

// record makes a model call and stores its result under name, or returns the result
// that is stored. The usage includes that of the task's earlier, failed attempts at the
// call. A long rate limit is waited out with [graph.Sleep].
func record[T storedCall[T]](ctx context.Context, name string, call func(context.Context) (T, error)) (result T, err error) {
	var total chat.Usage
	for attempt, waits := 1, 0; ; attempt++ {
		attemptName := name
		if attempt > 1 {
			attemptName = fmt.Sprintf("%s (attempt %d)", name, attempt)
		}
		var asked struct {
			now     bool
			failure error
		}
		result, err = graph.Record(ctx, attemptName, func(ctx context.Context) (result T, _ error) {
			asked.now = true
			if result, asked.failure = call(ctx); asked.failure == nil {
				return result, nil
			}
			err := makeMiss(ctx, &result, asked.failure)
			return result, err
		})
		usage, m := takeOutcome(&result, &total)
		if !asked.now {
			chargeStored(ctx, usage)
		}
		switch {
		case err != nil || m == nil:
			return result, err
		case m.Wait > 0 && waits < maxLongWaits:
			waits++
			if err := graph.Sleep(ctx, m.Wait); err != nil {
				return result, err
			}
		case asked.now:
			return result, asked.failure
		}
	}
}

// takeOutcome returns the usage and the miss of a stored call, adds the usage to total, and
// leaves the call with that total and no miss.
func takeOutcome[T storedCall[T]](stored *T, total *chat.Usage) (chat.Usage, *miss) {
	usage, m := (*stored).outcome()
	if m != nil || *total != (chat.Usage{}) {
		*stored = (*stored).withOutcome(total.Add(usage), nil)
	}
	*total = total.Add(usage)
	return usage, m
}

// makeMiss turns a call that failed with err into what is stored of it, or else returns err.
func makeMiss[T storedCall[T]](ctx context.Context, failed *T, err error) error {
	var m miss
	var limit interface {
		Permanent() bool
		RetryAfter() time.Duration
	}
	if _, inNode := graph.TaskOf(ctx); inNode && errors.As(err, &limit) && !limit.Permanent() && limit.RetryAfter() > longWait {
		m.Wait = limit.RetryAfter()
	}
	used, _ := (*failed).outcome()
	if ctx.Err() != nil || m.Wait == 0 && used == (chat.Usage{}) {
		return err
	}
	var nothing T
	*failed = nothing.withOutcome(used, &m)
	return nil
}
