package proof_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/postgres"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers"
)

// The world is what a payroll's nodes reach outside their thread: a witness of
// each run, and a bank that honours idempotency keys. The ledger lies in the
// store's database. No constraint stops a payment or an entry from being doubled.
const (
	worldTables = `
		CREATE TABLE runs (id bigint GENERATED ALWAYS AS IDENTITY, thread text, step int, task text);
		CREATE TABLE charges (key text PRIMARY KEY, thread text, task text, calls int DEFAULT 1)`
	ledgerTable = `CREATE TABLE ledger (thread text, task text)`
)

const rounds = 3

type payroll struct {
	Round graph.Value[int]
	// Done lists the finished tasks, and Runs says which run of each was stored.
	Done reducers.List[string]
	Runs reducers.Map[string, int64]
}

// newPayroll returns a graph that, in each round, plans and then in one step pays
// three people and writes a letter in a subgraph. began is told of each run.
func newPayroll(store checkpoint.Store, world *pgxpool.Pool, began func()) *graph.Graph[payroll] {
	witness := func(ctx context.Context, s *payroll, what string) (thread, task string, err error) {
		at, _ := graph.TaskOf(ctx)
		thread, task = at.Thread, fmt.Sprint(what, " ", s.Round.Get())
		step := 2 * s.Round.Get()
		if what == "plan" {
			step--
		}
		var run int64
		err = world.QueryRow(ctx, `INSERT INTO runs (thread, step, task) VALUES ($1, $2, $3) RETURNING id`, thread, step, task).Scan(&run)
		s.Done.Append(task)
		s.Runs.Put(task, run)
		began()
		return thread, task, err
	}
	plain := func(what string) graph.Node[payroll] {
		return func(ctx context.Context, s *payroll) error {
			_, _, err := witness(ctx, s, what)
			return err
		}
	}
	letter := graph.New[payroll]("letter")
	letter.AddNode("write", plain("write"))
	letter.AddNode("post", plain("post"))
	letter.AddEdge(graph.Start, "write")
	letter.AddEdge("write", "post")

	const pay graph.Target[string] = "pay"
	b := graph.New[payroll]("payroll")
	b.AddNode("plan", func(ctx context.Context, s *payroll) error {
		s.Round.Set(s.Round.Get() + 1)
		return errors.Join(plain("plan")(ctx, s), pay.Send(ctx, "ann", "bo", "cy"))
	})
	b.AddSubgraph("letter", must(letter.Compile()))
	graph.AddWorker(b, pay, func(ctx context.Context, s *payroll, who string) error {
		thread, task, err := witness(ctx, s, "pay "+who)
		if err != nil {
			return err
		}
		if _, err := graph.Once(ctx, "charge", func(ctx context.Context, key string) (bool, error) {
			_, err := world.Exec(ctx, `INSERT INTO charges VALUES ($1, $2, $3) ON CONFLICT (key) DO UPDATE SET calls = charges.calls + 1`, key, thread, task)
			return true, err
		}); err != nil {
			return err
		}
		return book(ctx, thread, task)
	})
	b.AddEdge(graph.Start, "plan")
	b.AddEdge("plan", "letter")
	b.AddConditionalEdges("letter", func(_ context.Context, s *payroll) (string, error) {
		if s.Round.Get() < rounds {
			return "plan", nil
		}
		return graph.End, nil
	}, "plan")
	return must(b.Compile(graph.WithCheckpointer(store)))
}

func book(ctx context.Context, thread, task string) error {
	return postgres.OnCommit(ctx, func(ctx context.Context, tx pgx.Tx) error {
		_, err := tx.Exec(ctx, `INSERT INTO ledger VALUES ($1, $2)`, thread, task)
		return err
	})
}

// runPayroll delivers a thread's one request until it is acknowledged. Each failure
// on the way must say that the store or the lease was lost, and is told to failed.
func runPayroll(ctx context.Context, thread *graph.Thread[payroll], failed func(), options ...graph.InvokeOption) error {
	for {
		_, err := thread.Invoke(ctx, nil, append(options, graph.WithRequestID("run"), graph.WaitIfBusy())...)
		if !errors.Is(err, checkpoint.ErrLeaseLost) && !errors.Is(err, checkpoint.ErrUnavailable) {
			return err
		}
		failed()
	}
}

func column[T any](t *testing.T, pool *pgxpool.Pool, query string, args ...any) []T {
	t.Helper()
	rows, _ := pool.Query(t.Context(), query, args...) // CollectRows returns the error
	values, err := pgx.CollectRows(rows, pgx.RowTo[T])
	require.NoError(t, err)
	return values
}

// audit checks that every payroll that the world has heard of ran to its end as
// if undisturbed.
func audit(t *testing.T, store *postgres.Store, world *pgxpool.Pool) {
	t.Helper()
	var tasks, payments []string
	for round := 1; round <= rounds; round++ {
		for _, what := range []string{"plan", "write", "post", "pay ann", "pay bo", "pay cy"} {
			tasks = append(tasks, fmt.Sprint(what, " ", round))
		}
		payments = append(payments, tasks[len(tasks)-3:]...)
	}
	execute(t, world, `CREATE INDEX ON runs (thread); CREATE INDEX ON charges (thread)`)
	execute(t, store.Pool(), `CREATE INDEX ON ledger (thread)`)

	g, threads := newPayroll(store, world, nil), column[string](t, world, `SELECT DISTINCT thread FROM runs`)
	require.NotEmpty(t, threads)
	for _, id := range threads {
		var steps []int
		var head *payroll
		for s, err := range g.Thread(id).History(t.Context()) {
			require.NoError(t, err)
			if steps = append(steps, s.Step); head == nil {
				head = s.State
			}
		}
		require.Equal(t, []int{6, 5, 4, 3, 2, 1, 0}, steps, id)
		require.Equal(t, tasks, head.Done.Get(), id)
		require.True(t, slices.IsSorted(column[int](t, world, `SELECT step FROM runs WHERE thread = $1 ORDER BY id`, id)),
			"%s lost a step: it ran again after the next had begun", id)
		require.Equal(t, column[map[string]int64](t, world, `SELECT jsonb_object_agg(task, id ORDER BY id) FROM runs WHERE thread = $1`, id)[0],
			head.Runs.Get(), "%s ran a task again after its result was stored", id)
		require.ElementsMatch(t, payments, column[string](t, world, `SELECT task FROM charges WHERE thread = $1`, id), id)
		require.ElementsMatch(t, payments, column[string](t, store.Pool(), `SELECT task FROM ledger WHERE thread = $1`, id), id)
	}
	runs, repeats := column[int](t, world, `SELECT count(*) FROM runs`)[0], column[int](t, world, `SELECT sum(calls - 1) FROM charges`)[0]
	t.Logf("%d threads, %d steps, %d payments; %d runs were cut short and %d charges were sent again with their key",
		len(threads), len(threads)*2*rounds, len(threads)*len(payments), runs-len(threads)*len(tasks), repeats)
}

func execute(t *testing.T, pool *pgxpool.Pool, statements string) {
	t.Helper()
	_, err := pool.Exec(t.Context(), statements, pgx.QueryExecModeSimpleProtocol)
	require.NoError(t, err)
}
