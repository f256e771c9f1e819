package schema

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Validate returns an error that says where value does not fit s, and why.
func (s *Schema) Validate(value jsontext.Value) error {
	r := readers.Get().(*reader)
	defer r.release()
	r.buffer = *bytes.NewBuffer(value)
	dec := &r.decoder
	dec.Reset(&r.buffer)
	err := s.validate(dec)
	if errors.Is(err, io.EOF) {
		return errors.New("there is no value")
	}
	if err == nil && len(bytes.TrimSpace(value[dec.InputOffset():])) > 0 {
		return errors.New("there is more text after the value")
	}
	return err
}

// A reader is a decoder that is kept for reuse, as a tool's arguments are small beside it.
type reader struct {
	decoder jsontext.Decoder
	buffer  bytes.Buffer
}

var readers = sync.Pool{New: func() any { return new(reader) }}

func (r *reader) release() {
	r.buffer = bytes.Buffer{}
	r.decoder.Reset(&r.buffer)
	readers.Put(r)
}

// Validator returns the Validate method of an encoded schema.
func Validator(encoded jsontext.Value) func(value jsontext.Value) error {
	s, err := Parse(encoded)
	if err != nil {
		return func(jsontext.Value) error { return err }
	}
	return s.Validate
}

// LenientValidator is [Validator] with no field required.
func LenientValidator(encoded jsontext.Value) func(value jsontext.Value) error {
	s, err := Parse(encoded)
	if err != nil {
		return Validator(encoded)
	}
	s.requireNothing()
	return s.Validate
}

func (s *Schema) requireNothing() {
	if s == nil {
		return
	}
	s.Required = nil
	s.Items.requireNothing()
	for _, p := range s.Properties {
		p.schema.requireNothing()
	}
	if s.Additional != nil {
		s.Additional.schema.requireNothing()
	}
}

var typeOfKind = map[jsontext.Kind]string{
	'n': "null", 't': "boolean", 'f': "boolean", '"': "string", '0': "number", '[': "array", '{': "object",
}

func (s *Schema) validate(dec *jsontext.Decoder) error {
	if s == nil || s.Type == nil && s.Enum == nil {
		return dec.SkipValue()
	}
	token, err := dec.ReadToken()
	if err != nil {
		return err
	}
	is := typeOfKind[token.Kind()]
	if is == "number" && slices.Contains(s.Type, "integer") {
		return s.validateInteger(token.String())
	}
	if len(s.Type) > 0 && !slices.Contains(s.Type, is) {
		return fmt.Errorf("want %s, got %s", s.Type.main(), is)
	}
	switch is {
	case "string":
		return s.validateString(token)
	case "number":
		return s.validateNumber(token.String())
	case "array":
		return s.validateArray(dec)
	case "object":
		return s.validateObject(dec)
	}
	return nil
}

func (s *Schema) validateNumber(text string) error {
	v, err := strconv.ParseFloat(text, 64)
	if err != nil || s.Minimum != nil && v < *s.Minimum || s.Maximum != nil && v > *s.Maximum {
		return fmt.Errorf("%.40s is out of range", text)
	}
	return nil
}

func (s *Schema) validateInteger(text string) error {
	if err := s.validateNumber(text); err != nil {
		return err
	}
	digits, whole := wholeNumber(text)
	if !whole {
		return fmt.Errorf("want integer, got %.40s", text)
	}
	var err error
	if s.Minimum != nil && *s.Minimum >= 0 {
		_, err = strconv.ParseUint(digits, 10, 64)
	} else {
		_, err = strconv.ParseInt(digits, 10, 64)
	}
	if err != nil {
		return fmt.Errorf("%.40s is out of range", text)
	}
	return nil
}

func (s *Schema) validateString(token jsontext.Token) error {
	if s.Enum == nil && s.Pattern == nil && s.Encoding == "" && s.Format == "" {
		return nil
	}
	switch v := token.String(); {
	case s.Enum != nil && !slices.Contains(s.Enum, any(v)):
		return fmt.Errorf("%.100q is not one of %q", v, s.choices())
	case s.Pattern != nil && !s.Pattern.MatchString(v):
		return fmt.Errorf("%.100q does not match %s", v, s.Pattern)
	case s.Encoding == "base64":
		if _, err := base64.StdEncoding.DecodeString(v); err != nil || strings.ContainsAny(v, "\r\n") {
			return fmt.Errorf("%.100q is not base64", v)
		}
	case s.Format == "date-time":
		// The JSON package is stricter about RFC 3339 than package time is.
		if text, _ := jsontext.AppendQuote(nil, v); json.Unmarshal(text, new(time.Time)) != nil {
			return fmt.Errorf("%.100q is not a time such as 2030-01-31T09:00:00Z", v)
		}
	}
	return nil
}

func (s *Schema) choices() (list []string) {
	for _, value := range s.Enum {
		if text, ok := value.(string); ok {
			list = append(list, text)
		}
	}
	return list
}

func (s *Schema) validateArray(dec *jsontext.Decoder) error {
	n := 0
	for ; dec.PeekKind() != ']'; n++ {
		if err := s.Items.validate(dec); err != nil {
			return fmt.Errorf("element %d: %w", n, err)
		}
	}
	if s.MinItems != nil && n != *s.MinItems {
		return fmt.Errorf("want %d elements, got %d", *s.MinItems, n)
	}
	_, err := dec.ReadToken()
	return err
}

func (s *Schema) validateObject(dec *jsontext.Decoder) error {
	missing := append(make([]string, 0, 8), s.Required...)
	for dec.PeekKind() != '}' {
		token, err := dec.ReadToken()
		if err == nil && s.Names != nil {
			err = s.Names.validateString(token)
		}
		if err != nil {
			return err
		}
		name := token.String()
		p := s.Properties.find(name)
		if p == nil && s.Additional != nil {
			if p = s.Additional.schema; p == nil {
				return fmt.Errorf("unknown field %.100q", name)
			}
		}
		if err := p.validate(dec); err != nil {
			return fmt.Errorf("field %.100q: %w", name, err)
		}
		if i := slices.Index(missing, name); i >= 0 {
			missing = slices.Delete(missing, i, i+1)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("field %q is missing", missing[0])
	}
	_, err := dec.ReadToken()
	return err
}
