package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/serve/internal/untyped"
	"github.com/superstep-go/superstep/serve/worker/internal/sqldb"
)

// Errors that refuse a call. Test for them with errors.Is.
var (
	// ErrNotFound means that there is no such thread or run, or not for that owner.
	ErrNotFound = checkpoint.ErrNotFound
	// ErrExists means that the id of a new thread or run is taken.
	ErrExists = errors.New("the id is taken")
	// ErrBusy means that the thread has a run that has not ended.
	ErrBusy = graph.ErrBusy
	// ErrTooManyRuns means that the caller has [Request.MaxOpenRuns] runs that have not ended.
	ErrTooManyRuns = errors.New("the caller has too many runs that have not ended")
	// ErrInvalid means that a request makes no sense, and nothing was changed.
	ErrInvalid = errors.New("invalid request")
	// ErrStopped means that this worker has stopped. The run goes on in another.
	ErrStopped = errors.New("the worker has stopped")
	// ErrExpired means that a run's events are past [Config.Retention].
	ErrExpired = errors.New("the run's events are no longer kept")
)

// A Graph is a compiled graph of any state type. [GraphOf] makes one.
type Graph struct{ untyped untyped.Graph }

// GraphOf prepares g for [Config.Graphs].
func GraphOf[S any](g *graph.Graph[S]) Graph { return Graph{untyped.Of(g)} }

// Config says what a worker runs, and how. Only Graphs is required.
type Config struct {
	// Graphs share one checkpointer: the worker's store, or [checkpoint.Encrypt] of
	// it. A worker takes only the runs of graphs that it has.
	Graphs []Graph
	Crons  []Cron
	// Concurrency is the most runs at once in this process, by default 1,000.
	Concurrency int
	// GraphLimits limits the runs of graphs, by their names.
	GraphLimits map[string]Limit
	// KeyLimit returns the limit for the runs that have a [Request.Key], in all graphs
	// together. It is called often and from many goroutines, so it must not block.
	KeyLimit func(key string) Limit
	// LeaseTTL is how long a process that has stopped responding keeps its runs and their threads,
	// by default [checkpoint.DefaultLeaseTTL].
	LeaseTTL time.Duration
	// Poll is how often an idle worker looks for runs when it gets no notifications, as
	// behind a pooler. The default is 25 ms.
	Poll time.Duration
	// Retention is how long events and transient threads are kept after their run has ended, by
	// default an hour.
	Retention time.Duration
	// PruneAfter and DeleteAfter apply to the threads of Graphs that have finished and not
	// changed for so long. The first removes all checkpoints but the last, and the
	// second the whole thread. By default threads are kept.
	PruneAfter, DeleteAfter time.Duration
	// Logger gets failed runs and trouble with the database. The default is slog's.
	Logger *slog.Logger
	// MeterProvider gets the worker's metrics. The default is OpenTelemetry's global one.
	MeterProvider metric.MeterProvider
}

// A Worker stores runs and, once started, carries them out. One that is never
// started only stores and follows them. It is safe for concurrent use.
//
// Packages pgworker and sqliteworker make one.
type Worker struct {
	id      string
	config  Config
	db      sqldb.Database
	store   checkpoint.Store
	records Records
	graphs  map[string]hostedGraph
	// graphNames is sorted.
	graphNames []string
	crons      []schedule

	river      sqldb.Client
	notifier   notifier
	dispatcher dispatcher
	waker      waker
	saver      saver
	metrics    metrics
	// Calls of these that come at the same time share a transaction.
	admitRunning, admitPending sqldb.Call[*admission, bool]
	readThread                 sqldb.Call[string, Thread]
	isStored                   sqldb.Call[string, bool]
	endAttempt                 sqldb.Call[*ending, bool]
	readRun                    sqldb.Call[string, Run]
	// retrying is held by an admission that lost its turn to another, so that they do not all try again at once.
	retrying sync.Mutex

	// streams counts the followers that are getting events from runs in this process.
	streams atomic.Int64

	// Each alarm has one of the background loops run early.
	dispatchAlarm, promoteAlarm, cancelAlarm, wakeAlarm alarm
	// draining is closed when Stop is called, and stopped when it is done.
	draining, stopped chan struct{}
	stopOnce          sync.Once
	running, loops    sync.WaitGroup

	mu sync.Mutex
	// ctx is the parent of every run's context, and abandon ends it. Start sets them.
	ctx     context.Context
	abandon context.CancelFunc
	// used counts the slots that runs have, or that are reserved for runs.
	used int
	live map[string]*execution
	// backlog is set while more runs may be ready than there was room for, and closed after.
	backlog chan struct{}
}

// A hostedGraph is a graph, and which of its channels hold messages.
type hostedGraph struct {
	untyped.Graph
	chat map[string]bool
	// added holds those of the top-level graph that [Request.AddOnly] applies to.
	added []string
}

func init() { sqldb.Constructors.Worker, sqldb.Constructors.Records = newWorker, newRecords }

// newWorker closes db if it fails.
func newWorker(ctx context.Context, db sqldb.Database, config Config) (*Worker, error) {
	config.Concurrency = cmp.Or(config.Concurrency, 1000)
	config.LeaseTTL = cmp.Or(config.LeaseTTL, checkpoint.DefaultLeaseTTL)
	config.Poll = cmp.Or(config.Poll, 25*time.Millisecond)
	config.Retention = cmp.Or(config.Retention, time.Hour)
	config.Logger = cmp.Or(config.Logger, slog.Default())
	config.GraphLimits = maps.Clone(config.GraphLimits)
	if config.MeterProvider == nil {
		config.MeterProvider = otel.GetMeterProvider()
	}
	w := &Worker{
		id: uuid.NewString(), config: config, db: db, graphs: map[string]hostedGraph{}, live: map[string]*execution{},
		draining: make(chan struct{}), stopped: make(chan struct{}),
	}
	w.notifier.init(w)
	w.saver.w, w.saver.due = w, map[time.Duration][]*eventLog{}
	for _, a := range []*alarm{&w.dispatchAlarm, &w.promoteAlarm, &w.cancelAlarm, &w.wakeAlarm} {
		a.rung = make(chan struct{}, 1)
	}
	if err := w.prepare(ctx); err != nil {
		db.Close()
		return nil, fmt.Errorf("worker: %w", err)
	}
	return w, nil
}

