// Package cores spreads many small computations over the processor's cores.
package cores

import (
	"cmp"
	"runtime"
	"sync"
	"sync/atomic"
)

const (
	// minShare is how many calls repay a goroutine.
	minShare = 128
	// chunkSize is how many a goroutine takes at a time. One that starts late, or shares its
	// core with the garbage collector, thus leaves its work to the others.
	chunkSize = 32
)

// Each calls fn(0) to fn(n-1), at once if there are many, and returns the error of
// the lowest that fails. fn must not panic.
func Each(n int, fn func(i int) error) error {
	workers := min(runtime.GOMAXPROCS(0), n/minShare)
	if workers <= 1 {
		return inTurn(0, n, fn)
	}
	errs := make([]error, (n+chunkSize-1)/chunkSize)
	var taken atomic.Int64
	var left sync.WaitGroup
	left.Add(len(errs))
	work := func() {
		for c := int(taken.Add(1) - 1); c < len(errs); c = int(taken.Add(1) - 1) {
			errs[c] = inTurn(c*chunkSize, min((c+1)*chunkSize, n), fn)
			left.Done()
		}
	}
	for range workers - 1 {
		go work()
	}
	work()
	left.Wait()
	return cmp.Or(errs...)
}

func inTurn(from, to int, fn func(int) error) (err error) {
	for i := from; i < to && err == nil; i++ {
		err = fn(i)
	}
	return err
}
