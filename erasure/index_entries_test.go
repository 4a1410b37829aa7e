package erasure_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/privacy/index"
	"github.com/govd/govd/internal/privacy/subjects/filescan"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/internal/privacy/textsearch"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/storage/s3/s3test"
	"github.com/govd/govd/lakehouse"
	"github.com/govd/govd/pii/identifier"
)

// knownFile is one state of a data file, with all that is needed to probe its entry after the file has gone.
type knownFile struct {
	storage.Info
	table  *graph.Table
	schema values.Schema
}

// knownFiles adds the files that are in the tables now to known, by the names of their entries.
func (s site) knownFiles(known map[string]knownFile, locations map[string]string) {
	ctx := s.T.Context()
	g, err := graph.Load(ctx, s.DB)
	s.Must(err)
	for _, table := range g.Tables {
		latest, err := lakehouse.OpenFolder(locations[table.Name]).Latest(ctx)
		s.Must(err)
		files, err := storage.Everything(ctx, storage.Folder(locations[table.Name]))
		s.Must(err)
		entries := s.Holds.Index.List(ctx).Table(table, nil, values.SchemaOf(latest))
		for _, file := range files {
			if entries.Has(file) {
				known[entries.EntryName(file)] = knownFile{file, table, values.SchemaOf(latest)}
			}
		}
	}
}

// maybes counts the entries that do not rule an address out, in their files' text and in their subject columns.
func (s site) maybes(known map[string]knownFile, email string) (inText, inColumns int) {
	ctx, set, wanted := s.T.Context(), textsearch.New(), &identifier.Set{}
	set.AddIdentity("email", email, 0)
	wanted.Add(identifier.Key("email", email))
	listing, query := s.Holds.Index.List(ctx), index.NewQuery(slices.Values([]string{}), set)
	for _, file := range known {
		entries := listing.Table(file.table, nil, file.schema)
		if !entries.Has(file.Info) {
			continue
		}
		if _, cleared := entries.Clears(ctx, file.Info, query); !cleared {
			inText++
		}
		request := filescan.Request{File: file.Info}
		for _, a := range file.table.Anchors {
			if a.Identity == "email" {
				request.Lookups = append(request.Lookups,
					filescan.Lookup{Place: a.Places[0], Form: filescan.Form{Identity: "email", Folded: a.Folded}, Wanted: wanted})
			}
		}
		if _, cleared := entries.Scan(ctx, request); !cleared {
			inColumns++
		}
	}
	return inText, inColumns
}

func TestAfterAnErasureTheIndexKnowsThePersonNoBetterThanAStranger(t *testing.T) {
	for _, mode := range []string{standIns, "vacuum"} {
		t.Run(mode, func(t *testing.T) {
			s := newSite(t).people(history(mode), "'delta.enableChangeDataFeed' = 'true'")
			s.SQL(`UPDATE s.people SET street = 'Moved' WHERE id = 1;
				INSERT INTO s.people VALUES (4, 'di@example.org', 'Dale 4');
				CREATE TABLE s.copy AS SELECT * FROM s.people; CREATE TABLE s.dropped AS SELECT * FROM s.people`)
			locations, known := map[string]string{}, map[string]knownFile{}
			for _, name := range []string{"people", "copy", "dropped"} {
				locations[name] = s.location("s." + name)
			}
			build := func() {
				s.Must(s.Erasure.BuildIndex(t.Context()))
				s.knownFiles(known, locations)
			}
			build()
			// A new column gives the copy's file a second entry, which the first must not outlive.
			s.SQL("DROP TABLE s.dropped; ALTER TABLE s.copy ADD COLUMN note STRING")
			s.plan("nobody@example.org")
			s.knownFiles(known, locations)
			if inText, inColumns := s.maybes(known, zoe); inText < 5 || inColumns < 5 {
				t.Fatalf("before the erasure, only %d and %d entries lead to Zoë", inText, inColumns)
			}
			s.erase(zoe)
			check := func(when string) {
				for _, path := range s.entries() {
					if name, _ := filepath.Rel(filepath.Join(s.Dir, "index"), path); known[name].table == nil {
						t.Errorf("%s, there is an entry that this test cannot probe", when)
					}
				}
				for _, email := range []string{zoe, "a.stranger@example.org"} {
					if inText, inColumns := s.maybes(known, email); inText+inColumns > 0 {
						t.Errorf("%s, %d and %d entries lead to %s", when, inText, inColumns, email)
					}
				}
			}
			s.knownFiles(known, locations)
			check("after the erasure")
			build()
			check("after the next build")
			if inText, inColumns := s.maybes(known, bo); inText == 0 || inColumns == 0 {
				t.Error("no entry leads to Bo, who is still there")
			}
		})
	}
}

