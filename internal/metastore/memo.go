package metastore

import (
	"fmt"
	"slices"
)

// Memo is a Querier on which Select and Column run each distinct query once, and then repeat its answer. It is for
// one report that asks the same things many times, and for one goroutine. The answers share the bytes of any BLOB.
type Memo struct {
	Querier
	answers map[memoKey]any
}

type memoKey struct{ query, args string }

// NewMemo returns a Memo that reads from q.
func NewMemo(q Querier) *Memo { return &Memo{q, map[memoKey]any{}} }

func remembered[T any](m *Memo, query string, args []any, run func() ([]T, error)) ([]T, error) {
	key := memoKey{query, fmt.Sprintf("%#v", args)}
	rows, known := m.answers[key].([]T)
	if !known {
		var err error
		if rows, err = run(); err != nil {
			return nil, err
		}
		m.answers[key] = rows
	}
	return slices.Clone(rows), nil
}
