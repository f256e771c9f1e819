package reducers_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers"
)

type item struct {
	ID   string
	Tags []string
}

func (i item) Key() string { return i.ID }

type state struct {
	List  reducers.List[item]
	ByID  reducers.ByID[item]
	Map   reducers.Map[int, item]
	Words reducers.Map[string, int]
	Set   reducers.Set[string]
	Sum   reducers.Sum[float64]
	Min   reducers.Min[int]
	Max   reducers.Max[string]
}

// A model is a state in plain Go.
type model struct {
	List, ByID []item
	Map        map[int]item
	Words      map[string]int
	Set        []string
	Sum        float64
	Min        *int
	Max        *string
}

func newModel() model { return model{Map: map[int]item{}, Words: map[string]int{}} }

func (m model) clone() model {
	m.List, m.ByID, m.Set = slices.Clone(m.List), slices.Clone(m.ByID), slices.Clone(m.Set)
	m.Map, m.Words = maps.Clone(m.Map), maps.Clone(m.Words)
	return m
}

func (m *model) upsert(it item) {
	if i := slices.IndexFunc(m.ByID, func(other item) bool { return other.ID == it.ID }); i >= 0 {
		m.ByID[i] = it
	} else {
		m.ByID = append(m.ByID, it)
	}
}

// A write is one call on a channel, with what it does to the model.
type write struct {
	channel    string
	overwrites bool
	state      func(*state)
	model      func(*model)
}

var words = []string{"", "a", "b", "A", "10", "9", `"`, "\x00", "é"}

func randomWrite(r *rand.Rand) write {
	n, word, f := r.IntN(7)-3, words[r.IntN(len(words))], r.Float64()*math.Pow(10, float64(r.IntN(20)))
	it := item{"id " + word, []string{strconv.Itoa(r.Int())}}
	many := slices.Repeat([]item{it}, r.IntN(40))
	writes := []write{
		{"List", true, func(s *state) { s.List.Overwrite(many...) }, func(m *model) { m.List = slices.Clone(many) }},
		{"ByID", true, func(s *state) { s.ByID.Overwrite(it, it) }, func(m *model) { m.ByID = []item{it} }},
		{"Map", true, func(s *state) { s.Map.Overwrite(map[int]item{n: it}) }, func(m *model) { m.Map = map[int]item{n: it} }},
		{"Words", true, func(s *state) { s.Words.Overwrite(nil) }, func(m *model) { m.Words = map[string]int{} }},
		{"Set", true, func(s *state) { s.Set.Overwrite() }, func(m *model) { m.Set = nil }},
		{"Sum", true, func(s *state) { s.Sum.Overwrite(f) }, func(m *model) { m.Sum = f }},
		{"Min", true, func(s *state) { s.Min.Overwrite(n) }, func(m *model) { m.Min = &n }},
		{"Max", true, func(s *state) { s.Max.Overwrite(word) }, func(m *model) { m.Max = &word }},
	}
	if r.IntN(12) == 0 {
		return writes[r.IntN(len(writes))]
	}
	writes = []write{
		{"List", false, func(s *state) { s.List.Append(many...) }, func(m *model) { m.List = append(m.List, many...) }},
		{"ByID", false, func(s *state) { s.ByID.Upsert(it) }, func(m *model) { m.upsert(it) }},
		{"ByID", false, func(s *state) { s.ByID.Remove(it.ID) }, func(m *model) {
			m.ByID = slices.DeleteFunc(m.ByID, func(other item) bool { return other.ID == it.ID })
		}},
		{"Map", false, func(s *state) { s.Map.Put(n, it) }, func(m *model) { m.Map[n] = it }},
		{"Map", false, func(s *state) { s.Map.Delete(n) }, func(m *model) { delete(m.Map, n) }},
		{"Words", false, func(s *state) { s.Words.Merge(map[string]int{word: n}) }, func(m *model) { m.Words[word] = n }},
		{"Words", false, func(s *state) { s.Words.Delete(word) }, func(m *model) { delete(m.Words, word) }},
		{"Set", false, func(s *state) { s.Set.Add(word) }, func(m *model) {
			if !slices.Contains(m.Set, word) {
				m.Set = append(m.Set, word)
			}
		}},
		{"Set", false, func(s *state) { s.Set.Remove(word) }, func(m *model) {
			m.Set = slices.DeleteFunc(m.Set, func(other string) bool { return other == word })
		}},
		{"Sum", false, func(s *state) { s.Sum.Add(f) }, func(m *model) { m.Sum += f }},
		{"Min", false, func(s *state) { s.Min.Offer(n) }, func(m *model) { m.Min = new(min(n, *cmp.Or(m.Min, &n))) }},
		{"Max", false, func(s *state) { s.Max.Offer(word) }, func(m *model) { m.Max = new(max(word, *cmp.Or(m.Max, &word))) }},
	}
	return writes[r.IntN(len(writes))]
}

