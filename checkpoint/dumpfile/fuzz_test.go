package dumpfile_test

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/require"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/dumpfile"
)

// The input is a file's content. It gets the right checksum, so that the search reaches what lies behind that.
func FuzzAFileThatIsReadCanBeUsedAndWrittenAgain(f *testing.F) {
	exported, err := dumpfile.Export(f.Context(), admitted(f), "t")
	require.NoError(f, err)
	exported.Topology = nil
	seed, err := json.Marshal(exported)
	require.NoError(f, err)
	f.Add(seed)

	f.Fuzz(func(t *testing.T, content []byte) {
		_, _ = dumpfile.Read(bytes.NewReader(content))
		compact := jsontext.Value(content).Clone()
		_ = compact.Format()
		file, err := dumpfile.Read(bytes.NewReader(fmt.Appendf(nil,
			`{"kind":"superstep thread","version":1,"sha256":"%x","content":%s}`, sha256.Sum256(compact), []byte(compact))))
		if err != nil {
			return
		}
		var written bytes.Buffer
		require.NoError(t, file.Write(&written))
		_, err = dumpfile.Read(&written)
		require.NoError(t, err)

		store := checkpoint.NewMemory()
		if checkpoint.Import(t.Context(), store, "t", &file.Dump) == nil {
			_, err = checkpoint.Export(t.Context(), store, "t")
			require.NoError(t, err, "what was imported can be read")
		}
		_ = file.Redact("name")
	})
}
