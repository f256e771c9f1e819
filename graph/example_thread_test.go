package graph_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
)

func inMemory() graph.Option { return graph.WithCheckpointer(checkpoint.NewMemory()) }

type SignOff struct {
	By string `json:"by"`
}

func approval(ctx context.Context, s *State) error {
	answer, err := graph.Interrupt[SignOff](ctx, fmt.Sprintf("Pay $%d?", s.Amount.Get()))
	if err != nil {
		return err
	}
	s.Notes.Append("signed off by " + answer.By)
	return nil
}

// withApproval starts a graph whose only node is approval.
func withApproval() *graph.Builder[State] {
	b := graph.New[State]("claim")
	b.AddNode("approval", approval)
	b.AddEdge(graph.Start, "approval")
	return b
}

func ExampleThread() {
	ctx, b := context.Background(), twoSteps()
	g := must(b.Compile(graph.WithCheckpointer(checkpoint.NewMemory())))
	thread := g.Thread("CLM-1")
	must(thread.Invoke(ctx, func(s *State) { s.Notes.Append("filed") }))
	must(thread.Invoke(ctx, func(s *State) { s.Notes.Append("reopened") }))
	fmt.Println(must(thread.State(ctx)).State.Notes.Get())
	// Output: [filed reviewed paid reopened reviewed paid]
}

func ExampleInterrupt() {
	ctx := context.Background()
	thread := must(withApproval().Compile(inMemory())).Thread("CLM-1")

	result := must(thread.Invoke(ctx, func(s *State) { s.Amount.Set(1250) }))
	fmt.Println(result.Status, result.Interrupts[0].Value)

	result = must(thread.Resume(ctx, SignOff{By: "dana"}))
	fmt.Println(result.Status, result.State.Notes.Get())
	// Output:
	// interrupted "Pay $1250?"
	// done [signed off by dana]
}

func ExampleAnswers() {
	ctx, b := context.Background(), withApproval()
	b.AddNode("second approval", approval)
	b.AddEdge(graph.Start, "second approval")
	thread := must(b.Compile(inMemory())).Thread("CLM-1")

	asked := must(thread.Invoke(ctx, nil)).Interrupts
	result := must(thread.Resume(ctx, graph.Answers{asked[1].ID: SignOff{By: "omar"}}))
	fmt.Println(result.State.Notes.Get(), "waiting for", result.Next)
	// Output: [signed off by omar] waiting for [approval]
}

func ExampleDeadline() {
	ctx, b := context.Background(), graph.New[State]("claim")
	const patience = -time.Second // so that the example need not wait
	b.AddNode("approval", func(ctx context.Context, s *State) error {
		_, err := graph.Interrupt[SignOff](ctx, "Pay?", graph.Deadline(patience))
		if errors.Is(err, graph.ErrDeadline) {
			s.Notes.Append("nobody answered")
			return nil
		}
		return err
	})
	b.AddEdge(graph.Start, "approval")
	thread := must(b.Compile(inMemory())).Thread("CLM-1")

	must(thread.Invoke(ctx, nil))
	fmt.Println(must(thread.Recover(ctx)).State.Notes.Get())
	// Output: [nobody answered]
}

func ExampleSleep() {
	b := graph.New[State]("claim")
	b.AddNode("cool off", func(ctx context.Context, _ *State) error { return graph.Sleep(ctx, 48*time.Hour) })
	b.AddEdge(graph.Start, "cool off")

	result := must(must(b.Compile(inMemory())).Thread("CLM-1").Invoke(context.Background(), nil))
	fmt.Println(result.Status, "for", time.Until(result.WakeAt).Round(time.Hour))
	// Output: sleeping for 48h0m0s
}

