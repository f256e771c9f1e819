// Package conformance holds the tests of packages graph and checkpoint that run on
// every kind of store: the scenarios recorded from LangGraph, faults, leases, effects
// and upkeep. They are here because "go mod tidy" downloads what the tests of an
// imported package need, and a user of graph should not pay for the SQL drivers.
//
// It exports what they share with graph's own tests.
package conformance
