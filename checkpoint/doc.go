// Package checkpoint stores threads, and reads them without the program that
// wrote them.
//
// Most programs only choose a [Store] and hand it to a graph: [NewMemory] here,
// or one from the postgres or sqlite sub-package, wrapped in [Encrypt] if its
// contents are to be sealed. [Threads], [Prune], [Copy] and [Delete] look after
// what is stored.
//
// # The log
//
// A thread is an append-only log of JSON [Record] values. Replaying them gives a
// [Log]: a tree of [Checkpoint] values, each with the tasks planned there and
// what became of them. A checkpoint holds no state, only the operations that
// lead to it from its parent, so a step costs what it changed. Folding them
// ([Checkpoint.Values]) needs no reducer and no Go type. A snapshot is added
// whenever loading the head would read more than 32 KiB, and more than twice the
// state's size.
//
// [Load], [LoadAt] and [History] read a thread and take no lock. [Lock] holds a
// thread, or any other name, for one caller.
//
// # Writing a store
//
// Implement [Store], whose calls take a [Claim], a [Commit], a [Span] or a [Filter],
// and check it with package storetest.
package checkpoint
