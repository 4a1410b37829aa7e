package vector

import (
	"encoding/binary"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/govd/govd/lakehouse/internal/action"
)

// Of returns an inline deletion vector that deletes the rows at the given positions.
func Of(rows []int64) (*action.DeletionVector, error) {
	set := roaring64.New()
	for _, row := range rows {
		set.Add(uint64(row))
	}
	bitmap, err := set.ToBytes()
	if err != nil {
		return nil, err
	}
	data := append(binary.LittleEndian.AppendUint32(nil, portableMagic), bitmap...)
	var text []byte
	for chunk := range slices.Chunk(data, 4) {
		var padded [4]byte
		var digits [5]byte
		copy(padded[:], chunk)
		for i, word := len(digits)-1, binary.BigEndian.Uint32(padded[:]); i >= 0; i, word = i-1, word/85 {
			digits[i] = z85Alphabet[word%85]
		}
		text = append(text, digits[:]...)
	}
	return &action.DeletionVector{StorageType: "i", PathOrInlineDV: string(text), SizeInBytes: int64(len(data)),
		Cardinality: int64(set.GetCardinality())}, nil
}