func TestAFileThatGoesWhileItIsIndexedLeavesNoEntry(t *testing.T) {
	s, opened := indexedSite(t)
	notes := s.dataFile("s.notes")
	opened.opened = func(path string) error {
		if path == notes {
			return os.Remove(path)
		}
		return nil
	}
	s.Must(s.Erasure.BuildIndex(t.Context()))
	if n := len(s.entries()); n != 2 {
		t.Errorf("there are %d entries for two files", n)
	}
}

func TestTheIndexDoesNotClearAFileWhosePartitionOrNameIsThePersons(t *testing.T) {
	s := newSite(t).people()
	s.SQL(`CREATE TABLE s.visits (email STRING, page STRING) PARTITIONED BY (email);
		ALTER TABLE s.visits ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email');
		INSERT INTO s.visits VALUES ('bo@example.org', 'a'), ('cy@example.org', 'b');
		CREATE TABLE s.notes (body STRING, n INT) PARTITIONED BY (body);
		ALTER TABLE s.notes ALTER COLUMN body SET TAGS ('pii' = 'text');
		INSERT INTO s.notes VALUES ('ask cy@example.org', 1);
		CREATE TABLE s.other AS SELECT 'nothing' AS body`)
	content, err := os.ReadFile(s.dataFile("s.other"))
	s.Must(err)
	s.Must(os.WriteFile(filepath.Join(s.location("s.other"), "bo@example.org.parquet"), content, 0o600))
	s.Must(s.Erasure.BuildIndex(t.Context()))

	s.SQL("CREATE REQUEST ACCESS FOR (email = 'cy@example.org') OPTIONS (id = 'access')")
	s.Must(s.Privacy.Work(t.Context()))
	s.mentions(s.requests("access")[0].Report, "main.s.visits", "main.s.notes.body")
	s.erase(bo)
	s.ExpectRows("SELECT page FROM s.visits", "b")
	s.clean(bo)
}

func TestAValueThatOnlyAnIndexedFileUsesIsNotTakenForThePersons(t *testing.T) {
	loadFormats(t)
	s := newSite(t).people()
	s.foreign("filtered", "vacuum", "write_deltalake(args[0], rows(4)); categorical(args[0], (2, 1, 3), (0,))")
	s.SQL("CREATE TABLE s.map AS SELECT '" + zoeStreet + "' AS street")
	s.Must(s.Erasure.BuildIndex(t.Context()))
	before := s.version("s.filtered")
	s.erase(zoe)
	if s.version("s.filtered") != before {
		t.Error("a table was rewritten for a street that other rows have too")
	}
}

func TestAnIndexedFileLosesAnUnusedDictionaryEntryOfThePersons(t *testing.T) {
	loadFormats(t)
	s := newSite(t).people()
	s.foreign("filtered", "vacuum", "write_deltalake(args[0], rows(4)); categorical(args[0], (2, 1, 3), (0,))")
	s.Must(s.Erasure.BuildIndex(t.Context()))
	s.erase(zoe)
	s.clean(zoeStreet)
}

