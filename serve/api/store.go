package api

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/nodes/memory"
	"github.com/superstep-go/superstep/serve/worker"
)

// callerNamespace is the namespace that a caller sees as the whole store.
func callerNamespace(caller string) memory.Namespace { return memory.Namespace{"callers", caller} }

// CallerScope is a [memory.Scope] for a graph's tools and nodes. It gives the namespace that
// the owner of the running thread sees under /store with these labels.
func CallerScope(labels ...string) memory.Scope {
	return func(ctx context.Context) (memory.Namespace, error) {
		run, _ := worker.RunOf(ctx)
		if run.Owner == "" {
			return nil, errors.New("api: this run has no caller")
		}
		return append(callerNamespace(run.Owner), labels...), nil
	}
}

func (s *server) withMemory(handle endpoint) endpoint {
	if s.Memory == nil {
		return unsupportedRoute
	}
	return handle
}

// An itemRequest names an item, and may hold one.
type itemRequest struct {
	Namespace []string       `json:"namespace"`
	Key       string         `json:"key"`
	Value     jsontext.Value `json:"value"`
	Index     jsontext.Value `json:"index"`
	Minutes   float64        `json:"ttl"`
}

// readItem returns the request and its whole namespace.
func (c *call) readItem() (item itemRequest, _ memory.Namespace, _ error) {
	if query := c.URL.Query(); query.Get("namespace") != "" {
		item.Namespace, item.Key = strings.Split(query.Get("namespace"), "."), query.Get("key")
	}
	switch err := c.decode(&item); {
	case err != nil:
		return item, nil, err
	case len(item.Namespace) == 0:
		return item, nil, invalid("namespace: needs at least one label")
	case slices.ContainsFunc(item.Namespace, func(label string) bool { return strings.Contains(label, ".") }):
		return item, nil, invalid("namespace: a label cannot hold a full stop")
	}
	return item, append(callerNamespace(c.caller), item.Namespace...), nil
}

func (c *call) showItem(item memory.Item) object {
	return object{
		"namespace": item.Namespace[len(callerNamespace(c.caller)):], "key": item.Key, "value": item.Value,
		"created_at": item.Created.UTC(), "updated_at": item.Updated.UTC(),
	}
}

func (s *server) putItem(c *call) (any, error) {
	item, namespace, err := c.readItem()
	switch {
	case err != nil:
		return nil, err
	case item.Value.Kind() != '{':
		return nil, invalid("value: must be an object")
	case item.Minutes < 0 || item.Minutes > 100*maxDelay.Minutes():
		return nil, invalid("ttl: must be a number of minutes, up to a century")
	}
	options := []memory.PutOption{memory.By(c.caller), memory.TTL(time.Duration(item.Minutes * float64(time.Minute)))}
	if given(item.Index) {
		var fields []string
		if item.Index.Kind() != 'f' && json.Unmarshal(item.Index, &fields) != nil {
			return nil, invalid("index: must be false or an array of fields")
		}
		options = append(options, memory.Index(fields...))
	}
	return nil, s.Memory.Put(c.Context(), namespace, item.Key, item.Value, options...)
}

func (s *server) getItem(c *call) (any, error) {
	asked, namespace, err := c.readItem()
	if err != nil {
		return nil, err
	}
	item, err := s.Memory.Get(c.Context(), namespace, asked.Key)
	if errors.Is(err, memory.ErrNotFound) {
		return jsontext.Value("null"), nil
	} else if err != nil {
		return nil, err
	}
	return c.showItem(item), nil
}

func (s *server) deleteItem(c *call) (any, error) {
	item, namespace, err := c.readItem()
	if err != nil {
		return nil, err
	}
	return nil, s.Memory.Delete(c.Context(), namespace, item.Key)
}

func (s *server) searchItems(c *call) (any, error) {
	var q struct {
		page
		Prefix []string       `json:"namespace_prefix"`
		Filter jsontext.Value `json:"filter"`
		Text   string         `json:"query"`
	}
	if err := c.decode(&q); err != nil {
		return nil, err
	}
	p, err := c.pageOf(q.page)
	query := memory.Query{Text: q.Text, Limit: p.Limit, Offset: p.Offset}
	if err == nil && given(q.Filter) {
		query.Where, err = memory.Filter(q.Filter)
	}
	if err != nil {
		return nil, err
	}
	hits, err := s.Memory.Search(c.Context(), append(callerNamespace(c.caller), q.Prefix...), query)
	if err != nil {
		return nil, err
	}
	return nil, c.writeList(`{"items":`, listOf(hits, func(hit memory.Hit) (object, error) {
		item := c.showItem(hit.Item)
		if q.Text != "" {
			item["score"] = hit.Score
		}
		return item, nil
	}), "}")
}

func (s *server) listNamespaces(c *call) (any, error) {
	var q struct {
		page
		Prefix   []string `json:"prefix"`
		Suffix   []string `json:"suffix"`
		MaxDepth int      `json:"max_depth"`
	}
	if err := c.decode(&q); err != nil {
		return nil, err
	}
	p, err := c.pageOf(page{cmp.Or(q.Limit, 100), q.Offset})
	if err != nil {
		return nil, err
	}
	root := callerNamespace(c.caller)
	namespaces, err := s.Memory.Namespaces(c.Context(), memory.Listing{
		Under: root, Prefix: q.Prefix, Suffix: q.Suffix, MaxDepth: q.MaxDepth, Limit: p.Limit, Offset: p.Offset,
	})
	for i := range namespaces {
		namespaces[i] = namespaces[i][len(root):]
	}
	return object{"namespaces": namespaces}, err
}