func (w *Worker) prepare(ctx context.Context) (err error) {
	c := w.config
	if c.Concurrency < 0 || c.LeaseTTL < time.Millisecond || c.Poll < time.Millisecond || c.Retention < time.Millisecond {
		return errors.New("Config.Concurrency must be positive, and LeaseTTL, Poll and Retention at least 1 ms")
	}
	if c.PruneAfter < 0 || c.DeleteAfter < 0 {
		return errors.New("Config.PruneAfter and DeleteAfter cannot be negative")
	}
	if len(c.Graphs) == 0 {
		return errors.New("Config.Graphs is empty")
	}
	for i, given := range c.Graphs {
		g := given.untyped
		if g == nil {
			return fmt.Errorf("Config.Graphs[%d] was not made by GraphOf", i)
		} else if i == 0 {
			w.store = g.Checkpointer()
		}
		if err := w.host(ctx, g); err != nil {
			return fmt.Errorf("graph %q: %w", g.Name(), err)
		}
	}
	w.graphNames, w.records = slices.Sorted(maps.Keys(w.graphs)), Records{db: w.db, store: w.store}
	if err := w.checkGraphLimits(); err != nil {
		return err
	}
	if w.crons, err = w.parseCrons(c.Crons); err != nil {
		return err
	}
	width := w.db.Width()
	w.admitRunning = sqldb.Batched(width, w.admitAllRunning)
	w.admitPending = sqldb.Batched(max(width, 1), w.admitAllPending) // it uses Transact, which merges nothing
	w.endAttempt = sqldb.Batched(width, w.endAttempts)
	w.readRun, w.readThread = sqldb.Batched(width, w.readRuns), sqldb.Batched(width, w.readThreads)
	w.isStored = sqldb.Batched(width, w.areStored)
	if err := w.metrics.init(c.MeterProvider); err != nil {
		return err
	}
	if w.river, err = w.db.NewClient(w.riverConfig()); err != nil {
		return err
	}
	return w.upgradeMetadata(ctx)
}

func (w *Worker) host(ctx context.Context, g untyped.Graph) error {
	switch _, twice := w.graphs[g.Name()]; {
	case twice:
		return errors.New("another graph has that name")
	case g.Checkpointer() == nil:
		return graph.ErrNoCheckpointer
	case g.Checkpointer() != w.store:
		return errors.New("its checkpointer is not that of the other graphs")
	}
	topology := g.Topology()
	version, err := checkpoint.SaveTopology(ctx, w.store, topology)
	if err != nil {
		return err
	}
	if _, err = w.db.Store().Topology(ctx, version); errors.Is(err, checkpoint.ErrNotFound) {
		return errors.New("its checkpointer is not the worker's store")
	}
	w.graphs[g.Name()] = hostedGraph{g, untyped.ChatChannels(topology), addedChannels(topology)}
	return err
}

// Start has the worker take runs until [Worker.Stop]. Nodes see the values of ctx,
// but its end does not stop them. Call it at most once.
func (w *Worker) Start(ctx context.Context) error {
	if err := w.heartbeat(ctx); err != nil {
		return fmt.Errorf("worker: %w", err)
	}
	ctx = context.WithoutCancel(ctx)
	w.mu.Lock()
	if w.abandon != nil || closed(w.draining) {
		w.mu.Unlock()
		return errors.New("worker: it has already been started or stopped")
	}
	w.ctx, w.abandon = context.WithCancel(ctx)
	w.startLoops(w.ctx)
	w.mu.Unlock()
	w.notifier.listen()
	return w.river.Start(ctx)
}

// Stop takes no more runs, lets those under way finish their present step, and
// hands them back for any worker to go on with. If ctx ends first, their nodes are
// cancelled and will run again.
func (w *Worker) Stop(ctx context.Context) (err error) {
	w.stopOnce.Do(func() {
		w.mu.Lock()
		abandon := w.abandon
		close(w.draining)
		w.mu.Unlock()
		if abandon == nil {
			close(w.stopped)
			return
		}
		go func() {
			defer close(w.stopped)
			ctx := context.WithoutCancel(ctx)
			_ = w.river.Stop(ctx) // fails only if its context ends
			w.running.Wait()
			abandon()
			w.loops.Wait()
			w.report("signing off", w.signOff(ctx))
		}()
	})
	if closed(w.stopped) {
		return nil
	}
	select {
	case <-w.stopped:
		return nil
	case <-ctx.Done():
	}
	w.abandon()
	select {
	case <-w.stopped:
	case <-time.After(handBackTime): // the database does not answer; the lease will free the runs
	}
	return fmt.Errorf("worker: not all runs reached the end of their step: %w", ctx.Err())
}

// handBackTime is how long cancelled runs get to hand themselves back.
const handBackTime = 3 * time.Second

// Close stops the worker at once, if it is running, and closes its connections.
// The store stays open.
func (w *Worker) Close() {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	_ = w.Stop(ctx) // says only that there was no time to drain
	w.notifier.close()
	w.db.Close()
}

// report logs trouble that no caller is waiting to hear of.
func (w *Worker) report(doing string, err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		w.config.Logger.Error("worker: "+doing, "err", err)
	}
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
