package graph_test

import (
	"context"
	"math"
	"os/exec"
	"reflect"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers"
)

type basket struct {
	Items []string
	Price map[string]*int
	Extra any
}

func newBasket() basket {
	return basket{[]string{"tea"}, map[string]*int{"tea": new(3)}, map[string]any{"tags": []any{"new"}}}
}

func (b basket) spoil() {
	b.Items[0], *b.Price["tea"], b.Extra.(map[string]any)["tags"].([]any)[0] = "spoiled", -1, "spoiled"
	b.Price["more"] = nil
}

type shop struct {
	Basket  graph.Value[basket]
	Baskets reducers.List[basket]
}

func TestReadsGiveCopiesAndWritesTakeCopies(t *testing.T) {
	bothWays(t, func(t *testing.T, invoke func(*graph.Builder[shop], func(*shop)) (*graph.Snapshot[shop], error)) {
		b := graph.New[shop]("shop")
		for _, name := range []string{"a", "b", "c"} {
			b.AddNode(name, do(func(s *shop) {
				assert.Equal(t, newBasket(), s.Basket.Get())
				s.Basket.Get().spoil()
				s.Baskets.At(0).spoil()
				s.Baskets.Get()[0].spoil()
				written := newBasket()
				s.Baskets.Append(written)
				written.spoil()
			}))
		}
		result, err := invoke(sideBySide(inSeries(b, "a", "c"), "b"), func(s *shop) {
			given := newBasket()
			s.Basket.Set(given)
			s.Baskets.Append(given)
			given.spoil()
		})
		require.NoError(t, err)
		assert.Equal(t, newBasket(), result.State.Basket.Get())
		assert.Equal(t, slices.Repeat([]basket{newBasket()}, 4), result.State.Baskets.Get())
	})
}

func TestUpdateEditsInPlaceAndLeavesThePastAlone(t *testing.T) {
	var kept *basket
	thread := threadOf(t, lone(do(func(s *shop) {
		s.Basket.Update(func(b *basket) { b.Items[0], kept = "coffee", b })
		kept.spoil()
	})))
	result, err := thread.Invoke(t.Context(), func(s *shop) { s.Basket.Set(newBasket()) })
	require.NoError(t, err)
	assert.Equal(t, []string{"coffee"}, result.State.Basket.Get().Items)
	assert.Equal(t, newBasket(), pastOf(t, thread)[0].State.Basket.Get())
}

func TestASendsArgumentIsCopiedForEachAttempt(t *testing.T) {
	const work graph.Target[basket] = "work"
	b := lone(func(ctx context.Context, _ *sheet) error {
		sent := newBasket()
		defer sent.spoil()
		return work.Send(ctx, sent, sent)
	})
	graph.AddWorker(b, work, func(ctx context.Context, s *sheet, got basket) error {
		assert.Equal(t, newBasket(), got)
		got.spoil()
		if task, _ := graph.TaskOf(ctx); task.Attempt == 1 {
			return errBoom
		}
		s.Sum.Add(1)
		return nil
	}, graph.Retry{Attempts: 2, Delay: 1})
	bothWays(t, func(t *testing.T, invoke invoker) { assert.Equal(t, 2, succeeds(t)(invoke(b, nil)).State.Sum.Get()) })
}

func TestASnapshotIsTheCallersOwn(t *testing.T) {
	ok, thread := succeeds(t), threadOf(t, inSeries(sketch("a", "b"), "a", "b"))
	scribble := update{Log: []string{"scribble"}, Last: new("scribble")}.Write
	result := ok(thread.Invoke(t.Context(), nil))
	scribble(result.State)
	scribble(ok(thread.State(t.Context())).State)
	for s, err := range thread.History(t.Context()) {
		assert.NotContains(t, ok(s, err).State.Log.Get(), "scribble")
		scribble(s.State)
	}
	assert.Equal(t, values{Log: []string{"a", "b", "a", "b"}}, ok(thread.Invoke(t.Context(), nil)).State.Values())
	assert.Equal(t, []string{"a", "b", "scribble"}, result.State.Log.Get())
}

func TestFlatValuesAreReadWithoutAllocating(t *testing.T) {
	type point struct {
		X, Y int
		Name string
		At   time.Time
	}
	type plot struct {
		Point  graph.Value[point]
		Points reducers.List[point]
		Named  reducers.Map[string, point]
	}
	_, err := compiled(t, lone(do(func(s *plot) {
		assert.Zero(t, testing.AllocsPerRun(100, func() {
			s.Point.Get()
			s.Points.Len()
			s.Points.Last()
			s.Named.Lookup("7")
		}))
	}))).Invoke(t.Context(), func(s *plot) {
		for i := range 1000 {
			s.Points.Append(point{X: i})
			s.Named.Put(strconv.Itoa(i), point{X: i})
		}
	})
	require.NoError(t, err)
}