func ExampleOnce() {
	ctx, b := context.Background(), graph.New[State]("claim")
	b.AddNode("approval", func(ctx context.Context, s *State) error {
		ticket, err := graph.Once(ctx, "open a ticket", func(ctx context.Context, key string) (string, error) {
			fmt.Println("opening a ticket") // hand key to the service, to refuse a repeat
			return "T-17", nil
		})
		if err != nil {
			return err
		}
		s.Notes.Append(ticket)
		return approval(ctx, s)
	})
	b.AddEdge(graph.Start, "approval")
	thread := must(b.Compile(inMemory())).Thread("CLM-1")

	must(thread.Invoke(ctx, nil))
	fmt.Println(must(thread.Resume(ctx, SignOff{By: "dana"})).State.Notes.Get())
	// Output:
	// opening a ticket
	// [T-17 signed off by dana]
}

func ExamplePauseBefore() {
	ctx := context.Background()
	thread := must(twoSteps().Compile(inMemory())).Thread("CLM-1")

	result := must(thread.Invoke(ctx, nil, graph.PauseBefore("pay")))
	fmt.Println(result.Status, "before", result.Next)
	fmt.Println(must(thread.Continue(ctx)).Status)
	// Output:
	// paused before [pay]
	// done
}

func ExampleThread_History() {
	ctx := context.Background()
	thread := must(twoSteps().Compile(inMemory())).Thread("CLM-1")
	must(thread.Invoke(ctx, nil))

	for s, err := range thread.History(ctx) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(s.Step, s.Source, s.State.Notes.Get(), s.Next)
	}
	// Output:
	// 2 loop [reviewed paid] []
	// 1 loop [reviewed] [pay]
	// 0 input [] [review]
}

func ExampleThread_Update() {
	ctx := context.Background()
	thread := must(twoSteps().Compile(inMemory())).Thread("CLM-1")
	must(thread.Invoke(ctx, nil, graph.PauseBefore("review")))

	must(thread.Update(ctx, func(s *State) { s.Notes.Append("waved through") }, graph.As("review")))
	result := must(thread.Continue(ctx))
	fmt.Printf("%q\n", result.State.Notes.Get())
	// Output: ["waved through" "paid"]
}

func ExampleThread_Replay() {
	ctx := context.Background()
	thread := must(withApproval().Compile(inMemory())).Thread("CLM-1")
	asked := must(thread.Invoke(ctx, nil))
	must(thread.Resume(ctx, SignOff{By: "dana"}))

	fmt.Println(must(thread.Replay(ctx, asked.ID)).Status)
	fmt.Println(must(thread.Resume(ctx, SignOff{By: "omar"})).State.Notes.Get())
	// Output:
	// interrupted
	// [signed off by omar]
}

// An update at an earlier checkpoint forks the thread. The old branch stays.
func ExampleAt() {
	ctx := context.Background()
	thread := must(twoSteps().Compile(inMemory())).Thread("CLM-1")
	old := must(thread.Invoke(ctx, func(s *State) { s.Amount.Set(420) }))

	must(thread.Update(ctx, func(s *State) { s.Amount.Set(380) }, graph.At(old.Parent)))
	forked := must(thread.Continue(ctx))
	fmt.Println(forked.State.Amount.Get(), must(thread.StateAt(ctx, old.ID)).State.Amount.Get())
	// Output: 380 420
}

func ExampleDiscardPending() {
	ctx := context.Background()
	thread := must(withApproval().Compile(inMemory())).Thread("CLM-1")
	must(thread.Invoke(ctx, func(s *State) { s.Amount.Set(1250) }))

	corrected := func(s *State) { s.Amount.Set(1520) }
	_, err := thread.Invoke(ctx, corrected)
	fmt.Println(errors.Is(err, graph.ErrUnfinished))
	fmt.Println(must(thread.Invoke(ctx, corrected, graph.DiscardPending())).Interrupts[0].Value)
	// Output:
	// true
	// "Pay $1520?"
}

func ExampleGraph_Threads() {
	ctx := context.Background()
	g := must(withApproval().Compile(inMemory()))
	north := map[string]string{"office": "north"}
	must(g.Thread("CLM-1").Invoke(ctx, nil, graph.WithMetadata(north)))
	must(g.Thread("CLM-2").Invoke(ctx, nil))

	waiting := checkpoint.Filter{Metadata: north, Status: []graph.Status{graph.Interrupted}}
	for row, err := range g.Threads(ctx, waiting) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(row.ID)
	}
	// Output: CLM-1
}

