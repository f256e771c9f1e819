package worker

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/superstep-go/superstep/checkpoint"
	"github.com/superstep-go/superstep/serve/worker/internal/sqldb"
)

// SetMetadata merges metadata into a thread's.
func (w *Worker) SetMetadata(ctx context.Context, id string, metadata map[string]jsontext.Value) error {
	values, err := canonical(metadata)
	if err != nil {
		return err
	}
	return w.db.Transact(ctx, func(tx sqldb.Tx) error {
		var found []string
		err := tx.Run(ctx, query(collect(&found), `UPDATE superstep.served_threads SET updated = {now} WHERE id = $1 RETURNING id`, id))
		if err == nil && len(found) == 0 {
			err = fmt.Errorf("thread %q: %w", id, ErrNotFound)
		}
		if err != nil {
			return err
		}
		return putMetadata(ctx, tx, id, values)
	})
}

// maxMetadataKeys limits the metadata of one call.
const maxMetadataKeys = 256

// canonical gives each value the one spelling under which it is stored and sought.
func canonical(metadata map[string]jsontext.Value) (map[string]string, error) {
	if len(metadata) > maxMetadataKeys {
		return nil, fmt.Errorf("%w: the metadata is %w of %d keys", ErrInvalid, checkpoint.ErrTooLarge, maxMetadataKeys)
	}
	values := make(map[string]string, len(metadata))
	for name, value := range metadata {
		value = value.Clone()
		if err := value.Canonicalize(jsontext.CanonicalizeRawInts(false)); err != nil {
			return nil, fmt.Errorf("%w: metadata %q: %w", ErrInvalid, name, err)
		}
		values[name] = string(value)
	}
	if err := checkpoint.CheckMetadata(values); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return values, nil
}

func putMetadata(ctx context.Context, tx sqldb.Tx, thread string, metadata map[string]string) error {
	if len(metadata) == 0 {
		return nil
	}
	row := func(name string) []any { return []any{thread, name, metadata[name]} }
	return tx.Run(ctx, over(slices.Sorted(maps.Keys(metadata)), row, statement(`
		WITH pair (thread, name, value) AS ({rows})
		INSERT INTO superstep.served_metadata (thread, name, value, owner, created)
		SELECT thread, name, value, owner, created FROM pair JOIN superstep.served_threads ON id = thread WHERE true
		ON CONFLICT (thread, name) DO UPDATE SET value = excluded.value`)))
}
