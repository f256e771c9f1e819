// Package reducers has channels that any number of tasks may write in one step.
// Their writes apply in task order, so the result never depends on timing.
//
// Each is ready at its zero value. Reads give copies, and a write to a collection costs what
// it changes, in time and in storage, however much the collection holds. Overwrite bypasses
// the reducer: the step's other writes to that channel are dropped.
//
// To write your own, give [graph.Reduced] a type with a Reduce method, as the example does.
package reducers
