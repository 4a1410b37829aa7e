package duckdb

import (
	"regexp"
	"slices"
	"strings"

	"github.com/govd/govd/internal/formats/parquet/fileschema"
	"github.com/govd/govd/internal/sql/plan"
)

// maxSampled is how many footers a scan reads to help DuckDB plan.
const maxSampled = 32

// sample is what footers say of a group of files. Given a schema, DuckDB knows
// neither row counts nor statistics, and joins tables in a ruinous order.
type sample struct {
	rows int64 // an estimate
	// uniform is set if DuckDB needs no schema: every file holds every column, as
	// a plain value of one type, under a name that needs no escaping.
	uniform bool
}

var plainName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)

func (g *fileGroup) sample(set *plan.FileSet) (sample, error) {
	if set.CSV != nil {
		return sample{}, nil
	}
	n := len(g.indexes)
	s := sample{uniform: n <= maxSampled && !set.ByID && g.marked == plan.NoMarks}
	if n > maxSampled {
		n = maxSampled / 4
	}
	var first *fileschema.Node
	for i := range n {
		root, err := readFooter(set.Files[g.indexes[i*len(g.indexes)/n]].Path)
		if err != nil {
			return s, err
		}
		if s.rows += root.Rows; first == nil {
			first = root
		}
		s.uniform = s.uniform && slices.EqualFunc(first.Fields, root.Fields, func(a, b *fileschema.Node) bool {
			// A stored column called file_index or the like would hide DuckDB's own.
			return a.Name == b.Name && a.Leaf != nil && b.Leaf != nil && a.Leaf.String() == b.Leaf.String() &&
				!strings.HasPrefix(strings.ToLower(a.Name), "file_")
		})
	}
	for _, c := range set.Columns {
		if c.Stored == nil {
			continue
		}
		alike := slices.DeleteFunc(slices.Clone(first.Fields), func(f *fileschema.Node) bool {
			return !strings.EqualFold(f.Name, c.Stored.Name)
		})
		s.uniform = s.uniform && len(alike) == 1 && c.Stored.Parts == nil && plainName.MatchString(c.Stored.Name)
	}
	s.rows = max(s.rows*int64(len(g.indexes))/int64(n), 1)
	return s, nil
}
