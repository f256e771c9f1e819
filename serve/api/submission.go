package api

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/serve/worker"
)

// maxDelay limits after_seconds.
const maxDelay = 366 * 24 * time.Hour

// A submission is a run that has been checked and authorized, and not yet enqueued.
type submission struct {
	worker.Request
	target   *runTarget
	settings *settings
	notes    runNotes
	webhook  string
	// cancelOnDisconnect ties the run to the response that follows it.
	cancelOnDisconnect bool
}

// readSubmission checks the request's body as a request for a run.
func (c *call) readSubmission() (*submission, error) {
	var body runRequest
	if err := c.decode(&body); err != nil {
		return nil, err
	}
	if thread := c.PathValue("thread"); cmp.Or(body.Thread, thread) != thread {
		return nil, invalid("thread_id: belongs in the path, as in /threads/ID/runs")
	}
	body.StreamSubgraphs = body.StreamSubgraphs || slices.Contains(body.StreamMode, "lifecycle") || len(c.queryList("namespace")) > 0
	return c.newSubmission(c.PathValue("thread"), &body)
}

// newSubmission checks a request for a run on a thread, or on none if that is empty.
// Every way to start a run passes through it.
func (c *call) newSubmission(threadID string, b *runRequest) (*submission, error) {
	if b.Assistant == "" {
		return nil, invalid("assistant_id: is required")
	}
	a, named, err := c.settings(b.Assistant)
	if err != nil {
		return nil, err
	}
	s := &submission{settings: cmp.Or(b.settings, named), webhook: b.Webhook, Request: worker.Request{
		Graph: a.name, Thread: threadID, Caller: c.caller, MaxOpenRuns: c.limitOf(c.server.MaxRuns), Strategy: b.Strategy,
		PauseBefore: a.nodes(b.InterruptBefore), PauseAfter: a.nodes(b.InterruptAfter), Subgraphs: b.StreamSubgraphs,
	}}
	if err := cmp.Or(b.checkOthers(), b.checkDurability(a.graph.Durability()), s.readOptions(b), s.readConfig(b), s.readGoto(b)); err != nil {
		return nil, err
	}
	if s.webhook != "" {
		if err := c.server.checkWebhook(s.webhook); err != nil {
			return nil, err
		}
	}
	at, err := b.number()
	if err != nil {
		return nil, err
	}
	if threadID == "" && (at != noCheckpoint || given(b.Command.Resume)) {
		return nil, invalid("a run without a thread has no checkpoint to start from and no question to answer")
	}
	if s.target, err = c.findTarget(a, &s.Request); err != nil {
		return nil, err
	}
	if s.At, err = s.target.forkPoint(at); err != nil {
		return nil, err
	}
	if err := s.target.authorize(s.actions(b)); err != nil {
		return nil, err
	}
	s.Owner = s.target.Owner
	if err := s.checkAccess(b); err != nil {
		return nil, err
	} else if err := s.readWrites(b); err != nil {
		return nil, err
	}
	s.Metadata, err = s.notes.under(b.Metadata)
	return s, err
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

func (s *submission) readOptions(b *runRequest) error {
	if b.AfterSeconds < 0 || b.AfterSeconds > maxDelay.Seconds() {
		return invalid("after_seconds: must be between 0 and %.0f", maxDelay.Seconds())
	}
	s.Delay = time.Duration(b.AfterSeconds * float64(time.Second))
	var create, keep bool
	var modes []string
	var errs [4]error
	create, errs[0] = keyOf(map[bool]string{false: "reject", true: "create"}, "if_not_exists", b.IfNotExists)
	keep, errs[1] = keyOf(map[bool]string{false: "delete", true: "keep"}, "on_completion", b.OnCompletion)
	s.cancelOnDisconnect, errs[2] = keyOf(map[bool]string{false: "continue", true: "cancel"}, "on_disconnect", b.OnDisconnect)
	if modes, errs[3] = checkModes(b.StreamMode); modes == nil {
		modes = []string{"values"}
	}
	if s.Record = kindsFor(modes); slices.ContainsFunc(modes, func(mode string) bool { return !slices.Contains(plainModes, mode) }) {
		s.notes.Modes = modes
	}
	s.Transient, s.MustExist = s.Thread == "" && !keep, s.Thread != "" && !create
	return errors.Join(errs[:]...)
}

// readConfig takes what the request leaves out from its assistant's settings.
func (s *submission) readConfig(b *runRequest) (err error) {
	if s.settings.isNamed() {
		s.notes.Assistant = s.settings.ID
	}
	s.StepLimit = cmp.Or(b.Config.StepLimit, s.settings.Config.StepLimit)
	s.notes.Tags = slices.Concat(s.settings.Config.Tags, b.Config.Tags)
	if given(b.Config.Configurable) {
		s.Context = b.Config.Configurable
		if b.Configurable = new(position); json.Unmarshal(s.Context, b.Configurable) != nil {
			return invalid("config.configurable: must be an object, in which any checkpoint_id is a string")
		}
	}
	if given(b.Context) {
		if s.Context, err = overlay(s.Context, b.Context); err != nil {
			return err
		}
	}
	var metadata map[string]jsontext.Value
	if own := b.Config.Others["metadata"]; given(own) {
		if err := json.Unmarshal(own, &metadata); err != nil {
			return decodeError("config.metadata", err)
		}
		b.Metadata = merged(metadata, b.Metadata)
	}
	s.Context, err = s.settings.contextWith(s.Context)
	return err
}

// readGoto also removes the empty input that chat interfaces send with each command.
func (s *submission) readGoto(b *runRequest) (err error) {
	if s.Goto, s.Sends, err = b.Command.targets(); err != nil {
		return err
	} else if s.hasGoto() && given(b.Command.Resume) {
		return unsupported("command.goto together with command.resume")
	}
	if given(b.Command.Resume) || given(b.Command.Update) || s.hasGoto() {
		if given(b.Input) && json.Unmarshal(b.Input, new(struct{}), json.RejectUnknownMembers(true)) != nil {
			return invalid("command: cannot come with input")
		}
		b.Input = nil
	}
	return nil
}

func (s *submission) hasGoto() bool { return s.Goto != nil || s.Sends != nil }

// startsAfresh reports whether the run plans its own first step, as opposed to going
// on with the one that its thread has planned.
func (s *submission) startsAfresh(b *runRequest) bool { return given(b.Input) || s.hasGoto() }

// actions lists what the run does to its thread. The first decides its [Access].
func (s *submission) actions(b *runRequest) []Action {
	actions := []Action{ActionAnswer}
	if s.startsAfresh(b) || s.At != 0 {
		actions[0] = ActionRun
	}
	if given(b.Command.Update) {
		actions = append(actions, ActionUpdate)
	}
	if s.cancelsOthers() {
		actions = append(actions, ActionCancel)
	}
	return actions
}

func (s *submission) cancelsOthers() bool {
	return s.Strategy == worker.Interrupt || s.Strategy == worker.Rollback
}

func (s *submission) checkAccess(b *runRequest) error {
	a := s.target.assistant
	switch {
	case s.At != 0 && !a.Fork:
		return notGranted("starting from an earlier checkpoint", "Fork")
	case s.At == beginning && !s.startsAfresh(b):
		return invalid("input: is required, since nothing has run at that checkpoint")
	case given(b.Command.Update) && !a.Update:
		return notGranted("command.update: updating state", "Update")
	case s.hasGoto() && !a.Goto:
		return notGranted("command.goto: choosing the next node", "Goto")
	case given(b.Command.Resume) && !a.Resume:
		return notGranted("command.resume: answering a question", "Resume")
	case s.startsAfresh(b):
		return nil
	}
	if !given(b.Command.Update) && !given(b.Command.Resume) {
		if err := s.target.checkHasRun(); err != nil {
			return err
		}
	}
	if a.Resume {
		return nil
	}
	// Repeating a step is for Fork to allow. A step that has never run may stand behind a breakpoint.
	if repeats, err := s.target.hasRunFrom(s.At); err != nil || repeats {
		return err
	}
	return notGranted("continuing a thread with no input", "Resume")
}

// readWrites turns input, update and answers into the worker's. An answer is bound to
// the question that is open now, so that if it is sent twice it cannot meet the next.
func (s *submission) readWrites(b *runRequest) (err error) {
	a, state := s.target.assistant, s.target.stateReader(s.At)
	switch {
	case given(b.Input):
		s.Input, err = a.input("input", b.Input, state)
	case s.hasGoto():
		s.Input, err = a.input("command.update", b.Command.Update, state)
	default:
		s.Update, err = a.input("command.update", b.Command.Update, state)
	}
	if err != nil {
		return err
	}
	if s.startsAfresh(b) {
		s.AddOnly = !a.Update
		s.DiscardPending = s.hasGoto() || s.At != 0
		s.Supersede = !s.DiscardPending && (s.cancelsOthers() || a.isAllMessages(s.Input))
	}
	if given(b.Command.Resume) {
		head, err := s.target.head()
		if err != nil {
			return err
		}
		s.Answers, s.notes.Interrupts, err = a.answers(head, b.Command.Resume, cmp.Or(s.target.Owner, s.Caller) == s.Caller)
		if len(s.Answers) == len(s.notes.Interrupts) {
			s.notes.Interrupts = nil
		}
		return err
	}
	return nil
}

// isAllMessages reports whether input is a turn of a chat, which goes on from any new
// message. Other input must ask to drop unfinished tasks, or a request that is sent
// twice would withdraw an approval.
func (a *assistant) isAllMessages(input jsontext.Value) bool {
	var channels map[string]jsontext.Value
	_ = json.Unmarshal(input, &channels) // it is an object, or there is none
	return len(channels) > 0 && !slices.ContainsFunc(slices.Collect(maps.Keys(channels)), func(name string) bool { return !a.chat[name] })
}

// submit enqueues a run.
func (c *call) submit(s *submission) (run, error) {
	if err := s.target.createIfNeeded(&s.Request); err != nil {
		return run{}, err
	}
	var record worker.Run
	var err error
	if s.webhook != "" {
		record, err = c.enqueueWithWebhook(s)
	} else {
		record, err = c.server.Worker.Enqueue(c.Context(), s.Request)
	}
	switch {
	case errors.Is(err, worker.ErrBusy):
		return run{}, invalid("the thread has a run that has not ended; wait for it, or choose another multitask_strategy")
	case errors.Is(err, worker.ErrNotFound):
		return run{}, s.target.missing()
	case err != nil:
		return run{}, err
	}
	return run{record, s.target.assistant}, nil
}
