package textsearch

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/charset"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/formats/workbook"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse"
)

// Place is where in a file an owner is mentioned.
type Place struct {
	Owner int
	// Column is a column's key, or "" for the file's name or its other bytes.
	Column string
}

// Result is what a file holds.
type Result struct {
	// Mentions counts the values that mention each owner. For a mention outside any column, the count is 1.
	Mentions map[Place]int64
	// Filled has the keys of the columns that have any value.
	Filled map[string]bool
	// Used has the watched values that some row holds. Unused has the watched values in dictionary entries that no
	// row uses.
	Used   map[string]bool
	Unused map[Entry]bool
	// AlsoIn has the keys of the columns that have an unsure mention, or mention anything in Options.Also.
	AlsoIn map[string]bool
}

// Entry is a value in the dictionary of a column, given by its key.
type Entry struct{ Column, Value string }

// Options say how to search a file.
type Options struct {
	// Schema, if set, turns stored names into the table's.
	Schema *lakehouse.Snapshot
	// Numbers also searches the columns that are not text.
	Numbers bool
	// Log says that the file is part of a Delta log.
	Log bool
	// Source says that tables were loaded from the file, so that whatever its name, it holds rows in some format.
	Source bool
	// Watched, if set, picks the values to record in Result.Used and Result.Unused. Rows for which Ignored returns
	// true do not count as using a value.
	Watched func(value []byte) bool
	Ignored func(row int64) bool
	// Also, if set, is searched for in the same pass. Its matches go to Result.AlsoIn, and do not count as
	// mentions.
	Also *Set
}

// ShortestCut is how many bytes of an identifier a truncated statistic must keep to count as that identifier.
const ShortestCut = 12

// opaque are the first bytes of formats whose content cannot be searched.
var opaque = []string{"PAR1", "PARE", "PK\x03\x04", "\x28\xb5\x2f\xfd", "BZh9", "\xfd7zXZ", "7z\xbc\xaf",
	"\x04\x22\x4d\x18", "\xff\x06\x00\x00sNaPpY", "Obj\x01", "%PDF"}

func isOpaque(start []byte) bool {
	return slices.ContainsFunc(opaque, func(magic string) bool { return bytes.HasPrefix(start, []byte(magic)) })
}

// InName reports whether a file's name mentions any identifier.
func (s *Set) InName(name string) bool { return (&Finder{set: s, Loose: true}).Any([]byte(name)) }

// InFile searches all of a file: its name, and every byte or, in Parquet, every
// text value. No statistic or index is trusted. A file that cannot be searched in
// full gives an error, along with what was found.
func (s *Set) InFile(ctx context.Context, store storage.Store, file storage.Info, o Options) (result Result, err error) {
	result = Result{Mentions: map[Place]int64{}, Filled: map[string]bool{}, Used: map[string]bool{}, Unused: map[Entry]bool{},
		AlsoIn: map[string]bool{}}
	loose, elsewhere := &Finder{set: s, Loose: true}, func(owner int) { result.Mentions[Place{Owner: owner}] = 1 }
	if loose.Each([]byte(file.Name), elsewhere); file.Irregular {
		return result, fault.New(fault.Unsupported, "it is a link or a special file, which is not followed")
	}
	// A log, a source or a search of all columns needs the whole file.
	if !o.Log && !o.Source && !o.Numbers {
		ctx = values.ByRanges(ctx)
	}
	stored, err := store.Open(ctx, file.Name)
	if err != nil {
		return result, err
	}
	defer stored.Close()
	defer func() { err = cmp.Or(storage.FetchError(stored), err) }()
	everything := storage.Range{End: stored.Info().Size}
	content := bufio.NewReader(io.NewSectionReader(stored, 0, stored.Info().Size))
	magic, _ := content.Peek(4)
	if string(magic) != "PAR1" {
		storage.Expect(stored, everything)
		whole := io.NewSectionReader(stored, 0, stored.Info().Size)
		return result, (&Finder{set: s, delimited: !o.Log, inLog: o.Log}).otherFile(ctx, file.Name, whole, o, elsewhere)
	}
	f, err := values.SchemaOf(o.Schema).OpenStored(stored)
	if err != nil {
		storage.Expect(stored, everything)
		return result, errors.Join(err, loose.chunks(ctx, content, elsewhere))
	}
	f.ExpectText()
	finder := &Finder{set: s, delimited: o.Numbers, inLog: o.Log}
	watched := func(text []byte) bool { return o.Watched != nil && o.Watched(text) }
	var also *Finder
	if o.Also != nil {
		also = &Finder{set: o.Also, Lenient: true}
	}
	for _, leaf := range f.Leaves {
		test := func(text []byte) bool {
			finder.doubted = false
			mentions := finder.Any(text)
			if finder.doubted || also != nil && !result.AlsoIn[leaf.Column] && also.Any(text) {
				result.AlsoIn[leaf.Column] = true
			}
			return mentions || watched(text)
		}
		if result.Filled[leaf.Column] = result.Filled[leaf.Column] || f.MayHaveValues(leaf); !leaf.Text && !o.Numbers {
			continue
		}
		err := f.Match(ctx, leaf, test, func(row int64, text []byte) {
			switch {
			case !watched(text):
			case row < 0:
				result.Unused[Entry{leaf.Column, string(text)}] = true
			case !result.Used[string(text)] && !o.Ignored(row):
				result.Used[string(text)] = true
			}
			var owners []int
			finder.Each(text, func(owner int) { owners = append(owners, owner) })
			slices.Sort(owners)
			for _, owner := range slices.Compact(owners) {
				if row < 0 {
					elsewhere(owner)
				} else {
					result.Mentions[Place{owner, leaf.Column}]++
				}
			}
		})
		if err != nil {
			return result, err
		}
	}
	// The footer repeats the columns' values, so search it only if no mention was found in them.
	slack, err := f.Slack()
	if len(result.Mentions) == 0 {
		s.Finder().Each(slack, elsewhere)
	}
	return result, err
}

