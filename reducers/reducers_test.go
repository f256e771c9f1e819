package reducers_test

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers"
)

// compile makes a graph that runs each write as a task of its one step.
func compile[S any](t *testing.T, writes ...func(*S)) *graph.Graph[S] {
	t.Helper()
	b := graph.New[S]("test")
	for i, write := range writes {
		b.AddNode(strconv.Itoa(i), func(_ context.Context, s *S) error {
			write(s)
			return nil
		})
		b.AddEdge(graph.Start, strconv.Itoa(i))
	}
	g, err := b.Compile(graph.WithCheckpointer(checkpoint.NewMemory()))
	require.NoError(t, err)
	return g
}

func run[S any](t *testing.T, writes ...func(*S)) error {
	t.Helper()
	return errorOf(compile(t, writes...).Thread("t").Invoke(t.Context(), nil))
}

func TestEveryReadIsACopy(t *testing.T) {
	fresh := func() item { return item{"id", []string{"kept"}} }
	var s state
	given := fresh()
	s.List.Append(given)
	s.ByID.Upsert(given)
	s.Map.Put(1, given)

	read := slices.Concat(
		[]item{given, s.List.At(0), s.List.Last(), s.ByID.Last(), *pointerIf(s.ByID.Lookup("id"))},
		[]item{*pointerIf(s.Map.Lookup(1)), s.Map.Get()[1], maps.Collect(s.Map.All())[1], slices.Collect(s.List.All())[0]},
		s.List.Get(), s.ByID.Get(), slices.Collect(s.ByID.All()), slices.Collect(s.ByID.Backward()),
	)
	for _, it := range read {
		it.Tags[0] = "spoiled"
	}
	assert.Equal(t, []item{fresh(), fresh(), fresh()}, []item{s.List.At(0), s.ByID.Get()[0], s.Map.Get()[1]})
}

func TestAChannelMayBeWrittenWhileItIsRangedOver(t *testing.T) {
	var s state
	s.List.Append(item{ID: "a"}, item{ID: "b"})
	s.Set.Add("a", "b")
	for it := range s.List.All() {
		s.List.Append(it)
	}
	for word := range s.Set.All() {
		s.Set.Remove(word)
		s.Set.Add(word + word)
	}
	assert.Equal(t, 4, s.List.Len())
	assert.Equal(t, []string{"aa", "bb"}, s.Set.Get())
}

func TestAtPanicsOutsideTheList(t *testing.T) {
	var l reducers.List[int]
	l.Append(make([]int, 65)...)
	for _, i := range []int{-1, 65, 128} {
		assert.Panics(t, func() { l.At(i) }, i)
	}
}

func TestTwoOverwritesInOneStepConflict(t *testing.T) {
	for channel, overwrite := range map[string]func(*state){
		"List": func(s *state) { s.List.Overwrite() }, "ByID": func(s *state) { s.ByID.Overwrite() },
		"Map": func(s *state) { s.Map.Overwrite(nil) }, "Set": func(s *state) { s.Set.Overwrite() },
		"Sum": func(s *state) { s.Sum.Overwrite(0) }, "Min": func(s *state) { s.Min.Overwrite(0) },
	} {
		err := run(t, overwrite, overwrite)
		assert.ErrorIs(t, err, graph.ErrConflict)
		assert.ErrorContains(t, err, strconv.Quote(channel))
	}
}

func TestASumThatOverflowsIsAnError(t *testing.T) {
	type sums struct {
		Signed   reducers.Sum[int8]
		Unsigned reducers.Sum[uint64]
		Float    reducers.Sum[float64]
	}
	for _, add := range []func(*sums){
		func(s *sums) { s.Signed.Add(64) }, func(s *sums) { s.Signed.Add(-65) },
		func(s *sums) { s.Unsigned.Add(1 << 63) }, func(s *sums) { s.Float.Add(math.MaxFloat64) },
	} {
		require.NoError(t, run(t, add))
		assert.Regexp(t, `channel .*(overflows|Inf)`, run(t, add, add), "across tasks")
		assert.Regexp(t, `channel .*(overflows|Inf)`, run(t, func(s *sums) { add(s); add(s) }), "within a task")
	}
}

