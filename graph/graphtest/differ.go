package graphtest

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/internal/jsondiff"
)

// A differ compares the values of two runs. The ids that the library makes may
// differ between them, as long as each is used in the same places.
type differ struct{ before, after aliases }

// aliases numbers ids in the order that they are met.
type aliases map[string]string

// libraryID matches the version 8 UUIDs of graph.NewID and of idempotency keys.
var libraryID = regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f]{4}-8[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}`)

func (a *aliases) rename(text []byte) []byte {
	return libraryID.ReplaceAllFunc(text, func(id []byte) []byte {
		if (*a)[string(id)] == "" {
			put((*map[string]string)(a), string(id), "<id "+strconv.Itoa(len(*a)+1)+">")
		}
		return []byte((*a)[string(id)])
	})
}

// values returns the differences as text, or "" if there are none.
func (d *differ) values(name string, before, after jsontext.Value) string {
	return describe(jsondiff.Values(name, d.before.rename(before), d.after.rename(after)))
}

func describe(changes []jsondiff.Change) string {
	const most, width = 20, 160
	text := jsondiff.Text(changes[:min(most, len(changes))], width)
	if len(changes) > most {
		text += "\n… and " + strconv.Itoa(len(changes)-most) + " more"
	}
	return text
}

// writes returns the first channel that two lists of operations treat differently.
func (d *differ) writes(before, after []checkpoint.Op) *Divergence {
	a, b := d.before.byChannel(before), d.after.byChannel(after)
	for _, name := range distinct(append(sorted(a), sorted(b)...)) {
		changes := jsondiff.Values(name, spelledOut(a[name]), spelledOut(b[name]))
		if len(changes) == 0 {
			continue
		}
		if plain := jsondiff.Values(name, written(a[name]), written(b[name])); len(plain) > 0 {
			changes = plain
		}
		return &Divergence{Channel: name, Reason: "it writes something else", Diff: describe(changes)}
	}
	return nil
}

func (a *aliases) byChannel(ops []checkpoint.Op) map[string][]checkpoint.Op {
	channels := map[string][]checkpoint.Op{}
	for _, op := range ops {
		channels[op.Channel] = append(channels[op.Channel], checkpoint.Op{
			Kind: op.Kind, Key: string(a.rename([]byte(op.Key))), Value: a.rename(op.Value),
		})
	}
	// The order of writes to a map's different keys has no effect.
	for _, ops := range channels {
		if slices.ContainsFunc(ops, func(op checkpoint.Op) bool { return op.Kind == checkpoint.OpPut || op.Kind == checkpoint.OpDelete }) {
			slices.SortStableFunc(ops, func(x, y checkpoint.Op) int { return strings.Compare(x.Key, y.Key) })
		}
	}
	return channels
}

// spelledOut is the operations themselves, as JSON.
func spelledOut(ops []checkpoint.Op) jsontext.Value {
	if ops == nil {
		return nil
	}
	data, _ := json.Marshal(ops) // they were read from JSON
	return data
}

// written is the value that operations carry, which is easier to read.
func written(ops []checkpoint.Op) jsontext.Value {
	if len(ops) == 1 && ops[0].Kind == checkpoint.OpReduce {
		return ops[0].Value
	}
	if value, err := checkpoint.Value(ops); err == nil && ops != nil {
		return value
	}
	return spelledOut(ops)
}
