package mcp_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/mcp"
)

const token = "t0ken-of-the-test"

// TestMain makes the test binary a stdio server when it is run as one.
func TestMain(m *testing.M) {
	switch os.Getenv("MCP_TEST_ROLE") {
	case "":
		goleak.VerifyTestMain(m)
	case "broken":
		log.Fatalf("\x1b[31mthe key %s has expired", os.Getenv("API_KEY"))
	default:
		server, err := mcp.NewServer("child",
			tool("pid", func(context.Context) (string, error) { return strconv.Itoa(os.Getpid()), nil }),
			tool("crash", func(context.Context) (string, error) { log.Fatal("out of memory"); return "", nil }),
			tool("launch", func(context.Context) (string, error) { return fmt.Sprint(os.Args[1:], os.Environ()), nil }))
		if err == nil {
			err = mcp.ServeStdio(context.Background(), server)
		}
		if err != nil {
			log.Fatal(err)
		}
	}
}

func child(t *testing.T, role string) mcp.Server {
	program, err := os.Executable()
	require.NoError(t, err)
	return mcp.Server{Command: program, Env: map[string]string{"MCP_TEST_ROLE": role, "API_KEY": token, "GORACE": "atexit_sleep_ms=0"}}
}

func tool[R any](name string, fn func(context.Context) (R, error)) chat.Tool {
	return chat.NewTool(name, "A tool of the test.", func(ctx context.Context, _ struct{}) (R, error) { return fn(ctx) })
}

func listen(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// withSessions is the SDK's own handler, which keeps sessions.
func withSessions(server *sdk.Server) http.Handler {
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil)
}

// A toolbox holds a client's tools by name.
type toolbox map[string]chat.Tool

func connect(t *testing.T, server mcp.Server) toolbox {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel() // the connection outlasts it
	client, err := mcp.Connect(ctx, mcp.Config{"test": server})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, client.Close()) })
	tools := toolbox{}
	for _, tool := range client.Tools() {
		tools[tool.Name] = tool
	}
	return tools
}

func (b toolbox) try(ctx context.Context, name, args string) (chat.Message, error) {
	return b[name].Call(ctx, chat.ToolCall{Name: name, Args: jsontext.Value(args)})
}

func (b toolbox) call(t *testing.T, name, args string) chat.Message {
	t.Helper()
	require.Contains(t, b, name)
	answer, err := b.try(t.Context(), name, args)
	require.NoError(t, err)
	return answer
}
