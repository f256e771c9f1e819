package backend

import (
	"context"
	"time"

	"github.com/superstep-go/superstep/claims/internal/dataset"
	"github.com/superstep-go/superstep/claims/internal/money"
)

// Settings are the figures that a senior handler may change.
type Settings struct {
	ApprovalLimit money.Cents         `json:"approval_limit"`
	Improvement   dataset.Improvement `json:"improvement"`
}

// A SettingsChange is one state of the settings. The first is the data's own, and has no author.
type SettingsChange struct {
	Settings
	Number int       `json:"number"`
	By     string    `json:"by,omitzero"`
	At     time.Time `json:"at"`
}

// Settings returns the settings in force.
func (b *Backend) Settings(ctx context.Context) (Settings, error) {
	latest, err := b.tables.latestSettings(ctx)
	return latest.Settings, err
}

// Company returns the company's figures, with the approval limit in force.
func (b *Backend) Company(ctx context.Context) (dataset.Company, error) {
	settings, err := b.Settings(ctx)
	company := b.rules.Company
	company.ApprovalLimit = settings.ApprovalLimit
	return company, err
}

// SettingsHistory returns every state of the settings, newest first.
func (b *Backend) SettingsHistory(ctx context.Context) ([]SettingsChange, error) {
	return b.tables.settings(ctx, "")
}

// SaveSettings puts settings in force, for a senior. Decisions on record keep
// the limit stamped on them, and an open round the settings that it began with.
func (b *Backend) SaveSettings(ctx context.Context, s Settings, handlerID string) error {
	if err := b.Senior(ctx, handlerID); err != nil {
		return err
	}
	if s.ApprovalLimit < 0 || s.ApprovalLimit > money.Max {
		return Refuse("the approval limit must be from $0.00 to %s", money.Max)
	}
	if err := s.Improvement.Check(); err != nil {
		return RefusalError(err.Error())
	}
	return b.tables.exclusively(ctx, func(tx conn) error {
		latest, err := tx.latestSettings(ctx)
		if err != nil || latest.Settings == s {
			return err
		}
		return tx.insert(ctx, "superstep_claims.settings", [][]any{{latest.Number + 1, asJSON{s}, handlerID, asTime{new(now())}}})
	})
}

func (c conn) latestSettings(ctx context.Context) (SettingsChange, error) {
	found, err := c.settings(ctx, "LIMIT 1")
	return only(found, err, "row in", "settings")
}

func (c conn) settings(ctx context.Context, limit string) ([]SettingsChange, error) {
	return query(ctx, c, func(s *SettingsChange) []any { return []any{&s.Number, asJSON{&s.Settings}, &s.By, asTime{&s.At}} },
		`SELECT number, settings, changed_by, changed_at FROM superstep_claims.settings ORDER BY number DESC `+limit)
}
