package sqlite_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"time"

	threads "github.com/superstep-go/superstep/checkpoint/sqlite"
	"github.com/superstep-go/superstep/nodes/memory"
	"github.com/superstep-go/superstep/nodes/memory/memorytest"
	"github.com/superstep-go/superstep/nodes/memory/sqlite"
)

type Note struct {
	Text string `json:"text"`
}

func Example() {
	ctx := context.Background()
	checkpoints, remove := temporaryCheckpointer(ctx)
	defer remove()

	store, err := sqlite.New(ctx, checkpoints.DB())
	if err != nil {
		log.Fatal(err)
	}
	ada := memory.Namespace{"customers", "ada"}
	err = store.Put(ctx, ada, "seat", Note{"Prefers an aisle seat."}, memory.By("dana"), memory.TTL(90*24*time.Hour))
	if err != nil {
		log.Fatal(err)
	}
	hits, err := store.Search(ctx, ada, memory.Query{Text: "Which seats?"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(hits[0].Key, hits[0].Value, hits[0].Source.By)
	// Output: seat {"text":"Prefers an aisle seat."} dana
}

func Example_embedder() {
	ctx := context.Background()
	checkpoints, remove := temporaryCheckpointer(ctx)
	defer remove()
	embedder := memorytest.Topics{{"vegan", "dinner"}, {"aisle", "seat"}} // stands in for a model

	store, err := sqlite.New(ctx, checkpoints.DB(), memory.WithEmbedder("topics-1", embedder))
	if err != nil {
		log.Fatal(err)
	}
	ada := memory.Namespace{"customers", "ada"}
	for key, text := range map[string]string{"meal": "Is vegan.", "seat": "Prefers the aisle."} {
		if err := store.Put(ctx, ada, key, Note{text}); err != nil {
			log.Fatal(err)
		}
	}
	hits, err := store.Search(ctx, ada, memory.Query{Text: "dinner", Limit: 1})
	fmt.Println(hits[0].Value, err)
	// Output: {"text":"Is vegan."} <nil>
}

func Example_tools() {
	ctx := context.Background()
	checkpoints, remove := temporaryCheckpointer(ctx)
	defer remove()
	store, err := sqlite.New(ctx, checkpoints.DB())
	if err != nil {
		log.Fatal(err)
	}

	type userKey struct{}
	tools := store.ReadWriteTools(func(ctx context.Context) (memory.Namespace, error) {
		user, _ := ctx.Value(userKey{}).(string)
		return memory.Namespace{"users", user}, nil
	})
	for _, tool := range tools {
		fmt.Println(tool.Name)
	}
	// Output:
	// search_memory
	// save_memory
	// forget_memory
}

func temporaryCheckpointer(ctx context.Context) (_ *threads.Store, remove func()) {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	checkpoints, err := threads.Open(ctx, filepath.Join(dir, "app.db"))
	if err != nil {
		log.Fatal(err)
	}
	return checkpoints, func() {
		checkpoints.Close()
		os.RemoveAll(dir)
	}
}
