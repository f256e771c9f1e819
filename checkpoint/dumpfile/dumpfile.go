// Package dumpfile keeps a whole thread in one readable file, to attach to a
// bug report, import into another store or replay in a test.
//
// The file is indented JSON with a checksum. Its line endings, spacing, escapes
// and byte-order mark may change on the way; any other change is refused.
package dumpfile

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/internal/terminal"
)

const (
	kind    = "superstep thread"
	version = 1
)

// ErrDamaged means that a file is not as it was written.
var ErrDamaged = errors.New("the export is damaged")

// A File is an exported thread. Pass its Dump to [checkpoint.Import].
type File struct {
	// Redacted lists the channels that [File.Redact] has blanked.
	Redacted []string `json:"redacted,omitempty"`
	checkpoint.Dump
	// Attachments are an application's own records that go with the thread.
	Attachments map[string]jsontext.Value `json:"attachments,omitempty"`
}

// An envelope is what is on disk. Its checksum is of the compact form of Content.
type envelope struct {
	Kind    string         `json:"kind"`
	Version int            `json:"version"`
	SHA256  string         `json:"sha256"`
	Content jsontext.Value `json:"content"`
}

func checksum(content jsontext.Value) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

// Export reads a whole thread from a store.
func Export(ctx context.Context, store checkpoint.Store, thread string) (*File, error) {
	d, err := checkpoint.Export(ctx, store, thread)
	if err != nil {
		return nil, err
	}
	return &File{Dump: *d}, nil
}

// Write encodes the file. What it writes is safe to show in a terminal.
func (f *File) Write(w io.Writer) error {
	content, err := json.Marshal(struct {
		*File
		// Its schemas are long, so the topology goes after what happened.
		Topology *checkpoint.Topology `json:"topology,omitzero"`
	}{f, f.Topology}, json.Deterministic(true))
	if err != nil {
		return err
	}
	return terminal.Printer{Writer: w}.JSON(envelope{kind, version, checksum(content), content})
}

// Read decodes a file, and checks that it is whole and that its records add up.
func Read(r io.Reader) (*File, error) {
	data, err := io.ReadAll(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, err
	}
	var e envelope
	switch err := json.Unmarshal(data, &e); {
	case e.Kind != kind:
		return nil, fmt.Errorf(`it is not an exported thread, which is JSON that begins {"kind": %q`, kind)
	case e.Version > version:
		return nil, fmt.Errorf("the export is in format %d, and this program reads up to %d: upgrade it", e.Version, version)
	case errors.Is(err, io.ErrUnexpectedEOF):
		return nil, fmt.Errorf("%w: it is cut short", ErrDamaged)
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if e.Content.Format() != nil || checksum(e.Content) != e.SHA256 {
		return nil, fmt.Errorf("%w: it does not match its checksum, so a value or the order of its keys has been changed", ErrDamaged)
	}
	f := new(File)
	if err = json.Unmarshal(e.Content, f); err == nil {
		_, err = f.Log()
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return f, nil
}

// ReadFile is [Read] on the file at path.
func ReadFile(path string) (*File, error) {
	r, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	f, err := Read(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}
