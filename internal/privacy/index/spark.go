package index

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/parquet-go/parquet-go"

	"github.com/govd/govd/internal/engine/spark"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/privacy/textsearch"
	"github.com/govd/govd/internal/storage"
)

const (
	// smallestForSpark is the size below which govd reads a file sooner than Spark starts a job.
	smallestForSpark = 16 << 20
	// sparkPatience keeps a cluster that has no free workers from stopping the index.
	sparkPatience = 15 * time.Minute
	// seedZero is the number that Spark's xxhash64, which starts from the seed 42, hashes to 0. Each argument's hash is
	// the next one's seed, so with this in front Spark agrees with xxhash.Sum64.
	seedZero = -365884300664092260
	// sampleText has every kind of term, and no word so long that Spark would leave it to govd. Each job first checks
	// that Spark gives it the same terms as govd.
	sampleText = "Ask Ann.Other@Example.org, id=Abcdefghi: (020) 7946-0958x or a12345678cd"
)

// Split has the terms of a file's bulk text, which Spark has read. It knows no key, so it returns the terms' unkeyed
// hashes, and whatever text it could not split.
type Split struct {
	paths []string
	// Remove deletes what Spark wrote.
	Remove func()
}

// WorthSpark reports whether so many bytes of the files lack entries that Spark should read them.
func (t *Table) WorthSpark(files []storage.Info) bool {
	if t == nil || t.listing.spark == nil || !t.listing.spark.Reaches(t.store.Location()) {
		return false
	}
	var bytes int64
	for _, file := range files {
		if t.lacks(file) {
			bytes += file.Size
		}
	}
	return bytes > t.listing.spark.Threshold()
}

// Split has Spark read a file, for BuildWith. It returns nil if govd should read all of the file itself.
func (t *Table) Split(ctx context.Context, file storage.Info) (*Split, error) {
	engine := t.listing.spark
	if !t.lacks(file) || file.Size < min(smallestForSpark, engine.Threshold()) || !t.maySend(file.Name) {
		return nil, nil
	}
	f, err := t.open(ctx, file)
	if err != nil {
		return nil, err
	}
	s, columns, rows := &Split{}, slices.SortedFunc(maps.Values(f.BulkText()), slices.Compare), f.Rows()
	if err := f.Close(); err != nil || len(columns) == 0 {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, sparkPatience)
	defer cancel()
	s.paths, s.Remove, err = engine.RunText(ctx, spark.TextJob{Location: t.store.Location(), File: file, Rows: rows,
		Columns: columns, Query: hashedTerms, Check: sampleCheck()})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// maySend reports whether Spark may be asked for a file. It gets a local file under a number, but an object by its name.
// So it cannot read an old version, and must not be told of a partition whose value could be someone's identity.
func (t *Table) maySend(name string) bool {
	_, _, old := storage.ParseOldVersion(name)
	return !storage.IsURL(t.store.Location()) || !old && !t.namesPerson(name)
}

// namesPerson reports whether a file lies in a partition of a personal column.
func (t *Table) namesPerson(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(folder string) bool {
		column, _, isPartition := strings.Cut(folder, "=")
		// An escaped name is not compared, and counts as personal.
		return isPartition && (t.personal[strings.ToLower(column)] || strings.Contains(column, "%"))
	})
}

func hashedTerms(values string) string {
	return fmt.Sprintf("SELECT DISTINCT if(is_term, xxhash64(%dL, piece), NULL) AS hash, if(is_term, NULL, piece) AS text FROM (%s)",
		int64(seedZero), textsearch.SparkTerms(values))
}

func sampleCheck() string {
	var sum uint64
	seen := map[uint64]bool{}
	textsearch.Terms(func(term []byte) {
		if hash := xxhash.Sum64(term); !seen[hash] {
			seen[hash], sum = true, sum^hash
		}
	})([]byte(sampleText))
	return fmt.Sprintf("SELECT bit_xor(hash) <=> %dL AS ok FROM (%s)", int64(sum), hashedTerms("SELECT '"+sampleText+"' AS value"))
}

// each visits the hash of each term.
func (s *Split) each(visit func(hash uint64)) error {
	termsIn := textsearch.Terms(func(term []byte) { visit(hashTerm(inText, term)) })
	for _, path := range s.paths {
		err := eachValue(path, func(v parquet.Value) {
			if v.Kind() == parquet.Int64 {
				visit(ofKind(inText, v.Uint64()))
			} else {
				termsIn(v.ByteArray())
			}
		})
		if err != nil {
			// The decoder's own message could quote the text.
			return fault.New(fault.Unavailable, "cannot read what Spark left in engine.spark_folder")
		}
	}
	return nil
}

// eachValue visits the values in every column of a Parquet file, but for NULLs.
func eachValue(path string, visit func(parquet.Value)) error {
	stored, err := os.Open(path)
	if err != nil {
		return err
	}
	defer stored.Close()
	info, err := stored.Stat()
	if err != nil {
		return err
	}
	f, err := parquet.OpenFile(stored, info.Size())
	if err != nil {
		return err
	}
	buffer := make([]parquet.Value, 1024)
	for _, group := range f.RowGroups() {
		for _, chunk := range group.ColumnChunks() {
			reader := parquet.NewColumnChunkValueReader(chunk)
			for err = nil; err == nil; {
				var n int
				n, err = reader.ReadValues(buffer)
				for _, v := range buffer[:n] {
					if !v.IsNull() {
						visit(v)
					}
				}
			}
			if _ = reader.Close(); !errors.Is(err, io.EOF) {
				return err
			}
		}
	}
	return nil
}
