package codec

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"
	"unicode/utf8"
)

// maxDepth bounds the nesting of a value, and so stops one that contains itself.
const maxDepth = 1000

var errDepth = fmt.Errorf("the value contains itself, or nests more than %d deep", maxDepth)

// A planner remembers the types that it has begun on, so that a recursive type
// finds its own plan. Such a type has references, so its plan ends up with both
// functions; until then it holds placeholders, and others call them late.
type planner map[reflect.Type]*Plan

func (b planner) plan(t reflect.Type) (*Plan, error) {
	if p := b[t]; p != nil {
		return p, nil
	}
	p := &Plan{clone: func(reflect.Value) {}, settle: func(reflect.Value, int) error { return nil }}
	b[t] = p
	var built Plan
	var err error
	switch marshals, unmarshals := jsonMethods(t); {
	case t == reflect.TypeFor[time.Time]():
		built.settle = settleTime
	case marshals && unmarshals:
		built = opaquePlan(t)
	default:
		if built, err = b.structural(t); marshals || unmarshals {
			built.thenRoundTrip()
		}
	}
	*p = built
	return p, err
}

func (b planner) structural(t reflect.Type) (Plan, error) {
	switch t.Kind() {
	case reflect.String:
		return Plan{settle: settleString}, nil
	case reflect.Float32, reflect.Float64:
		return Plan{settle: settleFloat}, nil
	case reflect.Struct:
		return b.structPlan(t)
	case reflect.Interface:
		if t.NumMethod() == 0 {
			return Plan{clone: cloneAny, settle: settleAny}, nil
		}
		return Plan{}, fmt.Errorf("%v is an interface, and stored data never chooses a Go type; use a concrete type", t)
	case reflect.Array, reflect.Slice, reflect.Pointer, reflect.Map:
		elem, err := b.plan(t.Elem())
		if err != nil {
			return Plan{}, err
		}
		switch t.Kind() {
		case reflect.Pointer:
			return pointerPlan(t, elem), nil
		case reflect.Map:
			return mapPlan(t, elem)
		default:
			return sequencePlan(t, elem), nil
		}
	default:
		if t.Kind() == reflect.Bool || isInteger(t) {
			return Plan{}, nil
		}
		return Plan{}, fmt.Errorf("%v has no JSON form; pass it in the context or a closure", t)
	}
}

func isInteger(t reflect.Type) bool { return t.Kind() >= reflect.Int && t.Kind() <= reflect.Uintptr }

func settleString(v reflect.Value, _ int) error {
	if !utf8.ValidString(v.String()) {
		return errors.New("a string is not valid UTF-8; use []byte, or strings.ToValidUTF8")
	}
	return nil
}

func settleFloat(v reflect.Value, _ int) error {
	if f := v.Float(); math.IsNaN(f) || math.IsInf(f, 0) {
		return fmt.Errorf("%v has no JSON form", f)
	}
	return nil
}

func settleTime(v reflect.Value, _ int) error {
	t := v.Addr().Interface().(*time.Time)
	var buffer [len(time.RFC3339Nano)]byte
	text, err := t.AppendText(buffer[:0])
	if err != nil {
		return err
	}
	given := *t
	if err := t.UnmarshalText(text); err != nil || t.Equal(given) {
		return err
	}
	return fmt.Errorf("%v is in a zone that RFC 3339 cannot express; use its UTC form", given)
}

// sequencePlan serves slices and arrays.
func sequencePlan(t reflect.Type, elem *Plan) Plan {
	slice := t.Kind() == reflect.Slice
	detach := func(v reflect.Value) {
		if slice && !v.IsNil() {
			copied := reflect.MakeSlice(t, v.Len(), v.Len())
			reflect.Copy(copied, v)
			v.Set(copied)
		}
	}
	var p Plan
	if slice || elem.clone != nil {
		p.clone = func(v reflect.Value) {
			detach(v)
			for i := 0; elem.clone != nil && i < v.Len(); i++ {
				elem.clone(v.Index(i))
			}
		}
	}
	if slice || elem.settle != nil {
		p.settle = func(v reflect.Value, depth int) error {
			if depth > maxDepth {
				return errDepth
			}
			detach(v)
			for i := 0; elem.settle != nil && i < v.Len(); i++ {
				if err := elem.settle(v.Index(i), depth+1); err != nil {
					return err
				}
			}
			return nil
		}
	}
	return p
}

func pointerPlan(t reflect.Type, elem *Plan) Plan {
	detach := func(v reflect.Value) bool {
		if v.IsNil() {
			return false
		}
		copied := reflect.New(t.Elem())
		copied.Elem().Set(v.Elem())
		v.Set(copied)
		return true
	}
	p := Plan{
		clone: func(v reflect.Value) {
			if detach(v) && elem.clone != nil {
				elem.clone(v.Elem())
			}
		},
		settle: func(v reflect.Value, depth int) error {
			if depth > maxDepth {
				return errDepth
			}
			if detach(v) && elem.settle != nil {
				return elem.settle(v.Elem(), depth+1)
			}
			return nil
		},
	}
	if nullable(t.Elem()) {
		p.thenRoundTrip() // a pointer to null comes back as nil
	}
	return p
}

func nullable(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface:
		return true
	default:
		marshals, _ := jsonMethods(t)
		return marshals && t != reflect.TypeFor[time.Time]()
	}
}

func mapPlan(t reflect.Type, elem *Plan) (Plan, error) {
	marshals, unmarshals := jsonMethods(t.Key())
	text := t.Key().Kind() == reflect.String
	if !text && !isInteger(t.Key()) && (!marshals || !unmarshals) {
		return Plan{}, fmt.Errorf("%v has no JSON form: its keys must be strings, integers or have text methods", t)
	}
	rebuild := func(v reflect.Value, visit func(key, value reflect.Value) error) error {
		if v.IsNil() {
			return nil
		}
		copied := reflect.MakeMapWithSize(t, v.Len())
		key, value := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
		for entries := v.MapRange(); entries.Next(); {
			key.SetIterKey(entries)
			value.SetIterValue(entries)
			if err := visit(key, value); err != nil {
				return err
			}
			copied.SetMapIndex(key, value)
		}
		v.Set(copied)
		return nil
	}
	p := Plan{
		clone: func(v reflect.Value) {
			_ = rebuild(v, func(_, value reflect.Value) error {
				if elem.clone != nil {
					elem.clone(value)
				}
				return nil
			})
		},
		settle: func(v reflect.Value, depth int) error {
			if depth > maxDepth {
				return errDepth
			}
			return rebuild(v, func(key, value reflect.Value) (err error) {
				if text {
					err = settleString(key, depth)
				}
				if err == nil && elem.settle != nil {
					err = elem.settle(value, depth+1)
				}
				return err
			})
		},
	}
	if marshals || unmarshals {
		p.thenRoundTrip()
	}
	return p, nil
}
