package sqlite

import (
	"database/sql/driver"
	"encoding/binary"
	"math"

	"modernc.org/sqlite"
)

// The driver adds a function only to connections that it opens afterwards, and
// the caller's are open before [New] is called.
func init() { sqlite.MustRegisterDeterministicScalarFunction("superstep_dot", 2, dot) }

// blob encodes a vector, and nil as NULL.
func blob(vector []float32) any {
	if vector == nil {
		return nil
	}
	data := make([]byte, 0, 4*len(vector))
	for _, x := range vector {
		data = binary.LittleEndian.AppendUint32(data, math.Float32bits(x))
	}
	return data
}

func dot(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
	first := func(data []byte) float64 { return float64(math.Float32frombits(binary.LittleEndian.Uint32(data))) }
	a, _ := args[0].([]byte)
	b, _ := args[1].([]byte)
	var sum float64
	for ; len(a) >= 4 && len(b) >= 4; a, b = a[4:], b[4:] {
		sum += first(a) * first(b)
	}
	return sum, nil
}
