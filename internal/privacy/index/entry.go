package index

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"io"
	"math/bits"

	"github.com/cespare/xxhash/v2"

	"github.com/govd/govd/internal/storage"
)

// An entry is stored as the length of its header in 4 bytes, the header encrypted under the index's key, and a filter.

// headerGuess is how much of an entry is fetched from an object store to open it. A probe then fetches only its page.
const headerGuess = 4 << 10

// header is what a search needs to know of a file that it does not read.
type header struct {
	// Key is the filter's key. Each entry has its own, so entries cannot be compared with each other.
	Key []byte `json:"key"`
	// Terms counts the filter's terms. Full is set if the file has too many, so that it must always be read.
	Terms uint64 `json:"terms"`
	Full  bool   `json:"full,omitempty"`
	Rows  int64  `json:"rows"`
	// Filled is textsearch.Result.Filled.
	Filled map[string]bool `json:"filled"`
	// SawHash is filescan.Result.SawHash, for each of Table.columns.
	SawHash []bool `json:"saw_hash"`
	// HasUnused is set if a dictionary has an entry that no row uses.
	HasUnused bool `json:"has_unused,omitempty"`
}

// The kinds of term. The values of Table.columns[i] are of the kind firstColumn+i.
const (
	inText = iota
	unusedInDictionary
	firstColumn
)

// hashTerm is unkeyed. Two terms that collide only cost a needless reading.
func hashTerm(kind int, term []byte) uint64 { return ofKind(kind, xxhash.Sum64(term)) }

func ofKind(kind int, sum uint64) uint64 { return bits.RotateLeft64(sum, 32) + uint64(kind) }

// entry is an open entry. It is for one goroutine.
type entry struct {
	header
	filter
	storage.File
}

func (x *Index) encode(name string, h header, filter []byte) []byte {
	plain, _ := json.Marshal(h) // Numbers and strings cannot fail.
	sealed := x.key.Seal(plain, name)
	return append(append(binary.LittleEndian.AppendUint32(nil, uint32(len(sealed))), sealed...), filter...)
}

func (x *Index) open(ctx context.Context, name string) (*entry, error) {
	stored, err := x.store.Open(storage.ByRanges(ctx, storage.FirstRange{Bytes: headerGuess}), name)
	if err != nil {
		return nil, err
	}
	e, size := &entry{File: stored}, stored.Info().Size
	var length [4]byte
	_, err = stored.ReadAt(length[:], 0)
	sealed := make([]byte, min(int64(binary.LittleEndian.Uint32(length[:])), size))
	if err == nil {
		_, err = stored.ReadAt(sealed, 4)
	}
	plain, unopened := x.key.Open(sealed, name)
	if err != nil || unopened != nil || json.Unmarshal(plain, &e.header) != nil {
		_ = stored.Close()
		return nil, cmp.Or(storage.FetchError(stored), error(errDamaged))
	}
	start := int64(4 + len(sealed))
	e.filter = filter{key: newFilterKey([keySize]byte(e.Key)), count: e.Terms, pages: map[uint64][]uint64{},
		stored: io.NewSectionReader(stored, start, size-start)}
	return e, nil
}

// mayHaveAll reports whether the file may have every one of some terms, given by their hashes.
func (e *entry) mayHaveAll(hashes ...uint64) (bool, error) {
	for _, hash := range hashes {
		if has, err := e.has(hash); !e.Full && (!has || err != nil) {
			return false, cmp.Or(storage.FetchError(e.File), err)
		}
	}
	return true, nil
}
