package index

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"io"
	"math/bits"
	"slices"

	"github.com/govd/govd/internal/fault"
)

// A filter is a set of terms that may wrongly say that it has one, once in a million probes. That rate is chosen for a
// batch of requests, which probes each file some thousands of times.
//
// Each term's hash is encrypted under the filter's own key, and scaled to a number below count << spacingBits. The
// numbers are stored in order, as differences, which takes about three bytes each. They are cut into pages, so that a
// probe reads only one:
//
//	offset of each page, and of the end    4 bytes each
//	each page                              uvarint differences, then tagSize bytes of HMAC
//
// The HMAC binds a page to its place, so a filter that was damaged or edited gives an error, and never a wrong "no".
const (
	spacingBits = 20
	// pageBits makes a page hold 64 terms on average.
	pageBits = spacingBits + 6
	tagSize  = 8
	keySize  = 32
)

var errDamaged = fault.New(fault.Corrupt, "an entry of the index is damaged")

// filterKey scrambles hashes and authenticates pages. It is for one goroutine.
type filterKey struct {
	cipher cipher.Block
	mac    hash.Hash
	buffer [sha256.Size]byte
}

func newFilterKey(key [keySize]byte) *filterKey {
	block, _ := aes.NewCipher(key[:keySize/2]) // Only a wrong size is an error.
	return &filterKey{cipher: block, mac: hmac.New(sha256.New, key[keySize/2:])}
}

// scramble makes a term's unkeyed hash into a number that says nothing without the key.
func (k *filterKey) scramble(hash uint64) uint64 {
	block := k.buffer[:aes.BlockSize]
	binary.LittleEndian.PutUint64(block, hash)
	clear(block[8:])
	k.cipher.Encrypt(block, block)
	return binary.LittleEndian.Uint64(block)
}

func (k *filterKey) tag(page uint64, content []byte) []byte {
	k.mac.Reset()
	k.mac.Write(binary.LittleEndian.AppendUint64(k.buffer[:0], page))
	k.mac.Write(content)
	return k.mac.Sum(k.buffer[:0])[:tagSize]
}

func scale(scrambled, count uint64) uint64 {
	scaled, _ := bits.Mul64(scrambled, count<<spacingBits)
	return scaled
}

func pageCount(count uint64) uint64 { return count<<spacingBits>>pageBits + 1 }

// encodeFilter takes scrambled hashes, in order.
func encodeFilter(key *filterKey, scrambled []uint64) []byte {
	count := uint64(len(scrambled))
	pages := pageCount(count)
	out := make([]byte, 4*(pages+1), 4*(pages+1)+4*count)
	for page := range pages {
		start := len(out)
		binary.LittleEndian.PutUint32(out[4*page:], uint32(start))
		for previous := page << pageBits; len(scrambled) > 0; scrambled = scrambled[1:] {
			number := scale(scrambled[0], count)
			if number>>pageBits != page {
				break
			}
			out, previous = binary.AppendUvarint(out, number-previous), number
		}
		out = append(out, key.tag(page, out[start:])...)
	}
	binary.LittleEndian.PutUint32(out[4*pages:], uint32(len(out)))
	return out
}

// filter probes a stored filter. It is for one goroutine.
type filter struct {
	key    *filterKey
	count  uint64
	stored *io.SectionReader
	// pages has the numbers of the pages that were read.
	pages map[uint64][]uint64
}

func (f *filter) has(hash uint64) (bool, error) {
	number := scale(f.key.scramble(hash), f.count)
	page, read := f.pages[number>>pageBits]
	if !read {
		var err error
		if page, err = f.readPage(number >> pageBits); err != nil {
			return false, err
		}
		f.pages[number>>pageBits] = page
	}
	_, found := slices.BinarySearch(page, number)
	return found, nil
}

func (f *filter) readPage(page uint64) (numbers []uint64, err error) {
	var offsets [8]byte
	if _, err := f.stored.ReadAt(offsets[:], int64(4*page)); err != nil {
		return nil, errDamaged
	}
	from, to := int64(binary.LittleEndian.Uint32(offsets[:])), int64(binary.LittleEndian.Uint32(offsets[4:]))
	if to-from < tagSize || to > f.stored.Size() {
		return nil, errDamaged
	}
	stored := make([]byte, to-from)
	content, tag := stored[:len(stored)-tagSize], stored[len(stored)-tagSize:]
	if _, err := f.stored.ReadAt(stored, from); err != nil || !hmac.Equal(tag, f.key.tag(page, content)) {
		return nil, errDamaged
	}
	for number, rest := page<<pageBits, bytes.NewReader(content); rest.Len() > 0; {
		difference, _ := binary.ReadUvarint(rest) // The tag has shown that the page is as it was written.
		number += difference
		numbers = append(numbers, number)
	}
	return numbers, nil
}
