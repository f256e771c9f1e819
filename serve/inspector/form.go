package inspector

import (
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/jsonschema-go/jsonschema"
)

// A field is the part of a form that takes one JSON value. The page's script
// reads the value back by its Kind.
type field struct {
	// ID is unique in the page, and Key is the field's name in its object.
	ID, Key, Label, Help string
	// Kind is "object", "array", "choice", "string", "number" or "json".
	Kind     string
	Optional bool
	// Example shows the form of a value, and Value is the one to start from.
	Example, Value string
	Choices        []choice
	// Fields are an object's members, or the one that each of an array's items is like.
	Fields []*field
}

// A choice is a value that may be picked. Value is JSON.
type choice struct{ Label, Value string }

// formOf makes the form for a JSON Schema. Where the schema says too little,
// the form takes JSON.
func formOf(id string, encoded jsontext.Value) *field {
	schema := new(jsonschema.Schema)
	if schema.UnmarshalJSON(encoded) != nil {
		schema = new(jsonschema.Schema)
	}
	f := fieldOf(id, schema)
	if f.Kind != "object" {
		f.Label = "Answer"
	}
	return f
}

func fieldOf(id string, s *jsonschema.Schema) *field {
	f := &field{ID: id, Help: s.Description, Kind: "json", Example: "JSON"}
	is := func(name string) bool { return s.Type == name || slices.Contains(s.Types, name) }
	switch {
	case s.Enum != nil:
		f.Kind = "choice"
		for _, option := range s.Enum {
			value, _ := json.Marshal(option) // it was read as JSON
			f.Choices = append(f.Choices, choice{treeOf(value).Text, string(value)})
		}
	case is("boolean"):
		f.Kind, f.Choices = "choice", []choice{{"yes", "true"}, {"no", "false"}}
	case is("string") && s.Format == "date-time":
		f.Kind, f.Example = "string", "2030-01-31T09:00:00Z"
	case is("string"):
		f.Kind, f.Example = "string", ""
	case is("integer"):
		f.Kind, f.Example = "number", "a whole number"
	case is("number"):
		f.Kind, f.Example = "number", "a number"
	case is("array") && s.Items != nil:
		f.Kind, f.Fields = "array", []*field{fieldOf(id+"[]", s.Items)}
		f.Fields[0].Optional = f.Fields[0].Kind != "object" // a row that is left blank is no item
	case is("object") && len(s.Properties) > 0:
		f.Kind, f.Fields = "object", membersOf(id, s)
	case is("object"):
		f.Example, f.Value = `{"key": …}`, "{}"
	}
	return f
}

// membersOf puts the required members first, since only they keep their declared order.
func membersOf(id string, s *jsonschema.Schema) (fields []*field) {
	optional := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Properties)), func(key string) bool { return slices.Contains(s.Required, key) })
	for _, key := range slices.Concat(s.Required, optional) {
		if s.Properties[key] == nil {
			continue
		}
		f := fieldOf(id+"/"+key, s.Properties[key])
		f.Key, f.Label = key, strings.ReplaceAll(key, "_", " ")
		if f.Optional = slices.Contains(optional, key); f.Optional {
			f.Value = ""
		}
		fields = append(fields, f)
	}
	return fields
}
