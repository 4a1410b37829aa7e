package erasure_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/govd/govd/erasure"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/storage"
)

// watchedStore counts the openings of data files, and can serve other content under a file's unchanged description.
type watchedStore struct {
	storage.Store
	*openings
}

type openings struct {
	mu      sync.Mutex
	byTable map[string]int
	// instead gives, by a file's name, the name of the file whose content is served.
	instead map[string]string
	// opened, if set, is called once a data file is open. Its error is then that of Open.
	opened func(path string) error
}

type disguised struct {
	storage.File
	as storage.Info
}

func (d disguised) Info() storage.Info { return d.as }

func (w watchedStore) Open(ctx context.Context, name string) (storage.File, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !strings.HasPrefix(name, "_") {
		w.byTable[w.Location()]++
	}
	if w.instead[name] == "" {
		file, err := w.Store.Open(ctx, name)
		if err == nil && w.opened != nil && !strings.HasPrefix(name, "_") {
			if err := w.opened(filepath.Join(w.Location(), name)); err != nil {
				return nil, errors.Join(err, file.Close())
			}
		}
		return file, err
	}
	info, _ := w.Stat(ctx, name)
	file, err := w.Store.Open(ctx, w.instead[name])
	return disguised{file, info}, err
}

// indexedSite has people, and two tables that have nothing of theirs: one that a search looks keys up in, and one of text.
func indexedSite(t *testing.T) (site, *openings) {
	o := &openings{byTable: map[string]int{}, instead: map[string]string{}}
	s := newSite(t)
	s.TableStores = func(location string) (storage.Store, error) { return watchedStore{storage.Folder(location), o}, nil }
	s.people()
	s.SQL(`CREATE TABLE s.leads AS SELECT concat('lead', id, '@example.org') AS email FROM range(1000);
		ALTER TABLE s.leads ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email');
		CREATE TABLE s.notes AS SELECT 'write to xx@example.org' AS body`)
	return s, o
}

func (s site) dataFile(table string) string {
	return filepath.Join(s.location(table), s.latest(table).Files()[0].Path)
}

func (s site) entries() []string {
	names, err := filepath.Glob(filepath.Join(s.Dir, "index", "*", "*"))
	s.Must(err)
	return names
}

func verified(r *erasure.Report, table string) report.Version {
	return r.Verified[slices.IndexFunc(r.Verified, func(v report.Version) bool { return v.Table == table })]
}

func TestAnIndexedFileIsNotReadAgainUnlessARequestAsks(t *testing.T) {
	for name, warm := range map[string]func(site){
		"by an erasure":     func(s site) { s.erase(zoe) },
		"in the background": func(s site) { s.Must(s.Erasure.BuildIndex(s.T.Context())) },
	} {
		s, opened := indexedSite(t)
		leads, notes := s.location("s.leads"), s.location("s.notes")
		warm(s)
		clear(opened.byTable)
		if v := verified(s.erase(bo), "main.s.notes"); opened.byTable[leads]+opened.byTable[notes] > 0 || v.FilesCleared != 1 {
			t.Errorf("indexed %s: opened %v, and verified %+v", name, opened.byTable, v)
		}
		s.SQL("CREATE REQUEST ERASURE FOR (email = 'cy@example.org') OPTIONS (id = 'all', read_all = 'true')")
		if v := verified(s.ends("all", "erased").Report, "main.s.notes"); opened.byTable[leads] < 2 || v.FilesCleared != 0 {
			t.Errorf("with read_all: opened %v, and verified %+v", opened.byTable, v)
		}
	}
}

// mentionBo gives the content of the notes' file with Bo's address in it, at the same length.
func (s site) mentionBo() []byte {
	content, err := os.ReadFile(s.dataFile("s.notes"))
	s.Must(err)
	return bytes.ReplaceAll(content, []byte("xx@example"), []byte("bo@example"))
}

func TestAFileThatChangedUnderItsSizeAndTimeIsReadAgain(t *testing.T) {
	s, _ := indexedSite(t)
	s.Must(s.Erasure.BuildIndex(t.Context()))
	path := s.dataFile("s.notes")
	before, err := os.Stat(path)
	s.Must(err)
	s.Must(os.WriteFile(path, s.mentionBo(), 0o600))
	s.Must(os.Chtimes(path, before.ModTime(), before.ModTime()))
	s.mentions(s.ends(s.file(bo), "partial").Report.Obstacles, "main.s.notes.body")
}

