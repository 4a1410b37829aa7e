package index

import (
	"bytes"
	"io"
	"slices"
	"testing"
)

func filterOf(count uint64) (open func(stored []byte) *filter, stored []byte) {
	key, scrambled := newFilterKey([keySize]byte{21}), make([]uint64, count)
	for hash := range count {
		scrambled[hash] = key.scramble(hash)
	}
	slices.Sort(scrambled)
	return func(stored []byte) *filter {
		return &filter{key, count, io.NewSectionReader(bytes.NewReader(stored), 0, int64(len(stored))), map[uint64][]uint64{}}
	}, encodeFilter(key, scrambled)
}

func TestAFilterHasItsTermsAndHardlyAnyOthers(t *testing.T) {
	for _, count := range []uint64{0, 1, 63, 64, 65, 100_000} {
		open, stored := filterOf(count)
		f, wrong := open(stored), 0
		for hash := range count + 500_000 {
			if has, err := f.has(hash); err != nil || !has && hash < count {
				t.Fatalf("of %d terms, number %d is missing: %v", count, hash, err)
			} else if has && hash >= count {
				wrong++
			}
		}
		if wrong > 4 || uint64(len(stored)) > 7*count/2+32 {
			t.Errorf("%d terms take %d bytes, and %d of 500,000 others pass", count, len(stored), wrong)
		}
	}
}

func TestADamagedFilterNeverSaysNo(t *testing.T) {
	const count = 200
	open, stored := filterOf(count)
	for at := range stored {
		flipped := slices.Clone(stored)
		flipped[at] ^= 1 << (at % 8)
		for _, f := range []*filter{open(flipped), open(stored[:at])} {
			for hash := range uint64(count) {
				if has, err := f.has(hash); !has && err == nil {
					t.Fatalf("with damage at byte %d, term %d is missing", at, hash)
				}
			}
		}
	}
}
