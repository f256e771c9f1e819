// Package graph runs programs that are graphs of steps over a typed state, and
// stores each step so that a run can pause, crash and go on.
//
// # State
//
// A graph's state is a struct of channels. A [Value] holds what was last written
// to it; package reducers has channels that combine the writes of parallel tasks.
//
//	type State struct {
//		Claim graph.Value[Claim]
//		Notes reducers.List[string]
//	}
//
// A [Node] gets a private draft of the state. Reads give copies and writes take
// copies, so nothing that a node does to a value reaches another node or the past.
// To test a node that only reads and writes, call it with &State{}; package
// graphtest runs those that also jump, ask or commit.
//
// # Steps
//
// A run is a series of super-steps. Each runs all its tasks in parallel on the
// same committed state, applies their writes in a fixed order (triggered nodes by
// name, then each [Target.Send] as it was sent) and follows the edges of the
// nodes that ran to plan the next. The same input thus gives the same history,
// whatever the timing.
//
//	b := graph.New[State]("claim")
//	b.AddNode("review", review, graph.Retry{Attempts: 3})
//	b.AddNode("pay", pay)
//	b.AddEdge(graph.Start, "review")
//	b.AddConditionalEdges("review", approved, "pay", graph.End)
//	g, err := b.Compile(graph.WithCheckpointer(store))
//
// # Threads
//
// With a checkpointer, a run belongs to a [Thread], and each step is stored before
// the next begins. A node can [Interrupt] to ask a person, [Sleep] or wait for a
// [Signal], and the thread goes on days later in any process:
//
//	result, err := g.Thread("CLM-1").Invoke(ctx, func(s *State) { s.Claim.Set(claim) })
//	result, err = g.Thread("CLM-1").Resume(ctx, SignOff{By: "dana"})
//
// A step is committed exactly once, and a finished task never runs again. A node
// that was cut short does, from its start: wrap its side effects in [Once].
//
// # Ending a run early
//
// Ending a call's context stops the call, and the thread can be continued. These
// give up what a thread has not finished:
//
//   - [Thread.Cancel] drops it, and runs the [OnCancel] node to undo its side effects.
//   - [Supersede] puts new input in its place, but first runs what must follow a side effect.
//   - [DiscardPending] puts new input in its place at once.
//   - [Thread.Rollback] undoes the latest calls, if they had no side effect.
//   - [Thread.Stop] only keeps a thread whose process died from being recovered.
//
// # Options
//
// A [NodeOption] goes to [Builder.AddNode], an [Option] to [Builder.Compile] and a
// [RunOption] to one call on a thread. A [Setting] goes to Compile or to any call, and a
// call's overrides the graph's. An option that only some calls take has a type that
// says which, such as [UpdateOption], so that a wrong one does not compile.
//
// # JSON
//
// Raw JSON has the type [jsontext.Value], of github.com/go-json-experiment/json. It is a
// []byte, so a plain []byte can be passed where one is wanted, and you need not import it.
package graph
