package checkpoint_test

import (
	"context"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers"
)

// Random operations on a thread must agree with a model that keeps the whole state
// of every checkpoint. For a longer search, add -rapid.checks=2000 -rapid.seed=0.
func TestAThreadAgreesWithASimpleModel(t *testing.T) {
	var checks, snapshots int
	rapid.Check(t, func(t *rapid.T) {
		m := &model{store: checkpoint.NewMemory(), id: "t", past: map[int64]point{}}
		if rapid.Bool().Draw(t, "sealed") {
			m.store = must(checkpoint.Encrypt(m.store, oldKey))
		}
		m.Reload(t)
		m.Write(t)
		t.Repeat(rapid.StateMachineActions(m))
		for c, err := range checkpoint.History(t.Context(), m.store, m.id) {
			require.NoError(t, err)
			if c.HasSnapshot() && c.ID != m.kept[0] {
				snapshots++
			}
		}
		checks += m.checks
	})
	t.Logf("%d operations; the threads ended with %d snapshots beside those of pruning", checks, snapshots)
}

type item struct{ ID, Text string }

func (i item) Key() string { return i.ID }

// A shelf has a channel for each kind of stored operation.
type shelf struct {
	List  reducers.List[string]
	Map   reducers.Map[string, string]
	Items reducers.ByID[item]
	Sum   reducers.Sum[int]
	Text  graph.Value[string]
	Job   graph.Value[job]
}

// A job is the work of one step: one task makes its edits, while another may ask.
type job struct {
	Edits []edit `json:",omitempty"`
	Ask   bool
}

type edit struct{ Kind, Key, Text string }

var edits = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) edit {
	return edit{
		Kind: rapid.SampledFrom([]string{"append", "restart", "put", "delete", "upsert", "remove", "clear", "add", "set"}).Draw(t, "kind"),
		Key:  rapid.SampledFrom([]string{"", "a", "b"}).Draw(t, "key"),
		// Middling values are stored by reference, and large ones bring snapshots on.
		Text: strings.Repeat(rapid.SampledFrom([]string{"x", "y"}).Draw(t, "letter"), rapid.SampledFrom([]int{0, 1, 100, 6000}).Draw(t, "size")),
	}
}), 0, 4)

func (s *shelf) apply(edits []edit) {
	for _, e := range edits {
		switch e.Kind {
		case "append":
			s.List.Append(e.Text)
		case "restart":
			s.List.Overwrite(e.Text)
		case "put":
			s.Map.Put(e.Key, e.Text)
		case "delete":
			s.Map.Delete(e.Key)
		case "upsert":
			s.Items.Upsert(item{"#" + e.Key, e.Text})
		case "remove":
			s.Items.Remove("#" + e.Key)
		case "clear":
			s.Items.Overwrite()
			s.Map.Overwrite(nil)
		case "add":
			s.Sum.Add(len(e.Text))
		case "set":
			s.Text.Set(e.Text)
		}
	}
}

// plain is a shelf's values, as the model keeps them.
type plain struct {
	List  []string
	Map   map[string]string
	Items []item
	Sum   int
	Text  string
	Job   job
}

func (s *shelf) plain() plain {
	return plain{s.List.Get(), s.Map.Get(), s.Items.Get(), s.Sum.Get(), s.Text.Get(), s.Job.Get()}.with(nil)
}

// with returns a copy that has the edits, and no nil collection.
func (p plain) with(edits []edit) plain {
	entries := map[string]string{}
	maps.Copy(entries, p.Map)
	p.List, p.Map, p.Items = append([]string{}, p.List...), entries, append([]item{}, p.Items...)
	p.Job.Edits = append([]edit{}, p.Job.Edits...)
	for _, e := range edits {
		at := slices.IndexFunc(p.Items, func(i item) bool { return i.ID == "#"+e.Key })
		switch {
		case e.Kind == "append":
			p.List = append(p.List, e.Text)
		case e.Kind == "restart":
			p.List = []string{e.Text}
		case e.Kind == "put":
			p.Map[e.Key] = e.Text
		case e.Kind == "delete":
			delete(p.Map, e.Key)
		case e.Kind == "upsert" && at >= 0:
			p.Items[at].Text = e.Text
		case e.Kind == "upsert":
			p.Items = append(p.Items, item{"#" + e.Key, e.Text})
		case e.Kind == "remove" && at >= 0:
			p.Items = slices.Delete(p.Items, at, at+1)
		case e.Kind == "clear":
			p.Items, p.Map = []item{}, map[string]string{}
		case e.Kind == "add":
			p.Sum += len(e.Text)
		case e.Kind == "set":
			p.Text = e.Text
		}
	}
	return p
}

// A point is a checkpoint. planned means that its job has yet to be done.
type point struct {
	values  plain
	parent  int64
	planned bool
}

type model struct {
	store  checkpoint.Store
	id     string
	graph  *graph.Graph[shelf]
	past   map[int64]point
	kept   []int64 // oldest first
	head   int64
	checks int
}

func (m *model) thread() *graph.Thread[shelf] { return m.graph.Thread(m.id) }

func (m *model) add(id int64, values plain, planned bool) {
	m.past[id], m.kept, m.head = point{values, m.head, planned}, append(m.kept, id), id
}

