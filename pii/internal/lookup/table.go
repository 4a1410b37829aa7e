// Package lookup is a process's working copy of a vault, which finds entries by token or by value in bounded memory.
//
// The entries lie one after another, in memory while they fit a budget and otherwise in an encrypted scratch file.
// Each of the two indexes has its newest part in memory, and the rest in such a file too.
package lookup

import (
	"encoding/binary"
	"math"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sync/semaphore"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/pii/internal/segment"
	"github.com/govd/govd/pii/internal/spill"
)

// An entry is the lengths of its token and its value as varints, the token, the value, and zeros up to a multiple of
// alignment. A removed entry is all zeros, and so reads as several empty ones.
const (
	alignment = 8
	// MaxBytes is the most that a table's entries can take, since an index addresses them with 32 bits.
	MaxBytes = alignment * (math.MaxUint32 - 1)
	// chunkSize is how much a pass over a scratch file reads at a time.
	chunkSize = 256 << 10
)

// Resources are what the tables of one process may use.
type Resources struct {
	// Dir is the folder for scratch files.
	Dir string
	// Memory counts the bytes of entries that the tables together may keep in memory.
	Memory *semaphore.Weighted
	// IndexSlots, a power of two, is the most slots of eight bytes that one index keeps in memory. Once they are
	// full, it takes a quarter as much again for a bitmap.
	IndexSlots int
}

// Table holds the entries of a vault's segments. Readers may run concurrently with each other, but not with a change.
// After a failed change, only Reset may be called.
type Table struct {
	// Each index is built when it is first needed, by Extend.
	ByValue, ByToken Index

	resources Resources
	// The entries are in memory unless that is nil, and then in file.
	memory []byte
	file   spill.File
	// starts has the offset of each segment's first entry, divided by alignment.
	starts  []uint32
	entries int
	// fileReads counts the entries looked up in the file since Hold was last called.
	fileReads atomic.Int64
	encoded   []byte
}

// New returns an empty table. exactTokens says that tokens need not be found in other spellings.
func New(resources Resources, exactTokens bool) *Table {
	t := &Table{resources: resources, file: spill.File{Dir: resources.Dir}}
	t.ByToken = Index{byToken: true, exact: exactTokens}
	return t
}

// Reset empties the table, and gives back its memory and files.
func (t *Table) Reset() {
	t.freeMemory()
	t.file.Close()
	t.ByValue.reset()
	t.ByToken.reset()
	t.starts, t.entries, t.encoded = nil, 0, nil
	t.fileReads.Store(0)
}

// Segments is how many segments have been appended.
func (t *Table) Segments() int { return len(t.starts) }

// Size is the bytes that the entries take.
func (t *Table) Size() int64 { return int64(len(t.memory)) + t.file.Size() }

// InFile reports whether some entries have been written to the scratch file.
func (t *Table) InFile() bool { return t.file.Size() > chunkSize }

// SizeOf is the most bytes that an entry takes.
func SizeOf(token, value string) int64 {
	return int64(2*binary.MaxVarintLen32 + len(token) + len(value) + alignment)
}

// Append adds the vault's next segment.
func (t *Table) Append(s segment.Segment) error {
	encoded := t.encoded[:0]
	for i := range s.Len() {
		if token, value := s.Entry(i); token != "" {
			encoded = binary.AppendUvarint(binary.AppendUvarint(encoded, uint64(len(token))), uint64(len(value)))
			encoded = append(append(encoded, token...), value...)
			encoded = append(encoded, make([]byte, -len(encoded)&(alignment-1))...)
			t.entries++
		}
	}
	defer clear(encoded)
	if t.Size()+int64(len(encoded)) > MaxBytes {
		return fault.New(fault.LimitExceeded, "the vault's entries take more than 32 GiB")
	}
	t.encoded, t.starts = encoded, append(t.starts, uint32(t.Size()/alignment))
	if len(encoded) <= cap(t.memory)-len(t.memory) {
		t.memory = append(t.memory, encoded...)
		return nil
	}
	if err := t.file.Append(t.memory); err != nil {
		return err
	}
	t.freeMemory()
	return t.file.Append(encoded)
}

