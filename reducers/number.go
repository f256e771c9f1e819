package reducers

import (
	"cmp"
	"errors"

	"github.com/superstep-go/superstep/graph"
)

// A Number is a type that [Sum] can add.
type Number interface {
	Integer | ~float32 | ~float64
}

// An Integer is any integer type.
type Integer interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64
}

// Sum adds up what is written to it. An overflow is an error.
type Sum[N Number] struct {
	channel graph.Reduced[N, N, add[N]]
}

// Get returns the total.
func (s *Sum[N]) Get() N { return s.channel.Get() }

// Add adds n.
func (s *Sum[N]) Add(n N) { s.channel.Write(n) }

// Overwrite replaces the total.
func (s *Sum[N]) Overwrite(n N) { s.channel.Overwrite(n) }

// MarshalJSON encodes the total.
func (s *Sum[N]) MarshalJSON() ([]byte, error) { return s.channel.MarshalJSON() }

type add[N Number] struct{}

func (add[N]) Reduce(total, n N) (N, error) {
	sum := total + n
	if n > 0 && sum < total || n < 0 && sum > total {
		return total, errors.New("the sum overflows")
	}
	return sum, nil
}

// Min keeps the least value written to it.
type Min[T cmp.Ordered] struct{ extreme[T, least[T]] }

// Max keeps the greatest value written to it.
type Max[T cmp.Ordered] struct{ extreme[T, greatest[T]] }

type extreme[T any, R graph.Reducer[*T, T]] struct {
	channel graph.Reduced[*T, T, R]
}

// Get returns the value, and whether any has been written.
func (e *extreme[T, R]) Get() (value T, ok bool) {
	if p := e.channel.Get(); p != nil {
		return *p, true
	}
	return value, false
}

// Offer keeps v if it is the first value, or is greater (in a Max) or less (in a Min) than the
// value so far.
func (e *extreme[T, R]) Offer(v T) { e.channel.Write(v) }

// Overwrite replaces the value.
func (e *extreme[T, R]) Overwrite(v T) { e.channel.Overwrite(&v) }

// MarshalJSON encodes the value, or null.
func (e *extreme[T, R]) MarshalJSON() ([]byte, error) { return e.channel.MarshalJSON() }

var (
	_ graph.Reducer[*int, int] = least[int]{}
	_ graph.Reducer[*int, int] = greatest[int]{}
)

type least[T cmp.Ordered] struct{}

func (least[T]) Reduce(best *T, v T) (*T, error) {
	if best == nil || v < *best {
		return &v, nil
	}
	return best, nil
}

type greatest[T cmp.Ordered] struct{}

func (greatest[T]) Reduce(best *T, v T) (*T, error) {
	if best == nil || v > *best {
		return &v, nil
	}
	return best, nil
}
