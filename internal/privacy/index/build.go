package index

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/privacy/subjects/filescan"
	"github.com/govd/govd/internal/privacy/textsearch"
	"github.com/govd/govd/internal/storage"
)

// maxTerms bounds the distinct terms of one file, and so the memory of building its entry, to about 200 MiB.
const maxTerms = 16 << 20

// ErrChanged says that a file is no longer as it was listed.
var ErrChanged = fault.New(fault.Conflict, "the file changed while it was read")

// Build reads a file and stores its entry, unless it has one or gets none.
func (t *Table) Build(ctx context.Context, file storage.Info) error {
	return t.BuildWith(ctx, file, nil)
}

// BuildWith is Build for a file whose bulk text Spark has read, unless split is nil.
func (t *Table) BuildWith(ctx context.Context, file storage.Info, split *Split) error {
	if !t.lacks(file) {
		return nil
	}
	name := t.EntryName(file)
	var key [keySize]byte
	_, _ = rand.Read(key[:]) // It never fails.
	terms := &termSet{key: newFilterKey(key), limit: 1 << 20}
	h, err := t.read(ctx, file, split, terms.add)
	if err != nil {
		return err
	}
	terms.sort()
	h.Key, h.Terms, h.Full = key[:], uint64(len(terms.scrambled)), terms.full
	content := t.listing.encode(name, h, encodeFilter(terms.key, terms.scrambled))
	unstored := t.listing.store.Create(ctx, name, bytes.NewReader(content))
	// An erasure removes a file and then prunes the index. If it pruned before this entry was there, the file is gone
	// by now. A store that has reported a failure may have the entry all the same.
	ctx = context.WithoutCancel(ctx)
	if now, err := t.store.Stat(ctx, file.Name); err != nil || now != file {
		return errors.Join(ErrChanged, t.listing.delete(ctx, name))
	}
	if unstored != nil && !errors.Is(unstored, storage.ErrExists) {
		return unstored
	}
	t.listing.added.Store(name, true)
	return nil
}

// Check reads a file again, and reports whether its entry could wrongly clear it. Such an entry is deleted.
func (t *Table) Check(ctx context.Context, file storage.Info) (wrong bool, err error) {
	name := t.EntryName(file)
	e, err := t.listing.open(ctx, name)
	if err != nil {
		return false, err
	}
	defer e.Close()
	h, err := t.read(ctx, file, nil, func(hash uint64) {
		// A damaged page clears nothing, so it is not wrong.
		has, err := e.mayHaveAll(hash)
		wrong = wrong || !has && err == nil
	})
	if wrong = err == nil && (wrong || h.HasUnused && !e.HasUnused || h.Rows != e.Rows ||
		!maps.Equal(h.Filled, e.Filled) || !slices.Equal(h.SawHash, e.SawHash)); wrong {
		err = t.listing.delete(ctx, name)
	}
	return wrong, err
}

// open opens a file whose content is still as it was listed. Times are not compared: a cached copy of an object keeps
// its time when the same bytes are put again.
func (t *Table) open(ctx context.Context, file storage.Info) (*values.File, error) {
	f, err := t.schema.Open(values.ByRanges(ctx), t.store, file.Name)
	if err == nil && (f.Stored.Info().Stamp != file.Stamp || f.Stored.Info().Size != file.Size) {
		return nil, errors.Join(ErrChanged, f.Close())
	}
	return f, err
}

// read visits the hash of each term of a file, perhaps several times. split may be nil.
func (t *Table) read(ctx context.Context, file storage.Info, split *Split, visit func(hash uint64)) (h header, err error) {
	f, err := t.open(ctx, file)
	if err != nil {
		return h, err
	}
	defer f.Close()
	var onSpark map[*values.Leaf][]string
	if split != nil {
		if onSpark, err = f.BulkText(), split.each(visit); err != nil {
			return h, err
		}
	}
	h.Rows, h.SawHash = f.Rows(), make([]bool, len(t.columns))
	h.Filled, err = textsearch.FileTerms(ctx, f, onSpark, func(term []byte) { visit(hashTerm(inText, term)) }, func(value []byte) {
		h.HasUnused = true
		visit(hashTerm(unusedInDictionary, value))
	})
	for i, c := range t.columns {
		if err == nil {
			h.SawHash[i], err = filescan.NormalForms(ctx, f, catalog.Place{Column: c.Key, Path: c.Path}, c.Form,
				func(normal []byte) { visit(hashTerm(firstColumn+i, normal)) })
		}
	}
	return h, err
}

// termSet gathers the distinct terms of a file.
type termSet struct {
	key       *filterKey
	scrambled []uint64
	// limit is the length at which scrambled is next rid of its repeats.
	limit int
	full  bool
	// recent has some of the hashes that were added, which spares most of the work on common words.
	recent [1 << 14]uint64
}

func (s *termSet) add(hash uint64) {
	seen := &s.recent[hash%uint64(len(s.recent))]
	if s.full || *seen == hash && hash != 0 {
		return
	}
	if *seen, s.scrambled = hash, append(s.scrambled, s.key.scramble(hash)); len(s.scrambled) >= s.limit {
		s.sort()
		s.limit = min(max(s.limit, 4*len(s.scrambled)), maxTerms+maxTerms/2)
	}
}

func (s *termSet) sort() {
	slices.Sort(s.scrambled)
	if s.scrambled = slices.Compact(s.scrambled); len(s.scrambled) > maxTerms {
		s.scrambled, s.full = nil, true
	}
}
