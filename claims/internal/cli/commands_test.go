package cli

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/claims/internal/claimstest"
	"github.com/superstep-go/superstep/internal/pgtest"
	"github.com/superstep-go/superstep/nodes/chat"
	"github.com/superstep-go/superstep/nodes/chat/chattest"
)

// brief returns a copy of the brief data.
func brief(t *testing.T) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, claimstest.BriefFolder(t)))
	return dir
}

// dataWith is [brief] with one change to claims.json.
func dataWith(t *testing.T, old, replacement string) string {
	dir := brief(t)
	claims, err := os.ReadFile(filepath.Join(dir, "claims.json"))
	require.NoError(t, err)
	require.Contains(t, string(claims), old)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "claims.json"), []byte(strings.Replace(string(claims), old, replacement, 1)), 0o600))
	return dir
}

func assertEmpty(t *testing.T, dir string) {
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, files)
}

func TestTheDemoTellsTheWholeStoryAndLeavesNothing(t *testing.T) {
	t.Parallel()
	sh := newShell(t, "DATABASE_URL=mine.db", "OPENAI_BASE_URL=not a URL")
	rest := sh.run("demo")
	for _, want := range []string{
		"offline baseline", "approved at $420.00", "and paid", "approved at $1,250.00", "held for sign-off",
		"$1,250.00: refused", "$1,000.00: refused", "$250.00: refused",
		"signed off by HND-01, and $1,250.00 is paid", "has already been paid", "The one payment on record is $1,250.00",
		"paused, then signed off by HND-01", "The thread is done.",
	} {
		var found bool
		_, rest, found = strings.Cut(rest, want)
		require.True(t, found, want)
	}
	assertEmpty(t, sh.dir)
}

func TestWorkTakesEveryClaimToADecisionOrAHold(t *testing.T) {
	for name, flags := range map[string]func(*testing.T) []string{
		"built-in": func(*testing.T) []string { return nil },
		"course": func(t *testing.T) []string {
			dir, err := filepath.Abs(claimstest.CourseDir(t))
			require.NoError(t, err)
			return []string{"--data", dir}
		},
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, sh shell, _ string) {
				assert.Contains(t, sh.run(append([]string{"work"}, flags(t)...)...), "Deciding with the offline baseline")
				rows := sh.list()
				assert.Len(t, rows, 26)
				for _, r := range rows {
					want := row{r.ID, "decided", r.Decision, r.Payout, []float64{}}
					if r.Payout > 1000 {
						want.Status = "waiting_for_sign_off"
					} else if r.Decision == "approve" {
						want.Payments = []float64{r.Payout}
					}
					assert.Equal(t, want, r)
					assert.NotEmpty(t, r.Decision)
				}
				assert.Contains(t, sh.run("work"), "No claim needs work.")
			})
		})
	}
}

func TestAHeldClaimIsSentBackWorkedAgainAndSignedOff(t *testing.T) {
	onBoth(t, func(t *testing.T, sh shell, _ string) {
		assert.Contains(t, sh.run("history", large, "--data", brief(t)), "no thread yet")
		sh.fails("not waiting for a sign-off", "sign-off", large, "--as", "HND-01")
		sh.fails(`there is no claim "CLM-1"`, "work", large, "CLM-1")
		assert.Equal(t, row{large, "waiting", "", 0, []float64{}}, sh.list()[large])

		sh.run("work", " clm-5002 ")
		assert.Contains(t, sh.run("history", "clm-5002"), "paused at approval")
		sh.fails("not a senior handler", "sign-off", large, "--as", "HND-02")
		sh.run("send-back", "clm-5002", "--as", "hnd-01 ", "--note", "Check the \x1b[2J dates.")
		assert.Equal(t, row{large, "sent_back", "", 0, []float64{}}, sh.list()[large])

		sh.run("work", large)
		assert.Contains(t, sh.run("sign-off", large, "--as", "HND-01"), "$1,250.00 is paid")
		assert.Contains(t, sh.run("sign-off", large, "--as", "HND-01"), "nothing changed")
		assert.Equal(t, row{large, "decided", "approve", 1250, []float64{1250}}, sh.list()[large])
		assert.Regexp(t, large+` .* decided +approve +\$1,250.00 +\$1,250.00 +offline baseline`, sh.run("list"))

		for _, shown := range []string{sh.run("show", large), sh.run("history", large)} {
			assert.Regexp(t, `(?is)sent back by HND-01.*Check the .\[2J dates.*signed off by HND-01`, shown)
			assert.NotContains(t, shown, "\x1b")
		}
	})
}