func TestWhatCannotBeStoredFailsTheTask(t *testing.T) {
	for want, write := range map[string]func(*state){
		`"Sum".*NaN`:       func(s *state) { s.Sum.Add(math.NaN()) },
		`"Words".*UTF-8`:   func(s *state) { s.Words.Put("\xff", 1) },
		`"Set".*UTF-8`:     func(s *state) { s.Set.Add("\xff") },
		`"List".*UTF-8`:    func(s *state) { s.List.Append(item{ID: "\xff"}) },
		`"ByID".*(id|key)`: func(s *state) { s.ByID.Upsert(item{}) },
	} {
		assert.Regexp(t, want, run(t, write))
	}
}

func TestKeysAtTheEdgesOfTheirTypesSurviveAReload(t *testing.T) {
	type code string
	type keys struct {
		Signed   reducers.Map[int64, bool]
		Unsigned reducers.Set[uint64]
		Named    reducers.Map[code, *int]
		Bytes    reducers.Map[uint8, uint8]
	}
	thread := compile(t, func(s *keys) {
		s.Signed.Put(math.MinInt64, true)
		s.Unsigned.Add(math.MaxUint64, 0)
		s.Named.Put("", nil)
		s.Bytes.Put(255, 255)
	}).Thread("t")
	result, err := thread.Invoke(t.Context(), nil)
	require.NoError(t, err)
	reloaded, err := thread.StateAt(t.Context(), result.ID)
	require.NoError(t, err)
	assert.Equal(t, map[int64]bool{math.MinInt64: true}, reloaded.State.Signed.Get())
	assert.Equal(t, []uint64{math.MaxUint64, 0}, reloaded.State.Unsigned.Get())
	assert.Equal(t, map[code]*int{"": nil}, reloaded.State.Named.Get())
	assert.Equal(t, map[uint8]uint8{255: 255}, reloaded.State.Bytes.Get())
}

func TestInputFromJSONGoesThroughTheReducers(t *testing.T) {
	g := compile(t, func(*state) {})
	var s state
	for _, text := range []string{
		`{"ByID":[{"ID":"a","Tags":null},{"ID":"b","Tags":null}],"Map":{"-1":{"ID":"m","Tags":null}},"Set":["x"],"Sum":1,"Min":2}`,
		`{"ByID":[{"ID":"a","Tags":["new"]}],"Set":["y","x"],"Sum":1,"Min":3}`,
	} {
		input, err := g.Input([]byte(text))
		require.NoError(t, err)
		input(&s)
	}
	want := newModel()
	want.ByID, want.Map[-1], want.Set, want.Sum, want.Min = []item{{"a", []string{"new"}}, {ID: "b"}}, item{ID: "m"}, []string{"x", "y"}, 2, new(2)
	agree(t, want, &s)

	for _, text := range []string{
		`{"Map":{"one":{"ID":"m","Tags":null}}}`, `{"Map":{"01":{"ID":"m","Tags":null}}}`,
		`{"List":[{"Typo":1}]}`, `{"Set":[1]}`, `{"ByID":[{"ID":"","Tags":null}]}`,
	} {
		assert.ErrorIs(t, errorOf(g.Input([]byte(text))), graph.ErrInvalidInput, text)
	}
}

type note struct{ ID, Text string }

func (n note) Key() string       { return n.ID }
func (n *note) SetKey(id string) { n.ID = id }

func TestAnItemWithNoIDGetsOneOfItsOwn(t *testing.T) {
	type notes struct{ Notes reducers.ByID[note] }
	add := func(s *notes) { s.Notes.Upsert(note{Text: "same"}, note{Text: "same"}) }
	thread := compile(t, add, add).Thread("t")
	first, err := thread.Invoke(t.Context(), add)
	require.NoError(t, err)
	assert.Equal(t, 6, first.State.Notes.Len())

	replayed, err := thread.Replay(t.Context(), first.Parent)
	require.NoError(t, err)
	assert.Equal(t, first.State.Notes.Get()[:2], replayed.State.Notes.Get()[:2], "the input's items are shared")
	assert.NotContains(t, first.State.Notes.Get(), replayed.State.Notes.Get()[2], "the new branch's are not")

	second, err := thread.Invoke(t.Context(), add)
	require.NoError(t, err)
	assert.Equal(t, 12, second.State.Notes.Len())
}

