package reducers

import (
	"fmt"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers/internal/persistent"
)

// A Key is a type that can key a [Map] or be in a [Set].
type Key interface{ ~string | Integer }

// Map merges what is written to it. Of two writes to one key, the later wins.
type Map[K Key, V any] struct {
	channel graph.Collection[V, mapItems[K, V]]
}

// Put sets the value under key.
func (m *Map[K, V]) Put(key K, value V) {
	m.channel.Write(graph.Edit[V]{Key: formatKey(key), Item: value})
}

// Merge puts each of values.
func (m *Map[K, V]) Merge(values map[K]V) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		m.Put(key, values[key])
	}
}

// Delete removes keys.
func (m *Map[K, V]) Delete(keys ...K) {
	for _, key := range keys {
		m.channel.Write(graph.Edit[V]{Key: formatKey(key), Remove: true})
	}
}

// Overwrite replaces all the entries.
func (m *Map[K, V]) Overwrite(values map[K]V) {
	m.channel.Clear()
	m.Merge(values)
}

// Len returns the number of entries.
func (m *Map[K, V]) Len() int { return m.channel.Items().tree.Len() }

// Lookup returns a copy of the value under key, and whether there is one.
func (m *Map[K, V]) Lookup(key K) (value V, ok bool) {
	if found, ok := m.channel.Items().tree.Get(key); ok {
		return m.channel.Copy(*found), true
	}
	return value, false
}

// Get returns a copy of all the entries.
func (m *Map[K, V]) Get() map[K]V {
	values := make(map[K]V, m.Len())
	maps.Insert(values, m.All())
	return values
}

// All yields each key, in order, with a copy of its value.
func (m *Map[K, V]) All() iter.Seq2[K, V] {
	tree := m.channel.Items().tree
	return func(yield func(K, V) bool) {
		for key, value := range tree.All() {
			if !yield(key, m.channel.Copy(*value)) {
				return
			}
		}
	}
}

// MarshalJSON encodes the entries as an object.
func (m *Map[K, V]) MarshalJSON() ([]byte, error) { return m.channel.MarshalJSON() }

type mapItems[K Key, V any] struct{ tree persistent.Tree[K, *V] }

func (mapItems[K, V]) Kind() checkpoint.OpKind { return checkpoint.OpPut }
func (mapItems[K, V]) KeyOf(V) string          { return "" }

func (m mapItems[K, V]) With(edits []graph.Edit[V]) (mapItems[K, V], error) {
	tree := m.tree.Edit()
	for _, edit := range edits {
		switch key, err := parseKey[K](edit.Key); {
		case err != nil:
			return m, err
		case edit.Remove:
			tree.Delete(key)
		default:
			tree.Put(key, new(edit.Item))
		}
	}
	return mapItems[K, V]{tree.Tree}, nil
}

func (m mapItems[K, V]) All() iter.Seq2[string, V] {
	return func(yield func(string, V) bool) {
		for key, value := range m.tree.All() {
			if !yield(formatKey(key), *value) {
				return
			}
		}
	}
}

func formatKey[K Key](key K) string {
	switch v := reflect.ValueOf(key); {
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10)
	case v.CanUint():
		return strconv.FormatUint(v.Uint(), 10)
	default:
		return v.String()
	}
}

func parseKey[K Key](text string) (key K, err error) {
	switch v := reflect.ValueOf(&key).Elem(); {
	case v.CanInt():
		n, _ := strconv.ParseInt(text, 10, 64)
		v.SetInt(n)
	case v.CanUint():
		n, _ := strconv.ParseUint(text, 10, 64)
		v.SetUint(n)
	default:
		v.SetString(text)
	}
	if formatKey(key) != text {
		err = fmt.Errorf("the key %q is not a plain %T", text, key)
	}
	return key, err
}
