package lakehouse

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"math/big"
	"reflect"
	"slices"
	"time"

	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse/internal/logfile"
)

// Summary describes a checkpoint or a compacted log file. Readers trust such a file instead of reading the
// commits that it covers.
type Summary struct {
	Version int64
	// Names has its files: several for a checkpoint in parts.
	Names []string
	// Replayed is set if the log still has the commits to check it against.
	Replayed bool
	// Differs says what disagrees with the commits, such as "the table's files". It is empty if nothing does.
	Differs string
}

// CheckSummaries replays the log, and compares each checkpoint and compacted file with the commits.
func (t *Table) CheckSummaries(ctx context.Context) ([]Summary, error) {
	return t.replayLog(ctx, nil)
}

// RepairCheckpoints rewrites each checkpoint at or after the version from that disagrees with the commits.
// Call it after replacing the commit at that version.
func (t *Table) RepairCheckpoints(ctx context.Context, from int64) error {
	_, err := t.replayLog(ctx, func(truth *Snapshot) error {
		if truth.version < from {
			return nil
		}
		return t.Checkpoint(ctx, truth, func(*Remove) bool { return false })
	})
	return err
}

// replayLog replays the commits and checks each Summary against them. For each checkpoint that disagrees, it
// calls wrongCheckpoint, if set, with the snapshot that the commits give.
func (t *Table) replayLog(ctx context.Context, wrongCheckpoint func(truth *Snapshot) error) ([]Summary, error) {
	listing, err := t.list(ctx, 0)
	if err != nil {
		return nil, err
	}
	r := replay{table: t, before: map[int64]*Snapshot{}, at: emptySnapshot(), wrongCheckpoint: wrongCheckpoint}
	steps := map[int64][][]logfile.File{}
	for _, f := range listing.Commits {
		steps[f.Version] = [][]logfile.File{{f}}
	}
	for _, parts := range listing.Checkpoints {
		steps[parts[0].Version] = append(steps[parts[0].Version], parts)
	}
	for _, f := range listing.Compacted {
		steps[f.Through], r.before[f.Version] = append(steps[f.Through], []logfile.File{f}), nil
	}
	for _, version := range slices.Sorted(maps.Keys(steps)) {
		for _, files := range steps[version] {
			// Log cleanup may be taking the oldest files meanwhile.
			if err := r.step(ctx, files); err != nil && !errors.Is(err, storage.ErrNotFound) {
				return nil, err
			}
		}
	}
	return r.summaries, nil
}

type replay struct {
	table *Table
	// at is the newest version that the commits give.
	at *Snapshot
	// before has the table as it was before each version at which a compacted file starts.
	before          map[int64]*Snapshot
	summaries       []Summary
	wrongCheckpoint func(truth *Snapshot) error
}

func (r *replay) step(ctx context.Context, files []logfile.File) error {
	f := files[0]
	if f.Kind == logfile.Commit {
		return r.commit(ctx, f)
	}
	summary := Summary{Version: f.Through, Replayed: r.at.version == f.Through}
	for _, part := range files {
		summary.Names = append(summary.Names, part.Name)
	}
	var claimed *Snapshot
	var err error
	if f.Kind == logfile.Checkpoint {
		claimed, err = r.table.loadFrom(ctx, logfile.Listing{Checkpoints: [][]logfile.File{files}}, f.Version)
	} else if summary.Replayed = summary.Replayed && r.before[f.Version] != nil; summary.Replayed {
		claimed, err = r.compacted(ctx, f)
	}
	if err != nil {
		return err
	}
	if summary.Replayed {
		summary.Differs = difference(claimed, r.at)
	} else if claimed != nil {
		r.at = claimed
	}
	r.summaries = append(r.summaries, summary)
	if summary.Differs != "" && f.Kind == logfile.Checkpoint && r.wrongCheckpoint != nil {
		return r.wrongCheckpoint(r.at)
	}
	return nil
}

func (r *replay) commit(ctx context.Context, f logfile.File) error {
	if r.at.version != f.Version-1 {
		return nil
	}
	if _, wanted := r.before[f.Version]; wanted {
		r.before[f.Version] = r.at
	}
	actions, info, err := r.table.readJSON(ctx, f.Name)
	if err == nil {
		r.at, err = r.at.after(f.Version, info, actions)
	}
	return err
}

