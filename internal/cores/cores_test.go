package cores_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/superstep-go/superstep/internal/cores"
)

func TestEachIndexIsCalledOnce(t *testing.T) {
	for _, n := range []int{0, 1, 255, 256, 1001} {
		calls := make([]int, n)
		assert.NoError(t, cores.Each(n, func(i int) error { calls[i]++; return nil }))
		assert.Equal(t, slices.Repeat([]int{1}, n), calls)
	}
}

func TestTheLowestFailureIsReported(t *testing.T) {
	assert.EqualError(t, cores.Each(1000, func(i int) error {
		if i < 499 {
			return nil
		}
		return fmt.Errorf("call %d", i)
	}), "call 499")
}
