package chat

import (
	"cmp"
	"fmt"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
)

// A schema describes the struct type T to a model, and checks what the model wrote.
type schema[T any] struct {
	json     jsontext.Value
	resolved *jsonschema.Resolved
}

func schemaFor[T any]() (*schema[T], error) {
	t := reflect.TypeFor[T]()
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%v is not a struct", t)
	}
	root, err := jsonschema.ForType(t, nil)
	if err != nil {
		return nil, err
	}
	if root.Properties == nil {
		root.Properties = map[string]*jsonschema.Schema{} // OpenAI refuses an object without them
	}
	if err := addEnums(t, root); err != nil {
		return nil, err
	}
	s := new(schema[T])
	if s.json, err = root.MarshalJSON(); err != nil {
		return nil, err
	}
	s.resolved, err = root.Resolve(nil)
	return s, err
}

// addEnums copies the enum tags within t to its schema.
func addEnums(t reflect.Type, s *jsonschema.Schema) error {
	if s == nil {
		return nil
	}
	switch t.Kind() {
	case reflect.Pointer:
		return addEnums(t.Elem(), s)
	case reflect.Slice, reflect.Array:
		return addEnums(t.Elem(), s.Items)
	case reflect.Map:
		return addEnums(t.Elem(), s.AdditionalProperties)
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			property := s.Properties[cmp.Or(name, field.Name)]
			if values, ok := field.Tag.Lookup("enum"); ok && property != nil {
				target := cmp.Or(property.Items, property)
				if target.Type != "string" {
					return fmt.Errorf("field %s has an enum tag, but is neither a string nor a list of strings", field.Name)
				}
				for value := range strings.SplitSeq(values, ",") {
					target.Enum = append(target.Enum, strings.TrimSpace(value))
				}
			}
			if err := addEnums(field.Type, property); err != nil {
				return err
			}
		}
	}
	return nil
}

// decode returns the value in data, or an error that a model can act on.
func (s *schema[T]) decode(data []byte) (v T, err error) {
	var generic any
	if err := json.Unmarshal(data, &generic); err != nil {
		return v, err
	}
	if err := s.resolved.Validate(generic); err != nil {
		return v, err
	}
	err = json.Unmarshal(data, &v)
	return v, err
}
