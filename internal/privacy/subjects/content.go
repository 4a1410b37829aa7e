package subjects

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/privacy/subjects/filescan"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/tables"
)

// content is what has been read of one file. It is kept from one search to the next while the file stays the same.
type content struct {
	// Rows counts the file's rows, if it was scanned or opened.
	Rows int64

	// searched has, by anchor, how many values the file has been scanned for.
	searched map[string]int
	// candidates are the rows that hold any of those values.
	candidates map[int64]bool

	// opened is set once the footer has been read, which fills in the next four fields.
	opened    bool
	leaves    []*values.Leaf
	partition map[string]string
	// values has, by leaf and row, what has been read of the candidates.
	values []map[int64][]string
	// blank is set if the rows listed as blanked really are.
	blank bool

	// given holds the values of a row that was not read from a file. The other fields are then unused.
	given map[catalog.Place][]string
}

// scan adds to the file's candidates the rows that hold a wanted value at the first place of an anchor. It skips the
// anchors that have no new value since the last scan. signatures has the anchors' signatures.
func (s *Search) scan(ctx context.Context, f *File, lookups []*lookup, signatures []string) error {
	var pending []filescan.Lookup
	for i, x := range lookups {
		if f.searched[signatures[i]] != x.wanted.Len() {
			pending = append(pending, filescan.Lookup{Place: x.Places[0], Form: x.form(), Wanted: x.wanted,
				NoteHashes: x.Identity == "phone" && x.Kind == graph.BySubject})
		}
	}
	if pending == nil {
		return nil
	}
	result, err := s.answer(ctx, f.folder, filescan.Request{Table: f.folder.ID, File: f.Info,
		Schema: values.SchemaOf(f.folder.Snapshot.Snapshot), Partition: f.Partition(), Lookups: pending})
	if err == nil && len(result.Rows) > 0 && len(f.blanked) > 0 {
		err = f.readFooter(ctx)
	}
	if err != nil {
		return err
	}
	if result.SawHash {
		s.hashedPhones.Store(true)
	}
	if f.Rows = result.TotalRows; f.searched == nil {
		f.searched, f.candidates = map[string]int{}, map[int64]bool{}
	}
	for i, x := range lookups {
		f.searched[signatures[i]] = x.wanted.Len()
	}
	for _, row := range result.Rows {
		if !f.isBlank(row) {
			f.candidates[row] = true
		}
	}
	return nil
}

// isBlank reports whether an erasure has overwritten a row with blanks. The footer must have been read.
func (f *File) isBlank(row int64) bool {
	_, listed := slices.BinarySearch(f.blanked, row)
	return listed && f.blank
}

// open is Open, and keeps what the footer says.
func (f *File) open(ctx context.Context) (*values.File, error) {
	file, err := f.Open(values.ByRanges(ctx))
	if err == nil && !f.opened {
		f.opened, f.Rows, f.leaves, f.partition = true, file.Rows(), file.Leaves, f.Partition()
		f.values = make([]map[int64][]string, len(file.Leaves))
		f.blank = file.Writer() == tables.BlankedBy(len(f.blanked))
	}
	return file, err
}

// readFooter keeps what the file's footer says, unless that has been done.
func (f *File) readFooter(ctx context.Context) error {
	if f.opened {
		return nil
	}
	file, err := f.open(ctx)
	if err != nil {
		return err
	}
	return file.Close()
}

// load reads the chosen leaves of some rows, which must be in order. It opens the file only if something is lacking.
func (f *File) load(ctx context.Context, rows []int64, chosen func(*values.Leaf) bool) error {
	lacking := func(leaf int) []int64 {
		if !chosen(f.leaves[leaf]) {
			return nil
		}
		return slices.DeleteFunc(slices.Clone(rows), func(row int64) bool { _, ok := f.values[leaf][row]; return ok })
	}
	complete := f.opened || len(rows) == 0
	for i := range f.leaves {
		complete = complete && len(lacking(i)) == 0
	}
	if complete {
		return nil
	}
	file, err := f.open(ctx)
	if err != nil {
		return err
	}
	defer file.Close()
	file.ExpectRows(rows, chosen)
	for i, leaf := range f.leaves {
		wanted := lacking(i)
		if len(wanted) == 0 {
			continue
		}
		read := make(map[int64][]string, len(wanted))
		for _, row := range wanted {
			read[row] = nil
		}
		keep := func(row int64, text []byte) { read[row] = append(read[row], string(text)) }
		if err := file.Read(ctx, leaf, wanted, keep); err != nil {
			return err
		}
		maps.Copy(read, f.values[i])
		f.values[i] = read
	}
	return nil
}

func rowsOf(hits []*Hit) []int64 {
	rows := make([]int64, len(hits))
	for i, h := range hits {
		rows[i] = h.Row
	}
	return rows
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

// at returns the non-empty values that a loaded row has at a place.
func (c *content) at(row int64, place catalog.Place) []string {
	texts := append(filescan.InPartition(c.partition, place), c.given[place]...)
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
	if err := f.load(ctx, rowsOf(hits), func(l *values.Leaf) bool { return l.Text }); err != nil {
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

// Others visits the values at some places that pass a test, apart from those that
// the hits' edits remove.
func (f *File) Others(ctx context.Context, places []catalog.Place, test func(string) bool, visit func(catalog.Place, string)) error {
	return f.Each(ctx, places, test, func(row int64, place catalog.Place, text string) {
		if h := f.hitAt(row); h != nil {
			if deleted, null := h.Edit(); deleted || slices.Contains(null, place) {
				return
			}
		}
		visit(place, text)
	})
}

// Each visits the values at some places that pass a test. A file that has gone has none.
func (f *File) Each(ctx context.Context, places []catalog.Place, test func(string) bool,
	visit func(row int64, place catalog.Place, text string)) error {
	file, err := f.Open(values.ByRanges(ctx))
	if errors.Is(err, storage.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	partition := f.Partition()
	for _, place := range places {
		err := filescan.Match(ctx, file, partition, place, func(text []byte) bool { return test(string(text)) },
			func(row int64, text []byte) { visit(row, place, string(text)) })
		if err != nil {
			return err
		}
	}
	return nil
}