func ExampleThread_Copy() {
	ctx := context.Background()
	thread := must(withApproval().Compile(inMemory())).Thread("CLM-1")
	must(thread.Invoke(ctx, nil))

	trial := must(thread.Copy(ctx, "trial"))
	fmt.Println(must(trial.Resume(ctx, SignOff{By: "dana"})).Status, must(thread.State(ctx)).Status)
	// Output: done interrupted
}

func ExampleThread_Delete() {
	ctx := context.Background()
	thread := must(twoSteps().Compile(inMemory())).Thread("CLM-1")
	must(thread.Invoke(ctx, nil))
	if err := thread.Delete(ctx); err != nil {
		log.Fatal(err)
	}
	_, err := thread.State(ctx)
	fmt.Println(errors.Is(err, graph.ErrEmptyThread))
	// Output: true
}

func ExampleWithRequestID() {
	ctx := context.Background()
	thread := must(twoSteps().Compile(inMemory())).Thread("CLM-1")
	for range 2 {
		fmt.Println(must(thread.Invoke(ctx, nil, graph.WithRequestID("delivery-7"))).State.Notes.Get())
	}
	// Output:
	// [reviewed paid]
	// [reviewed paid]
}

func ExampleWithDurability() {
	ctx := context.Background()
	thread := must(twoSteps().Compile(inMemory())).Thread("CLM-1")
	result := must(thread.Invoke(ctx, nil, graph.WithDurability(graph.OnExit)))
	// The steps were stored together at the end, and all are in the history.
	fmt.Println(must(thread.StateAt(ctx, result.Parent)).State.Notes.Get())
	// Output: [reviewed]
}

func ExampleWaitIfBusy() {
	ctx := context.Background()
	thread := must(twoSteps().Compile(inMemory(), graph.WaitIfBusy(), graph.WithLeaseTTL(30*time.Second))).Thread("CLM-1")
	var callers sync.WaitGroup
	for range 2 {
		callers.Go(func() { must(thread.Invoke(ctx, nil)) })
	}
	callers.Wait()
	fmt.Println(must(thread.State(ctx)).State.Notes.Get())
	// Output: [reviewed paid reviewed paid]
}

// A deploy renames a node and retypes a channel while a thread is waiting.
func ExampleMigrate() {
	ctx, store := context.Background(), inMemory()
	must(must(twoSteps().Compile(store)).Thread("CLM-1").Invoke(ctx, func(s *State) { s.Amount.Set(420) }, graph.PauseBefore("pay")))

	type NewState struct {
		Amount graph.Value[string] `json:"amount"`
	}
	b := graph.New[NewState]("claim")
	b.AddNode("settle", func(_ context.Context, s *NewState) error {
		fmt.Println("settling", s.Amount.Get())
		return nil
	})
	b.AddEdge(graph.Start, "settle")
	for misfit, err := range must(b.Compile(store)).Check(ctx) {
		fmt.Println(must(misfit, err).Thread, "would not fit")
	}

	g := must(b.Compile(store,
		graph.RenameNode("pay", "settle"),
		graph.Migrate(1, "amount", func(dollars int) (string, error) { return fmt.Sprintf("USD %d", dollars), nil }),
	))
	must(g.Thread("CLM-1").Continue(ctx))
	// Output:
	// CLM-1 would not fit
	// settling USD 420
}

func ExampleRenameChannel() {
	ctx, store := context.Background(), inMemory()
	must(must(twoSteps().Compile(store)).Thread("CLM-1").Invoke(ctx, func(s *State) { s.Amount.Set(420) }))

	type NewState struct {
		Dollars graph.Value[int] `json:"dollars"`
	}
	b := graph.New[NewState]("claim")
	b.AddEdge(graph.Start, graph.End)
	g := must(b.Compile(store, graph.RenameChannel(1, "amount", "dollars")))
	fmt.Println(must(g.Thread("CLM-1").State(ctx)).State.Dollars.Get())
	// Output: 420
}
