package checkpoint

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/internal/cores"
)

// ErrNewerFormat means that a later version of this package wrote to the thread.
var ErrNewerFormat = errors.New("the thread is in a newer format")

// minShared is the size from which a repeated value is stored as a reference.
const minShared = 96

// Values were checked when they were made, so records skip the costly search
// for repeated names.
var recordOptions = jsontext.AllowDuplicateNames(true)

var valueSeed = maphash.MakeSeed()

// An Encoder turns consecutive records into entries, and stores each large value once.
// References never cross a top-level checkpoint or a rewind, so the log can be
// read, and cut, from any snapshot. It is for the runtime.
type Encoder struct {
	seen map[uint64]storedValue
}

type storedValue struct {
	seq, index int64
	value      jsontext.Value
}

// Reset has the next record refer to no earlier one. Call it if one was not stored.
func (e *Encoder) Reset() {
	if len(e.seen) > 64 {
		e.seen = nil
	}
	clear(e.seen)
}

// Encode returns the entry for r, and leaves r as it found it.
func (e *Encoder) Encode(r *Record) (Entry, error) {
	if r.Snapshot != nil || r.Rewind {
		e.Reset()
	}
	if r.Base != 0 {
		defer e.Reset()
	}
	seq := r.Seq
	type hole struct {
		at    *jsontext.Value
		value jsontext.Value
	}
	var holes []hole
	for i, v := range r.values() {
		if len(*v) < minShared {
			continue
		}
		sum := maphash.Bytes(valueSeed, *v)
		if twin, ok := e.seen[sum]; ok && bytes.Equal(twin.value, *v) {
			r.Refs = append(r.Refs, [3]int64{i, twin.seq, twin.index})
			holes = append(holes, hole{v, *v})
			*v = nil
			continue
		}
		if e.seen == nil {
			e.seen = map[uint64]storedValue{}
		}
		e.seen[sum] = storedValue{r.Seq, i, *v}
	}
	r.Seq = 0
	body, err := json.Marshal(r, recordOptions)
	r.Seq, r.Refs = seq, nil
	for _, h := range holes {
		*h.at = h.value
	}
	if err != nil {
		e.Reset()
		return Entry{}, fmt.Errorf("encoding record %d: %w", r.Seq, err)
	}
	return Entry{r.Seq, body}, nil
}

// decode reads one entry, leaving its references unresolved.
func decode(e Entry) (*Record, error) {
	if len(e.Body) > 0 && e.Body[0] == sealedMark {
		return nil, ErrEncrypted
	}
	r := new(Record)
	err := json.Unmarshal(e.Body, r, decodeOptions(e.Body))
	if r.Format > Format {
		return nil, fmt.Errorf("%w: record %d is in format %d, and this program reads up to %d: upgrade it", ErrNewerFormat, e.Seq, r.Format, Format)
	}
	if err != nil {
		return nil, damaged(e.Seq, err)
	}
	r.Seq = e.Seq
	return r, nil
}

// decodeOptions has large values share the body's memory, so that a load does not hold them twice.
func decodeOptions(body []byte) json.Options {
	const large = 64 << 10
	if len(body) < large {
		return recordOptions
	}
	return json.JoinOptions(recordOptions, json.WithUnmarshalers(json.UnmarshalFromFunc(func(dec *jsontext.Decoder, v *jsontext.Value) error {
		read, err := dec.ReadValue()
		if end := int(dec.InputOffset()); err == nil && len(read) >= large {
			*v = body[end-len(read) : end : end]
		} else {
			*v = read.Clone()
		}
		return err
	})))
}

// decodeAll reads consecutive entries and resolves their references.
func decodeAll(entries []Entry) ([]*Record, error) {
	records := make([]*Record, len(entries))
	err := cores.Each(len(entries), func(i int) (err error) {
		records[i], err = decode(entries[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	places := make([][]*jsontext.Value, len(entries))
	place := func(seq, index int64, known int) *jsontext.Value {
		i := seq - entries[0].Seq
		if i < 0 || i > int64(known) {
			return nil
		}
		if places[i] == nil {
			for _, v := range records[i].values() {
				places[i] = append(places[i], v)
			}
		}
		if index < 0 || index >= int64(len(places[i])) {
			return nil
		}
		return places[i][index]
	}
	for i, e := range entries {
		if want := entries[0].Seq + int64(i); e.Seq != want {
			return nil, damaged(want, errors.New("it is missing"))
		}
		r := records[i]
		for _, ref := range r.Refs {
			to, from := place(e.Seq, ref[0], i), place(ref[1], ref[2], i)
			if to == nil || from == nil || *from == nil {
				return nil, damaged(e.Seq, errors.New("it refers to a value that is not there"))
			}
			*to = *from
		}
		r.Refs = nil
	}
	return records, nil
}

func damaged(seq int64, cause error) error {
	return fmt.Errorf("record %d is damaged: %w", seq, cause)
}
