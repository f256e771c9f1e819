// Package cores spreads many small computations over the processor's cores.
package cores

import (
	"cmp"
	"runtime"
	"sync"
)

// minShare is how many calls repay a goroutine.
const minShare = 128

// Each calls fn(0) to fn(n-1), at once if there are many, and returns the error of
// the lowest that fails. fn must not panic.
func Each(n int, fn func(i int) error) error {
	shares := min(runtime.GOMAXPROCS(0), n/minShare)
	if shares <= 1 {
		return inTurn(0, n, fn)
	}
	errs := make([]error, shares)
	var others sync.WaitGroup
	for s := 1; s < shares; s++ {
		others.Go(func() { errs[s] = inTurn(s*n/shares, (s+1)*n/shares, fn) })
	}
	errs[0] = inTurn(0, n/shares, fn)
	others.Wait()
	return cmp.Or(errs...)
}

func inTurn(from, to int, fn func(int) error) (err error) {
	for i := from; i < to && err == nil; i++ {
		err = fn(i)
	}
	return err
}
