package dataset

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A folder reads files and keeps the first error, so that Load reads as a list.
type folder struct {
	fs  fs.FS
	err error
}

func (f *folder) fail(file string, err error) {
	if f.err == nil && err != nil {
		f.err = fmt.Errorf("%s: %w", file, err)
	}
}

func (f *folder) has(file string) bool {
	_, err := fs.Stat(f.fs, file)
	return !errors.Is(err, fs.ErrNotExist)
}

func (f *folder) read(file string) []byte {
	content, err := fs.ReadFile(f.fs, file)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	f.fail(file, err)
	content, _, err = transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), content)
	if err != nil {
		f.fail(file, errors.New("not valid UTF-8; save it again as UTF-8"))
	}
	return bytes.ReplaceAll(content, []byte("\r\n"), []byte("\n"))
}

func (f *folder) text(file string) Text {
	text, err := parseText(string(f.read(file)))
	f.fail(file, err)
	return text
}

func (f *folder) json(file string, into any) {
	if content := f.read(file); f.err == nil {
		f.fail(file, decode(content, into))
	}
}

// decode reads the JSON twice: into its Go type, and as a plain tree that
// shows which fields were really there.
func decode(content []byte, into any) error {
	var tree any
	err := json.Unmarshal(content, &tree)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		line := 1 + bytes.Count(content[:syntax.ByteOffset], []byte("\n"))
		return fmt.Errorf("line %d: not valid JSON: %w", line, syntax.Err)
	}
	if err == nil {
		err = json.Unmarshal(content, into)
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		cause := semantic.Err
		if cause == nil || errors.Is(cause, strconv.ErrSyntax) {
			cause = fmt.Errorf("want %s", describe(semantic.GoType))
		}
		return at(semantic.JSONPointer, cause)
	}
	if err != nil {
		return err
	}
	return validate(reflect.ValueOf(into).Elem(), tree, "", "")
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "text in quotes"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "an array"
	case reflect.Struct:
		return "an object"
	case reflect.Int:
		return "a whole number, with no point"
	default:
		return "a number"
	}
}

// validate walks a decoded value beside its tree. A field must be present
// unless it is tagged omitzero, a number must not be negative unless it is
// tagged signed, and a type with a check method must pass it.
func validate(v reflect.Value, tree any, path jsontext.Pointer, tag reflect.StructTag) error {
	switch tree := tree.(type) {
	case nil:
		if !strings.HasSuffix(tag.Get("json"), ",omitzero") {
			return at(path, errors.New("missing or null"))
		}
	case float64:
		if tree < 0 && tag.Get("dataset") != "signed" {
			return at(path, fmt.Errorf("%v is negative", tree))
		}
	case []any:
		for i, element := range tree {
			if err := validate(v.Index(i), element, path.AppendToken(strconv.Itoa(i)), ""); err != nil {
				return err
			}
		}
	case map[string]any:
		for field, value := range v.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if err := validate(value, tree[name], path.AppendToken(name), field.Tag); err != nil {
				return err
			}
		}
	}
	if checker, ok := reflect.TypeAssert[interface{ check() error }](v); ok {
		return at(path, checker.check())
	}
	return nil
}

// at puts the place in front of an error, written as jq would: [3].items[0].amount.
func at(path jsontext.Pointer, err error) error {
	if err == nil || path == "" {
		return err
	}
	var place strings.Builder
	for token := range path.Tokens() {
		if _, notIndex := strconv.Atoi(token); notIndex != nil {
			place.WriteString("." + token)
		} else {
			place.WriteString("[" + token + "]")
		}
	}
	return fmt.Errorf("%s: %w", strings.TrimPrefix(place.String(), "."), err)
}
