package lookup

import (
	"slices"
	"strings"

	"github.com/govd/govd/pii/internal/spill"
)

// Reader looks entries up in a table, for one goroutine. The strings that it passes to a function are valid only
// during that call.
type Reader struct {
	*Table
	// From is a segment before which entries need not be found.
	From int

	err    error
	buffer []byte
	slots  []uint64
	reads  int64
	// next is where the entry that was last found in the file ends. inOrder is set if that entry followed the one
	// found before it, and ahead then has bytes from next on.
	next               int64
	inOrder            bool
	ahead, aheadBuffer []byte
}

// Read calls fn with a Reader. If it fails, entries may have been missed, and nothing that fn learnt can be used.
func (t *Table) Read(fn func(*Reader)) error {
	r := &Reader{Table: t}
	fn(r)
	t.fileReads.Add(r.reads)
	return r.err
}

// Each shows visit every entry, until it fails.
func (r *Reader) Each(visit func(token, value string) error) error {
	return r.scan(0, r.Size(), func(_, _ int64, token, value string) error { return visit(token, value) })
}

// Probe shows visit each entry that may have a hash, until it returns true. It returns that entry's offset.
func (r *Reader) Probe(x *Index, hash uint64, visit func(token, value string) bool) (offset int64, found bool) {
	if len(x.slots) == 0 || r.err != nil {
		return 0, false
	}
	mask := uint64(len(x.slots) - 1)
	for at := hash >> x.shift; x.slots[at] != 0; at = (at + 1) & mask {
		if slot := x.slots[at]; sameHash(slot, hash) && r.show(slot, visit) {
			return offsetOf(slot), true
		}
	}
	if r.err != nil || x.olderEnd <= r.start(r.From) {
		return 0, false
	}
	r.slots, r.err = x.older.find(r.slots[:0], &r.buffer, hash)
	for _, slot := range r.slots {
		if r.show(slot, visit) {
			return offsetOf(slot), true
		}
	}
	return 0, false
}

func (r *Reader) show(slot uint64, visit func(token, value string) bool) bool {
	if r.memory == nil {
		r.reads++
	}
	offset := offsetOf(slot)
	data, err := r.read(&r.buffer, offset, (offset/spill.PageSize+1)*spill.PageSize)
	if err != nil {
		r.err = err
		return false
	}
	token, value, size := decode(data)
	if token == "" || !visit(token, value) {
		return false
	}
	r.inOrder, r.next, r.ahead = offset == r.next && r.memory == nil, offset+int64(size), nil
	return true
}

// readAhead is how much is read at a time while entries are asked for in order.
const readAhead = 8 << 10

// showNext shows visit the entry after the last one found, if they have been found in order. A table's rows often
// come in the order in which they were tokenized, and then need neither the index nor a read for each.
func (r *Reader) showNext(visit func(token, value string) bool) bool {
	if !r.inOrder || r.next == r.Size() || r.err != nil {
		return false
	}
	token, value, size := decode(r.ahead)
	if size == 0 || size > len(r.ahead) {
		if r.ahead, r.err = r.read(&r.aheadBuffer, r.next, r.next+readAhead); r.err != nil {
			return false
		}
		token, value, size = decode(r.ahead)
	}
	if token == "" || !visit(token, value) {
		return false
	}
	r.next, r.ahead = r.next+int64(size), r.ahead[size:]
	return true
}

// SegmentAt returns the place of the segment that has the entry at an offset.
func (r *Reader) SegmentAt(offset int64) int {
	next, _ := slices.BinarySearch(r.starts, uint32(offset/alignment)+1)
	return next - 1
}

// resolveBatch is how many keys' cache misses overlap.
const resolveBatch = 64

// Resolve replaces each valid key by a copy of the other half of its entry: a token by its value, or a value by its
// token. It returns the positions of keys that have none.
func (r *Reader) Resolve(x *Index, keys []string, valid []bool) (missing []int) {
	var hashes [resolveBatch]uint64
	var copies strings.Builder
	for first := 0; first < len(keys); first += resolveBatch {
		some := keys[first:min(first+resolveBatch, len(keys))]
		for i, key := range some {
			hashes[i] = x.Hash(key)
		}
		r.prefetch(x, hashes[:len(some)])
		for i, key := range some {
			if !valid[first+i] {
				continue
			}
			take := func(token, value string) bool {
				have, other := x.split(token, value)
				if have != key {
					return false
				}
				if len(other) > copies.Cap()-copies.Len() {
					copies.Reset()
					copies.Grow(max(len(other), 4<<10))
				}
				copies.WriteString(other)
				some[i] = copies.String()[copies.Len()-len(other):]
				return true
			}
			if r.showNext(take) {
				continue
			}
			if _, found := r.Probe(x, hashes[i], take); !found {
				missing = append(missing, first+i)
			}
		}
	}
	return missing
}

// prefetch reads the memory that probing will, one level at a time, so that the cache misses of a batch overlap. The
// result only keeps the reads from being dropped.
//
//go:noinline
func (r *Reader) prefetch(x *Index, hashes []uint64) (sum byte) {
	if len(x.slots) == 0 {
		return 0
	}
	var slots [resolveBatch]uint64
	mask := uint64(len(x.slots) - 1)
	for i, hash := range hashes {
		slots[i] = x.slots[hash>>x.shift]
	}
	for i, hash := range hashes {
		for at := hash >> x.shift; slots[i] != 0 && !sameHash(slots[i], hash); slots[i] = x.slots[at&mask] {
			at++
		}
	}
	for _, slot := range slots[:len(hashes)] {
		if slot != 0 && r.memory != nil {
			offset := int(offsetOf(slot))
			sum += r.memory[offset] + r.memory[min(offset+55, len(r.memory)-1)]
		}
	}
	return sum
}
