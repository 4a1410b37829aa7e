package erasure_test

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// past is what a table's history gave at one moment.
type past struct {
	// answers has the rows of each query that could be answered.
	answers  map[string]string
	readable []int64
}

// rows gives a query's, in order.
func (s site) rows(query string) string {
	s.T.Helper()
	return strings.Join(slices.Sorted(slices.Values(s.SQL(query))), "\n")
}

// past reads the rows that meet a condition in each version, by number and by time, and in the feed.
func (s site) past(table, where string) past {
	s.T.Helper()
	p, latest := past{answers: map[string]string{}}, s.version(table)
	ask := func(format string, args ...any) bool {
		query := fmt.Sprintf(format, args...)
		result, err := s.Try("admin", query)
		if err == nil {
			p.answers[query] = strings.Join(slices.Sorted(slices.Values(result.Lines())), "\n")
		}
		return err == nil
	}
	if !ask("SELECT version, timestamp, operation FROM (DESCRIBE HISTORY %s) WHERE version <= %d", table, latest) {
		s.T.Fatalf("%s has no history", table)
	}
	for _, line := range s.SQL("SELECT version, timestamp FROM (DESCRIBE HISTORY " + table + ") ORDER BY 1") {
		var v int64
		number, at, _ := strings.Cut(line, " | ")
		_, _ = fmt.Sscan(number, &v)
		if ask("SELECT * FROM %s VERSION AS OF %d WHERE %s", table, v, where) {
			p.readable = append(p.readable, v)
		}
		ask("SELECT * FROM %s TIMESTAMP AS OF '%s' WHERE %s", table, at, where)
		ask("SELECT * FROM table_changes('%s', %d, %[2]d) WHERE %s", table, v, where)
	}
	ask("SELECT * FROM table_changes('%s', 0, %d) WHERE %s", table, latest, where)
	return p
}

// still fails the test unless each query of a past gives what it did.
func (s site) still(p past) {
	s.T.Helper()
	for query, want := range p.answers {
		if got := s.rows(query); got != want {
			s.T.Errorf("%s gives\n%.2000s\nand gave\n%.2000s", query, got, want)
		}
	}
}

// digests has those of the files in a folder, but for the two that are meant to be replaced.
func (s site) digests(dir string) map[string][32]byte {
	s.T.Helper()
	all := map[string][32]byte{}
	s.Must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || entry.Name() == "_last_checkpoint" || entry.Name() == "history.json" {
			return err
		}
		content, err := os.ReadFile(path)
		all[path] = sha256.Sum256(content)
		return err
	}))
	return all
}

func (s site) notOverwritten(dir string, before map[string][32]byte) {
	s.T.Helper()
	for path, digest := range s.digests(dir) {
		if was, existed := before[path]; existed && was != digest {
			s.T.Errorf("%s was overwritten", path)
		}
	}
}

// ownFiles lists what a table has in one of govd's folders.
func (s site) ownFiles(table, folder string) (paths []string) {
	s.T.Helper()
	for path := range s.digests(s.location(table)) {
		if strings.Contains(path, "/_govd/"+folder+"/") {
			paths = append(paths, path)
		}
	}
	return paths
}
