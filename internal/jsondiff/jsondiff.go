// Package jsondiff says where two JSON values, or two states, differ.
package jsondiff

import (
	"bytes"
	"maps"
	"regexp"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Change is one place where two values differ.
type Change struct {
	// Channel is the state's channel, and Path leads on from it as jq would
	// write it: .lines[2].amount. Path is empty for the whole value.
	Channel string `json:"channel"`
	Path    string `json:"path"`
	// Old is nil for what was added, and New for what was removed.
	Old jsontext.Value `json:"old,omitzero"`
	New jsontext.Value `json:"new,omitzero"`
}

// States lists the changes from one state to another, by channel name.
func States(before, after map[string]jsontext.Value) []Change {
	var changes []Change
	for _, name := range keys(before, after) {
		changes = append(changes, Values(name, before[name], after[name])...)
	}
	return changes
}

// Values lists the changes from one value of a channel to another. Either may
// be nil. Spacing and the order of members do not count, and numbers are
// compared as written, so that none is rounded.
func Values(channel string, before, after jsontext.Value) []Change {
	d := differ{channel: channel}
	d.compare("", compact(before), compact(after), 0)
	return d.changes
}

func compact(v jsontext.Value) jsontext.Value {
	v = v.Clone()
	_ = v.Format() // what is not JSON stays as it is, and is compared whole
	return v
}

// maxDepth bounds how often a byte is parsed. What lies deeper is reported whole.
const maxDepth = 32

type differ struct {
	channel string
	changes []Change
}

func (d *differ) compare(path string, before, after jsontext.Value, depth int) {
	if bytes.Equal(before, after) {
		return
	}
	if depth < maxDepth {
		if a, b, ok := both[map[string]jsontext.Value]('{', before, after); ok {
			for _, key := range keys(a, b) {
				d.compare(path+member(key), a[key], b[key], depth+1)
			}
			return
		}
		if a, b, ok := both[[]jsontext.Value]('[', before, after); ok {
			d.arrays(path, a, b, depth+1)
			return
		}
	}
	d.changes = append(d.changes, Change{d.channel, path, before, after})
}

// arrays sets aside a common end first, so that one insertion or removal is one change.
func (d *differ) arrays(path string, a, b []jsontext.Value, depth int) {
	start := 0
	for start < min(len(a), len(b)) && bytes.Equal(a[start], b[start]) {
		start++
	}
	for start < min(len(a), len(b)) && bytes.Equal(a[len(a)-1], b[len(b)-1]) {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	for i := start; i < max(len(a), len(b)); i++ {
		d.compare(path+"["+strconv.Itoa(i)+"]", element(a, i), element(b, i), depth)
	}
}

func element(array []jsontext.Value, i int) jsontext.Value {
	if i < len(array) {
		return array[i]
	}
	return nil
}

// both decodes two values if both are of the given kind.
func both[T any](kind jsontext.Kind, x, y jsontext.Value) (a, b T, ok bool) {
	ok = x.Kind() == kind && y.Kind() == kind && json.Unmarshal(x, &a) == nil && json.Unmarshal(y, &b) == nil
	return a, b, ok
}

func keys(a, b map[string]jsontext.Value) []string {
	all := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(all)
	return slices.Compact(all)
}

var identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)

func member(key string) string {
	if identifier.MatchString(key) {
		return "." + key
	}
	return "[" + strconv.Quote(key) + "]"
}
