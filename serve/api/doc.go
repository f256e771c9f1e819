// Package api serves graphs over HTTP in the protocol of LangGraph Server, so that
// its SDKs, and the chat interfaces built on them, work with a Go graph.
//
//	handler, err := api.New(api.Config{
//		Worker:     w,
//		Assistants: map[string]api.Access{"agent": {}},
//		Auth:       api.Keys(map[string]string{"ada": os.Getenv("ADA_KEY")}),
//	})
//
// Each graph is an assistant. The handler keeps nothing of its own: runs and their
// events belong to the [worker.Worker], so any replica can answer any request.
//
// A caller reaches only their own threads, runs and store items. By default they
// read and write only messages, and cannot steer a thread: see [Access].
package api
