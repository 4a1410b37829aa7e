package subjects

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/pii/identifier"
)

// content is what has been read of one file. It is kept from one search to the
// next while the file stays the same.
type content struct {
	// Rows counts the file's rows, if it was opened.
	Rows int64

	leaves    []*values.Leaf
	partition map[string]string
	opened    bool
	// searched has, by anchor, how many values it has been searched for.
	searched map[string]int
	// candidates are the rows that hold any of those values.
	candidates map[int64]bool
	// values has, by leaf and row, what has been read of those rows.
	values []map[int64][]string
	// blank is set if the rows listed as blanked really are.
	blank bool
	// given holds the values of a row that was not read from a file. The other fields are then unused.
	given map[catalog.Place][]string
}

// reader opens a file only if something must be read from it.
type reader struct {
	*File
	file *values.File
}

func (r *reader) open(ctx context.Context) (err error) {
	if r.file != nil {
		return nil
	}
	if r.file, err = r.Open(ctx); err != nil || r.opened {
		return err
	}
	*r.content = content{
		Rows: r.file.Rows(), leaves: r.file.Leaves, partition: r.Partition(), opened: true,
		searched: map[string]int{}, candidates: map[int64]bool{}, values: make([]map[int64][]string, len(r.file.Leaves)),
		blank: r.file.Writer() == tables.BlankedBy(len(r.blanked)),
	}
	return nil
}

func (r *reader) close() {
	if r.file != nil {
		_ = r.file.Close()
	}
}

// minDigest is the length of the shortest hash, MD5, in hex.
const minDigest = 32

// search adds to the candidates the rows that hold a wanted value at the first place of an anchor.
func (r *reader) search(ctx context.Context, x *index, signature string) error {
	if x.wanted.Len() == 0 || r.opened && r.searched[signature] == x.wanted.Len() {
		return nil
	}
	if err := r.open(ctx); err != nil {
		return err
	}
	var buffer []byte
	wanted := func(text []byte) bool {
		if x.identity == "" && !x.folded || identifier.SurelyNormal(x.identity, text) {
			return x.wanted.Has(text)
		}
		if buffer = x.normal(buffer[:0], text); len(buffer) >= minDigest && x.identity == "phone" && x.kind == bySubject {
			x.hashed.Store(true)
		}
		return x.wanted.Has(buffer)
	}
	add := func(row int64, _ []byte) {
		if _, blanked := slices.BinarySearch(r.blanked, row); row >= 0 && (!blanked || !r.blank) {
			r.candidates[row] = true
		}
	}
	place := x.places[0]
	if slices.ContainsFunc(r.constant(place), func(v string) bool { return wanted([]byte(v)) }) {
		for row := range r.Rows {
			add(row, nil)
		}
	}
	for _, leaf := range r.leaves {
		rest, ok := leaf.Select(place.Path)
		if leaf.Column != place.Column || !ok {
			continue
		}
		test := wanted
		if len(rest) > 0 {
			test = func(text []byte) (found bool) {
				values.InJSON(text, rest, func(v string) { found = found || wanted([]byte(v)) })
				return found
			}
		}
		if err := r.file.Match(ctx, leaf, test, add); err != nil {
			return err
		}
	}
	r.searched[signature] = x.wanted.Len()
	return nil
}

// load reads the chosen leaves of some rows, where that has not been done yet.
func (r *reader) load(ctx context.Context, rows []int64, chosen func(*values.Leaf) bool) error {
	for i, leaf := range r.leaves {
		if !chosen(leaf) {
			continue
		}
		lacking := slices.DeleteFunc(slices.Clone(rows), func(row int64) bool { _, ok := r.values[i][row]; return ok })
		if len(lacking) == 0 {
			continue
		}
		read := make(map[int64][]string, len(lacking))
		for _, row := range lacking {
			read[row] = nil
		}
		if err := r.open(ctx); err != nil {
			return err
		}
		if err := r.file.Read(ctx, leaf, lacking,
			func(row int64, text []byte) { read[row] = append(read[row], string(text)) }); err != nil {
			return err
		}
		maps.Copy(read, r.values[i])
		r.values[i] = read
	}
	return nil
}

// within returns a test for the Parquet leaf columns that hold any of the places.
func within(places []catalog.Place) func(*values.Leaf) bool {
	return func(leaf *values.Leaf) bool {
		return slices.ContainsFunc(places, func(p catalog.Place) bool {
			_, ok := leaf.Select(p.Path)
			return ok && p.Column == leaf.Column
		})
	}
}

func (c *content) constant(place catalog.Place) (texts []string) {
	if text := c.partition[place.Column]; text != "" && place.Path == "" {
		return []string{text}
	} else if text != "" {
		values.InJSON([]byte(text), strings.Split(place.Path, "."), func(v string) { texts = append(texts, v) })
	}
	return texts
}

// at returns the non-empty values that a loaded row has at a place.
func (c *content) at(row int64, place catalog.Place) []string {
	texts := append(c.constant(place), c.given[place]...)
	for i, leaf := range c.leaves {
		if leaf.Column != place.Column {
			continue
		}
		if rest, ok := leaf.Select(place.Path); ok && len(rest) == 0 {
			texts = append(texts, c.values[i][row]...)
		} else if ok {
			for _, text := range c.values[i][row] {
				values.InJSON([]byte(text), rest, func(v string) { texts = append(texts, v) })
			}
		}
	}
	return slices.DeleteFunc(texts, func(v string) bool { return v == "" })
}

// Leaves lists the file's leaves, if it was opened.
func (c *content) Leaves() []*values.Leaf { return c.leaves }

// Values gives what a hit's row holds at a place that the table's tags or keys name.
func (f *File) Values(h *Hit, place catalog.Place) []string { return f.at(h.Row, place) }

// Texts visits all the text in the rows of the hits that a test passes.
func (f *File) Texts(ctx context.Context, pass func(*Hit) bool, visit func(h *Hit, text string)) error {
	hits := slices.DeleteFunc(slices.Clone(f.Hits), func(h *Hit) bool { return !pass(h) })
	rows := make([]int64, len(hits))
	for i, h := range hits {
		rows[i] = h.Row
	}
	r := &reader{File: f}
	defer r.close()
	if err := r.load(ctx, rows, func(l *values.Leaf) bool { return l.Text }); err != nil {
		return err
	}
	for _, h := range hits {
		for _, value := range f.partition {
			visit(h, value)
		}
		for i, leaf := range f.leaves {
			for _, text := range f.values[i][h.Row] {
				if leaf.Text && leaf.Column != tables.ChangeTypeColumn {
					visit(h, text)
				}
			}
		}
	}
	return nil
}