func TestANodeCanBeCalledOnAZeroState(t *testing.T) {
	var s sheet
	assert.Equal(t, values{}, s.Values())
	update{Log: []string{"a"}, Sum: new(2), Tags: map[string]string{"k": "v"}, Last: new("x")}.Write(&s)
	require.NoError(t, graph.Parallel(t.Context(), &s, strand("b", say("b")), strand("c", say("c"))))
	assert.Equal(t, values{Log: []string{"a", "b", "c"}, Sum: 2, Tags: map[string]string{"k": "v"}, Last: "x"}, s.Values())
}

func TestChannelsAreStoredUnderTheirJSONNames(t *testing.T) {
	type shared struct {
		Inner graph.Value[int] `json:"inner"`
	}
	type named struct {
		shared
		Tagged   graph.Value[int] `json:"other_name,omitzero"`
		Untagged reducers.List[int]
	}
	g := remembering(t, lone(do(func(s *named) {
		s.Inner.Set(1)
		s.Tagged.Set(2)
		s.Untagged.Append(3)
	})))
	result, err := g.Thread("t").Invoke(t.Context(), nil)
	require.NoError(t, err)
	stored, err := checkpoint.Load(t.Context(), g.Checkpointer(), "t")
	require.NoError(t, err)
	channels, err := stored.Head.Values()
	require.NoError(t, err)
	const want = `{"inner":1,"other_name":2,"Untagged":[3]}`
	assert.JSONEq(t, want, jsonOf(t, channels))
	assert.JSONEq(t, want, jsonOf(t, result.State))
}

func TestADraft(t *testing.T) {
	bothWays(t, func(t *testing.T, invoke invoker) {
		ok := succeeds(t)
		assert.Zero(t, ok(invoke(lone(do(func(s *sheet) { s.N.Set(0) })), update{N: new(5)}.Write)).State.N.Get(), "writing a zero is a write")

		result := ok(invoke(lone(do(func(s *sheet) {
			s.N.Set(1)
			s.N.Set(s.N.Get() + 1)
			s.Log.Append("a")
			s.Sum.Add(s.Log.Len())
			s.Sum.Add(s.Sum.Get())
		})), nil))
		assert.Equal(t, values{N: 2, Log: []string{"a"}, Sum: 2}, result.State.Values(), "a node reads its own writes, which count as one")

		result = ok(invoke(lone(failing(1, say("once")), graph.Retry{Attempts: 2, Delay: 1}), nil))
		assert.Equal(t, []string{"once"}, result.State.Log.Get(), "an error discards the draft")
	})
}

func TestTwoWritersOfAValueAreAnErrorThatNamesBoth(t *testing.T) {
	bothWays(t, func(t *testing.T, invoke invoker) {
		b := sketch()
		b.AddNode("left", do(update{N: new(0)}.Write))
		b.AddNode("right", do(update{N: new(0)}.Write))
		_, err := invoke(sideBySide(b, "left", "right"), nil)
		assert.ErrorIs(t, err, graph.ErrConflict)
		assert.Regexp(t, `step 1.*"left".*"right".*"n".*reducers\.List`, err)
	})
}

func TestARouteReadsItsTasksDraftAndCannotWrite(t *testing.T) {
	bothWays(t, func(t *testing.T, invoke invoker) {
		b := sideBySide(sketch("a", "b"), "a", "b")
		b.AddConditionalEdges("a", func(_ context.Context, s *sheet) (string, error) {
			assert.Equal(t, []string{"a"}, s.Log.Get())
			s.Sum.Add(1)
			return graph.End, nil
		}, graph.End)
		assert.ErrorContains(t, errorOf(invoke(b, nil)), `channel "sum": a conditional edge cannot write`)
	})
}

func TestNoWriteIsLostSilently(t *testing.T) {
	// These copy and assign by reflection, since go vet refuses the plain forms.
	assign := func(to, from any) { reflect.ValueOf(to).Elem().Set(reflect.ValueOf(from).Elem()) }
	for name, c := range map[string]struct {
		write func(*sheet)
		want  string
	}{
		"assigning a zero channel":  {func(s *sheet) { s.Log = reducers.List[string]{} }, `channel "log": it was assigned over`},
		"assigning another channel": {func(s *sheet) { assign(&s.Last, &s.Arg) }, `channel "last": it was assigned over`},
		"assigning the whole state": {func(s *sheet) { *s = sheet{} }, "it was assigned over"},
		"writing to a copy": {func(s *sheet) {
			var copied sheet
			assign(&copied, s)
			copied.Sum.Add(1)
		}, `channel "sum": a write went to a copy`},
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, func(t *testing.T, invoke invoker) {
				assert.ErrorContains(t, errorOf(invoke(lone(do(c.write)), nil)), c.want, "in a node")
				assert.ErrorContains(t, errorOf(invoke(lone(say("a")), c.write)), c.want, "in an input")
				assert.ErrorContains(t, errorOf(invoke(around(compiled(t, lone(do(c.write)))), nil)), c.want, "in a subgraph")
				inBranch := func(ctx context.Context, s *sheet) error { return graph.Parallel(ctx, s, strand("k", do(c.write))) }
				assert.ErrorContains(t, errorOf(invoke(lone(inBranch), nil)), c.want, "in a branch")
			})
		})
	}
}

