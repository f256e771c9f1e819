package graph_test

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/superstep-go/superstep/graph"
)

func TestAnOptionCompilesOnlyInTheCallsThatTakeIt(t *testing.T) {
	var g *graph.Graph[sheet]
	var thread *graph.Thread[sheet]
	calls := map[string]any{
		"Graph.Invoke": g.Invoke, "Invoke": thread.Invoke, "Update": thread.Update, "Resume": thread.Resume, "Compile": sketch().Compile,
	}
	for _, c := range []struct {
		makers []any
		fits   []string
	}{
		{[]any{graph.WithStepLimit, graph.PauseBefore}, []string{"Compile", "Graph.Invoke", "Invoke", "Update", "Resume"}},
		{[]any{graph.WithListener}, []string{"Graph.Invoke", "Invoke", "Update", "Resume"}},
		{[]any{graph.GoingTo, graph.Sending}, []string{"Graph.Invoke", "Invoke", "Update"}},
		{[]any{graph.WithRequestID, graph.WithMetadata, graph.At, graph.IfRevision, graph.AsOf, graph.WithActor}, []string{"Invoke", "Update", "Resume"}},
		{[]any{graph.DiscardPending}, []string{"Invoke", "Update"}},
		{[]any{graph.Supersede}, []string{"Invoke"}},
		{[]any{graph.As, graph.KeepingTasks}, []string{"Update"}},
		{[]any{graph.WithCheckpointer}, []string{"Compile"}},
	} {
		for i, maker := range c.makers {
			var fits []string
			for name, call := range calls {
				options := reflect.TypeOf(call).In(reflect.TypeOf(call).NumIn() - 1)
				if reflect.TypeOf(maker).Out(0).AssignableTo(options.Elem()) {
					fits = append(fits, name)
				}
			}
			assert.ElementsMatch(t, c.fits, fits, "option %d of those for %v", i, c.fits)
		}
	}
}