// careless changes both of its arguments, and keeps one of them.
type careless struct{}

func (careless) Reduce(value, write []int) ([]int, error) {
	if len(write) == 0 {
		return nil, errors.New("nothing to add")
	}
	for i := range value {
		value[i] *= 10
	}
	write[0]++
	return append(value, write...), nil
}

func TestAReducerOfOnesOwnMayChangeItsArguments(t *testing.T) {
	type custom struct {
		C graph.Reduced[[]int, []int, careless]
	}
	add := func(s *custom) { s.C.Write([]int{1}) }
	thread := compile(t, add, add).Thread("t")
	result, err := thread.Invoke(t.Context(), add)
	require.NoError(t, err)
	assert.Equal(t, []int{200, 20, 2}, result.State.C.Get())

	var past [][]int
	for s, err := range thread.History(t.Context()) {
		require.NoError(t, err)
		past = append(past, s.State.C.Get())
	}
	assert.Equal(t, [][]int{{200, 20, 2}, {2}}, past)
	assert.ErrorContains(t, run(t, func(s *custom) { s.C.Write(nil) }), `channel "C": nothing to add`)
}

type numbered struct{ ID, N int }

func (n numbered) Key() string { return strconv.Itoa(n.ID) }

func TestThousandsOfEditsReloadInOrder(t *testing.T) {
	type big struct {
		Items reducers.ByID[numbered]
		Last  reducers.Map[int, int]
	}
	thread := compile(t, func(s *big) {
		for n := range 3000 {
			s.Items.Upsert(numbered{n * 7 % 1000, n})
			s.Last.Put(n*7%1000, n)
			s.Items.Remove(strconv.Itoa(n * 3 % 2000))
			s.Last.Delete(n * 3 % 2000)
		}
	}).Thread("t")
	live, err := thread.Invoke(t.Context(), nil)
	require.NoError(t, err)
	require.Greater(t, live.State.Items.Len(), 300)
	reloaded, err := thread.StateAt(t.Context(), live.ID)
	require.NoError(t, err)
	assert.Equal(t, live.State.Items.Get(), reloaded.State.Items.Get())
	assert.Equal(t, live.State.Last.Get(), reloaded.State.Last.Get())
}

func TestAReaderThatOutlivesItsNodeLosesNoWrite(t *testing.T) {
	type state struct{ Seen reducers.Set[int] }
	var readers sync.WaitGroup
	defer readers.Wait()
	b := graph.New[state]("late")
	b.AddNode("add", func(_ context.Context, s *state) error {
		for i := range 1000 {
			s.Seen.Add(i)
		}
		readers.Go(func() { s.Seen.Len() })
		return nil
	})
	b.AddEdge(graph.Start, "add")
	g, err := b.Compile()
	require.NoError(t, err)
	for range 20 {
		result, err := g.Invoke(t.Context(), nil)
		require.NoError(t, err)
		require.Equal(t, 1000, result.State.Seen.Len())
	}
}

func TestTheWritesOfManyTasksAreMergedWithoutCopyingAPathForEach(t *testing.T) {
	const tasks = 2000
	const put graph.Target[int] = "put"
	type state struct{ Squares reducers.Map[int, int] }
	b := graph.New[state]("wide")
	graph.AddWorker(b, put, func(_ context.Context, s *state, i int) error {
		s.Squares.Put(i, i*i)
		return nil
	})
	b.AddNode("send", func(ctx context.Context, _ *state) (err error) {
		for i := 0; i < tasks && err == nil; i++ {
			err = put.Send(ctx, i)
		}
		return err
	}, graph.GoesTo("put"))
	b.AddEdge(graph.Start, "send")
	g, err := b.Compile()
	require.NoError(t, err)
	allocs := testing.AllocsPerRun(3, func() {
		result, err := g.Invoke(t.Context(), nil)
		require.NoError(t, err)
		require.Equal(t, tasks, result.State.Squares.Len())
	})
	assert.Less(t, allocs/tasks, 12.0)
}
