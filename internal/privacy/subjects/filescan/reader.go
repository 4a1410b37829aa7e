package filescan

import (
	"context"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/pii/identifier"
)

// minHash is the length of the shortest hash, MD5, in hex.
const minHash = 32

// Reader is the Scanner that reads every column that a request names. It returns no row that does not match.
type Reader struct{}

// Scan implements Scanner.
func (Reader) Scan(ctx context.Context, store storage.Store, r Request) (Result, error) {
	file, err := r.Schema.Open(values.ByRanges(ctx), store, r.File.Name)
	if err != nil {
		return Result{}, err
	}
	defer file.Close()
	result := Result{TotalRows: file.Rows()}
	for _, l := range r.Lookups {
		wanted := l.Form.test(l.Wanted.Has, func() { result.SawHash = result.SawHash || l.NoteHashes })
		found := func(row int64, _ []byte) { result.Rows = append(result.Rows, row) }
		if err := Match(ctx, file, r.Partition, l.Place, wanted, found); err != nil {
			return Result{}, err
		}
	}
	return result, nil
}

// NormalForms visits the normal form of each value that Scan would test at a place, but for partition values. sawHash
// is as in Result.
func NormalForms(ctx context.Context, file *values.File, place catalog.Place, form Form, visit func([]byte)) (sawHash bool, err error) {
	test := form.test(func(normal []byte) bool { visit(normal); return false }, func() { sawHash = true })
	err = Match(ctx, file, nil, place, test, nil)
	return sawHash, err
}

// test returns a function that passes a value's normal form to has. It calls sawHash if that is as long as a hash.
func (f Form) test(has func(normal []byte) bool, sawHash func()) func(text []byte) bool {
	var normal []byte
	return func(text []byte) bool {
		if f == (Form{}) || identifier.SurelyNormal(f.Identity, text) {
			return has(text)
		}
		if normal = f.Append(normal[:0], text); len(normal) >= minHash {
			sawHash()
		}
		return has(normal)
	}
}

// Match visits the non-empty values at a place that pass a test. They may be in a partition value, in leaf columns
// or inside JSON text.
func Match(ctx context.Context, file *values.File, partition map[string]string, place catalog.Place,
	test func([]byte) bool, visit values.Visit) error {
	for _, value := range InPartition(partition, place) {
		if text := []byte(value); test(text) {
			for row := range file.Rows() {
				visit(row, text)
			}
		}
	}
	found := func(row int64, text []byte) {
		if row >= 0 && len(text) > 0 { // a dictionary entry that no row uses has the row -1
			visit(row, text)
		}
	}
	for _, leaf := range file.Leaves {
		path, ok := leaf.Select(place.Path)
		if !ok || leaf.Column != place.Column {
			continue
		}
		testLeaf, visitLeaf := test, found
		if len(path) > 0 {
			passing := func(document []byte) (texts [][]byte) {
				values.InJSON(document, path, func(value string) {
					if text := []byte(value); test(text) {
						texts = append(texts, text)
					}
				})
				return texts
			}
			testLeaf = func(document []byte) bool { return passing(document) != nil }
			visitLeaf = func(row int64, document []byte) {
				for _, text := range passing(document) {
					found(row, text)
				}
			}
		}
		if err := file.Match(ctx, leaf, testLeaf, visitLeaf); err != nil {
			return err
		}
	}
	return nil
}

// InPartition returns the values that a file's partition values have at a place.
func InPartition(partition map[string]string, place catalog.Place) (texts []string) {
	if text := partition[place.Column]; text != "" && place.Path == "" {
		return []string{text}
	} else if text != "" {
		values.InJSON([]byte(text), strings.Split(place.Path, "."), func(v string) { texts = append(texts, v) })
	}
	return texts
}