func TestPruningLeavesFilesThatAreNoEntries(t *testing.T) {
	s, _ := indexedSite(t)
	s.Must(s.Erasure.BuildIndex(t.Context()))
	folder := filepath.Dir(s.entries()[0])
	stays := map[string]bool{
		filepath.Join(s.Dir, "index", "index.html"): true, filepath.Join(s.Dir, "index", "search", "part-0"): true,
		filepath.Join(folder, ".HALFWRITTEN.tmp"): false,
	}
	for path := range stays {
		s.Must(os.MkdirAll(filepath.Dir(path), 0o700))
		s.Must(os.WriteFile(path, []byte("x"), 0o600))
	}
	s.erase(zoe)
	for path, want := range stays {
		if _, err := os.Stat(path); (err == nil) != want {
			t.Errorf("%s should stay: %t, but: %v", path, want, err)
		}
	}
}

func TestATableThatCannotBeReadKeepsNoOtherFromBeingPruned(t *testing.T) {
	s, opened := indexedSite(t)
	s.Must(s.Erasure.BuildIndex(t.Context()))
	s.SQL(`INSERT INTO s.leads VALUES ('new@example.org'); DELETE FROM s.notes;
		ALTER TABLE s.notes SET TBLPROPERTIES ('delta.deletedFileRetentionDuration' = 'interval 0 hours'); VACUUM s.notes`)
	opened.opened = func(string) error { return fault.New(fault.Unavailable, "the disk is away") }
	if err := s.Erasure.BuildIndex(t.Context()); !fault.Is(err, fault.Unavailable) || len(s.entries()) != 2 {
		t.Errorf("got %v, and %d entries", err, len(s.entries()))
	}
	opened.opened = nil
	if s.Must(s.Erasure.BuildIndex(t.Context())); len(s.entries()) != 3 {
		t.Errorf("after the failure there are %d entries", len(s.entries()))
	}
}

func TestIndexingManyTablesLeavesFewAuditEvents(t *testing.T) {
	const tables = 20
	s := newSite(t)
	for i := range tables {
		s.SQL(fmt.Sprintf("CREATE TABLE s.t%d (n INT)", i))
	}
	for range 3 {
		s.Must(s.Erasure.BuildIndex(t.Context()))
		s.Erasure.EndIndexRest()
		s.Must(s.Erasure.CheckIndex(t.Context()))
	}
	s.ExpectRows(fmt.Sprintf(`SELECT action_name, count(*) < %d FROM system.access.audit
		WHERE action_name LIKE 'index.%%' GROUP BY 1`, tables/2), "index.build | true")
}

func TestAnEntryIsForOneMappingOfColumns(t *testing.T) {
	listing, table := newSite(t).Holds.Index.List(t.Context()), &graph.Table{Object: &catalog.Object{ID: "t"}}
	entryName := func(physical string) string {
		contact := lakehouse.Type{Name: "struct", Fields: []lakehouse.Field{{Name: "email", Physical: physical}}}
		schema := values.Schema{Fields: []lakehouse.Field{{Name: "contact", Physical: "contact", Type: contact}}}
		return listing.Table(table, nil, schema).EntryName(storage.Info{Name: "f", Size: 1, Stamp: "1"})
	}
	if entryName("email") == entryName("col-1") {
		t.Error("a file has the same entry, although its fields are read under other names")
	}
}

func TestABucketKeepsNoVersionOfAnErasedPersonsEntry(t *testing.T) {
	b := s3test.New(t)
	c := newCluster(t, b)
	c.people()
	c.SQL("CREATE TABLE s.copy AS SELECT * FROM s.people")
	c.Must(c.other.Erasure.BuildIndex(t.Context()))
	entries := func() (keys []string) {
		for _, v := range b.Versions() {
			if strings.HasPrefix(*v.Key, "govd/index/") {
				keys = append(keys, *v.Key)
			}
		}
		return keys
	}
	before := entries()
	if len(before) != 2 {
		t.Fatalf("the entries are %q", before)
	}
	// An operator who deletes an entry leaves its old version behind.
	b.Must(b.API.DeleteObject(t.Context(), &s3.DeleteObjectInput{Bucket: &b.Name, Key: &before[0]}))
	c.erase(zoe)
	if slices.ContainsFunc(entries(), func(key string) bool { return slices.Contains(before, key) }) {
		t.Errorf("%q are left of %q", entries(), before)
	}
}
