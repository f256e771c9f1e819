package worker

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/serve/worker/internal/sqldb"
)

// A chunk is a row of run_events: some events of a run, up to the one with the ID upto.
type chunk struct {
	run  string
	upto int64
	body []byte
}

// pack returns nil for no events.
func (w *Worker) pack(run *Run, events []Event) (*chunk, error) {
	if len(events) == 0 {
		return nil, nil
	}
	body, err := encodeEvents(events)
	if err == nil {
		body, err = checkpoint.Seal(w.store, run.Thread, body)
	}
	return &chunk{run.ID, events[len(events)-1].ID, body}, err
}

// insertChunks leaves out those of a run that has been deleted.
func insertChunks(chunks []*chunk) sqldb.Statement {
	return over(chunks, func(c *chunk) []any { return []any{c.run, c.upto, c.body} }, statement(`
		WITH chunk (run, upto, body) AS ({rows})
		INSERT INTO superstep.run_events (run, upto, body, created) SELECT run, upto, body, {now} FROM chunk
		WHERE (SELECT status FROM superstep.runs WHERE id = run) <> 'deleted'
		ON CONFLICT DO NOTHING`))
}

const (
	// chunksAtOnce is how many chunks a follower reads at a time, and bytesAtOnce about how
	// much state it reads for them.
	chunksAtOnce = 8
	bytesAtOnce  = 4 << 20
)

// loadEvents returns some of the saved events after an ID. If there may be more, next is the
// ID that they come after, and otherwise 0.
func (w *Worker) loadEvents(ctx context.Context, run Run, after int64) (events []Event, next int64, err error) {
	var bodies [][]byte
	err = w.db.Run(ctx, query(collect(&bodies),
		`SELECT body FROM superstep.run_events WHERE run = $1 AND upto > $2 ORDER BY upto LIMIT $3`, run.ID, after, chunksAtOnce))
	if err != nil {
		return nil, 0, err
	}
	stored, err := w.unpack(run, bodies, after)
	if err != nil {
		return nil, 0, err
	}
	var ahead map[int64]jsontext.Value
	size := 0
	for i, e := range stored {
		switch {
		case e.Origin != 0:
			e.Data, err = w.subgraphState(ctx, run.Thread, e)
		case ahead[e.Checkpoint] != nil:
			e.Data = ahead[e.Checkpoint]
		case e.Checkpoint != 0:
			if e.Data, err = w.stateAt(ctx, run, e.Checkpoint); err == nil && ahead == nil {
				ahead = w.readAhead(ctx, run, stored[i+1:], bytesAtOnce/len(e.Data))
			}
		}
		switch missing := errors.Is(err, ErrNotFound) || errors.Is(err, graph.ErrEmptyThread); {
		case missing && !run.Status.Ended(): // the graph stores its steps later than it reports them
			return events, 0, nil
		case missing: // it has been pruned
			err = nil
		case err != nil:
			return nil, 0, err
		default:
			events = append(events, e)
		}
		if after, size = e.ID, size+len(e.Data); size > bytesAtOnce {
			return events, after, nil
		}
	}
	if len(bodies) == chunksAtOnce {
		next = after
	}
	return events, next, nil
}

// unpack returns the events in the bodies of chunks that come after an ID.
func (w *Worker) unpack(run Run, bodies [][]byte, after int64) (events []Event, _ error) {
	for _, body := range bodies {
		body, err := checkpoint.Unseal(w.store, run.Thread, body)
		if err != nil {
			return nil, err
		}
		stored, err := decodeEvents(body)
		if err != nil {
			return nil, err
		}
		for _, e := range stored {
			if e.ID > after { // chunks also overlap when a save that seemed to fail did not
				events, after = append(events, e), e.ID
			}
		}
	}
	return events, nil
}

// readAhead returns, by checkpoint, the top-level states of up to most of the events. It reads
// them in one pass over the thread's history, and keeps the earliest [bytesAtOnce] or so.
// It leaves out those that it cannot read: [Worker.stateAt] says why.
func (w *Worker) readAhead(ctx context.Context, run Run, events []Event, most int) map[int64]jsontext.Value {
	var ids []int64
	for _, e := range events {
		if e.Origin == 0 && e.Checkpoint != 0 && len(ids) < most {
			ids = append(ids, e.Checkpoint)
		}
	}
	states := map[int64]jsontext.Value{}
	g, ok := w.graphs[run.Graph]
	if !ok || len(ids) < 2 {
		return states
	}
	slices.Sort(ids)
	size, newest := 0, len(ids)-1
	for s, err := range g.History(ctx, run.Thread, ids[newest]) {
		if err != nil {
			break
		}
		if _, wanted := slices.BinarySearch(ids, s.ID); wanted {
			if states[s.ID], err = json.Marshal(s.State); err != nil {
				delete(states, s.ID)
			}
			size += len(states[s.ID])
		}
		for ; size-len(states[ids[newest]]) > bytesAtOnce; newest-- {
			size -= len(states[ids[newest]])
			delete(states, ids[newest])
		}
		if s.ID <= ids[0] {
			break
		}
	}
	return states
}

// stateAt returns the data of a Values event, which is stored only in the thread's log.
func (w *Worker) stateAt(ctx context.Context, run Run, id int64) (jsontext.Value, error) {
	if g, ok := w.graphs[run.Graph]; ok {
		snapshot, err := g.State(ctx, run.Thread, id)
		if err == nil {
			return json.Marshal(snapshot.State)
		} else if !errors.Is(err, graph.ErrIncompatible) {
			return nil, err
		}
	}
	log, err := checkpoint.LoadAt(ctx, w.store, run.Thread, id)
	if err != nil {
		return nil, err
	}
	values, err := log.Head.Values()
	if err != nil {
		return nil, err
	}
	return json.Marshal(values, json.Deterministic(true))
}

// withoutLargeChannels returns a subgraph's state without what [Worker.subgraphState] reads from
// the log. The log lacks channels that were never written, but those are small.
func withoutLargeChannels(state jsontext.Value) jsontext.Value {
	var channels map[string]jsontext.Value
	_ = json.Unmarshal(state, &channels) // a state is an object
	maps.DeleteFunc(channels, func(_ string, value jsontext.Value) bool { return len(value) > maxInlineState/16 })
	rest, _ := json.Marshal(channels)
	return rest
}

func (w *Worker) subgraphState(ctx context.Context, thread string, e Event) (jsontext.Value, error) {
	log, err := checkpoint.LoadStep(ctx, w.store, thread, e.Origin, e.Checkpoint)
	if err != nil {
		return nil, err
	} else if log.Find(e.Checkpoint) == nil {
		return nil, ErrNotFound
	}
	stored, err := log.Find(e.Checkpoint).Values()
	var small map[string]jsontext.Value
	if err := errors.Join(err, json.Unmarshal(e.Data, &small)); err != nil {
		return nil, err
	}
	channels := map[string]jsontext.Value{}
	maps.Copy(channels, stored)
	maps.Copy(channels, small)
	return json.Marshal(channels, json.Deterministic(true))
}