func (r *replay) compacted(ctx context.Context, f logfile.File) (*Snapshot, error) {
	actions, info, err := r.table.readJSON(ctx, f.Name)
	if err != nil {
		return nil, err
	}
	return r.before[f.Version].after(f.Through, info, splitCompacted(actions)...)
}

// difference names the part of the table in which claimed differs from truth for a reader, or returns "".
func difference(claimed, truth *Snapshot) string {
	a, b := claimed.metadata, truth.metadata
	if a.ID != b.ID || !sameJSON(a.SchemaString, b.SchemaString) || !slices.Equal(a.PartitionColumns, b.PartitionColumns) ||
		!maps.Equal(a.Configuration, b.Configuration) {
		return "the table's definition"
	}
	if !slices.Equal(slices.Sorted(slices.Values(claimed.Features())), slices.Sorted(slices.Values(truth.Features()))) {
		return "the table's protocol"
	}
	files := map[logicalFile]*Add{}
	for _, f := range truth.Files() {
		files[keyOf(f.Path, f.DeletionVector)] = f
	}
	for _, f := range claimed.Files() {
		key := keyOf(f.Path, f.DeletionVector)
		switch committed := files[key]; {
		case committed == nil || f.Size != committed.Size || !samePartition(f, committed):
			return "the table's files"
		case hidesRows(ParseStats(f.Stats), ParseStats(committed.Stats)):
			return "a file's statistics"
		}
		delete(files, key)
	}
	if len(files) > 0 {
		return "the table's files"
	}
	return ""
}

// sameJSON allows for writers that spell the same schema in their own way.
func sameJSON(a, b string) bool {
	var x, y any
	return a == b || json.Unmarshal([]byte(a), &x) == nil && json.Unmarshal([]byte(b), &y) == nil && reflect.DeepEqual(x, y)
}

// samePartition reports whether two files have the same partition values. A missing value counts as null.
func samePartition(a, b *Add) bool {
	for _, values := range []map[string]string{a.PartitionValues, b.PartitionValues} {
		for column := range values {
			if a.PartitionValues[column] != b.PartitionValues[column] {
				return false
			}
		}
	}
	return true
}

// hidesRows reports whether some statistics could make a reader skip rows that the true ones would not.
// A checkpoint may leave any of them out.
func hidesRows(claimed, truth Stats) bool {
	return claimed.NumRecords != nil && truth.NumRecords != nil && *claimed.NumRecords != *truth.NumRecords ||
		anyColumn(claimed.NullCount, truth.NullCount, func(order int) bool { return order != 0 }) ||
		anyColumn(claimed.MinValues, truth.MinValues, func(order int) bool { return order > 0 }) ||
		anyColumn(claimed.MaxValues, truth.MaxValues, func(order int) bool { return order < 0 })
}

// anyColumn compares the statistics a and b column by column, and reports whether test is true of any
// comparison.
func anyColumn(a, b map[string]any, test func(order int) bool) bool {
	for name, x := range a {
		inner, nested := x.(map[string]any)
		other, _ := b[name].(map[string]any)
		if nested && anyColumn(inner, other, test) || !nested && test(orderOf(x, b[name])) {
			return true
		}
	}
	return false
}

// orderOf compares two statistics values. It ignores differences as small as the precision that is lost
// between JSON and a checkpoint's Parquet types.
func orderOf(a, b any) int {
	if x, isNumber := a.(json.Number); isNumber {
		y, _ := b.(json.Number)
		i, whole := new(big.Int).SetString(string(x), 10)
		if j, alsoWhole := new(big.Int).SetString(string(y), 10); whole && alsoWhole {
			return i.Cmp(j)
		}
		f, _ := x.Float64()
		if g, err := y.Float64(); err == nil && math.Abs(f-g) > 1e-6*math.Abs(g) {
			return cmp.Compare(f, g)
		}
		return 0
	}
	x, isText := a.(string)
	y, alsoText := b.(string)
	if !isText || !alsoText {
		return 0
	}
	if s, t := instant(x), instant(y); !s.IsZero() && !t.IsZero() {
		return s.Truncate(time.Millisecond).Compare(t.Truncate(time.Millisecond))
	}
	return cmp.Compare(x, y)
}

// instant parses a timestamp, or returns the zero time.
func instant(text string) time.Time {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime} {
		if t, err := time.Parse(layout, text); err == nil {
			return t
		}
	}
	return time.Time{}
}
