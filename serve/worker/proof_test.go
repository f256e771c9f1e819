package worker_test

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/postgres"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/internal/pgtest"
	"github.com/superstep-go/superstep/internal/scratchpg"
	"github.com/superstep-go/superstep/reducers"
	"github.com/superstep-go/superstep/serve/internal/servetest"
	"github.com/superstep-go/superstep/serve/worker"
	"github.com/superstep-go/superstep/serve/worker/pgworker"
)

var (
	full = flag.Bool("full", false, "run the proofs at full size")
	seed = flag.Uint64("seed", 1, "the seed of the proofs' random choices")
)

func size(short, whole int) int {
	if *full {
		return whole
	}
	return short
}

type ledger struct {
	Log reducers.List[string] `json:"log"`
}

// ledgerConfig has three nodes in a row. The second adds a row to the table payments.
func ledgerConfig(store checkpoint.Store) worker.Config {
	b := graph.New[ledger]("ledger")
	previous := graph.Start
	for _, name := range []string{"check", "pay", "notify"} {
		b.AddNode(name, func(ctx context.Context, s *ledger) error {
			if s.Log.Append(name); name != "pay" {
				return nil
			}
			task, _ := graph.TaskOf(ctx)
			return postgres.OnCommit(ctx, func(ctx context.Context, tx pgx.Tx) error {
				_, err := tx.Exec(ctx, `INSERT INTO payments VALUES ($1)`, task.Thread)
				return err
			})
		})
		b.AddEdge(previous, name)
		previous = name
	}
	g, err := b.Compile(graph.WithCheckpointer(store))
	if err != nil {
		panic(err)
	}
	return worker.Config{Graphs: []worker.Graph{worker.GraphOf(g)}, Concurrency: 16, LeaseTTL: 2 * time.Second}
}

// childVariable turns the test binary into a worker on the database that it names.
const childVariable = "SUPERSTEP_TEST_WORKER"

// runChild works until it is killed, or its parent goes.
func runChild(url string) {
	ctx := context.Background()
	store, err := postgres.Open(ctx, url)
	if err != nil {
		log.Fatal(err)
	}
	w, err := pgworker.New(ctx, store, ledgerConfig(store))
	if err == nil {
		err = w.Start(ctx)
	}
	if err == nil {
		_, err = io.Copy(io.Discard, os.Stdin)
	}
	log.Fatal(err)
}

func spawn(t *testing.T, url string) (kill func()) {
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), childVariable+"="+url), t.Output()
	_, err := cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	kill = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	t.Cleanup(kill)
	return kill
}

// count runs a query for one number.
func count(t *testing.T, store checkpoint.Store, sql string) (n int) {
	t.Helper()
	require.NoError(t, store.(*postgres.Store).Pool().QueryRow(t.Context(), sql).Scan(&n))
	return n
}

func inParallel(t *testing.T, n int, do func(i int) error) {
	var group errgroup.Group
	group.SetLimit(64)
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	require.NoError(t, group.Wait())
}

func enqueueLedgers(t *testing.T, store checkpoint.Store, threads int) {
	_, err := store.(*postgres.Store).Pool().Exec(t.Context(), `CREATE TABLE payments (thread text)`)
	require.NoError(t, err)
	front := servetest.Worker(t, store, ledgerConfig(store))
	inParallel(t, threads, func(i int) error {
		_, err := front.Enqueue(t.Context(), worker.Request{Graph: "ledger", Thread: fmt.Sprint(i), Input: jsontext.Value(`{"log":["input"]}`)})
		return err
	})
}

const endedRuns = `SELECT count(*) FROM superstep.runs WHERE status NOT IN ('pending', 'running')`

// awaitRuns returns once so many runs have ended, and fails if none does for a minute.
func awaitRuns(t *testing.T, store checkpoint.Store, ended int) {
	last, progressed := -1, time.Now()
	for range time.Tick(time.Duration(size(10, 100)) * time.Millisecond) {
		n := count(t, store, endedRuns)
		if n >= ended {
			return
		} else if n > last {
			last, progressed = n, time.Now()
		}
		require.Less(t, time.Since(progressed), time.Minute, "stuck at %d runs of %d", n, ended)
	}
}

func assertEachRanOnce(t *testing.T, store checkpoint.Store, threads int) {
	assert.Equal(t, threads, count(t, store, `SELECT count(*) FROM superstep.runs WHERE status = 'succeeded'`))
	assert.Equal(t, threads, count(t, store, `SELECT count(*) FROM superstep.runs`))
	assert.Equal(t, threads, count(t, store, `SELECT count(*) FROM payments`))
	assert.Equal(t, threads, count(t, store, `SELECT count(DISTINCT thread) FROM payments`))
	inParallel(t, threads, func(i int) error {
		log, err := checkpoint.Load(t.Context(), store, fmt.Sprint(i))
		if err != nil {
			return err
		}
		values, err := log.Head.Values()
		assert.JSONEq(t, `["input","check","pay","notify"]`, string(values["log"]))
		assert.Equal(t, checkpoint.Done, log.Thread.Status)
		return err
	})
}

