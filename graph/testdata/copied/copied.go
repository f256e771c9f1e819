// Package copied takes states by value, for a test to see go vet refuse each.
package copied

import (
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers"
)

func value(s struct{ C graph.Value[int] })  { s.C.Set(1) }
func list(s struct{ C reducers.List[int] }) { s.C.Append(1) }
func sum(s struct{ C reducers.Sum[int] })   { s.C.Add(1) }
