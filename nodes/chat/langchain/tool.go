package langchain

import (
	"context"
	"regexp"

	"github.com/tmc/langchaingo/tools"

	"github.com/superstep-go/superstep/nodes/chat"
)

var notInName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// Tool returns tool as a [chat.Tool] with one argument, named input. Providers
// allow no spaces in a name, so "DuckDuckGo Search" becomes "DuckDuckGo_Search".
func Tool(tool tools.Tool) chat.Tool {
	type args struct {
		Input string `json:"input"`
	}
	name := notInName.ReplaceAllString(tool.Name(), "_")
	return chat.NewTool(name, tool.Description(), func(ctx context.Context, a args) (string, error) {
		return tool.Call(ctx, a.Input)
	})
}
