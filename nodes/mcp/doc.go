// Package mcp gives an agent the tools of Model Context Protocol servers, and
// serves a program's own tools to other agents. It is built on the official SDK.
//
//	config, err := mcp.ReadConfig("mcp.json")
//	client, err := mcp.Connect(ctx, config)
//	defer client.Close()
//	agent := nodes.Agent[State]{Name: "assistant", Model: model, Tools: client.Tools()}
//
// Credentials stay in the [Client]. If a server repeats one, it is taken out of
// the result or error before a model or a checkpoint can hold it.
//
// [Handler] and [ServeStdio] are the other direction.
package mcp
