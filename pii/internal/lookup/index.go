package lookup

import (
	"hash/maphash"
	"math/bits"
	"slices"
	"unicode/utf8"

	"github.com/govd/govd/pii/identifier"
	"github.com/govd/govd/pii/internal/spill"
)

// seed keys the indexes. It is random, and never leaves the process.
var seed = maphash.MakeSeed()

// A slot is the upper half of a key's hash, then the address of its entry. No slot that is in use is zero.
func slotOf(hash uint64, offset int64) uint64 { return hash>>32<<32 | uint64(offset/alignment+1) }

func offsetOf(slot uint64) int64 { return int64(uint32(slot)-1) * alignment }

func sameHash(a, b uint64) bool { return a>>32 == b>>32 }

// Index finds a table's entries by their tokens, or by their values. The newest are in a hash table in memory, which
// is merged into a sorted file whenever it is full.
type Index struct {
	byToken bool
	// exact hashes keys byte for byte. That is faster, but does not group the spellings of one identity.
	exact bool

	// The table's first entries, which end at the offset end, are indexed. Those before olderEnd are in older.
	entries       int
	end, olderEnd int64
	older         sortedSlots
	// slots is the hash table. A search starts at hash >> shift, and goes on to the next empty slot.
	slots []uint64
	shift int
	used  int
}

func (x *Index) reset() {
	spill.Free(x.slots)
	x.older.close()
	*x = Index{byToken: x.byToken, exact: x.exact}
}

// Hash is where a key is filed. Unless the index is exact, case and ASCII punctuation do not count, so that erasure
// finds the spellings of one identity together.
func (x *Index) Hash(key string) uint64 {
	if x.exact {
		return maphash.String(seed, key)
	}
	return foldedHash(key)
}

func foldedHash(value string) uint64 {
	var buffer [128]byte
	for i := range len(value) {
		if value[i] >= utf8.RuneSelf {
			value = identifier.Normalize("name", value)
			break
		}
	}
	key := buffer[:0]
	for i := range len(value) {
		if c := value[i]; c-'A' < 26 {
			key = append(key, c+('a'-'A'))
		} else if c-'a' < 26 || c-'0' < 10 || c >= utf8.RuneSelf {
			key = append(key, c)
		}
	}
	return maphash.Bytes(seed, key)
}

// split returns the half of an entry that the index finds it by, and the other half.
func (x *Index) split(token, value string) (key, other string) {
	if x.byToken {
		return token, value
	}
	return value, token
}

// Covers reports whether one of the table's indexes has all its entries.
func (t *Table) Covers(x *Index) bool { return x.end == t.Size() }

// Extend adds to one of the table's indexes the entries that it lacks.
func (t *Table) Extend(x *Index) error {
	if err := x.grow(x.used+t.entries-x.entries, t.resources.IndexSlots); err != nil {
		return err
	}
	// Slots are inserted in batches, so that their cache misses overlap.
	batch := make([]uint64, 0, 1024)
	err := t.scan(x.end, t.Size(), func(start, end int64, token, value string) error {
		key, _ := x.split(token, value)
		batch = append(batch, slotOf(x.Hash(key), start))
		full := x.used+len(batch) > capacity(len(x.slots))
		if full || len(batch) == cap(batch) {
			x.insert(batch)
			batch = batch[:0]
		}
		if full {
			return x.moveToFile(t.resources, end)
		}
		return nil
	})
	x.insert(batch)
	x.entries, x.end = t.entries, t.Size()
	return err
}

// capacity is how many of a hash table's slots may be used.
func capacity(slots int) int { return slots / 4 * 3 }

// grow makes room in the hash table for n entries, or as near to that as maxSlots allows.
func (x *Index) grow(n, maxSlots int) error {
	size := max(len(x.slots), 8)
	for size < maxSlots && capacity(size) < n {
		size *= 2
	}
	if size == len(x.slots) {
		return nil
	}
	old := x.slots
	slots, err := spill.Allocate[uint64](size)
	if err != nil {
		return err
	}
	clear(slots) // a fresh page that is read before it is written would fault twice
	x.slots, x.shift, x.used = slots, bits.LeadingZeros64(uint64(size-1)), 0
	x.insert(withoutEmpty(old))
	spill.Free(old)
	return nil
}

func (x *Index) insert(slots []uint64) {
	mask := uint64(len(x.slots) - 1)
	for _, slot := range slots {
		at := slot >> x.shift
		for x.slots[at] != 0 {
			at = (at + 1) & mask
		}
		x.slots[at] = slot
	}
	x.used += len(slots)
}

// moveToFile empties the hash table, whose last entry ends at an offset, into the sorted file.
func (x *Index) moveToFile(resources Resources, end int64) error {
	newer := withoutEmpty(x.slots)
	slices.Sort(newer)
	err := x.older.merge(resources, newer)
	clear(x.slots)
	x.used, x.olderEnd = 0, end
	return err
}

// withoutEmpty moves the used slots to the front, and returns them.
func withoutEmpty(slots []uint64) []uint64 {
	return slices.DeleteFunc(slots, func(slot uint64) bool { return slot == 0 })
}
