package memory

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/graph"
)

// Limits in bytes. Going past one is an [ErrInvalid].
const (
	// MaxName limits a key, and the labels of a namespace together.
	MaxName = 1024
	// MaxValue limits an item's value, as JSON.
	MaxValue = 256 << 10
	// MaxQuery limits the text of a query.
	MaxQuery = 8 << 10
)

var (
	// ErrNotFound means that there is no such item, or that it has expired.
	ErrNotFound = errors.New("memory: no such item")
	// ErrInvalid means that an argument was refused, and nothing was changed.
	ErrInvalid = errors.New("memory: invalid argument")
)

func invalid(format string, args ...any) error {
	return graph.Permanent(fmt.Errorf("%w: %w", ErrInvalid, fmt.Errorf(format, args...)))
}

func failed(doing string, err error) error {
	if err == nil || errors.Is(err, ErrNotFound) {
		return err
	}
	return fmt.Errorf("memory: %s: %w", doing, err)
}

// An Item is one thing that is remembered.
type Item struct {
	Namespace Namespace `json:"namespace"`
	Key       string    `json:"key"`
	// Value is a JSON object.
	Value jsontext.Value `json:"value"`
	// Source says where the last [Store.Put] came from.
	Source  Source    `json:"source,omitzero"`
	Created time.Time `json:"created"`
	Updated time.Time `json:"updated"`
	// Expires is zero for an item that is kept until it is deleted.
	Expires time.Time `json:"expires,omitzero"`
}

// Decode decodes the item's value into v.
func (it Item) Decode(v any) error { return json.Unmarshal(it.Value, v) }

// A Source says where an item came from.
type Source struct {
	// Graph, Thread and Node are set when a node put the item.
	Graph  string `json:"graph,omitzero"`
	Thread string `json:"thread,omitzero"`
	Node   string `json:"node,omitzero"`
	// By is what was given to [By], or [ByModel].
	By string `json:"by,omitzero"`
}

// A Store holds items. It is safe for concurrent use, by many processes too.
type Store struct {
	backend    Backend
	embedder   Embedder
	model      string
	clock      func() time.Time
	sealed     *sealedBackend // nil without encryption
	allowPlain bool
}

// An Option configures a [Store].
type Option func(*Store)

// WithClock replaces the clock that stamps and expires items, for tests.
func WithClock(now func() time.Time) Option {
	return func(s *Store) { s.clock = now }
}

// New returns a store on a backend. Packages sqlite and postgres call it for you.
func New(backend Backend, options ...Option) *Store {
	s := &Store{backend: backend, clock: time.Now}
	for _, option := range options {
		option(s)
	}
	if s.sealed != nil {
		s.sealed.Backend, s.backend = backend, s.sealed
	}
	return s
}

func (s *Store) now() time.Time { return s.clock().UTC().Truncate(time.Microsecond) }

// A PutOption configures one [Store.Put].
type PutOption func(*put)

type put struct {
	source Source
	ttl    time.Duration
	fields []string // nil stands for all
}

// TTL makes the item expire once d has passed. Zero means never.
func TTL(d time.Duration) PutOption { return func(p *put) { p.ttl = d } }

// By records who or what the item came from, such as a user or a document.
func By(who string) PutOption { return func(p *put) { p.source.By = who } }

// Index limits the search for the item to these top-level fields. With no fields, no query's
// text finds the item, and it is not sent to the embedder.
func Index(fields ...string) PutOption {
	return func(p *put) { p.fields = append([]string{}, fields...) }
}

// Put stores value, which must encode as a JSON object, in place of any item
// that has the key. It is found by the strings and numbers in it, at any depth.
//
// The write is not part of a node's step: it stays if the step fails. Choose a
// key that is the same each time the node runs.
func (s *Store) Put(ctx context.Context, ns Namespace, key string, value any, options ...PutOption) error {
	path, err := locate(ns, key)
	if err = cmp.Or(err, s.CheckEncryption()); err != nil {
		return err
	}
	task, _ := graph.TaskOf(ctx)
	p := put{source: Source{Graph: task.Graph, Thread: task.Thread, Node: task.Node}}
	for _, option := range options {
		option(&p)
	}
	if p.ttl < 0 {
		return invalid("the TTL, %v, is negative", p.ttl)
	}
	object, err := encode(value)
	if err != nil {
		return err
	}
	source, err := json.Marshal(p.source)
	if err != nil {
		return invalid("the source: %w", err)
	}
	entry, err := s.entryFor(ctx, textOf(object, p.fields))
	if err != nil {
		return err
	}
	now := s.now()
	r := Record{Path: path, Key: key, Value: string(object), Source: string(source), Created: now, Updated: now}
	if p.ttl > 0 {
		r.Expires = now.Add(p.ttl).Truncate(time.Microsecond)
	}
	return failed("storing an item", s.backend.Put(ctx, r, entry))
}

func encode(value any) (jsontext.Value, error) {
	object, err := json.Marshal(value, json.Deterministic(true))
	switch {
	case err != nil:
		return nil, invalid("the value: %w", err)
	case len(object) > MaxValue:
		return nil, invalid("the value is %d bytes of JSON, and the limit is %d", len(object), MaxValue)
	case jsontext.Value(object).Kind() != '{':
		return nil, invalid("the value must be a JSON object, such as a struct or a map")
	}
	return object, nil
}

func locate(ns Namespace, key string) (Path, error) {
	if err := checkName("the key", key); err != nil {
		return "", err
	}
	return ns.path()
}

// Get returns an item, or [ErrNotFound].
func (s *Store) Get(ctx context.Context, ns Namespace, key string) (Item, error) {
	path, err := locate(ns, key)
	if err != nil {
		return Item{}, err
	}
	r, err := s.backend.Get(ctx, path, key, s.now())
	if err != nil {
		return Item{}, failed("reading an item", err)
	}
	return r.item()
}

func (r Record) item() (Item, error) {
	if r.isSealed() {
		return Item{}, graph.Permanent(fmt.Errorf("memory: the item %q is encrypted; open the store with memory.EncryptLike", r.Key))
	}
	it := Item{
		Namespace: r.Path.namespace(), Key: r.Key, Value: jsontext.Value(r.Value),
		Created: r.Created.UTC(), Updated: r.Updated.UTC(), Expires: r.Expires.UTC(),
	}
	err := json.Unmarshal([]byte(r.Source), &it.Source)
	return it, failed("reading an item's source", err)
}

// Delete removes an item. It is no error if there is none.
func (s *Store) Delete(ctx context.Context, ns Namespace, key string) error {
	path, err := locate(ns, key)
	if err != nil {
		return err
	}
	return failed("deleting an item", s.backend.Delete(ctx, path, key))
}

// DeleteAll removes every item in a namespace and in those below it.
func (s *Store) DeleteAll(ctx context.Context, ns Namespace) error {
	path, err := ns.path()
	if err != nil {
		return err
	}
	return failed("deleting a namespace", s.backend.DeleteAll(ctx, path))
}

// Sweep deletes the items that have expired, and returns how many. It only frees space: no
// read returns an expired item, even before a sweep.
func (s *Store) Sweep(ctx context.Context) (int, error) {
	n, err := s.backend.Sweep(ctx, s.now())
	return n, failed("sweeping", err)
}