func TestAnEntryGoesWithItsFileAndShowsNothing(t *testing.T) {
	s, _ := indexedSite(t)
	s.Must(s.Erasure.BuildIndex(t.Context()))
	before := s.entries()
	for _, name := range before {
		if content, err := os.ReadFile(name); err != nil || bytes.Contains(content, []byte("example")) || bytes.Contains(content, []byte("email")) {
			t.Errorf("an entry has plain text: %v", err)
		}
	}
	s.erase(zoe)
	if after := s.entries(); len(before) != 3 || len(after) != 2 {
		t.Errorf("%d entries before the erasure, and %d after it", len(before), len(after))
	}
	s.SQL("DELETE FROM s.notes; ALTER TABLE s.notes SET TBLPROPERTIES ('delta.deletedFileRetentionDuration' = 'interval 0 hours'); VACUUM s.notes")
	s.Must(s.Erasure.BuildIndex(t.Context()))
	if kept := slices.DeleteFunc(s.entries(), func(name string) bool { return !slices.Contains(before, name) }); len(kept) != 1 {
		t.Errorf("%d of the first entries are left after VACUUM", len(kept))
	}
}

func TestADamagedOrMissingIndexLosesNobody(t *testing.T) {
	for i, damage := range []func(name string) error{
		os.Remove,
		func(name string) error { return os.Truncate(name, 0) },
		func(name string) error {
			content, _ := os.ReadFile(name)
			clear(content[len(content)*2/3:])
			return os.WriteFile(name, content, 0o600)
		},
	} {
		s, _ := indexedSite(t)
		s.Must(s.Erasure.BuildIndex(t.Context()))
		for _, name := range s.entries() {
			s.Must(damage(name))
		}
		lead := fmt.Sprintf("lead%d@example.org", 100+i)
		s.erase(lead)
		s.clean(lead)
	}
}

func TestADeletedEntryIsBuiltAgainWithoutACommit(t *testing.T) {
	s, opened := indexedSite(t)
	build := func() {
		s.Erasure.EndIndexRest()
		s.Must(s.Erasure.BuildIndex(t.Context()))
	}
	build()
	want := s.entries()
	for _, lost := range []string{want[0], filepath.Join(s.Dir, "index")} {
		s.Must(os.RemoveAll(lost))
		if build(); !slices.Equal(s.entries(), want) {
			t.Errorf("without %s, the index became %v", lost, s.entries())
		}
	}
	const builds = "SELECT count(*) FROM system.access.audit WHERE action_name = 'index.build'"
	before := s.SQL(builds)
	clear(opened.byTable)
	if build(); len(opened.byTable) > 0 || !slices.Equal(s.SQL(builds), before) {
		t.Errorf("a whole index was built again, from %v", opened.byTable)
	}
}

func TestRereadingReportsAnEntryThatDisagrees(t *testing.T) {
	s, opened := indexedSite(t)
	s.Must(s.Erasure.BuildIndex(t.Context()))
	const mismatches = "SELECT objects[0] FROM system.access.audit WHERE action_name = 'index.mismatch'"
	round := func() {
		for range 3 {
			s.Erasure.EndIndexRest()
			s.Must(s.Erasure.CheckIndex(t.Context()))
		}
	}
	round()
	s.ExpectRows(mismatches)
	path := s.dataFile("s.notes")
	s.Must(os.WriteFile(filepath.Join(filepath.Dir(path), ".other"), s.mentionBo(), 0o600))
	opened.instead[filepath.Base(path)] = ".other"
	round()
	s.ExpectRows(mismatches, "main.s.notes")
	if n := len(s.entries()); n != 2 {
		t.Errorf("%d entries are left", n)
	}
}

func TestAPlanSaysWhenTheIndexCannotAnswer(t *testing.T) {
	s, _ := indexedSite(t)
	if s.plan(bo).ReadsEveryFile || !s.plan(bo, "national_id=RSSMRA85T10A562S").ReadsEveryFile {
		t.Error("only the plan with a codice fiscale should read every file")
	}
}
