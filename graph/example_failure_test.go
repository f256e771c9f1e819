package graph_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/superstep-go/superstep/graph"
)

var errBankDown = errors.New("the bank is down")

func ExampleRetry() {
	pay := func(ctx context.Context, _ *State) error {
		task, _ := graph.TaskOf(ctx)
		fmt.Println("attempt", task.Attempt)
		if task.Attempt < 2 {
			return errBankDown
		}
		return graph.Permanent(errors.New("no such account"))
	}
	b := graph.New[State]("claim")
	b.AddNode("pay", pay, graph.Retry{Attempts: 5, Delay: time.Millisecond})
	b.AddEdge(graph.Start, "pay")

	_, err := must(b.Compile()).Invoke(context.Background(), nil)
	fmt.Println(err)
	// Output:
	// attempt 1
	// attempt 2
	// graph "claim", step 1, node "pay": no such account
}

func ExampleTimeout() {
	b := graph.New[State]("claim")
	b.AddNode("pay", func(ctx context.Context, _ *State) error {
		<-ctx.Done()
		return ctx.Err()
	}, graph.Timeout(time.Millisecond))
	b.AddEdge(graph.Start, "pay")

	_, err := must(b.Compile()).Invoke(context.Background(), nil)
	fmt.Println(errors.Is(err, graph.ErrTimeout))
	// Output: true
}

func ExampleOnError() {
	transfer := func(context.Context, *State) error { return errBankDown }
	b := graph.New[State]("claim")
	b.AddNode("transfer", transfer, graph.OnError(func(ctx context.Context, s *State, err error) error {
		s.Notes.Append(err.Error())
		return graph.Goto(ctx, "cheque")
	}), graph.GoesTo("cheque"))
	b.AddNode("confirm", note("transfer confirmed"))
	b.AddNode("cheque", note("cheque posted"))
	b.AddEdge(graph.Start, "transfer")
	b.AddEdge("transfer", "confirm")
	fmt.Printf("%q\n", must(must(b.Compile()).Invoke(context.Background(), nil)).State.Notes.Get())
	// Output: ["the bank is down" "cheque posted"]
}

func ExampleWithNodeDefaults() {
	b := graph.New[State]("claim")
	b.AddNode("pay", func(context.Context, *State) error {
		fmt.Println("trying")
		return errBankDown
	})
	b.AddEdge(graph.Start, "pay")

	defaults := graph.WithNodeDefaults(graph.Retry{Attempts: 2, Delay: time.Millisecond}, graph.Timeout(time.Minute))
	_, err := must(b.Compile(defaults)).Invoke(context.Background(), nil)
	fmt.Println(errors.Is(err, errBankDown))
	// Output:
	// trying
	// trying
	// true
}

// After an error or a cancellation, only the unfinished tasks run again.
func ExampleThread_Continue() {
	ctx, b, bank := context.Background(), twoSteps(), errBankDown
	b.AddNode("notify bank", func(context.Context, *State) error { return bank })
	b.AddEdge("review", "notify bank")
	thread := must(b.Compile(inMemory())).Thread("CLM-1")

	_, err := thread.Invoke(ctx, nil)
	if where, ok := errors.AsType[*graph.Error](err); ok {
		fmt.Println(where.Node, "failed in step", where.Step)
	}
	bank = nil
	fmt.Println(must(thread.Continue(ctx)).State.Notes.Get())
	// Output:
	// notify bank failed in step 2
	// [reviewed paid]
}

func ExampleWithStepLimit() {
	b := graph.New[State]("research")
	b.AddNode("dig", func(ctx context.Context, s *State) error {
		if task, _ := graph.TaskOf(ctx); task.StepsLeft == 0 {
			s.Notes.Append("summary")
			return nil
		}
		s.Notes.Append("finding")
		return graph.Goto(ctx, "dig")
	})
	b.AddEdge(graph.Start, "dig")
	fmt.Println(must(must(b.Compile()).Invoke(context.Background(), nil, graph.WithStepLimit(3))).State.Notes.Get())
	// Output: [finding finding summary]
}

func ExampleWithDrain() {
	ctx, b := context.Background(), twoSteps()
	stopping, stop := context.WithCancel(ctx) // in a server, from signal.NotifyContext
	defer stop()
	b.AddNode("signal", func(context.Context, *State) error {
		stop()
		return nil
	})
	b.AddEdge(graph.Start, "signal")
	g := must(b.Compile(inMemory()))

	result := must(g.Thread("CLM-1").Invoke(ctx, nil, graph.WithDrain(stopping.Done())))
	fmt.Println(result.Status, result.Next)

	// The next process picks it up.
	fmt.Println(must(g.Recover(ctx)), must(g.Thread("CLM-1").State(ctx)).Status)
	// Output:
	// running [pay]
	// [CLM-1] done
}