func TestAWriteThatARerunWouldSkipIsRefusedOrKept(t *testing.T) {
	child := compiled(t, lone(say("child")))
	for name, skipped := range map[string]graph.Node[sheet]{
		"in Once": func(ctx context.Context, s *sheet) error {
			return errorOf(graph.Once(ctx, "k", func(ctx context.Context, _ string) (int, error) { return 0, say("write")(ctx, s) }))
		},
		"from a branch to its node's draft": func(ctx context.Context, s *sheet) error {
			outer := func(ctx context.Context, _ *sheet) error { return say("write")(ctx, s) }
			return graph.Parallel(ctx, s, graph.Branch[sheet]{Key: "k", Once: true, Run: outer})
		},
		"from a subgraph's input to its caller's draft": func(ctx context.Context, s *sheet) error {
			return errorOf(child.Call(ctx, "k", func(*sheet) { s.Log.Append("write") }))
		},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := threadOf(t, lone(failing(1, skipped), graph.Retry{Attempts: 2, Delay: 1})).Invoke(t.Context(), nil)
			if err == nil {
				assert.Equal(t, []string{"write"}, result.State.Log.Get())
			} else {
				assert.Regexp(t, "write|wrote", err)
			}
		})
	}
}

func TestAWriteAfterItsNodeHasReturnedDoesNotCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		leaked, b := make(chan *sheet, 1), sketch()
		b.AddNode("a", do(func(s *sheet) {
			s.Log.Append("in time")
			leaked <- s
		}))
		b.AddNode("b", do(func(*sheet) {
			synctest.Wait()
			update{Log: []string{"late"}, Last: new("late")}.Write(<-leaked)
		}))
		thread := threadOf(t, sideBySide(b, "a", "b"))
		result := succeeds(t)(thread.Invoke(t.Context(), nil))
		assert.Equal(t, values{Log: []string{"in time"}}, reloaded(t, thread).Values())
		assert.Equal(t, values{Log: []string{"in time"}}, result.State.Values())
	})
}

func TestGoVetFlagsACopyOfState(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), "go", "vet", "-copylocks", "./testdata/copied").CombinedOutput()
	require.Error(t, err)
	for _, name := range []string{"value", "list", "sum"} {
		assert.Contains(t, string(output), name+" passes lock by value")
	}
}

func TestAWriteTakesTheFormThatAReloadWouldGive(t *testing.T) {
	type record struct {
		At    time.Time
		Any   any
		Empty []int `json:",omitempty"`
		Kept  []int
		Text  string
		Wide  uint64
	}
	type file struct{ Record graph.Value[record] }
	now := time.Now().In(time.FixedZone("named", 3*60*60+60))
	want := record{now.In(time.FixedZone("", 3*60*60+60)).Round(0), map[string]any{"X": 1.0}, nil, []int{}, "a\x00b", math.MaxUint64}
	b := lone(do(func(s *file) {
		s.Record.Set(record{now, struct{ X int }{1}, []int{}, []int{}, "a\x00b", math.MaxUint64})
		assert.Equal(t, want, s.Record.Get())
	}))
	result, err := compiled(t, b).Invoke(t.Context(), nil)
	require.NoError(t, err)
	assert.Equal(t, want, result.State.Record.Get())

	thread := threadOf(t, b)
	require.NoError(t, errorOf(thread.Invoke(t.Context(), nil)))
	assert.Equal(t, want, reloaded(t, thread).Record.Get())
}

func TestAValueThatWouldLoseInformationFailsItsTask(t *testing.T) {
	type box struct{ Any graph.Value[any] }
	loop := map[string]any{}
	loop["self"] = loop
	for want, v := range map[string]any{
		"NaN": math.NaN(), "UTF-8": "\xff", "rounded": int64(1<<53 + 1), "unexported": struct{ secret int }{1},
		"no JSON form": make(chan int), "contains itself": loop,
	} {
		t.Run(want, func(t *testing.T) {
			bothWays(t, func(t *testing.T, invoke func(*graph.Builder[box], func(*box)) (*graph.Snapshot[box], error)) {
				_, err := invoke(lone(do(func(s *box) { s.Any.Set(v) })), nil)
				assert.ErrorContains(t, err, `node "only": channel "Any"`)
				assert.ErrorContains(t, err, want)
			})
		})
	}
}

func TestInputFromJSON(t *testing.T) {
	g := compiled(t, lone(say("node")))
	input, err := g.Input([]byte(`{"log":["a"],"sum":2,"tags":{"k":"v"},"last":"x"}`))
	require.NoError(t, err)
	assert.Equal(t, values{Log: []string{"a", "node"}, Sum: 2, Tags: map[string]string{"k": "v"}, Last: "x"},
		succeeds(t)(g.Invoke(t.Context(), input)).State.Values())

	for text, cause := range map[string]string{`{"nope":1}`: `"nope"`, `{"log":"a"}`: `"log"`, `{"n":1.5}`: `"n"`, `[]`: "array", `{`: "EOF"} {
		_, err := g.Input([]byte(text))
		assert.ErrorIs(t, err, graph.ErrInvalidInput, text)
		assert.ErrorContains(t, err, cause)
	}
}