func TestAHandlerSeesTheCalculationAndThenDecidesAReferredClaim(t *testing.T) {
	t.Parallel()
	const id = claimstest.Planted
	sh := newShell(t)
	sh.run("work", id, "--data", brief(t))
	quote, refusal, err := sh.try("decide", id, "approve", "--as", "HND-99", "--reason", "The receipts agree.")
	require.Error(t, err)
	assert.Contains(t, refusal, "HND-99")
	assert.Empty(t, quote, "an unknown handler is refused before any calculation")

	approve := []string{"decide", id, "approve", "--as", "HND-02", "--reason", "The receipts agree."}
	sh.fails("there is nothing to approve", append(approve, "--paid-by-others", "$9,000")...)
	approve = append(approve, "--line", "1:amount=$200")
	asked := sh.fails("nothing is recorded yet; to approve this, add --payout ", approve...)
	assert.Equal(t, "refer", sh.list()[id].Decision)

	payout := strings.TrimSpace(asked[strings.LastIndex(asked, " "):])
	assert.Contains(t, sh.run(append(approve, "--payout", payout)...), "approved at $"+payout+" by HND-02, and paid")
	sh.fails("not waiting for a handler's decision (paid)", "decide", id, "decline", "--as", "HND-02", "--reason", "No.")
}

func TestGraphNeedsNoDatabase(t *testing.T) {
	sh := newShell(t)
	assert.Regexp(t, `(?s)^flowchart.*"approval".*-->`, sh.run("graph"))
	assertEmpty(t, sh.dir)
}

func TestResetRemovesOnlyItsOwn(t *testing.T) {
	onBoth(t, func(t *testing.T, sh shell, where string) {
		ctx, other := t.Context(), dataWith(t, "Oslo", "Bergen")
		sh.run("work", small, large)
		store := claimstest.Open(t, where).Store
		require.NoError(t, checkpoint.Create(ctx, store, "homework", "CLM-5003", nil))
		require.NoError(t, checkpoint.Create(ctx, store, "claim", "another program's", nil))

		sh.fails(`run "claims reset --data `+other, "list", "--data", other)
		sh.fails("nothing was removed", "reset")
		assert.Equal(t, "decided", sh.list()[small].Status)

		sh.stdin = "Yes\r\n"
		sh.run("reset")
		left, err := store.List(ctx, checkpoint.Filter{})
		require.NoError(t, err)
		require.Len(t, left, 2)
		assert.ElementsMatch(t, []string{"CLM-5003", "another program's"}, []string{left[0].ID, left[1].ID})

		sh.run("list", "--data", other)
		assert.Contains(t, sh.run("show", small), "Bergen", "without --data, the seeded data serves")
		assert.Equal(t, row{small, "waiting", "", 0, []float64{}}, sh.list()[small])
	})
}

func TestTheCoursesOwnTablesAreLeftAlone(t *testing.T) {
	t.Parallel()
	url := pgtest.URL(t)
	pgtest.Exec(t, url, `CREATE SCHEMA undercover; CREATE TABLE undercover.claims AS SELECT 1 AS id; CREATE TABLE checkpoints AS SELECT 1 AS id`)
	sh := newShell(t, "DATABASE_URL="+url)
	sh.run("work", small, "--data", brief(t))
	sh.run("reset", "--yes")
	pgtest.Exec(t, url, `DO $$ BEGIN
		ASSERT (SELECT count(*) FROM undercover.claims, checkpoints) = 1;
		ASSERT (SELECT count(*) FROM pg_tables WHERE schemaname IN ('public', 'undercover')) = 2;
		ASSERT (SELECT count(*) FROM superstep_claims.payments) = 0;
	END $$`)
}

