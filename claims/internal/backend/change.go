package backend

import (
	"context"
	"errors"
	"reflect"
	"slices"
)

var errStale = errors.New("the claim has changed since it was read")

// change applies a rule to a claim's record. If another writer gets in between
// the read and the write, the rule is applied again to what that writer left.
// So of two racing answers one wins, and the other is told why it lost.
func (b *Backend) change(ctx context.Context, id string, rule func(*Record) error) (Record, error) {
	for {
		before, err := b.read(ctx, id)
		if err != nil {
			return Record{}, err
		}
		after := before.Record
		after.Decisions = slices.Clone(after.Decisions)
		if err := rule(&after); err != nil {
			return before.Record, err
		}
		if reflect.DeepEqual(after, before.Record) {
			return after, nil
		}
		if after.Payment == before.Payment && reflect.DeepEqual(after.Decisions, before.Decisions) {
			err = save(ctx, b.tables.conn, before, after) // one statement needs no transaction
		} else {
			err = b.tables.transact(ctx, func(tx conn) error { return save(ctx, tx, before, after) })
		}
		if !errors.Is(err, errStale) {
			return after, err
		}
	}
}

// save begins with the conditional update, which guards the statements after it.
func save(ctx context.Context, tx conn, before stored, after Record) error {
	id := after.Claim.ID
	changed, err := tx.exec(ctx, `
		UPDATE superstep_claims.claims
		SET revision = revision + 1, status = $1, attempts = $2, failure = $3, calculation = $4
		WHERE claim_id = $5 AND revision = $6`,
		string(after.Status), after.Attempts, after.Failure, asJSON{after.Calculation}, id, before.revision)
	if err != nil {
		return err
	}
	if changed == 0 {
		return errStale
	}
	if d := after.Latest(); !reflect.DeepEqual(d, before.Latest()) {
		if err := saveDecision(ctx, tx, id, d); err != nil {
			return err
		}
	}
	if p := after.Payment; p != nil && before.Payment == nil {
		_, err = tx.exec(ctx, `INSERT INTO superstep_claims.payments (claim_id, amount, paid_at) VALUES ($1, $2, $3)`,
			id, int64(p.Amount), asTime{&p.PaidAt})
	}
	return err
}

// saveDecision adds a decision, or the hold or the review of one that is already there.
func saveDecision(ctx context.Context, tx conn, id string, d *Decision) (err error) {
	if r := d.Review; r != nil {
		_, err = tx.exec(ctx, `
			UPDATE superstep_claims.decisions SET reviewed_by = $1, reviewed_at = $2, note = $3
			WHERE claim_id = $4 AND number = $5`,
			r.By, asTime{&r.At}, r.Note, id, d.Number)
		return err
	}
	_, err = tx.exec(ctx, `
		INSERT INTO superstep_claims.decisions (claim_id, number, outcome, payout, section, reason, author,
			calculation, decided_at, manual_version, approval_limit, hold)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)
		ON CONFLICT (claim_id, number) DO UPDATE SET hold = excluded.hold`,
		id, d.Number, string(d.Outcome), int64(d.Payout), d.Section, d.Reason, d.Author,
		asJSON{d.Calculation}, asTime{&d.DecidedAt}, d.ManualVersion, int64(d.ApprovalLimit), d.Hold)
	return err
}
