package segment

import (
	"hash/maphash"
	"math/bits"
	"unicode/utf8"

	"github.com/govd/govd/pii/identifier"
)

// A slot of an index holds, from the top: bits of the hash, the segment's place,
// the entry's position, and a 1. It has no pointer for the collector to follow.
const (
	placeShift = 12
	hashShift  = 40
	// MaxSegments is how many segments an index can address.
	MaxSegments = 1 << (hashShift - placeShift)
)

// seed keys the indexes. It is random, and never leaves the process.
var seed = maphash.MakeSeed()

// Index is a hash table over a list of segments that grows at its end. A segment
// may be replaced by one with fewer entries in the same positions.
type Index struct {
	// ByToken says whether entries are found by their tokens, or by their values.
	ByToken bool
	// Exact hashes keys byte for byte. That is faster, but does not group the spellings of one identity.
	Exact bool

	slots             []uint64
	segments, entries int
}

// Hash is where a key is filed. Unless Exact, case and ASCII punctuation do not
// count, so that erasure finds the spellings of one identity together.
func (x *Index) Hash(key string) uint64 {
	if x.Exact {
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

// Covers reports whether all the segments are indexed.
func (x *Index) Covers(all []Segment) bool { return x.segments == len(all) }

// Extend indexes the segments that are new.
func (x *Index) Extend(all []Segment) {
	for _, s := range all[x.segments:] {
		x.entries += s.Len()
	}
	if wanted := x.entries + x.entries/2; wanted >= len(x.slots) {
		x.slots, x.segments = make([]uint64, 1<<bits.Len(uint(wanted))), 0
	}
	mask := uint64(len(x.slots) - 1)
	var hashes [MaxEntries]uint64
	for ; x.segments < len(all); x.segments++ {
		// Hash all entries first and insert them afterwards, so that the cache misses on the slots overlap.
		s := &all[x.segments]
		for i := range s.Len() {
			if token, value := s.Entry(i); token == "" {
				hashes[i] = 0
			} else if x.ByToken {
				hashes[i] = x.Hash(token) | 1<<(hashShift-1)
			} else {
				hashes[i] = x.Hash(value) | 1<<(hashShift-1)
			}
		}
		for i, h := range hashes[:s.Len()] {
			if h == 0 {
				continue
			}
			at := h & mask
			for x.slots[at] != 0 {
				at = (at + 1) & mask
			}
			x.slots[at] = h>>hashShift<<hashShift | uint64(x.segments)<<placeShift | uint64(i)<<1 | 1
		}
	}
}

// Probe shows visit each entry that may have a hash, until it returns true.
func (x *Index) Probe(all []Segment, hash uint64, visit func(place int, token, value string) bool) bool {
	if len(x.slots) == 0 {
		return false
	}
	mask := uint64(len(x.slots) - 1)
	for at := hash & mask; x.slots[at] != 0; at = (at + 1) & mask {
		if slot := x.slots[at]; slot>>hashShift == hash>>hashShift {
			place, position := locate(slot)
			if token, value := all[place].Entry(position); token != "" && visit(place, token, value) {
				return true
			}
		}
	}
	return false
}

func locate(slot uint64) (place, position int) {
	return int(slot >> placeShift % MaxSegments), int(slot >> 1 % MaxEntries)
}

// Resolve replaces each valid key by the other half of its entry: a token by its
// value, or a value by its token. It returns the positions of keys that have none.
func (x *Index) Resolve(all []Segment, keys []string, valid []bool) (missing []int) {
	const batch = 64
	var hashes [batch]uint64
	for first := 0; first < len(keys); first += batch {
		some := keys[first:min(first+batch, len(keys))]
		for i, key := range some {
			hashes[i] = x.Hash(key)
		}
		x.prefetch(all, hashes[:len(some)])
		for i, key := range some {
			if valid[first+i] && !x.Probe(all, hashes[i], func(_ int, have, other string) bool {
				if !x.ByToken {
					have, other = other, have
				}
				if have == key {
					some[i] = other
				}
				return have == key
			}) {
				missing = append(missing, first+i)
			}
		}
	}
	return missing
}

// prefetch reads what probing will, one level at a time, so that the cache
// misses of a batch overlap. The result only keeps the reads from being dropped.
//
//go:noinline
func (x *Index) prefetch(all []Segment, hashes []uint64) (sum byte) {
	if len(x.slots) == 0 {
		return 0
	}
	var slots [64]uint64
	var starts [64]uint32
	mask := uint64(len(x.slots) - 1)
	for i, h := range hashes {
		slots[i] = x.slots[h&mask]
	}
	for i, h := range hashes {
		for at := h; slots[i] != 0 && slots[i]>>hashShift != h>>hashShift; slots[i] = x.slots[at&mask] {
			at++
		}
	}
	for i, slot := range slots[:len(hashes)] {
		if place, position := locate(slot); slot != 0 {
			starts[i] = all[place].starts[position]
		}
	}
	for i, slot := range slots[:len(hashes)] {
		if place, _ := locate(slot); slot != 0 {
			plain := all[place].plain
			sum += plain[starts[i]] + plain[min(int(starts[i])+56, len(plain)-1)]
		}
	}
	return sum
}
