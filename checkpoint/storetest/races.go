package storetest

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/superstep-go/superstep/checkpoint"
)

// race calls fn(0) to fn(n-1) at once, and returns their errors.
func race(n int, fn func(i int) error) []error {
	errs := make([]error, n)
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { errs[i] = fn(i) })
	}
	wg.Wait()
	return errs
}

// winner returns the one racer that succeeded.
func (k kit) winner(errs []error, refusal error) int {
	k.Helper()
	winner := slices.Index(errs, nil)
	k.NotEqual(-1, winner, "nobody won: %v", errs)
	for _, err := range slices.Delete(errs, winner, winner+1) {
		k.ErrorIs(err, refusal)
	}
	return winner
}

func oneClaimWins(k kit) {
	for round := range 30 { // for a new thread, then a released one, then an abandoned one
		claims := make([]checkpoint.Claim, 8)
		won := k.winner(race(len(claims), func(i int) error {
			claims[i] = claim(strconv.Itoa(round / 3))
			_, err := k.store.Acquire(k.Context(), claims[i])
			return err
		}), checkpoint.ErrBusy)
		c := k.acquire(claims[won])
		c.Release, c.TTL = round%3 == 0, expired
		k.append(c)
	}
}

func oneCommitWins(k kit) {
	c := k.acquire(claim("a"))
	var log []int64
	for range 20 {
		won := k.winner(race(8, func(i int) error {
			return k.store.Append(k.Context(), with(c, c.Revision+1+int64(i)))
		}), checkpoint.ErrLeaseLost)
		c.Revision += 1 + int64(won)
		log = append(log, c.Revision)
	}
	k.expectLog("a", log...)
}

func oneTakerWins(k kit) {
	c := k.acquire(claim("a"))
	for range 20 {
		c.Release = true
		k.append(c, c.Revision+1)
		takers := slices.Repeat([]checkpoint.Commit{*c}, 8)
		c = &takers[k.winner(race(len(takers), func(i int) error {
			takers[i].Lease, takers[i].Take, takers[i].Release = claim("a").Lease, true, false
			return k.store.Append(k.Context(), takers[i]) // with no entry, only the lease tells them apart
		}), checkpoint.ErrLeaseLost)]
		c.Take = false
	}
}

func oneCreatorWins(k kit) {
	const threads, each = 5, 6
	for round := range 5 {
		name := func(i int) string { return fmt.Sprint(round, "/", i%threads) }
		errs := race(threads*each, func(i int) error {
			return k.store.Append(k.Context(), with(creation(name(i/each)), int64(i%each+1)))
		})
		for i := range threads {
			k.expectLog(name(i), int64(k.winner(errs[i*each:(i+1)*each], checkpoint.ErrLeaseLost)+1))
		}
	}
}

// threadsAreIndependent mixes every kind of call and outcome, for a store that
// merges concurrent calls.
func threadsAreIndependent(k kit) {
	const threads = 40
	name := func(i int) string { return fmt.Sprintf(`{"%d", \}`, i) }
	wakeAt := func(i int) time.Time { return someTime.Add(time.Duration(i) * time.Hour) }

	k.NoError(errors.Join(race(threads, func(i int) error { return k.live(name(i), wakeAt(i)) })...))
	for i := range threads {
		row := k.row(name(i))
		k.Equal(
			[]any{name(i), name(i), int64(4), int64(3), checkpoint.Sleeping, wakeAt(i), map[string]string{"kept": name(i)}, false},
			[]any{row.Graph, row.Version, row.Revision, row.Base, row.Status, row.WakeAt.UTC(), row.Metadata, row.Leased})
		k.expectLog(name(i), 1, 2, 3, 4)
	}
}

// live takes a thread through two leases. It is safe outside the test's goroutine.
func (k kit) live(id string, wakeAt time.Time) error {
	var errs []error
	expect := func(what string, got, want error) {
		if !errors.Is(got, want) {
			errs = append(errs, fmt.Errorf("thread %s: %s: %s", id, what, fmt.Sprint("got ", got, ", want ", want)))
		}
	}
	acquire := func(c checkpoint.Claim, want error) checkpoint.Grant {
		grant, err := k.store.Acquire(k.Context(), c)
		expect("Acquire", err, want)
		return grant
	}
	first := claim(id)
	acquire(checkpoint.Claim{Lease: first.Lease}, checkpoint.ErrNotFound)
	first.Graph = id
	c := firstCommit(first, acquire(first, nil))
	c.Metadata, c.Requests, c.TTL = map[string]string{"kept": id, "removed": "1"}, []string{id, id}, expired
	expect("Append", k.store.Append(k.Context(), with(c, 1, 2)), nil)
	expect("stale Append", k.store.Append(k.Context(), with(c, 9)), checkpoint.ErrLeaseLost)
	expect("Renew", k.store.Renew(k.Context(), first.Lease), nil)
	expect("stranger's Renew", k.store.Renew(k.Context(), claim(id).Lease), checkpoint.ErrLeaseLost)
	acquire(claim(id), checkpoint.ErrBusy)
	c.Revision, c.Metadata, c.Requests = 2, nil, nil
	expect("Append", k.store.Append(k.Context(), with(c, 3)), nil)

	second := claim(id)
	second.Request = id
	grant := acquire(second, nil)
	if !grant.Repeated || grant.ID != id || grant.Incarnation != first.Token {
		errs = append(errs, fmt.Errorf("thread %s: wrong grant %+v", id, grant))
	}
	c.Revision = 3
	expect("fenced Append", k.store.Append(k.Context(), with(c, 9)), checkpoint.ErrLeaseLost)
	c = firstCommit(second, grant)
	expect("empty Append", k.store.Append(k.Context(), with(c)), nil)
	c.Base, c.Status, c.WakeAt, c.Version, c.Release = 3, checkpoint.Sleeping, wakeAt, id, true
	c.Metadata = map[string]string{"removed": ""}
	expect("last Append", k.store.Append(k.Context(), with(c, 4)), nil)
	expect("released Renew", k.store.Renew(k.Context(), c.Lease), checkpoint.ErrLeaseLost)
	return errors.Join(errs...)
}

func readIsAtomic(k kit) {
	c := k.acquire(claim("a"))
	c.Reset, c.Base = true, 1
	k.append(c, 1, 2)

	var writeErr error
	done := make(chan struct{})
	defer func() { <-done }()
	go func() {
		defer close(done)
		for ; c.Revision < 200 && writeErr == nil; c.Revision += 2 {
			c.Base = c.Revision + 1
			writeErr = k.store.Append(k.Context(), with(c, c.Base, c.Base+1))
		}
	}()
	for {
		row, log, err := k.store.Read(k.Context(), checkpoint.Span{Thread: "a"})
		k.NoError(err)
		k.Equal(entries("a", row.Base, row.Revision), log)
		select {
		case <-done:
			k.NoError(writeErr)
			return
		default:
		}
	}
}
