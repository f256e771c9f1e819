package subject

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/superstep-go/superstep/bench/trial"
	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/postgres"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers"
)

type message struct {
	ID   string `json:"id"`
	Role string `json:"role"`
	Text string `json:"text"`
}

func (m message) Key() string { return m.ID }

type conversation struct {
	Messages reducers.ByID[message]
}

// Chat is W6: on one thread, each call adds a message and its reply.
type Chat struct {
	Turns int
	// Encrypted seals the thread. Rereads has the node read every message in each turn.
	Encrypted, Rereads bool
}

// Setup is a [trial.Setup].
func (c Chat) Setup(ctx context.Context, lab *trial.Lab) (trial.Run, error) {
	store, url, err := openPostgres(ctx, lab)
	if err != nil {
		return nil, err
	}
	r := &chatRun{Chat: c, lab: lab, store: store, key: checkpoint.Key{ID: "1", Secret: []byte(trial.Text(32))}}
	for i, id := range trial.IDs(2 * c.Turns) {
		r.script = append(r.script, message{id, [...]string{"user", "assistant"}[i%2], trial.Text(trial.MessageBytes)})
	}
	r.graph, err = r.compile(store)
	return trial.Weigh(url, c.Turns, r.run), err
}

type chatRun struct {
	Chat
	lab    *trial.Lab
	store  *postgres.Store
	key    checkpoint.Key
	script []message
	graph  *graph.Graph[conversation]
	hasRun bool
}

func (r *chatRun) compile(store checkpoint.Store) (g *graph.Graph[conversation], err error) {
	if r.Encrypted {
		if store, err = checkpoint.Encrypt(store, r.key); err != nil {
			return nil, err
		}
	}
	b := graph.New[conversation]("chat")
	b.AddNode("reply", func(_ context.Context, s *conversation) error {
		said := s.Messages.Len()
		if r.Rereads {
			said = len(s.Messages.Get())
		}
		s.Messages.Upsert(r.script[said])
		return nil
	})
	b.AddEdge(graph.Start, "reply")
	b.AddEdge("reply", graph.End)
	return b.Compile(graph.WithCheckpointer(store))
}

// talk times so many turns on a new thread.
func (r *chatRun) talk(ctx context.Context, id string, turns int) (trial.Sample, error) {
	thread := r.graph.Thread(id)
	marks := make([]time.Time, 0, turns+1)
	sample, err := r.lab.Repeat(turns, 1, func() error {
		said := r.script[2*len(marks)]
		marks = append(marks, time.Now())
		_, err := thread.Invoke(ctx, func(s *conversation) { s.Messages.Upsert(said) })
		return err
	})
	if err == nil {
		sample.Growth = growth(append(marks, time.Now()))
	}
	return sample, err
}

func (r *chatRun) run(ctx context.Context) (trial.Sample, error) {
	ids := trial.IDs(2)
	// Without a lead-in, the first turns would be slow after another side's run,
	// and hide growth. The first run has none: its chat is weighed alone.
	if r.hasRun {
		if _, err := r.talk(ctx, ids[1], r.Turns/10); err != nil {
			return trial.Sample{}, err
		}
	}
	r.hasRun = true
	sample, err := r.talk(ctx, ids[0], r.Turns)
	if err != nil {
		return sample, err
	}

	loads := make([]float64, trial.ColdLoads)
	for i := range loads {
		if loads[i], err = r.load(ctx, ids[0]); err != nil {
			return sample, err
		}
	}
	sample.LoadMicros = trial.Median(loads)
	return sample, nil
}

// growth compares the last tenth of the turns with the first. marks has the
// start of each turn, and the end of the last.
func growth(marks []time.Time) float64 {
	turns := len(marks) - 1
	tenth := max(1, turns/10)
	return float64(marks[turns].Sub(marks[turns-tenth])) / float64(marks[tenth].Sub(marks[0]))
}

// load times reading every message through a new store and graph. Like the peer's, the
// store's connection is open and has been used before the timing starts.
func (r *chatRun) load(ctx context.Context, id string) (micros float64, err error) {
	store, err := postgres.New(ctx, r.store.Pool())
	if err != nil {
		return 0, err
	}
	defer store.Close()
	g, err := r.compile(store)
	if err == nil {
		_, err = checkpoint.Stat(ctx, store, id) // reads no record
	}
	if err != nil {
		return 0, err
	}
	var messages []message
	sample, err := r.lab.Time(1, func() error {
		stored, err := g.Thread(id).State(ctx)
		if err == nil {
			messages = stored.State.Messages.Get()
		}
		return err
	})
	if err == nil && !slices.Equal(messages, r.script) {
		err = errors.New("wrong result: the stored chat is not what was said")
	}
	return sample.Micros, err
}
