package openai_test

import (
	"fmt"
	"log"

	"github.com/superstep-go/superstep/nodes/chat/openai"
)

func ExampleNew() {
	model, err := openai.New(openai.Config{BaseURL: "http://localhost:11434/v1", Model: "qwen3", Effort: "low"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(model)
	// Output: qwen3 at localhost:11434
}