func pointerIf[T any](v T, ok bool) *T {
	if ok {
		return &v
	}
	return nil
}

func lastOf[T any](items []T) *T {
	if len(items) == 0 {
		return nil
	}
	return &items[len(items)-1]
}

// agree checks every way of reading s against the model.
func agree(t *testing.T, m model, s *state) {
	t.Helper()
	same := func(what string, want, got any) {
		t.Helper()
		if w, g := reflect.ValueOf(want), reflect.ValueOf(got); w.Kind() != reflect.Slice || w.Len()+g.Len() > 0 {
			assert.Equal(t, want, got, what)
		}
	}
	same("Len", []int{len(m.List), len(m.ByID), len(m.Map), len(m.Set)}, []int{s.List.Len(), s.ByID.Len(), s.Map.Len(), s.Set.Len()})

	same("List.Get", m.List, s.List.Get())
	same("List.All", slices.Collect(slices.Values(m.List)), slices.Collect(s.List.All()))
	same("List.Last", lastOf(m.List), pointerIf(s.List.Last(), s.List.Len() > 0))

	same("ByID.Get", m.ByID, s.ByID.Get())
	same("ByID.All", m.ByID, slices.Collect(s.ByID.All()))
	same("ByID.Last", lastOf(m.ByID), pointerIf(s.ByID.Last(), s.ByID.Len() > 0))
	list := slices.Collect(s.List.Backward())
	slices.Reverse(list)
	same("List.Backward", m.List, list)
	backward := slices.Collect(s.ByID.Backward())
	slices.Reverse(backward)
	same("ByID.Backward", m.ByID, backward)

	same("Map.Get", m.Map, s.Map.Get())
	same("Words.Get", m.Words, s.Words.Get())
	var keys []int
	for key := range s.Map.All() {
		keys = append(keys, key)
	}
	same("Map.All", slices.Sorted(maps.Keys(m.Map)), keys)

	same("Set.Get", m.Set, s.Set.Get())
	for _, word := range words {
		same("Set.Has", slices.Contains(m.Set, word), s.Set.Has(word))
		n, ok := m.Words[word]
		same("Words.Lookup", pointerIf(n, ok), pointerIf(s.Words.Lookup(word)))
		i := slices.IndexFunc(m.ByID, func(it item) bool { return it.ID == "id "+word })
		same("ByID.Lookup", lastOf(m.ByID[:i+1]), pointerIf(s.ByID.Lookup("id "+word)))
	}
	same("Sum", m.Sum, s.Sum.Get())
	same("Min", m.Min, pointerIf(s.Min.Get()))
	same("Max", m.Max, pointerIf(s.Max.Get()))
}

func sameJSON(t *testing.T, want, got any) {
	t.Helper()
	var texts [2]string
	for i, v := range []any{want, got} {
		data, err := json.Marshal(v)
		require.NoError(t, err)
		texts[i] = string(data)
	}
	assert.JSONEq(t, texts[0], texts[1])
}

func TestChannelsOutsideAGraphMatchTheModel(t *testing.T) {
	for seed := range uint64(10) {
		r, m, s := rand.New(rand.NewPCG(seed, 0)), newModel(), new(state)
		for range 100 {
			agree(t, m, s)
			require.False(t, t.Failed(), "seed %d", seed)
			w := randomWrite(r)
			w.state(s)
			w.model(&m)
		}
		sameJSON(t, m, s)
	}
}

