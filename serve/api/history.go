package api

import (
	"errors"
	"iter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/serve/internal/untyped"
)

func (s *server) getHistory(c *call, t thread) (any, error) {
	var q struct {
		page
		Before     jsontext.Value `json:"before"`
		Metadata   object         `json:"metadata"`
		Checkpoint position       `json:"checkpoint"`
	}
	if err := c.decode(&q); err != nil {
		return nil, err
	} else if len(q.Metadata) > 0 {
		return nil, unsupported("filtering history by metadata")
	}
	bound := position{ID: c.URL.Query().Get("before")}
	if given(q.Before) && json.Unmarshal(q.Before, &bound) != nil && json.Unmarshal(q.Before, &bound.ID) != nil {
		return nil, invalid("before: must name a checkpoint")
	}
	p, pageErr := c.pageOf(q.page)
	before, beforeErr := bound.number()
	only, onlyErr := q.Checkpoint.number()
	head, err := t.head(c)
	history := []object{}
	if err := errors.Join(pageErr, beforeErr, onlyErr, err); err != nil || head == nil {
		return history, err
	}
	if only != 0 {
		state, err := s.stateAt(c, t, head, only)
		return []object{state}, err
	}
	for at, err := range t.history(c, head, before) {
		if err != nil {
			return nil, err
		}
		state, err := s.showState(c, t, at)
		if history = append(history, state); err != nil || len(history) == p.Limit {
			return history, err
		}
	}
	return history, nil
}

// history yields the head, which clients take the first checkpoint for, and then the
// others, newest first. Some are newer than the head if that has been moved back.
// It begins after the checkpoint before, unless that is 0.
func (t thread) history(c *call, head *untyped.Snapshot, before int64) iter.Seq2[*untyped.Snapshot, error] {
	return func(yield func(*untyped.Snapshot, error) bool) {
		from := before
		if before == 0 && !yield(head, nil) {
			return
		} else if before == head.ID {
			from = 0
		}
		for at, err := range t.assistant.graph.History(c.Context(), t.ID, from) {
			if (err != nil || at.ID != head.ID && at.ID != before) && !yield(at, err) {
				return
			}
		}
	}
}
