// Package office is what a signed-in handler can do. The dashboard, the API and
// the copilot all act through it, as the handler in the context.
//
// Each action returns as soon as it is saved or under way. What takes longer goes
// on in the background, and is followed by reading the records.
package office

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/superstep-go/superstep/claims/internal/agent"
	"github.com/superstep-go/superstep/claims/internal/app/access"
	"github.com/superstep-go/superstep/claims/internal/backend"
	"github.com/superstep-go/superstep/claims/internal/claimgraph"
	"github.com/superstep-go/superstep/claims/internal/firm"
	"github.com/superstep-go/superstep/claims/internal/improver"
	"github.com/superstep-go/superstep/graph"
)

// Config is what an [Office] works with.
type Config struct {
	// Firm must have no OnWait, so that a second dispatch is refused and not queued.
	Firm *firm.Firm
	// MaxSpend is the dollars that one dispatch or evaluation may spend.
	MaxSpend float64
}

// An Office is safe for concurrent use.
type Office struct {
	Config
	improver *improver.Improver

	life       context.Context
	end        context.CancelFunc
	background sync.WaitGroup

	mu      sync.Mutex
	running map[Job]int
	trouble map[Job]string
}

// A Job is a kind of background work.
type Job string

// The jobs.
const (
	Dispatching Job = "dispatch"
	Evaluating  Job = "evaluation"
	Improving   Job = "round"
	delivering  Job = "delivery of a senior's answer"
)

// New opens the office, and carries on a round that was cut short.
func New(c Config) *Office {
	o := &Office{Config: c, running: map[Job]int{}, trouble: map[Job]string{}}
	// A round's next step is already saved, so it waits for its turn.
	patient := *c.Firm
	patient.OnWait = func(string) {}
	o.improver = improver.New(&patient)
	o.life, o.end = context.WithCancel(context.Background())
	o.start(Improving, o.improver.Work)
	return o
}

// Close stops the background work, all of which can be taken up again.
func (o *Office) Close() {
	o.mu.Lock()
	o.end()
	o.mu.Unlock()
	o.background.Wait()
}

func (o *Office) start(job Job, work func(context.Context) error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.life.Err() != nil {
		return
	}
	o.running[job]++
	delete(o.trouble, job)
	o.background.Go(func() {
		err := work(o.life)
		o.mu.Lock()
		defer o.mu.Unlock()
		o.running[job]--
		if err != nil && o.life.Err() == nil {
			o.trouble[job] = cause(err).Error()
			slog.Error("background work stopped", "job", job, "error", err)
		}
	})
}

// cause leaves out which graph, step and node an error came through.
func cause(err error) error {
	if located, ok := errors.AsType[*graph.Error](err); ok {
		return cause(located.Err)
	}
	return err
}

// begin starts work, and returns what that passes to begun, or else the error that kept it from beginning.
func begin[T any](o *Office, job Job, work func(ctx context.Context, begun func(T)) error) (none T, _ error) {
	started, failed := make(chan T, 1), make(chan error, 1)
	o.start(job, func(ctx context.Context) error {
		var underWay bool
		err := work(ctx, func(first T) { underWay = true; started <- first })
		if underWay {
			return err
		}
		failed <- err
		return nil
	})
	select {
	case first := <-started:
		return first, nil
	case err := <-failed:
		return none, err
	case <-o.life.Done():
		return none, backend.RefusalError("the server is stopping")
	}
}

// Progress says whether this process is doing a job, and why its last one stopped, if it failed.
func (o *Office) Progress(job Job) (running bool, trouble string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.running[job] > 0, o.trouble[job]
}

// Staff returns the version of the agent in force, and its models with a fresh budget.
func (o *Office) Staff(ctx context.Context) (agent.Version, firm.Team, error) {
	version, err := o.improver.InForce(ctx)
	if err != nil {
		return agent.Version{}, firm.Team{}, err
	}
	team, err := o.Firm.Models(version, o.MaxSpend)
	return version, team, err
}

// Runner returns the graph for live claims, under the version in force.
func (o *Office) Runner(ctx context.Context) (*claimgraph.Runner, error) {
	version, team, err := o.Staff(ctx)
	if err != nil {
		return nil, err
	}
	return o.Firm.Runner(version, team)
}

// SaveSettings puts settings in force, for a senior.
func (o *Office) SaveSettings(ctx context.Context, s backend.Settings) error {
	return o.Firm.Backend.SaveSettings(ctx, s, access.Handler(ctx).ID)
}
