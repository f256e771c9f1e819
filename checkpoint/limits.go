package checkpoint

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Limits on what is stored. Input past one is refused with [ErrTooLarge].
const (
	// MaxIDLength limits thread ids, request ids, names and metadata keys, in bytes.
	MaxIDLength = 255
	// MaxValueSize limits the JSON of one write, argument, question, answer or
	// side effect's result, in bytes.
	MaxValueSize = 64 << 20
	// MaxMetadataSize limits the keys and values that one call adds to a
	// thread's metadata, in bytes.
	MaxMetadataSize = 64 << 10
)

// ErrTooLarge means that input is past a stated limit.
var ErrTooLarge = errors.New("over the limit")

// CheckID reports why id cannot serve as the thing that what names, if it cannot.
func CheckID(what, id string) error {
	switch {
	case id == "":
		return fmt.Errorf("the %s is empty", what)
	case len(id) > MaxIDLength:
		return fmt.Errorf("the %s is %d bytes long, %w of %d", what, len(id), ErrTooLarge, MaxIDLength)
	case !isText(id):
		return fmt.Errorf("the %s %q is not UTF-8 text without NUL", what, id)
	}
	return nil
}

// CheckMetadata reports why metadata cannot be stored, if it cannot.
func CheckMetadata(metadata map[string]string) error {
	size := 0
	for k, v := range metadata {
		if err := CheckID("metadata key", k); err != nil {
			return err
		}
		if size += len(k) + len(v); size > MaxMetadataSize {
			return fmt.Errorf("the metadata is %w of %d bytes", ErrTooLarge, MaxMetadataSize)
		}
		if !isText(v) {
			return fmt.Errorf("metadata %q is not UTF-8 text without NUL", k)
		}
	}
	return nil
}

func isText(s string) bool { return utf8.ValidString(s) && strings.IndexByte(s, 0) < 0 }
