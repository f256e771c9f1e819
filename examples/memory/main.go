// Memory has an agent remember, in a new thread, what a user said in an earlier
// one. Another user's thread finds nothing of it.
package main

import (
	"context"
	"fmt"
	"io"

	"github.com/superstep-go/superstep/examples/internal/demo"
	"github.com/superstep-go/superstep/examples/internal/tempdb"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
	"github.com/superstep-go/superstep/nodes/memory"
	sqlitememory "github.com/superstep-go/superstep/nodes/memory/sqlite"
)

type userKey struct{}

// ofUser picks the namespace from what the program knows. The model has no say in it.
func ofUser(ctx context.Context) (memory.Namespace, error) {
	user, _ := ctx.Value(userKey{}).(string) // an empty label is an error, and reaches nobody's items
	return memory.Namespace{"users", user}, nil
}

func build(ctx context.Context, model chat.Model, db *tempdb.Store) (*graph.Graph[chat.Conversation], error) {
	memories, err := sqlitememory.New(ctx, db.DB()) // beside the threads, in one file
	if err != nil {
		return nil, err
	}
	return nodes.Agent[chat.Conversation]{
		Name:   "cook",
		Model:  model,
		System: "You suggest meals. Save what users say of their diet, and search your memory before you suggest one.",
		Tools:  memories.ReadWriteTools(ofUser),
	}.Compile(graph.WithCheckpointer(db))
}

func run(ctx context.Context, out io.Writer, model chat.Model) error {
	db, err := tempdb.Open(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	agent, err := build(ctx, model, db)
	if err != nil {
		return err
	}
	for _, turn := range []struct{ user, thread, text string }{
		{"ada", "ada-monday", "I am vegetarian."},
		{"ada", "ada-friday", "What shall I cook?"},
		{"bo", "bo-friday", "What shall I cook?"},
	} {
		signedIn := context.WithValue(ctx, userKey{}, turn.user)
		result, err := agent.Thread(turn.thread).Invoke(signedIn, func(s *chat.Conversation) {
			s.Messages.Append(chat.User(turn.text))
		})
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%-10s  %q -> %q\n", turn.thread, turn.text, result.State.Messages.Last().Text)
	}
	return nil
}

func script() *chattest.Scripted {
	return chattest.Script(
		chattest.Call("save_memory", `{"text":"Diet: vegetarian."}`), chattest.Say("I will remember that."),
		chattest.Call("search_memory", `{"query":"diet"}`), chattest.Say("Lentil curry, as you are vegetarian."),
		chattest.Call("search_memory", `{"query":"diet"}`), chattest.Say("Is there anything that you don't eat?"),
	)
}

func main() { demo.Main(script(), run) }