// randomStep returns the writes of some parallel tasks, and the model after them.
// A task that overwrites a channel is the only one whose writes to it count.
func randomStep(r *rand.Rand, m model) ([][]write, model) {
	tasks, overwriter := make([][]write, 1+r.IntN(3)), map[string]int{}
	for i := range tasks {
		for range r.IntN(10) {
			w := randomWrite(r)
			if other, taken := overwriter[w.channel]; w.overwrites && taken && other != i {
				continue
			} else if w.overwrites {
				overwriter[w.channel] = i
			}
			tasks[i] = append(tasks[i], w)
		}
	}
	m = m.clone()
	for i, writes := range tasks {
		for _, w := range writes {
			if winner, overwritten := overwriter[w.channel]; !overwritten || winner == i {
				w.model(&m)
			}
		}
	}
	return tasks, m
}

// A script is what the tasks of the next step write, and the model that they start from.
type script struct {
	t      *testing.T
	tasks  [][]write
	before model
}

// play makes one task's writes. It may then pause, so that its siblings' results
// are read back from the log.
func (p *script) play(i int) graph.Node[state] {
	return func(ctx context.Context, s *state) error {
		if i >= len(p.tasks) {
			return errorOf(graph.Interrupt[bool](ctx, i))
		}
		own := p.before.clone()
		for _, w := range p.tasks[i] {
			w.state(s)
			w.model(&own)
		}
		if len(p.tasks[i])%2 == 0 {
			agree(p.t, own, s)
		}
		return nil
	}
}

func errorOf[T any](_ T, err error) error { return err }

// compile has the script played by parallel tasks, by branches or in a subgraph.
func (p *script) compile(t *testing.T, shape uint64, store checkpoint.Store) *graph.Graph[state] {
	t.Helper()
	b := graph.New[state]("model")
	var branches []graph.Branch[state]
	for i := range 3 {
		name := strconv.Itoa(i)
		if branches = append(branches, graph.Branch[state]{Key: name, Run: p.play(i), Once: true}); shape != 1 {
			b.AddNode(name, p.play(i))
			b.AddEdge(graph.Start, name)
		}
	}
	if shape == 1 {
		b.AddNode("branches", func(ctx context.Context, s *state) error { return graph.Parallel(ctx, s, branches...) })
		b.AddEdge(graph.Start, "branches")
	}
	g, err := b.Compile(graph.WithCheckpointer(store))
	require.NoError(t, err)
	if shape == 2 {
		b = graph.New[state]("model")
		b.AddSubgraph("sub", g)
		b.AddEdge(graph.Start, "sub")
		g, err = b.Compile(graph.WithCheckpointer(store))
		require.NoError(t, err)
	}
	return g
}

func TestChannelsMatchTheModelLiveReloadedAndForked(t *testing.T) {
	for seed := range uint64(18) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			ctx, r, store := t.Context(), rand.New(rand.NewPCG(seed, 1)), checkpoint.NewMemory()
			p := &script{t: t, before: newModel()}
			thread := p.compile(t, seed%3, store).Thread("t")
			models := map[int64]model{}
			for range 20 {
				var options []graph.InvokeOption
				if len(models) > 0 && r.IntN(5) == 0 {
					id := slices.Sorted(maps.Keys(models))[r.IntN(len(models))]
					p.before, options = models[id], append(options, graph.At(id))
				}
				var after model
				p.tasks, after = randomStep(r, p.before)
				result, err := thread.Invoke(ctx, nil, options...)
				for err == nil && result.Status == graph.Interrupted {
					if r.IntN(2) == 0 {
						thread = p.compile(t, seed%3, store).Thread("t")
					}
					result, err = thread.Resume(ctx, graph.Answers{result.Interrupts[0].ID: true})
				}
				require.NoError(t, err)
				agree(t, after, result.State)
				p.before, models[result.ID] = after, after
			}

			for s, err := range thread.History(ctx) {
				require.NoError(t, err)
				if m, ok := models[s.ID]; ok {
					agree(t, m, s.State)
				}
			}
			for id, m := range models {
				stored, err := checkpoint.LoadAt(ctx, store, "t", id)
				require.NoError(t, err)
				untyped, err := stored.Head.Values()
				require.NoError(t, err)
				data, err := json.Marshal(untyped)
				require.NoError(t, err)
				folded := newModel()
				require.NoError(t, json.Unmarshal(data, &folded))
				sameJSON(t, m, folded)
			}
		})
	}
}
