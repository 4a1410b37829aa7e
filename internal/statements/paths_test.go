package statements_test

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/warehouse/warehousetest"
	"github.com/govd/govd/lakehouse"
)

func link(t *testing.T, target, name string) {
	t.Helper()
	if err := os.Symlink(target, name); err != nil {
		t.Fatal(err)
	}
}

// In this warehouse ana may use the folder "open", which holds the governed
// table "kept" and the files of a dropped one, "gone". She may not use "shut".
func withLocations(t *testing.T) (w *warehousetest.Warehouse, open string) {
	w = warehousetest.New(t)
	w.WriteFile("open/a.csv", "v\nplain\n")
	w.WriteFile("shut/a.csv", "v\nsecret\n")
	w.WriteFile("open-too/a.csv", "v\nsecret\n")
	w.Run("admin", strings.ReplaceAll(`CREATE USER ana; GRANT USAGE, CREATE ON SCHEMA default TO ana;
		CREATE EXTERNAL LOCATION open URL '$/open'; CREATE EXTERNAL LOCATION shut URL '$/shut';
		GRANT READ FILES, CREATE EXTERNAL TABLE ON EXTERNAL LOCATION open TO ana;
		CREATE TABLE managed AS SELECT 'secret' AS v;
		CREATE TABLE kept LOCATION '$/open/in/kept' AS SELECT 'secret' AS v;
		CREATE TABLE gone LOCATION '$/open/gone' AS SELECT 'secret' AS v; DROP TABLE gone`, "$", w.Landing))
	return w, filepath.Join(w.Landing, "open")
}

func TestPathsStayInsideLocationsAndOutsideTables(t *testing.T) {
	t.Parallel()
	w, open := withLocations(t)
	kept, managed := locationOf(w, "kept"), locationOf(w, "managed")
	file := latest(t, kept).Files()[0].Path
	for name, target := range map[string]string{
		"to-shut": "../shut", "to-file.csv": "../shut/a.csv", "to-kept": kept, "to-part.parquet": filepath.Join(kept, file),
		"to-managed": managed, "to-state": w.Dir, "to-nothing": "../shut/new", "loop": "loop",
	} {
		link(t, target, filepath.Join(open, name))
	}
	w.Expect("ana", fmt.Sprintf("SELECT * FROM read_files('%s/in/../a.csv')", open), "plain")
	for _, path := range []string{
		"../shut/a.csv", "../open-too/a.csv", "../*/a.csv", "in/../../shut", "*/../../shut/a.csv", "to-shut", "to-shut/a.csv", "to-s*/a.csv", "to-file.csv", "*.csv",
		"in", "in/kept", "in/kept/" + file, "in/k*/*.parquet", "in/[k]ept", "in/kept/_delta_log", "gone", "g?ne/*",
		"to-kept", "to-part.parquet", "to-managed", "to-state", "to-state/master.key", "to-nothing", "loop", "",
	} {
		w.Refuses("ana", fmt.Sprintf("SELECT * FROM read_files('%s/%s')", open, path), fault.PermissionDenied, "")
		w.Refuses("ana", fmt.Sprintf("SELECT * FROM read_files('file://%s/%s')", open, strings.ReplaceAll(url.PathEscape(path), "..", "%2e%2e")), fault.PermissionDenied, "")
	}
	for _, path := range []string{"../shut/new", "to-shut/new", "to-nothing", "in", "in/kept", "in/kept/inner", "to-kept", "to-managed", "gone", ""} {
		w.Refuses("ana", fmt.Sprintf("CREATE TABLE mine LOCATION '%s/%s'", open, path), fault.PermissionDenied, "")
		w.Refuses("ana", fmt.Sprintf("CREATE TABLE mine (v STRING) LOCATION '%s/%s'", open, path), fault.PermissionDenied, "")
	}
	w.Refuses("admin", fmt.Sprintf("SELECT * FROM read_files('%s')", managed), fault.PermissionDenied, "")
	for _, folder := range []string{w.Dir, managed, filepath.Dir(w.Dir), open + "/to-state", open + "/in"} {
		w.Refuses("admin", fmt.Sprintf("CREATE EXTERNAL LOCATION more URL '%s'", folder), fault.Invalid, "")
	}
}

func TestALocationMayBeNamedThroughALink(t *testing.T) {
	t.Parallel()
	w := warehousetest.New(t)
	w.WriteFile("real/a.csv", "v\nplain\n")
	w.WriteFile("other/a.csv", "v\nsecret\n")
	alias := filepath.Join(w.Landing, "alias")
	link(t, "real", alias)
	w.Run("admin", fmt.Sprintf("CREATE EXTERNAL LOCATION l URL '%s'; CREATE TABLE t LOCATION '%[1]s/t' AS SELECT 1 AS a", alias))
	w.Expect("admin", "SELECT * FROM t", "1")
	w.Refuses("admin", fmt.Sprintf("SELECT * FROM read_files('%s/t')", alias), fault.PermissionDenied, "")
	_ = os.Remove(alias)
	link(t, "other", alias)
	w.Expect("admin", fmt.Sprintf("SELECT * FROM read_files('%s/a.csv')", alias), "plain")
}

// Whoever can write files in a location controls the logs and folders of their own tables there.
func TestOwnTableIsNoWayToAnother(t *testing.T) {
	t.Parallel()
	w, open := withLocations(t)
	kept, mine := locationOf(w, "kept"), filepath.Join(open, "in", "mine")
	file := latest(t, kept).Files()[0].Path
	w.Run("ana", fmt.Sprintf("CREATE TABLE mine (v STRING) LOCATION '%s'", mine))
	expectUnread := func(how string) {
		t.Helper()
		for _, sql := range []string{"SELECT v FROM mine", fmt.Sprintf("SELECT v FROM table_changes('mine', %d)", latest(t, mine).Version())} {
			if result, err := w.Try("ana", sql); err == nil || strings.Contains(fault.From(err).ForCaller(), "secret") {
				t.Errorf("%s: %s gave %v, %v", how, sql, result.Lines(), err)
			}
		}
	}
	link(t, kept, filepath.Join(mine, "sub"))
	for _, path := range []string{"../kept/" + file, "%2e%2e/kept/" + file, "..%2Fkept%2F" + file, "file://" + kept + "/" + file, "sub/" + file, "*/*.parquet", "../k*/*.parquet"} {
		s := latest(t, mine)
		sure(lakehouse.OpenFolder(mine).Commit(t.Context(), s, lakehouse.Commit{Adds: []*lakehouse.Add{{Path: path, DataChange: true}}, Removes: s.Files()}))
		expectUnread(path)
	}
	w.Run("ana", "TRUNCATE mine; ALTER TABLE mine SET TBLPROPERTIES (delta.deletedFileRetentionDuration = '0 hours'); VACUUM mine")

	if err := os.Rename(mine, mine+"-aside"); err != nil {
		t.Fatal(err)
	}
	for _, target := range []string{kept, locationOf(w, "managed")} {
		link(t, target, mine)
		w.Tables.Forget()
		expectUnread("its folder as a link")
		if _, err := w.Try("ana", "DELETE FROM mine"); err == nil {
			t.Error("another table was changed through a link")
		}
		_ = os.Remove(mine)
	}
	w.Expect("admin", "SELECT * FROM kept UNION ALL SELECT * FROM managed", "secret", "secret")
}
