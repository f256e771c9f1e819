package codec

import (
	"bytes"
	"encoding"
	"errors"
	"fmt"
	"io"
	"math/big"
	"reflect"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// This file handles values whose form only their JSON reveals: types with JSON
// methods, and whatever is inside an any.

var (
	timeType   = reflect.TypeFor[time.Time]()
	marshalers = []reflect.Type{
		reflect.TypeFor[json.Marshaler](), reflect.TypeFor[json.MarshalerTo](),
		reflect.TypeFor[encoding.TextMarshaler](), reflect.TypeFor[encoding.TextAppender](),
	}
	unmarshalers = []reflect.Type{
		reflect.TypeFor[json.Unmarshaler](), reflect.TypeFor[json.UnmarshalerFrom](),
		reflect.TypeFor[encoding.TextUnmarshaler](),
	}
)

func jsonMethods(t reflect.Type) (marshals, unmarshals bool) {
	has := reflect.PointerTo(t).Implements
	return slices.ContainsFunc(marshalers, has), slices.ContainsFunc(unmarshalers, has)
}

func roundTrip(v reflect.Value) error {
	data, err := Marshal(v.Addr().Interface())
	if err != nil {
		return err
	}
	v.SetZero()
	return Unmarshal(data, v.Addr().Interface())
}

// thenRoundTrip adds a trip through JSON to the plan's own checks.
func (p *Plan) thenRoundTrip() {
	first := p.settle
	p.settle = func(v reflect.Value, depth int) error {
		if first != nil {
			if err := first(v, depth); err != nil {
				return err
			}
		}
		return roundTrip(v)
	}
}

func opaquePlan(t reflect.Type) Plan {
	var p Plan
	switch {
	case t.Kind() == reflect.Slice && !hasReferences(t.Elem()):
		p.clone = sequencePlan(t, &Plan{}).clone
	case hasReferences(t):
		p.clone = func(v reflect.Value) {
			if v.IsZero() {
				return
			}
			if err := roundTrip(v); err != nil {
				panic(fmt.Errorf("the JSON methods of %v refuse a value that they made: %w", t, err))
			}
		}
	}
	if t.Kind() == reflect.Struct && t.NumField() > 1 {
		for f := range t.Fields() {
			if marshals, _ := jsonMethods(f.Type); f.Anonymous && marshals {
				p.settle = func(v reflect.Value, _ int) error { return checkPromoted(v, f) }
			}
		}
	}
	p.thenRoundTrip()
	return p
}

// checkPromoted catches a struct that has its JSON methods only from an embedded
// field, such as time.Time, and so would be stored as that field alone.
func checkPromoted(v reflect.Value, embedded reflect.StructField) error {
	rest := reflect.New(v.Type()).Elem()
	rest.Set(v)
	field(rest, embedded.Index[0]).SetZero()
	whole, err := Marshal(v.Addr().Interface())
	if part, _ := Marshal(field(v, embedded.Index[0]).Addr().Interface()); err == nil && !rest.IsZero() && bytes.Equal(whole, part) {
		return fmt.Errorf("%v would be stored as its embedded %s alone; give that field a name", v.Type(), embedded.Name)
	}
	return err
}

func hasReferences(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return hasReferences(t.Elem())
	case reflect.Struct:
		for f := range t.Fields() {
			if t != timeType && hasReferences(f.Type) {
				return true
			}
		}
		return false
	default:
		return t.Kind() > reflect.Array && t.Kind() != reflect.String
	}
}

func cloneAny(v reflect.Value) {
	p := v.Addr().Convert(reflect.TypeFor[*any]()).Interface().(*any)
	*p = cloneJSON(*p)
}

// cloneJSON copies what JSON decodes into an any.
func cloneJSON(x any) any {
	switch x := x.(type) {
	case []any:
		copied := make([]any, len(x))
		for i, e := range x {
			copied[i] = cloneJSON(e)
		}
		return copied
	case map[string]any:
		copied := make(map[string]any, len(x))
		for k, e := range x {
			copied[k] = cloneJSON(e)
		}
		return copied
	default:
		return x
	}
}

func settleAny(v reflect.Value, depth int) error {
	if v.IsNil() {
		return nil
	}
	switch v.Interface().(type) {
	case bool:
		return nil
	case string:
		return settleString(v.Elem(), depth)
	case float64:
		return settleFloat(v.Elem(), depth)
	}
	inner, err := settled(v.Elem(), depth+1)
	if err != nil {
		return err
	}
	switch inner.Interface().(type) {
	case []any, map[string]any:
		if v.SetZero(); !inner.IsNil() {
			v.Set(inner)
		}
		return nil
	}
	data, err := Marshal(inner.Addr().Interface())
	if err != nil {
		return err
	}
	if err := checkIntegers(data); err != nil && holdsIntegers(inner.Type(), map[reflect.Type]bool{}) {
		return err
	}
	v.SetZero()
	return Unmarshal(data, v.Addr().Interface())
}

// holdsIntegers reports whether a whole number in t's JSON may be other than a float.
func holdsIntegers(t reflect.Type, seen map[reflect.Type]bool) bool {
	if marshals, _ := jsonMethods(t); marshals || isInteger(t) || seen[t] {
		return !seen[t]
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Array, reflect.Slice, reflect.Pointer, reflect.Map:
		return holdsIntegers(t.Elem(), seen)
	case reflect.Struct:
		return slices.ContainsFunc(members(t), func(m member) bool { return holdsIntegers(m.Type, seen) })
	default:
		return false
	}
}

// checkIntegers refuses JSON with an integer that a float64 would round.
func checkIntegers(data jsontext.Value) error {
	for d := jsontext.NewDecoder(bytes.NewBuffer(data)); ; {
		token, err := d.ReadToken()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if token.Kind() != '0' {
			continue
		}
		if n, ok := new(big.Int).SetString(token.String(), 10); ok {
			if _, accuracy := n.Float64(); accuracy != big.Exact {
				return fmt.Errorf("%v inside an any would come back rounded; use a field of an integer type", n)
			}
		}
	}
}
