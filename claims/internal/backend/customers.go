package backend

import (
	"context"

	"github.com/superstep-go/superstep/claims/internal/dataset"
)

// Customers lists the customers by id, with the contact details that only handlers may see.
func (b *Backend) Customers(ctx context.Context) ([]dataset.Customer, error) {
	return query(ctx, b.tables.conn, func(c *dataset.Customer) []any { return []any{asJSON{c}} },
		`SELECT customer FROM superstep_claims.customers ORDER BY customer_id`)
}
