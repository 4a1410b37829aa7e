// Package segment lays out a vault's entries in blocks that are encrypted whole.
//
// A block is a version byte, then for each entry the lengths of its token and its value as varints, the token and
// the value. A removed entry stays with an empty token and value, so the others keep their positions.
package segment

import (
	"encoding/binary"
	"unsafe"

	"github.com/govd/govd/internal/fault"
)

const (
	version = 1
	// MaxEntries and maxBytes (roughly) bound a block's size, since removing one entry rewrites its whole block.
	MaxEntries = 1 << 11
	maxBytes   = 1 << 20
)

// Segment is a decrypted block. It never changes.
type Segment struct {
	plain  []byte
	starts []uint32
}

// Builder makes a block. The zero value is empty.
type Builder struct {
	plain   []byte
	entries int
}

// Add appends an entry.
func (b *Builder) Add(token, value string) {
	if b.entries++; b.plain == nil {
		b.plain = []byte{version}
	}
	b.plain = binary.AppendUvarint(binary.AppendUvarint(b.plain, uint64(len(token))), uint64(len(value)))
	b.plain = append(append(b.plain, token...), value...)
}

// Full reports whether the next entry belongs in another block.
func (b *Builder) Full() bool { return b.entries == MaxEntries || len(b.plain) >= maxBytes }

// Bytes is the block.
func (b *Builder) Bytes() []byte { return b.plain }

// Parse opens a block, and takes over its memory.
func Parse(plain []byte) (Segment, error) {
	if len(plain) == 0 || plain[0] != version {
		return Segment{}, fault.New(fault.Unsupported, "a vault's entries were written by a newer govd")
	}
	s := Segment{plain: plain, starts: make([]uint32, 0, min(MaxEntries, len(plain)/16))}
	for at := 1; at < len(plain); {
		token, n := binary.Uvarint(plain[at:])
		value, m := binary.Uvarint(plain[at+max(n, 0):])
		if left := uint64(len(plain) - at - n - m); n <= 0 || m <= 0 || token > left || value > left-token || len(s.starts) == MaxEntries {
			return Segment{}, fault.New(fault.Corrupt, "a vault's entries are damaged")
		}
		s.starts = append(s.starts, uint32(at))
		at += n + m + int(token+value)
	}
	return s, nil
}

// Len counts the entries, removed ones too.
func (s *Segment) Len() int { return len(s.starts) }

// Entry gives one entry. The token of a removed one is empty.
func (s *Segment) Entry(i int) (token, value string) { return s.at(s.starts[i]) }

func (s *Segment) at(start uint32) (token, value string) {
	b := s.plain[start:]
	t, n := binary.Uvarint(b)
	v, m := binary.Uvarint(b[n:])
	text := unsafe.String(unsafe.SliceData(b), len(b))[n+m:] // plain is never written to
	return text[:t], text[t : t+v]
}
