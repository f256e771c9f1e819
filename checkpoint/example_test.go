package checkpoint_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/internal/review"
)

// finishedReview puts a thread of two checkpoints, "CLM-1", in the store.
func finishedReview(ctx context.Context, store checkpoint.Store) checkpoint.Store {
	thread := review.Graph(store).Thread("CLM-1")
	must(thread.Invoke(ctx, func(s *review.State) { s.Lines.Append("filed") }))
	must(thread.Resume(ctx, "approved"))
	return store
}

// A thread can be read without the graph that wrote it.
func ExampleHistory() {
	ctx := context.Background()
	store := finishedReview(ctx, checkpoint.NewMemory())

	for c, err := range checkpoint.History(ctx, store, "CLM-1") {
		if err != nil {
			log.Fatal(err)
		}
		values, err := c.Values()
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(c.Step, c.Source, values["lines"])
	}
	// Output:
	// 1 loop ["filed","checked","approved"]
	// 0 input ["filed"]
}

func ExamplePrune() {
	ctx := context.Background()
	store := finishedReview(ctx, checkpoint.NewMemory())

	for _, keep := range []checkpoint.Retention{{Since: time.Now().AddDate(0, 0, -30)}, {Last: 1}} {
		removed, err := checkpoint.Prune(ctx, store, "CLM-1", keep)
		fmt.Println(removed, err)
	}
	// Output:
	// 0 <nil>
	// 1 <nil>
}

func ExampleExport() {
	ctx := context.Background()
	dump, err := checkpoint.Export(ctx, finishedReview(ctx, checkpoint.NewMemory()), "CLM-1")
	if err != nil {
		log.Fatal(err)
	}
	file := must(json.Marshal(dump))

	var read checkpoint.Dump
	if err := json.Unmarshal(file, &read); err != nil {
		log.Fatal(err)
	}
	laptop := checkpoint.NewMemory()
	if err := checkpoint.Import(ctx, laptop, "bug-17", &read); err != nil {
		log.Fatal(err)
	}
	fmt.Println(must(checkpoint.Stat(ctx, laptop, "bug-17")).Status)
	// Output: done
}

func ExampleEncrypt() {
	ctx, database := context.Background(), checkpoint.NewMemory()
	secret := make([]byte, 32)
	rand.Read(secret) // a real program gets it from its secret manager

	store, err := checkpoint.Encrypt(database, checkpoint.Key{ID: "2027", Secret: secret})
	if err != nil {
		log.Fatal(err)
	}
	finishedReview(ctx, store)

	_, err = checkpoint.Load(ctx, database, "CLM-1")
	fmt.Println(err)
	// Output: the thread is encrypted, and its key was not given
}

func ExampleReseal() {
	ctx, database := context.Background(), checkpoint.NewMemory()
	finishedReview(ctx, must(checkpoint.Encrypt(database, oldKey)))

	store, err := checkpoint.Encrypt(database, newKey, oldKey)
	if err != nil {
		log.Fatal(err)
	}
	for thread, err := range checkpoint.Threads(ctx, store, checkpoint.Filter{}) {
		if err == nil {
			err = checkpoint.Reseal(ctx, store, thread.ID)
		}
		if err != nil {
			log.Fatal(err)
		}
	}

	_, err = checkpoint.Load(ctx, must(checkpoint.Encrypt(database, newKey)), "CLM-1")
	fmt.Println("without the old key:", err)
	// Output: without the old key: <nil>
}
