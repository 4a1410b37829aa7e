package drain

import (
	"context"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/govd/govd/audit/internal/table"
	"github.com/govd/govd/audit/internal/tree"
	"github.com/govd/govd/internal/fault"
)

// Hashes reads the nodes of a tree of the given size, for proofs.
func (d Drainer) Hashes(ctx context.Context, size int64) tlog.HashReader {
	return d.hashes(ctx, size, map[int64][]tlog.Hash{})
}

// HashesAround is Hashes for the proofs of the events from seq first through last. It reads their part of the table
// in one pass.
func (d Drainer) HashesAround(ctx context.Context, size, first, last int64) (tlog.HashReader, error) {
	const block = 1 << storedLevel
	start, end := (first-1)/block*block, min((last+block-1)/block*block, size)
	leaves, err := d.leaves(ctx, start+1, end)
	blocks := map[int64][]tlog.Hash{}
	for some := range slices.Chunk(leaves, block) {
		blocks[start] = some
		start += block
	}
	return d.hashes(ctx, size, blocks), err
}

// hashes works out each node once. blocks has the leaves that are known, by the index of each block's first.
func (d Drainer) hashes(ctx context.Context, size int64, blocks map[int64][]tlog.Hash) tlog.HashReader {
	known := map[int64]tlog.Hash{}
	node := func(level int, n int64) (hash tlog.Hash, err error) {
		if level >= storedLevel {
			var stored []byte
			err = d.DB.QueryRowContext(ctx, "SELECT hash FROM audit_nodes WHERE level = ? AND n = ?", level, n).Scan(&stored)
			copy(hash[:], stored)
			return hash, err
		}
		start := n << level >> storedLevel << storedLevel
		if blocks[start] == nil {
			if blocks[start], err = d.leaves(ctx, start+1, min(start+1<<storedLevel, size)); err != nil {
				return hash, err
			}
		}
		return tree.Root(blocks[start][n<<level-start:][:1<<level]), nil
	}
	return tlog.HashReaderFunc(func(indexes []int64) ([]tlog.Hash, error) {
		hashes := make([]tlog.Hash, len(indexes))
		for i, index := range indexes {
			if _, found := known[index]; !found {
				hash, err := node(tlog.SplitStoredHashIndex(index))
				if err != nil {
					return nil, err
				}
				known[index] = hash
			}
			hashes[i] = known[index]
		}
		return hashes, nil
	})
}

func (d Drainer) leaves(ctx context.Context, first, last int64) ([]tlog.Hash, error) {
	s, err := d.Table.Latest(ctx)
	if err != nil {
		return nil, err
	}
	retired, err := d.Table.Retirements(ctx, d.Signer.Key)
	if err != nil {
		return nil, err
	}
	var leaves []tlog.Hash
	for _, c := range retired {
		if next := first + int64(len(leaves)); c.First <= next && next <= c.Size {
			for leaf, err := range d.Table.RetiredLeaves(ctx, c, next, min(last, c.Size)) {
				if err != nil {
					return nil, err
				}
				leaves = append(leaves, leaf)
			}
		}
	}
	rows, err := d.Table.Range(ctx, table.Files(s), first+int64(len(leaves)), last)
	for i := range rows {
		leaves = append(leaves, rows[i].Leaf())
	}
	if err == nil && int64(len(leaves)) != last-first+1 {
		err = fault.New(fault.Corrupt, "the audit table does not hold each of seq %d to %d once; run `govd audit verify`", first, last)
	}
	return leaves, err
}
