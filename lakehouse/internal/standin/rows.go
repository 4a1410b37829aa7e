package standin

import (
	"encoding/base64"
	"errors"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// Rows is a set of positions in a file. As text it is a portable Roaring bitmap in base64.
type Rows struct{ set *roaring64.Bitmap }

// RowsAt is the set of some positions.
func RowsAt(positions []int64) Rows {
	set := roaring64.New()
	for _, position := range positions {
		set.Add(uint64(position))
	}
	return Rows{set}
}

// RowsExcept returns the positions from 0 to count-1, without the given positions.
func RowsExcept(count int64, positions []int64) Rows {
	set := roaring64.New()
	set.AddRange(0, uint64(count))
	set.AndNot(RowsAt(positions).set)
	return Rows{set}
}

// Count is the size of the set.
func (r Rows) Count() int64 { return int64(r.set.GetCardinality()) }

// Places converts positions in the original file into positions in a file that holds only the rows in r. It
// omits positions that are not in r. For example, if r is {2, 5, 9}, the positions 5 and 7 give just 1.
func (r Rows) Places(positions []int64) (places []int64) {
	for _, position := range positions {
		if r.set.Contains(uint64(position)) {
			places = append(places, int64(r.set.Rank(uint64(position)))-1)
		}
	}
	return places
}

// pick is the inverse of Places: it returns the members of r at the given indexes.
func (r Rows) pick(places Rows) Rows {
	picked := r.set.Clone()
	for members, place := r.set.Iterator(), uint64(0); members.HasNext(); place++ {
		if member := members.Next(); !places.set.Contains(place) {
			picked.Remove(member)
		}
	}
	return Rows{picked}
}

// MarshalText implements encoding.TextMarshaler.
func (r Rows) MarshalText() ([]byte, error) {
	r.set.RunOptimize()
	encoded, err := r.set.ToBytes()
	return base64.StdEncoding.AppendEncode(nil, encoded), err
}

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Rows) UnmarshalText(text []byte) (err error) {
	// The bitmap library panics on some damage.
	defer func() {
		if recover() != nil {
			err = errors.New("the bitmap is malformed")
		}
	}()
	encoded, err := base64.StdEncoding.AppendDecode(nil, text)
	if err != nil {
		return err
	}
	r.set = roaring64.New()
	if err := r.set.UnmarshalBinary(encoded); err != nil {
		return err
	}
	return r.set.Validate()
}
