package dumpfile_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/checkpoint/dumpfile"
	"github.com/superstep-go/superstep/graph"
	"github.com/superstep-go/superstep/reducers"
)

type patient struct {
	Name   graph.Value[string]       `json:"name"`
	Visits reducers.Map[string, int] `json:"visits"`
	Ward   graph.Value[int64]        `json:"ward"`
}

type letter struct {
	To graph.Value[string] `json:"to"`
}

// name has all that an encoding could trip over.
const name = "Zoë <\"\\\r\n\x1b\u009b\u202e\u2028>"

// admitted returns a store whose thread "t" has the name in every place that a log has.
func admitted(t testing.TB) checkpoint.Store {
	in := graph.New[letter]("letter")
	in.AddNode("write", func(_ context.Context, s *letter) error { s.To.Set("Dear " + s.To.Get()); return nil })
	in.AddEdge(graph.Start, "write")
	write, err := in.Compile()
	require.NoError(t, err)

	const visit graph.Target[string] = "visit"
	b := graph.New[patient]("ward")
	b.AddNode("admit", func(ctx context.Context, s *patient) error {
		s.Ward.Set(1<<53 + 1)
		return visit.Send(ctx, s.Name.Get())
	}, graph.GoesTo("visit"))
	graph.AddWorker(b, visit, func(ctx context.Context, s *patient, who string) error {
		_, err := graph.Once(ctx, "look up", func(context.Context, string) (string, error) { return who, nil })
		_, errCall := write.Call(ctx, "letter", func(l *letter) { l.To.Set(who) })
		errBranch := graph.Parallel(ctx, s, graph.Branch[patient]{Key: "count", Once: true, Run: func(_ context.Context, s *patient) error {
			s.Visits.Put(who, 1)
			return nil
		}})
		_, errAsk := graph.Interrupt[string](ctx, who)
		return errors.Join(err, errCall, errBranch, errAsk)
	})
	b.AddNode("discharge", func(_ context.Context, s *patient) error { return errors.New(s.Name.Get()) })
	b.AddEdge(graph.Start, "admit")
	b.AddEdge("visit", "discharge")
	store := checkpoint.NewMemory()
	g, err := b.Compile(graph.WithCheckpointer(store))
	require.NoError(t, err)
	_, err = g.Thread("t").Invoke(t.Context(), func(s *patient) { s.Name.Set(name) })
	require.NoError(t, err)
	_, err = g.Thread("t").Resume(t.Context(), name)
	require.ErrorContains(t, err, name)
	return store
}

func export(t *testing.T, store checkpoint.Store) *dumpfile.File {
	f, err := dumpfile.Export(t.Context(), store, "t")
	require.NoError(t, err)
	f.Attachments = map[string]jsontext.Value{"chart": []byte(`{"of":"Zoë"}`)}
	return f
}

func text(t *testing.T, f *dumpfile.File) string {
	var b strings.Builder
	require.NoError(t, f.Write(&b))
	return b.String()
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	f := export(t, admitted(t))
	clean := text(t, f)
	assert.False(t, strings.ContainsAny(clean, "\r\x1b\u009b\u202e"))
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	require.NoError(t, err)
	for how, saved := range map[string]string{
		"as written":        clean,
		"CRLF and a mark":   "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":            utf16,
		"on one line":       strings.ReplaceAll(clean, "\n", ""),
		"with more escapes": strings.NewReplacer("ë", `\u00eb`, "<", `\u003c`).Replace(clean),
	} {
		read, err := dumpfile.Read(strings.NewReader(saved))
		require.NoError(t, err, how)
		assert.Equal(t, f.Records, read.Records, how)
		assert.Equal(t, clean, text(t, read), how)
	}
}

func TestAFileThatWasChangedIsRefused(t *testing.T) {
	f := export(t, admitted(t))
	clean := text(t, f)
	sorted := jsontext.Value(clean)
	require.NoError(t, sorted.Format(jsontext.ReorderRawObjects(true)))
	f.Records = f.Records[:len(f.Records)-1]
	for content, want := range map[string]string{
		clean[:len(clean)-3]: "it is cut short",
		clean + clean:        "the export is damaged",
		strings.Replace(clean, "9007199254740993", "9007199254740992", 1): "does not match its checksum",
		strings.Replace(clean, `"of": "Zoë"`, `"of": "Ann"`, 1):           "does not match its checksum",
		strings.Replace(clean, `"version": 1,`, `"version": 2,`, 1):       "upgrade it",
		string(sorted):   "the order of its keys",
		text(t, f):       "records are missing",
		"":               "not an exported thread",
		`{"claims": []}`: "not an exported thread",
	} {
		_, err := dumpfile.Read(strings.NewReader(content))
		assert.ErrorContains(t, err, want)
	}
}

func TestRedactionLeavesNoCopyOfAChannelOutsideTheOthers(t *testing.T) {
	for keep := range 4 { // 0 prunes nothing
		store := admitted(t)
		_, err := checkpoint.Prune(t.Context(), store, "t", checkpoint.Retention{Last: keep})
		require.NoError(t, err)
		f := export(t, store)
		require.ErrorContains(t, f.Redact("name", "Visits"), `no channel "Visits" to redact; the thread has name, visits, ward`)
		require.False(t, f.IsRedacted())
		require.NoError(t, f.Redact("name", "visits"))
		assert.NotContains(t, text(t, f), "Zoë")

		read, err := dumpfile.Read(strings.NewReader(text(t, f)))
		require.NoError(t, err)
		assert.True(t, read.IsRedacted())
		l, err := read.Log()
		require.NoError(t, err)
		values, err := l.Head.Values()
		require.NoError(t, err)
		assert.Equal(t, map[string]jsontext.Value{
			"name": []byte(`"[redacted]"`), "visits": []byte(`"[redacted]"`), "ward": []byte("9007199254740993"),
		}, values)
	}
}

func Example() {
	ctx, from, to := context.Background(), checkpoint.NewMemory(), checkpoint.NewMemory()
	if err := checkpoint.Create(ctx, from, "claim", "CLM-1", nil); err != nil {
		log.Fatal(err)
	}

	var file bytes.Buffer
	f, err := dumpfile.Export(ctx, from, "CLM-1")
	if err != nil {
		log.Fatal(err)
	}
	if err := f.Write(&file); err != nil {
		log.Fatal(err)
	}

	if f, err = dumpfile.Read(&file); err != nil {
		log.Fatal(err)
	}
	fmt.Println(f.Thread.ID, checkpoint.Import(ctx, to, f.Thread.ID, &f.Dump))
	// Output: CLM-1 <nil>
}