// Replace overwrites with zeros the entries that a segment has lost since it was appended.
func (t *Table) Replace(place int, s segment.Segment) error {
	kept := make(map[string]bool, s.Len())
	for i := range s.Len() {
		token, _ := s.Entry(i)
		kept[token] = true
	}
	var lost [][2]int64
	err := t.scan(t.start(place), t.start(place+1), func(start, end int64, token, _ string) error {
		if !kept[token] {
			lost = append(lost, [2]int64{start, end})
		}
		return nil
	})
	for _, span := range lost {
		if t.memory != nil {
			clear(t.memory[span[0]:span[1]])
		} else if err := t.file.Clear(span[0], span[1]); err != nil {
			return err
		}
	}
	return err
}

// WorthHolding reports whether the entries take at most limit bytes, and so many have been looked up in the file that
// reading it all into memory would have cost less.
func (t *Table) WorthHolding(limit int64) bool {
	return t.memory == nil && t.Size() <= limit && t.fileReads.Load() > int64(t.entries/8)
}

// Hold moves the entries into memory if the budget has room for them, for some coming bytes and for a little growth.
// They go back to the file when they outgrow that.
func (t *Table) Hold(coming int64) error {
	t.fileReads.Store(0)
	size := t.Size() + coming
	size += size/8 + chunkSize
	if t.memory != nil || !t.resources.Memory.TryAcquire(size) {
		return nil
	}
	memory, err := spill.Allocate[byte](int(size))
	if err != nil {
		t.resources.Memory.Release(size)
		return err
	}
	t.memory = memory[:0]
	var buffer []byte
	for start := int64(0); start < t.file.Size(); start += chunkSize {
		chunk, err := t.file.Read(&buffer, start, min(start+chunkSize, t.file.Size()))
		if err != nil {
			return err
		}
		t.memory = append(t.memory, chunk...)
	}
	t.file.Close()
	return nil
}

func (t *Table) freeMemory() {
	t.resources.Memory.Release(int64(cap(t.memory)))
	spill.Free(t.memory)
	t.memory = nil
}

// start is the offset at which a segment starts, or will start.
func (t *Table) start(place int) int64 {
	if place >= len(t.starts) {
		return t.Size()
	}
	return int64(t.starts[place]) * alignment
}

// read returns at least the entry at an offset, and the bytes up to end.
func (t *Table) read(buffer *[]byte, offset, end int64) ([]byte, error) {
	if t.memory != nil {
		return t.memory[offset:], nil
	}
	data, err := t.file.Read(buffer, offset, min(end, t.Size()))
	if err != nil {
		return nil, err
	}
	if _, _, size := decode(data); size > len(data) {
		return t.file.Read(buffer, offset, offset+int64(size))
	}
	return data, nil
}

// scan calls visit for each entry between two offsets. Its strings are valid only during the call.
func (t *Table) scan(start, end int64, visit func(start, end int64, token, value string) error) error {
	var buffer []byte
	for start < end {
		data, err := t.read(&buffer, start, min(start+chunkSize, end))
		if err != nil {
			return err
		}
		for start < end && len(data) > 0 {
			token, value, size := decode(data)
			if size > len(data) {
				break
			}
			if token != "" {
				if err := visit(start, start+int64(size), token, value); err != nil {
					return err
				}
			}
			start, data = start+int64(size), data[size:]
		}
	}
	return nil
}

// decode returns the entry that data starts with, and the bytes that it takes. If data is shorter than that, it
// returns only the size. The strings share data's memory.
func decode(data []byte) (token, value string, size int) {
	tokenLength, n := binary.Uvarint(data)
	valueLength, m := binary.Uvarint(data[n:])
	end := n + m + int(tokenLength+valueLength)
	if size = (end + alignment - 1) &^ (alignment - 1); size > len(data) {
		return "", "", size
	}
	text := unsafe.String(unsafe.SliceData(data), end)[n+m:]
	return text[:tokenLength], text[tokenLength:], size
}
