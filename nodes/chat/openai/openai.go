// Package openai reaches any service that speaks OpenAI's Chat Completions
// protocol, such as OpenAI, OpenRouter, Ollama and vLLM, through the official SDK.
package openai

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/superstep-go/superstep/nodes/chat"
)

// The base URLs of well-known services.
const (
	OpenAI     = "https://api.openai.com/v1"
	OpenRouter = "https://openrouter.ai/api/v1"
)

// Config says which model to ask, and where.
type Config struct {
	// Model is the model's name at the service.
	Model string
	// BaseURL is the part of the address before /chat/completions.
	BaseURL string
	// APIKey is sent to BaseURL and nowhere else. A local service may need none.
	APIKey string

	// Effort is the reasoning effort, such as "low". Empty leaves it to the service.
	Effort string
	// MaxTokens limits a reply's length. Zero leaves it to the service.
	MaxTokens int
	// Timeout limits a whole call. Zero means ten minutes.
	Timeout time.Duration
	// Options set anything else, such as option.WithJSONSet("temperature", 0.2).
	Options []option.RequestOption
}

// A Model is a [chat.Model] behind an OpenAI-compatible service.
type Model struct {
	config Config
	host   string
	client sdk.Client
}

// New returns the model that config describes. It reads no environment variable.
func New(config Config) (*Model, error) {
	if config.Model == "" {
		return nil, errors.New("openai: no model is named")
	}
	base, err := url.Parse(config.BaseURL)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		// The URL is not quoted, as it may hold a password or be a misplaced key.
		return nil, errors.New("openai: the base URL must be an http or https address, such as " + OpenAI)
	}
	config.Timeout = cmp.Or(config.Timeout, 10*time.Minute)
	options := []option.RequestOption{
		option.WithBaseURL(config.BaseURL),
		option.WithAPIKey(config.APIKey),
		option.WithMaxRetries(0),
		option.WithJSONSet("stream", true),
	}
	// sdk.NewClient would send OpenAI's credentials from the environment to any service.
	client := sdk.Client{Options: append(options, config.Options...)}
	return &Model{config: config, host: base.Host, client: client}, nil
}

// ErrNoService is [FromEnv]'s error when the environment names no service.
var ErrNoService = errors.New("openai: neither OPENROUTER_API_KEY nor OPENAI_BASE_URL is set")

// FromEnv is [New] with the BaseURL and APIKey taken from the environment: from
// OPENAI_BASE_URL and OPENAI_API_KEY if the first is set, and otherwise from
// OPENROUTER_API_KEY, which is only ever sent to OpenRouter.
func FromEnv(config Config) (*Model, error) {
	env := func(name string) string { return strings.TrimSpace(os.Getenv(name)) }
	base, routerKey := strings.TrimRight(env("OPENAI_BASE_URL"), "/"), env("OPENROUTER_API_KEY")
	switch {
	case routerKey != "" && (base == "" || base == OpenRouter):
		config.BaseURL, config.APIKey = OpenRouter, routerKey
	case base != "":
		config.BaseURL, config.APIKey = base, env("OPENAI_API_KEY")
	default:
		return nil, ErrNoService
	}
	return New(config)
}

// Name returns the model's name at the service.
func (m *Model) Name() string { return m.config.Model }

// String names the model and its host, and keeps the key out of logs.
func (m *Model) String() string { return m.config.Model + " at " + m.host }

// Generate implements [chat.Model]. A rejection is a [*chat.StatusError].
func (m *Model) Generate(ctx context.Context, req chat.Request) (chat.Message, error) {
	timeout := &chat.StatusError{Status: http.StatusRequestTimeout, Message: fmt.Sprint("no whole reply within ", m.config.Timeout)}
	ctx, cancel := context.WithTimeoutCause(ctx, m.config.Timeout, timeout)
	defer cancel()

	reply, err := m.generate(ctx, req)
	if err == nil {
		return reply, nil
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	// Errors are stored with the thread, and some services quote the key they reject.
	if status, ok := errors.AsType[*chat.StatusError](err); ok && m.config.APIKey != "" {
		status.Message = strings.ReplaceAll(status.Message, m.config.APIKey, "[key]")
	}
	return reply, fmt.Errorf("model %s: %w", m, err)
}

func (m *Model) generate(ctx context.Context, req chat.Request) (chat.Message, error) {
	params, err := m.params(req)
	if err != nil {
		return chat.Message{}, &chat.StatusError{Status: http.StatusBadRequest, Message: err.Error()}
	}
	// The raw response is needed because the SDK's own stream takes an error in the
	// body of a 200 for an empty reply, and drops the fields that OpenAI lacks.
	var resp *http.Response
	err = m.client.Post(ctx, "chat/completions", params, &resp)
	if resp == nil {
		return chat.Message{}, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK || !strings.Contains(resp.Header.Get("Content-Type"), "event-stream") {
		return chat.Message{}, rejection(resp)
	}
	return read(resp, m.config.Model, req.Stream)
}
