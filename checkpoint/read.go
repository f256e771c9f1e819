package checkpoint

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/superstep-go/superstep/internal/lease"
)

// Stat returns a thread's row.
func Stat(ctx context.Context, store Store, thread string) (Thread, error) {
	row, _, err := read(ctx, store, rowOnly(thread))
	return row, err
}

// Load reads as much of a thread as it takes to fold its head.
func Load(ctx context.Context, store Store, thread string) (*Log, error) {
	return load(ctx, store, Span{Thread: thread})
}

// Extend brings a log that ends at the thread's head up to row, given the entries
// that it lacks. For an empty log those begin at the row's Base. If they do not build
// on the log, Extend reports false and the log is of no further use. It is for the runtime.
func (l *Log) Extend(row Thread, entries []Entry) bool {
	from := row.Base
	if l.Head != nil {
		if from = l.Thread.Revision + 1; row.Incarnation != l.Thread.Incarnation || row.Base != l.Thread.Base {
			return false
		}
	}
	// A record may refer to a value in an older one. Loading afresh finds that value.
	records, err := decodeAll(entries)
	if err != nil || int64(len(entries)) != row.Revision-from+1 {
		return false
	}
	for i, r := range records {
		if r.Rewind || l.Append(r, len(entries[i].Body)) != nil {
			return false
		}
	}
	l.Thread = row
	return true
}

// ReadRecords returns a thread's row and the records of a span, which must begin at
// the first or at a top-level checkpoint.
func ReadRecords(ctx context.Context, store Store, span Span) (Thread, []*Record, error) {
	row, entries, err := read(ctx, store, span)
	if err != nil {
		return row, nil, err
	}
	records, err := decodeAll(entries)
	return row, records, err
}

// LoadAt reads as much of a thread as it takes to fold the top-level checkpoint
// id and to see the step that made it. That checkpoint is the Log's Head.
func LoadAt(ctx context.Context, store Store, thread string, id int64) (*Log, error) {
	base, err := baseOf(ctx, store, thread, id)
	if err != nil {
		return nil, err
	}
	l, err := load(ctx, store, Span{thread, base, id})
	if err == nil && (l.Head == nil || l.Head.ID != id) {
		return nil, errRewritten
	}
	return l, err
}

// LoadStep reads the step that follows the top-level checkpoint id, subgraphs
// and all, as far as record upTo.
func LoadStep(ctx context.Context, store Store, thread string, id, upTo int64) (*Log, error) {
	base, err := baseOf(ctx, store, thread, id)
	if err != nil {
		return nil, err
	}
	return load(ctx, store, Span{thread, base, upTo})
}

// History yields a thread's top-level checkpoints on all branches, newest first.
// It reads one stretch between snapshots at a time.
func History(ctx context.Context, store Store, thread string) iter.Seq2[*Checkpoint, error] {
	return history(ctx, store, thread, func() (*Log, error) { return Load(ctx, store, thread) })
}

// HistoryFrom is [History] from the top-level checkpoint id on.
func HistoryFrom(ctx context.Context, store Store, thread string, id int64) iter.Seq2[*Checkpoint, error] {
	return history(ctx, store, thread, func() (*Log, error) { return LoadAt(ctx, store, thread, id) })
}

func history(ctx context.Context, store Store, thread string, newest func() (*Log, error)) iter.Seq2[*Checkpoint, error] {
	return func(yield func(*Checkpoint, error) bool) {
		l, err := newest()
	stretches:
		for err == nil {
			for _, c := range slices.Backward(l.Checkpoints) {
				if c.prior < l.first {
					incarnation := l.Thread.Incarnation
					if l, err = load(ctx, store, Span{thread, c.prior, c.ID}); err == nil && l.Thread.Incarnation != incarnation {
						err = errRewritten
					}
					continue stretches
				}
				if !yield(c, nil) {
					return
				}
			}
			return
		}
		yield(nil, err)
	}
}

// Threads yields the threads that match, most recently created first, reading
// them a page at a time.
func Threads(ctx context.Context, store Store, filter Filter) iter.Seq2[Thread, error] {
	const pageSize = 500
	return func(yield func(Thread, error) bool) {
		if err := CheckMetadata(filter.Metadata); err != nil {
			yield(Thread{}, err)
			return
		}
		page := filter
		for seen := 0; ; {
			if page.Limit = pageSize; filter.Limit > 0 {
				page.Limit = min(pageSize, filter.Limit-seen)
			}
			var rows []Thread
			err := lease.Retry(ctx, func() (err error) {
				rows, err = store.List(ctx, page)
				return err
			})
			if err != nil {
				yield(Thread{}, err)
				return
			}
			for _, row := range rows {
				if !yield(row, nil) {
					return
				}
			}
			if seen += len(rows); len(rows) < page.Limit || seen == filter.Limit {
				return
			}
			page.Before = rows[len(rows)-1].Serial
		}
	}
}

var errRewritten = errors.New("records are missing: the thread was pruned or replaced while it was read, or it is damaged")

func read(ctx context.Context, store Store, span Span) (row Thread, entries []Entry, err error) {
	if err := CheckID("thread id", span.Thread); err != nil {
		return Thread{}, nil, err
	}
	err = lease.Retry(ctx, func() error {
		row, entries, err = store.Read(ctx, span)
		return err
	})
	return row, entries, err
}

func load(ctx context.Context, store Store, span Span) (*Log, error) {
	row, entries, err := read(ctx, store, span)
	if err != nil {
		return nil, err
	}
	if span.From == 0 {
		span.From = row.Base
	}
	if span.To == 0 {
		span.To = row.Revision
	}
	if row.Revision != 0 && (len(entries) == 0 || entries[0].Seq != span.From || entries[len(entries)-1].Seq != span.To) {
		return nil, errRewritten
	}
	records, err := decodeAll(entries)
	if err != nil {
		return nil, err
	}
	l, err := Fold(row, records)
	if err != nil {
		return nil, err
	}
	if l.Head == nil && row.Revision != 0 && span.From == row.Base && span.To == row.Revision {
		return nil, errRewritten
	}
	for _, e := range entries {
		l.size += len(e.Body)
	}
	return l, nil
}

// baseOf returns where to read from to see how checkpoint id was made.
func baseOf(ctx context.Context, store Store, thread string, id int64) (int64, error) {
	if id > 0 {
		_, entries, err := read(ctx, store, Span{thread, id, id})
		if err != nil {
			return 0, err
		}
		for _, e := range entries {
			r, err := decode(e)
			if err != nil {
				return 0, err
			}
			if r.Plan != nil && r.Base != 0 && !r.Rewind {
				return r.Base, nil
			}
		}
	}
	return 0, fmt.Errorf("checkpoint %d: %w", id, ErrNotFound)
}
