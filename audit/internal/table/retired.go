package table

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"iter"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/govd/govd/audit/internal/tree"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/storage"
)

// retiredFolder keeps two files for each range of events that retention dropped: a signed statement of the drop,
// and the events' leaf hashes, concatenated. With these, every older checkpoint can still be checked. Delta readers
// and VACUUM skip folders that start with an underscore.
const retiredFolder = "_retired"

func retiredName(last int64, extension string) string {
	return fmt.Sprintf("%s/%020d.%s", retiredFolder, last, extension)
}

// Retire stores the leaves of a range of events, then the signed statement.
func (t Table) Retire(ctx context.Context, last int64, leaves io.Reader, signed string) error {
	if err := t.Store().Replace(ctx, retiredName(last, "hashes"), leaves, time.Time{}); err != nil {
		return err
	}
	return t.Store().Create(ctx, retiredName(last, "checkpoint"), strings.NewReader(signed))
}

// Retirements lists the retired ranges, oldest first.
func (t Table) Retirements(ctx context.Context, key tree.Key) ([]tree.Checkpoint, error) {
	files, err := t.Store().List(ctx, retiredFolder, "")
	var all []tree.Checkpoint
	for _, f := range files {
		if !strings.HasSuffix(f.Name, ".checkpoint") {
			continue
		}
		signed, _, err := storage.ReadAll(ctx, t.Store(), f.Name)
		if err != nil {
			return nil, err
		}
		c, err := key.Open(string(signed))
		if err != nil || c.Kind != tree.Retired {
			return nil, fault.New(fault.Corrupt, "%s is not a statement of retention signed by the log's key", f.Name)
		}
		all = append(all, c)
	}
	return all, err
}

// RetiredLeaves yields the leaves of a retired range, from one seq through another.
func (t Table) RetiredLeaves(ctx context.Context, c tree.Checkpoint, first, last int64) iter.Seq2[tlog.Hash, error] {
	return func(yield func(tlog.Hash, error) bool) {
		var leaf tlog.Hash
		f, err := t.Store().Open(ctx, retiredName(c.Size, "hashes"))
		if err == nil {
			defer f.Close()
			r := bufio.NewReader(io.NewSectionReader(f, (first-c.First)*tlog.HashSize, f.Info().Size))
			for seq := first; seq <= last && err == nil; seq++ {
				if _, err = io.ReadFull(r, leaf[:]); err == nil && !yield(leaf, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(leaf, fault.New(fault.Corrupt, "%s is missing or cut short", retiredName(c.Size, "hashes")))
		}
	}
}
