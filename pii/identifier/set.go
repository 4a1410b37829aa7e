package identifier

import (
	"encoding/binary"
	"iter"
	"maps"
)

// Set holds values, and is quick to say that it lacks one, which is the answer
// for nearly every value in a table. Once filled, it is safe for concurrent use.
type Set struct {
	values map[string]bool
	// sieve is a one-hash Bloom filter: it has the bit set that ends gives for each value.
	sieve [1 << sieveBits / 64]uint64
}

const sieveBits = 17

// Add puts in a value.
func (s *Set) Add(value string) {
	if s.values == nil {
		s.values = map[string]bool{}
	}
	bit := ends([]byte(value))
	s.values[value] = true
	s.sieve[bit/64] |= 1 << (bit % 64)
}

// Has reports whether the value was added.
func (s *Set) Has(value []byte) bool {
	bit := ends(value)
	return s.sieve[bit/64]>>(bit%64)&1 == 1 && s.values[string(value)]
}

// All yields the values, in no order.
func (s *Set) All() iter.Seq[string] { return maps.Keys(s.values) }

// Len counts the values.
func (s *Set) Len() int { return len(s.values) }

// ends hashes a value's length, its first 16 bytes and its last 8. A collision costs only a map lookup.
func ends(v []byte) uint64 {
	const odd = 0x9e3779b97f4a7c15
	n, mixed := len(v), uint64(len(v))
	switch word := binary.LittleEndian; {
	case n >= 8:
		mixed = ((mixed+word.Uint64(v))*odd^word.Uint64(v[min(8, n-8):]))*odd ^ word.Uint64(v[n-8:])
	case n >= 4:
		mixed += uint64(word.Uint32(v))<<32 | uint64(word.Uint32(v[n-4:]))
	case n > 0:
		mixed += uint64(v[0])<<24 | uint64(v[n/2])<<16 | uint64(v[n-1])<<8
	}
	return (mixed ^ mixed>>32) * odd >> (64 - sieveBits)
}