func TestARefusedCommandMakesNoFileOrTable(t *testing.T) {
	onBoth(t, func(t *testing.T, sh shell, where string) {
		data := brief(t)
		policies := filepath.Join(data, "misspelt.cedar")
		require.NoError(t, os.WriteFile(policies, []byte(`forbid (principal, action == Action::"pay", resource);`), 0o600))
		for _, c := range []struct{ line, want string }{
			{"show CLM-1", `there is no claim "CLM-1" in ` + data},
			{"work CLM-1", `there is no claim "CLM-1" in ` + data},
			{"dispatch --flaky CLM-1", "--flaky: there is no claim"},
			{"sign-off CLM-5002 --as HND-01", "nothing has been done in this database yet"},
			{"compare", "nothing has been done in this database yet"},
			{"eval --set harder", "this data has no harder set"},
			{"improve --as HND-02", "not a senior handler"},
			{"improve history 1", "there is no round 1"},
			{"serve --addr 127.0.0.1:0 --think=-1s", "--think cannot be negative"},
			{"serve --addr 127.0.0.1:0 --gateway-log log --policies " + policies, `names Action::"pay"`},
		} {
			sh.fails(c.want, append(strings.Fields(c.line), "--data", data)...)
		}
		assert.Contains(t, sh.run("reset"), "holds nothing")

		assertEmpty(t, sh.dir)
		if strings.HasPrefix(where, "postgres") {
			pgtest.Exec(t, where, `DO $$ BEGIN ASSERT NOT EXISTS (SELECT FROM pg_namespace WHERE nspname LIKE 'superstep%'); END $$`)
		} else {
			assertEmpty(t, filepath.Dir(where))
		}
	})
}

func TestBadInputGivesOneLineAndMakesNoDatabase(t *testing.T) {
	t.Parallel()
	broken := dataWith(t, `"amount": 265`, `"amount": "lots"`)
	for want, args := range map[string][]string{
		filepath.Join(broken, "claims.json") + `: [0].items[0].amount: "lots" is not dollars`: {"work", "--data", broken},
		"--data: nowhere is not a folder":          {"list", "--data", "nowhere"},
		"unknown flag --fast":                      {"work", "--fast"},
		"--as":                                     {"sign-off", large},
		"--db: want the path of a SQLite file":     {"list", "--db", "mysql://me:secret@/claims"},
		"--db: postgres: the database URL is":      {"list", "--db", "postgres://me:secret@:port/claims"},
		"no such file or directory":                {"list", "--db", "nowhere/claims.db"},
		"need OPENROUTER_API_KEY":                  {"work", "--model", "llama"},
		`takes none or low or medium, not "turbo"`: {"work", "--effort", "turbo"},
		"--max-spend must be above 0":              {"work", "--max-spend", "0"},
	} {
		sh := newShell(t)
		stderr := sh.fails(want, args...)
		assert.Equal(t, 1, strings.Count(stderr, "\n"), stderr)
		assert.NotContains(t, stderr, "secret")
		assertEmpty(t, sh.dir)
	}
}

func TestTheDatabaseIsChosenByFlagThenVariableThenDotEnv(t *testing.T) {
	t.Parallel()
	sh, list := newShell(t), []string{"list", "--data", brief(t)}
	assert.Contains(t, sh.run(list...), "Database: SQLite file undercover.db,")
	sh.write(".env", "DATABASE_URL=file.db")
	assert.Contains(t, sh.run(list...), "Database: SQLite file file.db,")
	assert.Contains(t, sh.with("DATABASE_URL=variable.db").run(list...), "Database: SQLite file variable.db,")
	assert.Contains(t, sh.with("DATABASE_URL=variable.db").run(append(list, "--db", "flag.db")...), "Database: SQLite file flag.db,")
}

func TestAKeyWithoutItsAddressIsNotPassedOverInSilence(t *testing.T) {
	t.Parallel()
	assert.Contains(t, newShell(t, "OPENAI_API_KEY=local-key").run("work", small, "--data", brief(t)), "OPENAI_API_KEY needs OPENAI_BASE_URL")
}

func TestARealModelDecidesWithinItsBudgetAndGetsOnlyItsOwnKey(t *testing.T) {
	t.Parallel()
	handler := chattest.Handler(service(func(context.Context, chat.Request) error { return nil }))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer local-key", r.Header.Get("Authorization"))
		handler.ServeHTTP(w, r)
	}))
	defer server.Close()
	sh := newShell(t, "OPENAI_BASE_URL="+server.URL, "OPENAI_API_KEY=local-key", "OPENROUTER_API_KEY=other-key")
	model := claimstest.Data(t).Models[0].Name

	said := sh.run("work", small, "--data", brief(t))
	assert.Contains(t, said, "Deciding with "+model+" at 127.0.0.1")
	assert.Contains(t, said, "approved at $420.00 by "+model+", and paid")
	assert.Contains(t, said, "The model cost $0.0024.") // four replies at $0.0006

	sh.fails("--max-spend is reached", "work", "--max-spend", "0.001")
	assert.Equal(t, "in_progress", sh.list()[large].Status)
	assert.Contains(t, sh.run("work", large, "--offline"), "by offline baseline, and held")
}
