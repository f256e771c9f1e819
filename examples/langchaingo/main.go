// Langchaingo puts a langchaingo model and a langchaingo tool in an agent. The
// model is langchaingo's OpenAI client; any other llms.Model fits the same way.
package main

import (
	"cmp"
	"context"
	"flag"
	"log"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"

	"github.com/tmc/langchaingo/llms"
	lcopenai "github.com/tmc/langchaingo/llms/openai"

	"github.com/superstep-go/superstep/examples/internal/demo"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/nodes"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
	"github.com/superstep-go/superstep/nodes/chat/langchain"
)

// wordCount is a tool as langchaingo defines one.
type wordCount struct{}

func (wordCount) Name() string        { return "word_count" }
func (wordCount) Description() string { return "Counts the words in a text." }
func (wordCount) Call(_ context.Context, input string) (string, error) {
	return strconv.Itoa(len(strings.Fields(input))), nil
}

func build(name string, llm llms.Model) (*graph.Graph[chat.Conversation], error) {
	return nodes.Agent[chat.Conversation]{
		Name:  "counter",
		Model: langchain.Model(name, llm),
		Tools: []chat.Tool{langchain.Tool(wordCount{})},
	}.Compile()
}

func run(ctx context.Context, name string) error {
	url, key := os.Getenv("OPENAI_BASE_URL"), os.Getenv("OPENAI_API_KEY")
	if routerKey := os.Getenv("OPENROUTER_API_KEY"); url == "" && routerKey != "" {
		url, key = "https://openrouter.ai/api/v1", routerKey
	} else if url == "" {
		log.Print("model: an offline script (set OPENROUTER_API_KEY or OPENAI_BASE_URL for a real one)")
		server := httptest.NewServer(chattest.Handler(chattest.Script(
			chattest.Call("word_count", `{"input":"to be or not to be"}`),
			chattest.Say("Six."),
		)))
		defer server.Close()
		url = server.URL
	}
	// The client insists on a key, even for a service that needs none.
	llm, err := lcopenai.New(lcopenai.WithModel(name), lcopenai.WithBaseURL(url), lcopenai.WithToken(cmp.Or(key, "none")))
	if err != nil {
		return err
	}

	agent, err := build(name, llm)
	if err != nil {
		return err
	}
	result, err := agent.Invoke(ctx, func(s *chat.Conversation) {
		s.Messages.Append(chat.User("How many words are in: to be or not to be"))
	})
	if err != nil {
		return err
	}
	demo.Show(os.Stdout, result.State.Messages.Get()...)
	return nil
}

func main() {
	name := flag.String("model", demo.DefaultModel, "the model's name at the service")
	flag.Parse()
	log.SetFlags(0)
	if err := run(context.Background(), *name); err != nil {
		log.Fatal(err)
	}
}
