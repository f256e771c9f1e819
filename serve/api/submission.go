package api

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/serve/worker"
)

// A submission is the body of a request for a run.
type submission struct {
	position
	Assistant string         `json:"assistant_id"`
	Input     jsontext.Value `json:"input"`
	Command   struct {
		Resume jsontext.Value `json:"resume"`
		Update jsontext.Value `json:"update"`
		Goto   jsontext.Value `json:"goto"`
	} `json:"command"`
	Metadata map[string]jsontext.Value `json:"metadata"`
	Context  jsontext.Value            `json:"context"`
	Config   struct {
		Configurable jsontext.Value `json:"configurable"`
	} `json:"config"`
	InterruptBefore stringList      `json:"interrupt_before"`
	InterruptAfter  stringList      `json:"interrupt_after"`
	Strategy        worker.Strategy `json:"multitask_strategy"`
	IfNotExists     string          `json:"if_not_exists"`
	AfterSeconds    float64         `json:"after_seconds"`
	OnCompletion    string          `json:"on_completion"`
	OnDisconnect    string          `json:"on_disconnect"`
	StreamMode      stringList      `json:"stream_mode"`
	StreamSubgraphs bool            `json:"stream_subgraphs"`
	Webhook         string          `json:"webhook"`

	assistant *assistant
	request   worker.Request
	// tied runs are cancelled when their client goes.
	tied bool
}

// maxDelay limits after_seconds.
const maxDelay = 366 * 24 * time.Hour

// readSubmission checks a request for a run, and turns it into the worker's.
func (s *server) readSubmission(c *call) (*submission, error) {
	b := new(submission)
	switch err := c.decode(b); {
	case err != nil:
		return nil, err
	case b.Assistant == "":
		return nil, invalid("assistant_id: is required")
	case b.Webhook != "":
		return nil, unsupported("webhook")
	case b.AfterSeconds < 0 || b.AfterSeconds > maxDelay.Seconds():
		return nil, invalid("after_seconds: must be between 0 and %.0f", maxDelay.Seconds())
	}
	a, err := s.assistant(b.Assistant)
	if err != nil {
		return nil, err
	}
	b.assistant, b.request = a, worker.Request{
		Graph: a.name, Thread: c.PathValue("thread"), Owner: c.caller, Strategy: b.Strategy,
		Delay:       time.Duration(b.AfterSeconds * float64(time.Second)),
		PauseBefore: a.nodes(b.InterruptBefore), PauseAfter: a.nodes(b.InterruptAfter),
		Subgraphs: b.StreamSubgraphs,
	}
	if err := cmp.Or(b.readOptions(), b.readCommand()); err != nil {
		return nil, err
	}
	if at, err := b.number(); err != nil {
		return nil, err
	} else if at != 0 || given(b.Command.Resume) {
		if err := s.bindToHead(c, b); err != nil {
			return nil, err
		}
	} else if r := &b.request; r.Input == nil && r.Update == nil && r.Goto == nil {
		if err := s.checkHasRun(c, r); err != nil {
			return nil, err
		}
	}
	b.request.DiscardPending = b.supersedes()
	return b, nil
}

// supersedes reports whether the run may drop what its thread has left unfinished.
// A chat goes on from any new message. Other input must say so, or a request that
// is sent twice would withdraw an approval, or pay again under a new key.
func (b *submission) supersedes() bool {
	r := &b.request
	if r.Goto != nil || r.At != 0 || r.Strategy == worker.Interrupt || r.Strategy == worker.Rollback {
		return true
	}
	var input map[string]jsontext.Value
	_ = json.Unmarshal(r.Input, &input) // it is an object, or there is none
	for channel := range input {
		if !b.assistant.chat[channel] {
			return false
		}
	}
	return len(input) > 0
}

// nodes expands "*".
func (a *assistant) nodes(names []string) (all []string) {
	if !slices.Contains(names, "*") {
		return names
	}
	for _, n := range a.topology.Nodes {
		all = append(all, n.Name)
	}
	return all
}

