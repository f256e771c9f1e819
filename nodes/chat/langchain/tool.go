package langchain

import (
	"context"

	"github.com/tmc/langchaingo/tools"

	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/internal/toolname"
)

// Tool returns tool as a [chat.Tool] with one argument, named input. Providers
// allow no spaces in a name, so "DuckDuckGo Search" becomes "DuckDuckGo_Search".
func Tool(tool tools.Tool) chat.Tool {
	type args struct {
		Input string `json:"input"`
	}
	return chat.NewTool(toolname.Fit(tool.Name()), tool.Description(), func(ctx context.Context, a args) (string, error) {
		return tool.Call(ctx, a.Input)
	})
}
