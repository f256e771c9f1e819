package codec

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Validator returns a function that checks values against a schema that this package made.
func Validator(encoded jsontext.Value) func(value jsontext.Value) error {
	var s schema
	unreadable := json.Unmarshal(encoded, &s)
	return func(value jsontext.Value) error {
		if unreadable != nil {
			return unreadable
		}
		var v any
		if err := json.Unmarshal(value, &v); err != nil {
			return err
		}
		return s.validate(v)
	}
}

func (s *schema) validate(v any) error {
	is, err := "null", error(nil)
	switch v := v.(type) {
	case bool:
		is = "boolean"
	case string:
		is, err = "string", s.validateString(v)
	case float64:
		if is = "number"; v == math.Trunc(v) && slices.Contains(s.Type, "integer") {
			is = "integer"
		}
		if s.Minimum != nil && v < *s.Minimum || s.Maximum != nil && v > *s.Maximum {
			err = fmt.Errorf("%v is out of range", v)
		}
	case []any:
		if is = "array"; s.MinItems != nil && len(v) != *s.MinItems {
			err = fmt.Errorf("want %d elements, got %d", *s.MinItems, len(v))
		}
		for i := 0; s.Items != nil && err == nil && i < len(v); i++ {
			if err = s.Items.validate(v[i]); err != nil {
				err = fmt.Errorf("element %d: %w", i, err)
			}
		}
	case map[string]any:
		is, err = "object", s.validateObject(v)
	}
	if len(s.Type) > 0 && !slices.Contains(s.Type, is) {
		return fmt.Errorf("want %s, got %s", s.Type[0], is)
	}
	return err
}

func (s *schema) validateString(v string) error {
	if s.Enum != nil && !slices.Contains(s.Enum, v) {
		return fmt.Errorf("%q is not one of %q", v, s.Enum)
	}
	if s.Format == "date-time" {
		return new(time.Time).UnmarshalText([]byte(v))
	}
	return nil
}

func (s *schema) validateObject(v map[string]any) error {
	var additional *schema
	if s.Additional.Kind() != 'f' {
		additional = new(schema)
		if err := json.Unmarshal(s.Additional, additional); s.Additional != nil && err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(v)) {
		p, known := s.Properties[name]
		if !known {
			p = additional
		}
		if p == nil {
			return fmt.Errorf("unknown field %q", name)
		}
		if err := p.validate(v[name]); err != nil {
			return fmt.Errorf("field %q: %w", name, err)
		}
	}
	for _, name := range s.Required {
		if _, ok := v[name]; !ok {
			return fmt.Errorf("field %q is missing", name)
		}
	}
	return nil
}
