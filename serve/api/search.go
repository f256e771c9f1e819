package api

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/serve/internal/untyped"
	"github.com/superstep-go/superstep/serve/worker"
)

var sortKeys = map[worker.Order]string{
	worker.ByID: "thread_id", worker.ByStanding: "status", worker.ByCreated: "created_at", worker.ByUpdated: "updated_at",
}

func (s *server) searchThreads(c *call) (any, error) {
	var q struct {
		page
		IDs       []string                  `json:"ids"`
		Metadata  map[string]jsontext.Value `json:"metadata"`
		Status    string                    `json:"status"`
		SortBy    string                    `json:"sort_by"`
		SortOrder string                    `json:"sort_order"`
		Select    []string                  `json:"select"`
		Values    object                    `json:"values"`
		Extract   object                    `json:"extract"`
	}
	switch err := c.decode(&q); {
	case err != nil:
		return nil, err
	case len(q.Values)+len(q.Extract) > 0:
		return nil, unsupported("searching by, or extracting from, values")
	case len(q.IDs) > maxPage:
		return nil, invalid("ids: must hold at most %d", maxPage)
	}
	search := worker.Filter{Owner: c.caller, IDs: q.IDs, Metadata: q.Metadata}
	var errs [5]error
	search.Page, errs[0] = c.pageOf(q.page)
	search.Standing, errs[1] = keyOf(threadStatuses, "status", q.Status)
	search.Order, errs[2] = keyOf(sortKeys, "sort_by", strings.Replace(q.SortBy, "state_updated_at", "updated_at", 1))
	search.Ascending, errs[3] = keyOf(map[bool]string{false: "desc", true: "asc"}, "sort_order", q.SortOrder)
	search.Graph, errs[4] = s.takeGraph(q.Metadata)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	rows, err := s.Worker.Threads(c.Context(), search)
	if err != nil {
		return nil, err
	}
	found := []object{}
	for _, row := range rows {
		if t, served := s.serve(row); served {
			shown, err := t.showSome(c, q.Select)
			if err != nil {
				return nil, err
			}
			found = append(found, shown)
		}
	}
	return found, nil
}

// showSome describes the thread by the given fields, or by all if there are none.
// One thread that no longer fits its graph must not spoil a whole listing.
func (t thread) showSome(c *call, fields []string) (shown object, err error) {
	wanted := func(field string) bool { return len(fields) == 0 || slices.Contains(fields, field) }
	var head *untyped.Snapshot
	if wanted("values") || wanted("interrupts") {
		if head, err = t.head(c); err != nil && !errors.Is(err, graph.ErrIncompatible) {
			return nil, err
		}
	}
	shown, err = t.show(head)
	maps.DeleteFunc(shown, func(field string, _ any) bool { return !wanted(field) })
	return shown, err
}
