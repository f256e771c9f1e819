// Package state holds a graph's typed state: the layout of a State type, its
// channels, the drafts that tasks write to, and decoding from the log. It knows
// nothing of tasks. All of the engine's pointer arithmetic is in this file.
package state

import (
	"errors"
	"fmt"
	"reflect"
	"sync"
	"unsafe"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph/internal/codec"
	"github.com/superstep-go/superstep/internal/schema"
)

// A Ref points to a user's State struct. The engine is not generic: it reaches
// channels by the offsets in a [Layout].
type Ref struct{ p unsafe.Pointer }

// Of returns a Ref to s.
func Of[S any](s *S) Ref { return Ref{unsafe.Pointer(s)} }

// As returns the State that s points to.
func As[S any](s Ref) *S { return (*S)(s.p) }

// A caster views a header as the channel that it begins.
type caster func(*header) channel

func casterOf[C any, P interface {
	*C
	channel
}]() caster {
	return func(h *header) channel { return P((*C)(unsafe.Pointer(h))) }
}

// A Layout is what the engine knows about one State type.
type Layout struct {
	Type reflect.Type
	// Mistakes say why the type cannot be a state, if it cannot.
	Mistakes []error
	// Empty is a state with nothing written, which is only ever copied.
	Empty Ref
	// Clone copies a state, in time that does not depend on what it holds.
	Clone func(from Ref) Ref

	fields    []field
	byName    map[string]int
	ephemeral []int
}

// A field is one channel of a State.
type field struct {
	description
	name   string
	offset uint32
	// validate checks JSON input against the schema that the topology gives for it. Stored
	// input may lack fields.
	validate, validateStored validator
}

type validator = func(jsontext.Value) error

// inputValidator returns one that is built when it is first used.
func (d description) inputValidator(build func(schema jsontext.Value) validator) validator {
	built := sync.OnceValue(func() validator {
		_, input := d.schemas()
		return build(input)
	})
	return func(v jsontext.Value) error { return built()(v) }
}

func (f *field) header(s Ref) *header { return (*header)(unsafe.Add(s.p, f.offset)) }

// original returns the header that h, which has a draft, was bound as. That is h, unless h is a copy.
func (h *header) original() *header { return (*header)(unsafe.Add(h.draft.State.p, h.offset)) }

func (f *field) in(s Ref) channel { return f.cast(f.header(s)) }

func (f *field) wrap(err error) error { return fmt.Errorf("channel %q: %w", f.name, err) }

var layouts sync.Map // reflect.Type -> *Layout

// LayoutOf returns the layout of S.
func LayoutOf[S any]() *Layout {
	t := reflect.TypeFor[S]()
	if l, ok := layouts.Load(t); ok {
		return l.(*Layout)
	}
	l := &Layout{
		byName: map[string]int{},
		Type:   t,
		Empty:  Of(new(S)),
		Clone:  func(from Ref) Ref { return Of(new(*As[S](from))) },
	}
	if t.Kind() == reflect.Struct {
		l.addFields(t, 0)
	} else {
		l.Mistakes = append(l.Mistakes, fmt.Errorf("the state must be a struct of channels, not %v", t))
	}
	for i := range l.fields {
		l.fields[i].header(l.Empty).plan = l.fields[i].plan
	}
	shared, _ := layouts.LoadOrStore(t, l)
	return shared.(*Layout)
}

func (l *Layout) addFields(t reflect.Type, offset uintptr) {
	for f := range t.Fields() {
		name, _ := codec.Name(f)
		c, ephemeral := channelIn(f.Type)
		var err error
		switch _, taken := l.byName[name]; {
		case c == nil && f.Anonymous && f.Type.Kind() == reflect.Struct:
			l.addFields(f.Type, offset+f.Offset)
		case c == nil:
			err = fmt.Errorf("its type %v is not a channel; use graph.Value or one from package reducers", f.Type)
		case !f.IsExported() || f.Tag.Get("json") == "-":
			err = errors.New(`every channel is stored, so it must be exported and not tagged json:"-"`)
		case taken:
			err = fmt.Errorf("another channel is also named %q", name)
		default:
			d := c.describe()
			if err = d.plan.Err; err == nil && d.input != nil {
				err = d.input.Err
			}
			if ephemeral {
				l.ephemeral = append(l.ephemeral, len(l.fields))
			}
			l.byName[name] = len(l.fields)
			l.fields = append(l.fields, field{d, name, uint32(offset + f.Offset), d.inputValidator(schema.Validator), d.inputValidator(schema.LenientValidator)})
		}
		if err != nil {
			l.Mistakes = append(l.Mistakes, fmt.Errorf("state field %s: %w", f.Name, err))
		}
	}
}

// channelIn returns a zero channel if t is one, or wraps one as its only field,
// embedded or unexported.
func channelIn(t reflect.Type) (c channel, ephemeral bool) {
	if t.Kind() != reflect.Struct || t.NumField() == 0 {
		return nil, false
	}
	switch first := t.Field(0); {
	case first.Type == reflect.TypeFor[header]():
		return reflect.New(t).Interface().(channel), false
	case first.Type == reflect.TypeFor[Ephemeral]():
		c, _ = channelIn(t.Field(1).Type)
		return c, true
	case t.NumField() == 1 && (first.Anonymous || !first.IsExported()):
		return channelIn(first.Type)
	}
	return nil, false
}

// nameAt names the channel that begins at an offset.
func (l *Layout) nameAt(offset uint32) string {
	for i := range l.fields {
		if l.fields[i].offset == offset {
			return l.fields[i].name
		}
	}
	return "?"
}

// Has reports whether the state has a channel of this name.
func (l *Layout) Has(channel string) bool {
	_, ok := l.byName[channel]
	return ok
}

// Channels describes the channels for a topology.
func (l *Layout) Channels() (channels []checkpoint.Channel) {
	for _, f := range l.fields {
		value, input := f.schemas()
		channels = append(channels, checkpoint.Channel{Name: f.name, Kind: f.kind, Value: value.Clone(), Input: input.Clone()})
	}
	return channels
}