// view is the head's values with the edits of an unfinished step.
func (m *model) view() plain {
	head := m.past[m.head]
	if head.planned {
		return head.values.with(head.values.Job.Edits)
	}
	return head.values.with(nil)
}

// start returns the values that a new checkpoint builds on: those of the head, or
// of a checkpoint to fork from.
func (m *model) start(t *rapid.T) (plain, interface {
	graph.InvokeOption
	graph.UpdateOption
},
) {
	if len(m.kept) > 0 && rapid.Bool().Draw(t, "fork") {
		if at := rapid.SampledFrom(m.kept).Draw(t, "at"); at != m.head {
			m.head = at
			return m.past[at].values, graph.At(at)
		}
	}
	return m.past[m.head].values, graph.DiscardPending()
}

func (m *model) Reload(*rapid.T) {
	child := graph.New[shelf]("editor")
	child.AddNode("edit", func(_ context.Context, s *shelf) error {
		s.apply(s.Job.Get().Edits)
		return nil
	})
	child.AddEdge(graph.Start, "edit")
	b := graph.New[shelf]("shelf")
	b.AddSubgraph("edit", must(child.Compile()))
	b.AddNode("ask", func(ctx context.Context, s *shelf) (err error) {
		if s.Job.Get().Ask {
			_, err = graph.Interrupt[bool](ctx, "go on?")
		}
		return err
	})
	b.AddEdge(graph.Start, "edit")
	b.AddEdge(graph.Start, "ask")
	m.graph = must(b.Compile(graph.WithCheckpointer(m.store)))
}

func (m *model) Write(t *rapid.T) {
	values, from := m.start(t)
	changes := edits.Draw(t, "edits")
	s, err := m.thread().Update(t.Context(), func(s *shelf) { s.apply(changes) }, from, graph.As("ask"))
	require.NoError(t, err)
	m.add(s.ID, values.with(changes), false)
}

func (m *model) Run(t *rapid.T) {
	values, from := m.start(t)
	values.Job = job{edits.Draw(t, "edits"), rapid.Bool().Draw(t, "ask")}
	s, err := m.thread().Invoke(t.Context(), func(s *shelf) { s.Job.Set(values.Job) }, from)
	require.NoError(t, err)
	if values.Job.Ask {
		m.add(s.ID, values.with(nil), true)
		return
	}
	m.add(s.Parent, values.with(nil), true)
	m.add(s.ID, m.view(), false)
}

func (m *model) Resume(t *rapid.T) {
	s, err := m.thread().Resume(t.Context(), true)
	if !m.past[m.head].planned {
		require.ErrorIs(t, err, graph.ErrNoQuestion)
		return
	}
	require.NoError(t, err)
	m.add(s.ID, m.view(), false)
}

func (m *model) Replay(t *rapid.T) {
	m.head = rapid.SampledFrom(m.kept).Draw(t, "at")
	s, err := m.thread().Replay(t.Context(), m.head)
	require.NoError(t, err)
	if at := m.past[m.head]; at.planned && !at.values.Job.Ask {
		m.add(s.ID, m.view(), false)
	}
}

func (m *model) Prune(t *rapid.T) {
	last := rapid.IntRange(1, 8).Draw(t, "last")
	removed, err := checkpoint.Prune(t.Context(), m.store, m.id, checkpoint.Retention{Last: last})
	require.NoError(t, err)
	// A head that a replay moved back may hold on to more than was asked for.
	most := max(len(m.kept)-last, 0)
	require.LessOrEqual(t, removed, most)
	require.GreaterOrEqual(t, removed, min(most, max(slices.Index(m.kept, m.head), 0)))
	m.kept = m.kept[removed:]
}

func (m *model) Copy(t *rapid.T) {
	from := m.id
	m.id = uuid.NewString()
	require.NoError(t, checkpoint.Copy(t.Context(), m.store, from, m.id))
}

func (m *model) Check(t *rapid.T) {
	m.checks++
	ctx := t.Context()
	for _, g := range []*graph.Graph[shelf]{m.graph, must(m.graph.With())} {
		head, err := g.Thread(m.id).State(ctx)
		require.NoError(t, err)
		require.Equal(t, m.head, head.ID)
		require.Equal(t, m.view(), head.State.plain())
		require.Equal(t, m.past[m.head].planned, head.Status == graph.Interrupted)
	}

	var ids []int64
	for s, err := range m.thread().History(ctx) {
		require.NoError(t, err)
		ids = append(ids, s.ID)
		got := point{s.State.plain(), s.Parent, len(s.Next) > 0}
		require.Equal(t, m.past[s.ID], got)
	}
	slices.Reverse(ids)
	require.Equal(t, m.kept, ids)

	// A tool that knows no Go type reads the same.
	at := m.kept[m.checks%len(m.kept)]
	log, err := checkpoint.LoadAt(ctx, m.store, m.id, at)
	require.NoError(t, err)
	var folded plain
	require.NoError(t, json.Unmarshal(must(json.Marshal(must(log.Head.Values()))), &folded))
	require.Equal(t, m.past[at].values, folded.with(nil))
}
