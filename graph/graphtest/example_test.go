package graphtest_test

import (
	"context"
	"fmt"
	"log"
	"testing"

	"github.com/superstep-go/superstep/checkpoint/dumpfile"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/graph/graphtest"
)

type Refund struct {
	Price   graph.Value[int]    `json:"price"`
	Amount  graph.Value[int]    `json:"amount"`
	Receipt graph.Value[string] `json:"receipt"`
}

// bank is a fake of a service that honours idempotency keys.
func bank(ctx context.Context, key string) (string, error) {
	graphtest.Effect(ctx, "transfer", key)
	return "R-1", nil
}

// refunds pays a price back, less a fee. Above 100 it asks first.
func refunds(fee int) (*graph.Graph[Refund], error) {
	b := graph.New[Refund]("refund")
	b.AddNode("assess", func(_ context.Context, s *Refund) error {
		s.Amount.Set(s.Price.Get() - fee)
		return nil
	})
	b.AddNode("approve", func(ctx context.Context, s *Refund) error {
		_, err := graph.Interrupt[string](ctx, "Who signs this off?")
		return err
	})
	b.AddNode("pay", func(ctx context.Context, s *Refund) error {
		receipt, err := graph.Once(ctx, "transfer", bank)
		s.Receipt.Set(receipt)
		return err
	})
	b.AddEdge(graph.Start, "assess")
	b.AddConditionalEdges("assess", func(_ context.Context, s *Refund) (string, error) {
		if s.Amount.Get() > 100 {
			return "approve", nil
		}
		return "pay", nil
	}, "approve", "pay")
	b.AddEdge("approve", "pay")
	return b.Compile()
}

func TestRecordedRefunds(t *testing.T) {
	g, err := refunds(5)
	if err != nil {
		t.Fatal(err)
	}
	traces := graphtest.ReplayAll(t, g, "testdata/*.json")
	graphtest.AssertCoverage(t, g, traces...)
}

func TestALargeRefund(t *testing.T) {
	scenario := graphtest.Scenario[Refund]{
		Graph:  func() (*graph.Graph[Refund], error) { return refunds(5) },
		Input:  func(s *Refund) { s.Price.Set(250) },
		Answer: func(graph.Question) any { return "dana" },
	}
	state, trace := graphtest.Run(t, scenario)
	if got := state.Amount.Get(); got != 245 {
		t.Errorf("paid %d", got)
	}
	trace.AssertPath(t, "assess", "approve", "pay")
	trace.AssertPauses(t, "approve")

	graphtest.Crash(t, scenario)
	graphtest.Shuffle(t, scenario)
}

func ExampleVerify() {
	recording, err := dumpfile.ReadFile("testdata/large.json")
	if err != nil {
		log.Fatal(err)
	}
	for _, fee := range []int{5, 10} {
		g, err := refunds(fee)
		if err != nil {
			log.Fatal(err)
		}
		if trace, err := graphtest.Verify(context.Background(), g, &recording.Dump); err != nil {
			fmt.Println(err)
		} else {
			fmt.Println("the same:", trace.Path)
		}
	}
	// Output:
	// the same: [assess approve pay]
	// the replay diverges at step 1, node "assess", channel "amount": it writes something else (- recorded, + now)
	// amount
	//   - 245
	//   + 240
}
