package input

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// JSON decodes content. An error names the line or the field, and no Go type.
func JSON(content []byte, into any, options ...json.Options) error {
	err := json.Unmarshal(content, into, options...)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		line := 1 + bytes.Count(content[:syntax.ByteOffset], []byte("\n"))
		return fmt.Errorf("line %d: not valid JSON: %w", line, syntax.Err)
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		cause := semantic.Err
		if errors.Is(cause, json.ErrUnknownName) {
			cause = errors.New("there is no such field")
		} else if cause == nil || errors.Is(cause, strconv.ErrSyntax) {
			cause = fmt.Errorf("want %s", describe(semantic.GoType))
		}
		return At(semantic.JSONPointer, cause)
	}
	return err
}

// Body decodes the JSON of a request, which may have no unknown field.
func Body(body io.Reader, into any) error {
	content, err := io.ReadAll(body)
	if err == nil {
		err = JSON(bytes.TrimPrefix(content, []byte("\ufeff")), into, json.RejectUnknownMembers(true))
	}
	if err != nil {
		return fmt.Errorf("the body: %w", err)
	}
	return nil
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
		return "a whole number, with no point or quotes"
	default:
		return "a number"
	}
}

// At puts the place in front of an error, written as jq would: [3].items[0].amount.
func At(path jsontext.Pointer, err error) error {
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
