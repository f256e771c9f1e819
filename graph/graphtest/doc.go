// Package graphtest tests graphs: against threads that really ran, against
// crashes, and against unlucky timing.
//
// # Recordings
//
// Any stored thread is a regression test once it is exported:
//
//	superstep export CLM-1 > testdata/CLM-1.json
//
// [Replay] and [ReplayAll] run such files against today's code, feed it what
// came from outside, and fail at the first [Divergence]. [Verify] does the same
// outside a test.
//
// # Scenarios
//
// A [Scenario] is an input and the answers to give. [Run] plays it once, [Crash]
// once for each commit at which the process could die, and [Shuffle] with its
// tasks delayed at random. Fakes report what they do with [Effect].
//
// Replay and Run return a [Trace], to assert the path taken, the pauses and,
// with [AssertCoverage], that every edge is tested.
package graphtest
