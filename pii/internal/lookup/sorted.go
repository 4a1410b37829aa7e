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
}

// find appends the slots that have a hash.
func (s *sortedSlots) find(found []uint64, buffer *[]byte, hash uint64) ([]uint64, error) {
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
func (s *sortedSlots) merge(dir string, newer []uint64) error {
	old := s.file
	defer old.Close()
	*s = sortedSlots{file: spill.File{Dir: dir}}
	var buffer, older []byte
	page := make([]byte, 0, spill.PageSize)
	for read := int64(0); ; {
		if len(older) == 0 && read < old.Size() {
			var err error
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