func (b *submission) readOptions() error {
	r := &b.request
	var create, keep bool
	var errs [5]error
	create, errs[0] = keyOf(map[bool]string{false: "reject", true: "create"}, "if_not_exists", b.IfNotExists)
	keep, errs[1] = keyOf(map[bool]string{false: "delete", true: "keep"}, "on_completion", b.OnCompletion)
	b.tied, errs[2] = keyOf(map[bool]string{false: "continue", true: "cancel"}, "on_disconnect", b.OnDisconnect)
	if r.Record, errs[3] = eventKinds(b.StreamMode); r.Record == nil {
		r.Record = []worker.EventKind{worker.Values}
	}
	if r.Thread == "" {
		r.Transient = !keep
	} else {
		r.MustExist = !create || checkThreadID(r.Thread) != nil
	}
	if b.Metadata != nil {
		r.Metadata, errs[4] = marshal(b.Metadata)
	}
	if given(b.Config.Configurable) {
		r.Context = b.Config.Configurable
		if b.Configurable = new(position); json.Unmarshal(r.Context, b.Configurable) != nil {
			return invalid("config.configurable: must be an object, in which any checkpoint_id is a string")
		}
	}
	if given(b.Context) {
		r.Context = b.Context
	}
	return errors.Join(errs[:]...)
}

func (b *submission) readCommand() (err error) {
	a, r, command := b.assistant, &b.request, b.Command
	if given(command.Goto) && json.Unmarshal(command.Goto, (*stringList)(&r.Goto)) != nil {
		return unsupported("command.goto to anything but names of nodes")
	} else if len(r.Goto) == 0 {
		r.Goto = nil
	}
	if given(command.Resume) || given(command.Update) || r.Goto != nil {
		// Chat interfaces send an empty input with each command.
		if given(b.Input) && json.Unmarshal(b.Input, new(struct{}), json.RejectUnknownMembers(true)) != nil {
			return invalid("command: cannot come with input")
		}
		b.Input = nil
	}
	switch {
	case given(command.Update) && !a.Update:
		return forbidden("command.update: this assistant does not allow updating state")
	case r.Goto != nil && !a.Goto:
		return forbidden("command.goto: this assistant does not allow choosing the next node")
	case a.NoResume && !given(b.Input):
		return forbidden("this assistant does not let its callers resume a thread")
	case given(b.Input):
		r.Input, err = a.writes("input", b.Input)
	case r.Goto != nil:
		r.Input, err = a.writes("command.update", command.Update)
	default:
		r.Update, err = a.writes("command.update", command.Update)
	}
	return err
}

// bindToHead settles what a request's checkpoint and answer refer to, as the caller
// sees the thread now. So an answer that is sent twice cannot meet the next question.
func (s *server) bindToHead(c *call, b *submission) error {
	if b.request.Thread == "" {
		return invalid("a run without a thread has no checkpoint to start from and no question to answer")
	}
	t, err := s.threadOf(c, b.request.Thread)
	if err != nil {
		return err
	} else if t.assistant != nil && t.assistant != b.assistant {
		return refuse(http.StatusConflict, "the thread belongs to assistant %q", t.assistant.name)
	}
	head, err := t.head(c)
	if err == nil {
		b.request.At, err = t.forkPoint(c, b.position, head)
	}
	if err == nil && given(b.Command.Resume) {
		b.request.Answers, err = answers(head, b.Command.Resume)
	}
	return err
}

// checkHasRun refuses a request that would continue a thread that has nothing to continue from.
func (s *server) checkHasRun(c *call, r *worker.Request) error {
	needsInput := invalid("input: is required, since the thread has not run yet")
	if r.Thread == "" {
		return needsInput
	}
	t, err := s.threadOf(c, r.Thread)
	if errors.Is(err, worker.ErrNotFound) && !r.MustExist {
		return needsInput
	} else if err != nil || t.Standing == worker.Busy { // a run ahead of this one may bring the input
		return err
	}
	if head, err := t.head(c); err != nil || head != nil {
		return err
	}
	return needsInput
}
