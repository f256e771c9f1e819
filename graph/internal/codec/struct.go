package codec

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A member is a struct field as JSON sees it.
type member struct {
	reflect.StructField
	name                string
	ignored, embedded   bool
	omitZero, omitEmpty bool
	exotic              bool // it has an option whose effect only a round trip shows
}

// Name returns the name that a field is stored under, and whether its tag gave it.
func Name(f reflect.StructField) (name string, tagged bool) {
	name, _, _ = strings.Cut(f.Tag.Get("json"), ",")
	return cmp.Or(name, f.Name), name != ""
}

func memberOf(f reflect.StructField) member {
	name, tagged := Name(f)
	m := member{StructField: f, name: name, ignored: f.Tag.Get("json") == "-", embedded: f.Anonymous && !tagged}
	for _, option := range strings.Split(f.Tag.Get("json"), ",")[1:] {
		switch option {
		case "omitzero":
			m.omitZero = true
		case "omitempty":
			m.omitEmpty = true
		default:
			m.exotic = true
		}
	}
	return m
}

// members lists t's fields with those of embedded structs in their place.
func members(t reflect.Type, within ...reflect.Type) []member {
	var all []member
	for f := range t.Fields() {
		m := memberOf(f)
		inner := f.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case m.ignored || f.Name == "_":
		case m.embedded && inner.Kind() == reflect.Struct && !slices.Contains(within, inner):
			all = append(all, members(inner, append(within, t)...)...)
		default:
			all = append(all, m)
		}
	}
	return all
}

func (b planner) structPlan(t reflect.Type) (Plan, error) {
	type step struct {
		index int
		name  string
		plan  *Plan
	}
	var cloned, settled []step
	roundTrip := false
	for f := range t.Fields() {
		m := memberOf(f)
		if f.Name == "_" {
			continue
		}
		p, err := b.memberPlan(m)
		if err != nil {
			return Plan{}, fmt.Errorf("field %s of %v: %w", f.Name, t, err)
		}
		if p.clone != nil {
			cloned = append(cloned, step{f.Index[0], f.Name, p})
		}
		if p.settle != nil {
			settled = append(settled, step{f.Index[0], f.Name, p})
		}
		roundTrip = roundTrip || m.exotic || m.embedded && f.Type.Kind() == reflect.Pointer || m.omitEmpty && !plainlyEmpty(f.Type)
	}
	if err := checkNames(t); err != nil {
		return Plan{}, err
	}

	var p Plan
	if len(cloned) > 0 {
		p.clone = func(v reflect.Value) {
			for _, s := range cloned {
				s.plan.clone(field(v, s.index))
			}
		}
	}
	if len(settled) > 0 {
		p.settle = func(v reflect.Value, depth int) error {
			for _, s := range settled {
				if err := s.plan.settle(field(v, s.index), depth); errors.Is(err, errDepth) {
					return err
				} else if err != nil {
					return fmt.Errorf("%s: %w", s.name, err)
				}
			}
			return nil
		}
	}
	if roundTrip {
		p.thenRoundTrip()
	}
	return p, nil
}

// field reaches a field even if it is an embedded struct of an unexported type.
func field(v reflect.Value, i int) reflect.Value {
	f := v.Field(i)
	if !f.CanSet() {
		return reflect.NewAt(f.Type(), f.Addr().UnsafePointer()).Elem()
	}
	return f
}

// plainlyEmpty reports whether omitempty's effect on t shows without encoding.
func plainlyEmpty(t reflect.Type) bool {
	if marshals, _ := jsonMethods(t); marshals {
		return t == timeType
	}
	k := t.Kind()
	return k != reflect.Pointer && k != reflect.Struct && k != reflect.Interface
}

type zeroer interface{ IsZero() bool }

func (b planner) memberPlan(m member) (*Plan, error) {
	if m.ignored {
		return &Plan{settle: func(v reflect.Value, _ int) error {
			if !v.IsZero() {
				return errors.New(`it is tagged json:"-", so its value would be lost`)
			}
			return nil
		}}, nil
	}
	if !m.IsExported() && (!m.embedded || m.Type.Kind() != reflect.Struct) {
		return nil, errors.New("it is unexported, so it would not be stored; export it, or give the type JSON methods")
	}
	p, err := b.plan(m.Type)
	kind := m.Type.Kind()
	dropsEmpty := m.omitEmpty && (kind == reflect.Slice || kind == reflect.Map)
	receiver := func(v reflect.Value) reflect.Value { return v }
	if kind != reflect.Pointer {
		receiver = reflect.Value.Addr
	}
	asksZero := m.omitZero && receiver(reflect.New(m.Type).Elem()).Type().Implements(reflect.TypeFor[zeroer]())
	if err != nil || !dropsEmpty && !asksZero && (!m.omitZero || p.settle == nil) {
		return p, err
	}
	omitted := &Plan{settle: func(v reflect.Value, depth int) error {
		if v.IsZero() || dropsEmpty && v.Len() == 0 || asksZero && receiver(v).Interface().(zeroer).IsZero() {
			v.SetZero()
		} else if p.settle != nil {
			return p.settle(v, depth)
		}
		return nil
	}}
	if p.clone != nil {
		omitted.clone = func(v reflect.Value) { p.clone(v) }
	}
	return omitted, nil
}

// checkNames refuses a struct in which a field would be hidden or a tag is wrong.
func checkNames(t reflect.Type) error {
	seen := map[string]bool{}
	for _, m := range members(t) {
		if seen[m.name] {
			return fmt.Errorf("%v has two fields named %q, so one would not be stored", t, m.name)
		}
		seen[m.name] = true
	}
	if _, unmarshals := jsonMethods(t); unmarshals {
		return nil
	}
	return Unmarshal([]byte("{}"), reflect.New(t).Interface())
}