// otherFile searches a file that is not Parquet.
func (f *Finder) otherFile(ctx context.Context, name string, file *io.SectionReader, o Options, found func(int)) error {
	reopen := func() *bufio.Reader { return bufio.NewReader(io.NewSectionReader(file, 0, file.Size())) }
	content := reopen()
	if magic, _ := content.Peek(len(gzipMagic)); string(magic) == gzipMagic {
		if inflated, err := gzip.NewReader(content); err == nil {
			content = bufio.NewReader(inflated)
		}
	}
	start, _ := content.Peek(16)
	isWorkbook, isPacked := workbook.Is(start), isOpaque(start)
	if !holdsRows(name, o) {
		// A Finder reads big-endian UTF-16 only for Latin text, so decode it first. A read error is ignored here,
		// since the search of the raw bytes below meets it too.
		if bytes.HasPrefix(start, []byte("\xfe\xff")) {
			_ = f.chunks(ctx, charset.Encoding{}.NewReader(content), found)
		}
		return f.stream(ctx, reopen(), found, true)
	}
	unread := f.decoded(ctx, name, content, found)
	if isCSVOrJSON := fileExtension(name) != ".xml" &&
		slices.Contains(delimitedFormats, fileExtension(name)); unread == nil && (isWorkbook || isCSVOrJSON && !isPacked) {
		return nil
	}
	// Search the raw bytes too, for XML's names and comments, and the ASCII in a file that could not be decoded.
	return cmp.Or(f.stream(ctx, reopen(), found, true), unread)
}

const gzipMagic = "\x1f\x8b\x08"

func (f *Finder) stream(ctx context.Context, content *bufio.Reader, found func(int), outermost bool) error {
	magic, _ := content.Peek(16)
	gzipped := bytes.HasPrefix(magic, []byte(gzipMagic))
	if gzipped && outermost {
		inflated, err := gzip.NewReader(content)
		if err == nil {
			err = f.stream(ctx, bufio.NewReader(inflated), found, false)
		}
		if err != nil && ctx.Err() == nil && !fault.Is(err, fault.Unsupported) {
			return fault.New(fault.Corrupt, "it is a damaged gzip file")
		}
		return err
	}
	packed := gzipped || isOpaque(magic)
	if err := f.chunks(ctx, content, found); err != nil || !packed {
		return err
	}
	return fault.New(fault.Unsupported, "it is compressed or encrypted in a way that govd cannot search")
}

func (f *Finder) chunks(ctx context.Context, content io.Reader, found func(int)) error {
	return eachChunk(ctx, content, func(chunk []byte) error {
		f.Each(chunk, found)
		return nil
	})
}

// eachChunk visits a stream in pieces that overlap by more than any identifier.
func eachChunk(ctx context.Context, content io.Reader, visit func(chunk []byte) error) error {
	const size, overlap = 1 << 20, 16 << 10
	var buffer bytes.Buffer
	for ctx.Err() == nil {
		_, err := io.CopyN(&buffer, content, size)
		if err = cmp.Or(visit(buffer.Bytes()), err); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		buffer.Next(buffer.Len() - overlap)
	}
	return ctx.Err()
}
