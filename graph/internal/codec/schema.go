package codec

import (
	"encoding"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A schema is the part of JSON Schema that Go types need. It is written here
// because package graph links no library but the JSON one.
type schema struct {
	Type        types              `json:"type,omitzero"`
	Description string             `json:"description,omitzero"`
	Format      string             `json:"format,omitzero"`
	Enum        []string           `json:"enum,omitzero"`
	Minimum     *float64           `json:"minimum,omitzero"`
	Maximum     *float64           `json:"maximum,omitzero"`
	Items       *schema            `json:"items,omitzero"`
	MinItems    *int               `json:"minItems,omitzero"`
	MaxItems    *int               `json:"maxItems,omitzero"`
	Properties  map[string]*schema `json:"properties,omitzero"`
	Required    []string           `json:"required,omitzero"`
	// Additional is a schema, or false.
	Additional jsontext.Value `json:"additionalProperties,omitzero"`
}

type types []string

func (t types) MarshalJSON() ([]byte, error) {
	if len(t) == 1 {
		return json.Marshal(t[0])
	}
	return json.Marshal([]string(t))
}

func (t *types) UnmarshalJSON(data []byte) error {
	if jsontext.Value(data).Kind() == '"' {
		*t = types{""}
		return json.Unmarshal(data, &(*t)[0])
	}
	return json.Unmarshal(data, (*[]string)(t))
}

func encodeSchema(t reflect.Type, within ...reflect.Type) jsontext.Value {
	data, err := json.Marshal(schemaOf(t, within), json.Deterministic(true))
	if err != nil {
		return jsontext.Value("{}")
	}
	return data
}

// schemaOf allows anything where it cannot tell: in a type with JSON methods,
// and where a type recurs.
func schemaOf(t reflect.Type, within []reflect.Type) *schema {
	_, unmarshals := jsonMethods(t)
	switch has := reflect.PointerTo(t).Implements; {
	case t == timeType:
		return &schema{Type: types{"string"}, Format: "date-time"}
	case has(reflect.TypeFor[encoding.TextUnmarshaler]()) && !has(unmarshalers[0]) && !has(unmarshalers[1]):
		return &schema{Type: types{"string"}}
	case unmarshals || slices.Contains(within, t):
		return &schema{}
	case isInteger(t):
		return integerSchema(t)
	}
	within = append(within, t)
	switch t.Kind() {
	case reflect.Bool:
		return &schema{Type: types{"boolean"}}
	case reflect.String:
		return &schema{Type: types{"string"}}
	case reflect.Float32, reflect.Float64:
		return &schema{Type: types{"number"}}
	case reflect.Pointer:
		s := schemaOf(t.Elem(), within)
		if len(s.Type) == 1 {
			s.Type = append(s.Type, "null")
		}
		return s
	case reflect.Slice, reflect.Array:
		if t.Elem() == reflect.TypeFor[byte]() {
			return &schema{Type: types{"string", "null"}}
		}
		s := &schema{Type: types{"array", "null"}, Items: schemaOf(t.Elem(), within)}
		if t.Kind() == reflect.Array {
			s.Type, s.MinItems, s.MaxItems = s.Type[:1], new(t.Len()), new(t.Len())
		}
		return s
	case reflect.Map:
		return &schema{Type: types{"object", "null"}, Additional: encodeSchema(t.Elem(), within...)}
	case reflect.Struct:
		return structSchema(t, within)
	default:
		return &schema{}
	}
}

func integerSchema(t reflect.Type) *schema {
	s := &schema{Type: types{"integer"}}
	span := math.Ldexp(1, t.Bits())
	low := -span / 2
	if t.Kind() >= reflect.Uint {
		low = 0
	}
	s.Minimum, s.Maximum = &low, new(low+span-1)
	return s
}

func structSchema(t reflect.Type, within []reflect.Type) *schema {
	s := &schema{Type: types{"object"}, Properties: map[string]*schema{}, Additional: jsontext.Value("false")}
	for _, m := range members(t) {
		if strings.Contains(m.Tag.Get("json"), ",embed") {
			s.Additional = nil
			continue
		}
		p := &schema{}
		if !m.exotic {
			p = schemaOf(m.Type, within)
		}
		p.Description = m.Tag.Get("jsonschema")
		if enum := m.Tag.Get("enum"); enum != "" {
			p.Enum = strings.Split(enum, ",")
		}
		s.Properties[m.name] = p
		if !m.omitZero && !m.omitEmpty && m.Type.Kind() != reflect.Pointer {
			s.Required = append(s.Required, m.name)
		}
	}
	return s
}
