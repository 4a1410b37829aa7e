package lookup

import (
	"encoding/binary"
	"slices"

	"github.com/govd/govd/pii/internal/spill"
)

const slotSize = 8

// sortedSlots is the part of an index that is in a scratch file, in order of hash.
type sortedSlots struct {
	file spill.File
	// firsts has the upper half of each page's first slot, so that a search reads only the pages that it needs.
	firsts []uint32
	// present is a bitmap of a fixed size, with a bit set for each slot's hash. It spares most searches for a key that
	// is new from reading the file.
	present []uint64
}

// bitOf returns where a hash's bit is in the bitmap.
func (s *sortedSlots) bitOf(hash uint64) (word *uint64, mask uint64) {
	bit := hash >> 32 * uint64(len(s.present)) >> (32 - 6)
	return &s.present[bit/64], 1 << (bit % 64)
}

func (s *sortedSlots) close() {
	s.file.Close()
	spill.Free(s.present)
}

// find appends the slots that have a hash.
func (s *sortedSlots) find(found []uint64, buffer *[]byte, hash uint64) ([]uint64, error) {
	if word, mask := s.bitOf(hash); *word&mask == 0 {
		return found, nil
	}
	wanted := uint32(hash >> 32)
	next, _ := slices.BinarySearch(s.firsts, wanted)
	for page := max(next-1, 0); page < len(s.firsts) && s.firsts[page] <= wanted; page++ {
		start := int64(page) * spill.PageSize
		data, err := s.file.Read(buffer, start, min(start+spill.PageSize, s.file.Size()))
		if err != nil {
			return nil, err
		}
		for ; len(data) > 0; data = data[slotSize:] {
			if slot := binary.LittleEndian.Uint64(data); sameHash(slot, hash) {
				found = append(found, slot)
			}
		}
	}
	return found, nil
}

// merge adds sorted slots, by writing a new file.
func (s *sortedSlots) merge(resources Resources, newer []uint64) (err error) {
	if s.present == nil {
		if s.present, err = spill.Allocate[uint64](resources.IndexSlots / 4); err != nil {
			return err
		}
	}
	for _, slot := range newer {
		word, mask := s.bitOf(slot)
		*word |= mask
	}
	old := s.file
	defer old.Close()
	s.file, s.firsts = spill.File{Dir: resources.Dir}, nil
	var buffer, older []byte
	page := make([]byte, 0, spill.PageSize)
	for read := int64(0); ; {
		if len(older) == 0 && read < old.Size() {
			if older, err = old.Read(&buffer, read, min(read+chunkSize, old.Size())); err != nil {
				return err
			}
			read += int64(len(older))
		}
		var slot uint64
		switch {
		case len(older) > 0 && (len(newer) == 0 || binary.LittleEndian.Uint64(older) < newer[0]):
			slot, older = binary.LittleEndian.Uint64(older), older[slotSize:]
		case len(newer) > 0:
			slot, newer = newer[0], newer[1:]
		default:
			return s.file.Append(page)
		}
		if len(page) == 0 {
			s.firsts = append(s.firsts, uint32(slot>>32))
		}
		if page = binary.LittleEndian.AppendUint64(page, slot); len(page) == spill.PageSize {
			if err := s.file.Append(page); err != nil {
				return err
			}
			page = page[:0]
		}
	}
}