func TestKilledWorkersLoseAndDoubleNothing(t *testing.T) {
	t.Parallel()
	threads, kills := size(300, 10_000), size(5, 60)
	url := pgtest.Pooler(t, pgtest.URL(t))
	store := servetest.Postgres(t, url)
	enqueueLedgers(t, store, threads)

	began, random := time.Now(), rand.New(rand.NewPCG(*seed, 0))
	children := []func(){spawn(t, url), spawn(t, url), spawn(t, url)}
	for k := range kills {
		stretch := threads / (kills + 1)
		awaitRuns(t, store, k*stretch+1+random.IntN(stretch))
		victim := random.IntN(len(children))
		children[victim]()
		children[victim] = spawn(t, url)
	}
	awaitRuns(t, store, threads)
	t.Logf("%d threads, %d kills, %d runs taken over, in %v",
		threads, kills, count(t, store, `SELECT count(*) FROM superstep.runs WHERE attempt > 1`), time.Since(began).Round(time.Millisecond))
	assertEachRanOnce(t, store, threads)
}

func TestAWorkerOutlastsARestartOfPostgres(t *testing.T) {
	t.Parallel()
	const threads = 200
	server := pgtest.Server(t, scratchpg.Options{})
	store := servetest.Postgres(t, server.URL())
	enqueueLedgers(t, store, threads)
	servetest.Started(t, store, ledgerConfig(store))
	awaitRuns(t, store, threads/10)
	require.NoError(t, server.Restart(t.Context()))
	store = servetest.Postgres(t, server.URL())
	awaitRuns(t, store, threads)
	assertEachRanOnce(t, store, threads)
}

// idleCost starts a worker and leaves it alone for a while. It returns the heap and
// goroutines that the process then has, and the transactions and pages of
// tables and indexes that the worker used in a second.
func idleCost(t *testing.T, url string, graphs func(checkpoint.Store) []worker.Graph) (heap, goroutines, transactions, pages int) {
	// A connection reports what it used as it closes.
	use := func() (transactions, pages int) {
		conn, err := pgx.Connect(t.Context(), url)
		require.NoError(t, err)
		defer conn.Close(t.Context())
		for others := 1; others > 0; time.Sleep(20 * time.Millisecond) {
			require.NoError(t, conn.QueryRow(t.Context(), `SELECT numbackends - 1, xact_commit,
				(SELECT coalesce(sum(heap_blks_hit + heap_blks_read + idx_blks_hit + idx_blks_read), 0)::bigint FROM pg_statio_user_tables)
				FROM pg_stat_database WHERE datname = current_database()`).Scan(&others, &transactions, &pages))
		}
		return transactions, pages
	}
	transactionsBefore, pagesBefore := use()
	store, err := postgres.Open(t.Context(), url)
	require.NoError(t, err)
	w := servetest.Started(t, store, worker.Config{Graphs: graphs(store)})
	seconds := size(1, 30)
	time.Sleep(time.Duration(seconds) * time.Second) // the time is what is measured

	var memory runtime.MemStats
	runtime.GC()
	runtime.GC()
	runtime.ReadMemStats(&memory)
	goroutines = runtime.NumGoroutine()
	w.Close()
	store.Close()
	transactions, pages = use()
	return int(memory.HeapAlloc), goroutines, (transactions - transactionsBefore) / seconds, (pages - pagesBefore) / seconds
}

func TestPausedThreadsCostAnIdleWorkerNothing(t *testing.T) {
	threads := size(500, 100_000)
	graphs := func(store checkpoint.Store) []worker.Graph {
		b := graph.New[ledger]("waiting")
		b.AddNode("ask", func(ctx context.Context, _ *ledger) error {
			_, err := graph.Interrupt[bool](ctx, "approve?", graph.Deadline(24*time.Hour))
			return err
		})
		b.AddEdge(graph.Start, "ask")
		g, err := b.Compile(graph.WithCheckpointer(store))
		require.NoError(t, err)
		return []worker.Graph{worker.GraphOf(g)}
	}
	url := pgtest.URL(t)
	pause := func(threads int) {
		store, err := postgres.Open(t.Context(), url)
		require.NoError(t, err)
		defer store.Close()
		w, err := pgworker.New(t.Context(), store, worker.Config{Graphs: graphs(store), LeaseTTL: time.Minute})
		require.NoError(t, err)
		defer w.Close()
		require.NoError(t, w.Start(t.Context()))
		inParallel(t, threads, func(int) error {
			run, err := w.Enqueue(t.Context(), worker.Request{Graph: "waiting", Input: jsontext.Value(`{}`)})
			if err == nil {
				_, err = w.Wait(t.Context(), run)
			}
			return err
		})
		require.Equal(t, threads, count(t, store, `SELECT count(*) FROM superstep.threads WHERE status = 'interrupted'`))
		if threads > 0 {
			pgtest.Exec(t, url, `VACUUM ANALYZE`) // as autovacuum would, at a time of its choosing
		}
	}

	pause(0)
	heap, goroutines, transactions, pages := idleCost(t, url, graphs)
	t.Logf("no threads: %d KiB of heap, %d goroutines, %d transactions and %d pages a second", heap>>10, goroutines, transactions, pages)
	pause(threads)
	heapAfter, goroutinesAfter, transactionsAfter, pagesAfter := idleCost(t, url, graphs)
	t.Logf("%d threads: %d KiB of heap, %d goroutines, %d transactions and %d pages a second", threads, heapAfter>>10, goroutinesAfter, transactionsAfter, pagesAfter)

	assert.Less(t, heapAfter, heap+1<<20)
	assert.Less(t, goroutinesAfter, goroutines+20)
	// A scan of the threads would multiply the pages that a transaction reads.
	assert.Less(t, pagesAfter/transactionsAfter, 3*(pages/transactions+1))
	if *full {
		// The short form's one second is mostly start-up, so its rates say little.
		assert.Less(t, transactionsAfter, transactions+100)
		assert.Less(t, pagesAfter, pages+100)
	}
}
