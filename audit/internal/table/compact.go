package table

import (
	"context"

	"github.com/govd/govd/audit/internal/event"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/lakehouse"
)

const (
	// A merged file grows no larger than either of these.
	fullRows  = 500_000
	fullBytes = 32 << 20
	// fewestMerged keeps the current date from being rewritten at every commit.
	fewestMerged = 8
)

// Compact merges small neighbouring files. Rows are copied as they are, so
// whatever would fail verification still does. Damage in one run does not hold
// up the others.
func (t Table) Compact(ctx context.Context) error {
	s, err := t.Latest(ctx)
	if err != nil {
		return err
	}
	var damage error
	for _, run := range merges(Files(s)) {
		add, err := t.write(ctx, run[0].Date, func(yield func([]event.Row, error) bool) {
			for _, f := range run {
				for rows, err := range Read[event.Row](ctx, t, f) {
					if !yield(rows, err) {
						return
					}
				}
			}
		})
		if fault.Is(err, fault.Corrupt) || fault.Is(err, fault.NotFound) {
			damage = err
			continue
		} else if err != nil {
			return err
		}
		commit := lakehouse.Commit{Operation: "OPTIMIZE", Rearranges: true, Adds: []*lakehouse.Add{add}, Removes: Adds(run)}
		if s, err = t.Commit(ctx, s, commit); err != nil {
			return err
		}
	}
	return damage
}

// Adds gives the files as the log has them.
func Adds(files []File) []*lakehouse.Add {
	adds := make([]*lakehouse.Add, len(files))
	for i, f := range files {
		adds[i] = f.Add
	}
	return adds
}

// merges picks runs of consecutive events of one date. In the run that is still
// growing, a file waits until those after it have as many rows, so that an event
// is rewritten only a logarithmic number of times.
func merges(files []File) (runs [][]File) {
	for len(files) > 0 {
		n, rows, size := 1, files[0].Rows, files[0].Size
		for ; n < len(files) && follows(files[n-1], files[n]); n++ {
			if rows+files[n].Rows > fullRows || size+files[n].Size > fullBytes {
				break
			}
			rows, size = rows+files[n].Rows, size+files[n].Size
		}
		run, fewest := files[:n], 2
		if files = files[n:]; len(files) == 0 {
			for fewest = fewestMerged; len(run) > 0 && 2*run[0].Rows > rows; run = run[1:] {
				rows -= run[0].Rows
			}
		}
		if len(run) >= fewest {
			runs = append(runs, run)
		}
	}
	return runs
}

func follows(a, b File) bool {
	return a.Date == b.Date && a.Last+1 == b.First && a.DeletionVector == nil && b.DeletionVector == nil
}
