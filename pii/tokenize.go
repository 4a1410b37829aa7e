package pii

import (
	"context"
	"slices"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/pii/internal/lookup"
	"github.com/govd/govd/pii/internal/segment"
	"github.com/govd/govd/pii/internal/token"
)

const (
	maxValueLength = 64 << 10
	// maxDraws bounds the search for a token that is still free.
	maxDraws = 64
)

// Tokenize is a Func that gives each value its one token. New entries are
// durable before it returns, so no table can hold a token that the vault lacks.
func (v *Vault) Tokenize(ctx context.Context, values []string, valid []bool) error {
	var missing []int
	var searched int
	err := v.read(ctx, smallVault, func(r *lookup.Reader) {
		missing, searched = r.Resolve(&r.ByValue, values, valid), r.Segments()
	}, &v.mirror.ByValue)
	if err != nil || missing == nil {
		return err
	}
	fresh := make([]string, len(missing))
	for n, i := range missing {
		if fresh[n] = values[i]; len(values[i]) > maxValueLength {
			return fault.New(fault.LimitExceeded, "a vault takes values of at most %d KiB", maxValueLength>>10)
		}
	}
	if err := v.db.Update(ctx, func(tx *metastore.Tx) error { return v.insert(ctx, tx, fresh, searched) }); err != nil {
		return err
	}
	for n, i := range missing {
		values[i] = fresh[n]
	}
	return nil
}

// insert replaces values by their tokens, and stores the new entries. The first searched segments lack the values.
// It looks them up in the others, since another writer may have added them before the transaction began.
func (v *Vault) insert(ctx context.Context, tx *metastore.Tx, values []string, searched int) error {
	m := v.mirror
	indexes := []*lookup.Index{&m.ByValue}
	if !token.Unique(v.Format) {
		indexes = append(indexes, &m.ByToken)
	}
	var blocks []*segment.Builder
	var first, added int
	var refusal error
	err := v.read(ctx, smallVault, func(r *lookup.Reader) {
		first, r.From = r.Segments(), searched
		missing := r.Resolve(&r.ByValue, values, slices.Repeat([]bool{true}, len(values)))
		r.From = 0
		blocks, added, refusal = v.assign(r, values, missing)
	}, indexes...)
	switch {
	case err != nil:
		return err
	case refusal != nil || added == 0:
		return refusal
	}
	key, err := v.key(ctx, tx)
	if err != nil {
		return err
	}
	revision, err := v.advance(ctx, tx, int64(added))
	for n, block := range blocks {
		if err == nil {
			_, err = tx.Exec(ctx, "INSERT INTO vault_segments VALUES (?, ?, ?, ?)", v.id, first+n, revision,
				key.Seal(block.Bytes(), label(first+n)))
		}
	}
	return err
}

// assign draws tokens for the values at some positions.
func (v *Vault) assign(r *lookup.Reader, values []string, positions []int) (blocks []*segment.Builder, added int, err error) {
	source, size := token.NewSource(), r.Size()
	assigned, drawn := make(map[string]string, len(positions)), map[uint64]bool{}
	// Erasure ignores case and punctuation, so a new token must differ by more than those from every other token,
	// and from every value.
	taken := func(candidate string) bool {
		if token.Unique(v.Format) {
			return false
		}
		h := r.ByToken.Hash(candidate)
		defer func() { drawn[h] = true }()
		_, isToken := r.Probe(&r.ByToken, h, func(t, _ string) bool { return r.ByToken.Hash(t) == h })
		_, isValue := r.Probe(&r.ByValue, h, func(_, value string) bool { return r.ByValue.Hash(value) == h })
		return drawn[h] || isToken || isValue
	}
	for _, i := range positions {
		value := values[i]
		t, known := assigned[value]
		for draws := 0; !known && (draws == 0 || t == value || taken(t)); draws++ {
			if draws == maxDraws {
				return nil, 0, fault.New(fault.LimitExceeded, "the vault has run out of tokens of a value's shape")
			}
			if t, err = source.Draw(v.Format, value); err != nil {
				return nil, 0, err
			}
		}
		if values[i] = t; !known {
			if size += lookup.SizeOf(t, value); size > lookup.MaxBytes {
				return nil, 0, fault.New(fault.LimitExceeded, "the vault is full: its entries take 32 GiB")
			}
			if len(blocks) == 0 || blocks[len(blocks)-1].Full() {
				blocks = append(blocks, &segment.Builder{})
			}
			assigned[value] = t
			blocks[len(blocks)-1].Add(t, value)
		}
	}
	return blocks, len(assigned), nil
}
