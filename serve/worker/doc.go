// Package worker runs graphs' threads in the background, in any number of
// processes that share one database.
//
//	w, err := pgworker.New(ctx, store, worker.Config{Graphs: []worker.Graph{worker.GraphOf(g)}})
//	if err != nil {
//		return err
//	}
//	defer w.Close()
//	if err := w.Start(ctx); err != nil {
//		return err
//	}
//	run, err := w.Enqueue(ctx, worker.Request{Graph: "claim", Thread: "CLM-1", Input: input})
//
// A [Run] is a row, which says what to do, in which order and how it ended. River
// carries each to a process with room for it. The runs of one thread take turns.
//
// A run may be delivered more than once, because a process can die at any moment,
// but it is applied once: its id is the [graph.WithRequestID] of its call. Started
// workers also watch for deadlines and sleeps that have ended, and for threads
// whose owner died. A thread that waits is only a row.
package worker
