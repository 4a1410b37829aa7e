package lakehouse_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/govd/govd/internal/testenv"
	"github.com/govd/govd/lakehouse"
)

// describe is what a checkpoint must preserve of a snapshot.
func describe(s *lakehouse.Snapshot) string {
	var lines []string
	for _, f := range s.Files() {
		stats := lakehouse.ParseStats(f.Stats)
		lines = append(lines, string(get(json.Marshal([]any{f.Path, f.PartitionValues, f.Size, f.DeletionVector, f.BaseRowID, stats.NumRecords, stats.NullCount, len(stats.MinValues)}))))
	}
	slices.Sort(lines)
	return fmt.Sprint(s.Version(), s.Features(), s.Metadata().ID, s.Metadata().Configuration, s.Metadata().SchemaString, s.Metadata().PartitionColumns, lines)
}

func TestPublicTablesSurviveACheckpoint(t *testing.T) {
	ctx := t.Context()
	var dirs, want []string
	for _, public := range testenv.PublicTables(t) {
		t.Run(public.Name, func(t *testing.T) {
			table := lakehouse.OpenFolder(public.Dir)
			s := get(table.Latest(ctx))
			equal(t, []any{s.Version(), len(s.Files())}, fmt.Sprint([]any{public.Version, public.Files}))
			rows, counted := int64(0), true
			for _, f := range s.Files() {
				get(table.Store().Stat(ctx, get(table.FileName(f.Path))))
				n := lakehouse.ParseStats(f.Stats).NumRecords
				if counted = counted && n != nil; counted {
					rows += *n - int64(len(get(table.DeletedRows(ctx, f.DeletionVector))))
				}
			}
			if counted && rows != public.Rows || !counted && strings.Contains(public.Name, "struct-stats") {
				t.Errorf("the log counts %d rows, want %d", rows, public.Rows)
			}
			inventoryAgreesWithSnapshots(t, table)
			for _, summary := range get(table.CheckSummaries(ctx)) {
				equal(t, summary.Differs, "")
			}
			if public.Name == "table_with_liquid_clustering" {
				failsWith(t, table.Checkpoint(ctx, s, nil), `"liquid"`)
				return
			}
			must(t, table.Checkpoint(ctx, s, func(*lakehouse.Remove) bool { return true }))
			must(t, table.DropLogBefore(ctx, s.Version()))
			equal(t, describe(get(lakehouse.OpenFolder(public.Dir).Latest(ctx))), describe(s))
			for _, f := range get(table.LogFiles(ctx)) {
				if f.Version >= 0 && f.Version < s.Version() || strings.Contains(f.Name, "_sidecars") {
					t.Errorf("%s is left", f.Name)
				}
			}
			if public.DeltalakeReads {
				dirs, want = append(dirs, public.Dir), append(want, fmt.Sprintln(public.Name, public.Rows))
			}
		})
	}
	equal(t, testenv.RunPython(t, `
import deltalake, os, pyarrow, sys
for d in sys.argv[1:]:
    rows = deltalake.QueryBuilder().register("t", deltalake.DeltaTable(d)).execute("select * from t")
    print(os.path.basename(d), pyarrow.table(rows).num_rows)`, dirs...), strings.Join(want, ""))
}

func inventoryAgreesWithSnapshots(t *testing.T, table *lakehouse.Table) {
	named, history := get(table.Inventory(t.Context())), get(table.History(t.Context()))
	for version := history.Earliest(); version <= history.Latest(); version++ {
		var got []string
		for _, f := range named {
			if !f.IsChangeFile && slices.ContainsFunc(f.Live, func(s lakehouse.Span) bool { return s.From <= version && version <= s.Through }) {
				got = append(got, f.Path)
			}
		}
		equal(t, got, fmt.Sprint(slices.Sorted(slices.Values(paths(get(table.At(t.Context(), version)))))))
	}
}

func TestCompactedLogsStandInForCommits(t *testing.T) {
	table := lakehouse.OpenFolder(publicTable(t, "compacted-log-files-table"))
	want := describe(get(table.At(t.Context(), 16)))
	for version := range 16 {
		must(t, table.Store().Delete(t.Context(), commitName(version)))
	}
	equal(t, describe(get(table.At(t.Context(), 16))), want)
}

func publicTable(t *testing.T, name string) string {
	return filepath.Join(filepath.Dir(testenv.PublicTables(t)[0].Dir), name)
}
