// Package vector decodes deletion vectors, and encodes inline ones.
package vector

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"path"
	"strings"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/google/uuid"

	"github.com/govd/govd/lakehouse/internal/action"
)

const (
	portableMagic = 1681511377
	z85Alphabet   = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
	// maxRows limits the rows of one deletion vector, since a few bytes of run-length encoding can expand to
	// a huge list.
	maxRows = 1 << 27
)

var errMalformed = errors.New("it is cut short or malformed")

func z85(text string) ([]byte, error) {
	if len(text)%5 != 0 {
		return nil, errMalformed
	}
	var out []byte
	for ; text != ""; text = text[5:] {
		var word uint32
		for _, c := range []byte(text[:5]) {
			digit := strings.IndexByte(z85Alphabet, c)
			if digit < 0 {
				return nil, errMalformed
			}
			word = word*85 + uint32(digit)
		}
		out = binary.BigEndian.AppendUint32(out, word)
	}
	return out, nil
}

// Path is the URI of the file that holds d, or "" if d is nil or inline.
func Path(d *action.DeletionVector) (string, error) {
	switch {
	case d == nil || d.StorageType == "i":
		return "", nil
	case d.StorageType == "p" && d.PathOrInlineDV != "":
		return d.PathOrInlineDV, nil
	case d.StorageType != "u" || len(d.PathOrInlineDV) < 20:
		return "", errMalformed
	}
	split := len(d.PathOrInlineDV) - 20
	id, err := z85(d.PathOrInlineDV[split:])
	if err != nil {
		return "", err
	}
	prefix := strings.ReplaceAll(d.PathOrInlineDV[:split], "%", "%25")
	return path.Join(prefix, "deletion_vector_"+uuid.UUID(id).String()+".bin"), nil
}

// Inline returns the row positions, ascending, of a vector kept in the log.
func Inline(d *action.DeletionVector) ([]int64, error) {
	data, err := z85(d.PathOrInlineDV)
	if err != nil || d.SizeInBytes < 0 || d.SizeInBytes > int64(len(data)) {
		return nil, errMalformed
	}
	return positions(data[:d.SizeInBytes], d.Cardinality)
}

// Stored returns the row positions, ascending, of a vector kept in a file.
func Stored(d *action.DeletionVector, file io.ReaderAt, size int64) ([]int64, error) {
	offset := int64(1) // past the format's version
	if d.Offset != nil {
		offset = max(offset, *d.Offset)
	}
	if d.SizeInBytes < 0 || offset > size || d.SizeInBytes > size-offset-8 {
		return nil, errMalformed
	}
	frame := make([]byte, d.SizeInBytes+8)
	if n, err := file.ReadAt(frame, offset); n < len(frame) {
		return nil, errors.Join(errMalformed, err)
	}
	data := frame[4 : len(frame)-4]
	if int64(binary.BigEndian.Uint32(frame)) != d.SizeInBytes || binary.BigEndian.Uint32(frame[len(frame)-4:]) != crc32.ChecksumIEEE(data) {
		return nil, errors.New("its size or checksum is wrong")
	}
	return positions(data, d.Cardinality)
}

func positions(data []byte, cardinality int64) (rows []int64, err error) {
	// The bitmap library can panic on malformed input.
	defer func() {
		if recover() != nil {
			rows, err = nil, errMalformed
		}
	}()
	if cardinality > maxRows {
		return nil, errors.New("it deletes more than 134,217,728 rows of one file")
	}
	if len(data) < 12 || binary.LittleEndian.Uint32(data) != portableMagic {
		return nil, errMalformed
	}
	rest := bytes.NewReader(data[12:])
	for range binary.LittleEndian.Uint64(data[4:]) {
		var high int32
		if binary.Read(rest, binary.LittleEndian, &high) != nil || high < 0 {
			return nil, errMalformed
		}
		bucket := roaring.New()
		if _, err := bucket.ReadFrom(rest); err != nil {
			return nil, errMalformed
		}
		for low := bucket.Iterator(); low.HasNext(); {
			row := int64(high)<<32 | int64(low.Next())
			if n := len(rows); int64(n) >= cardinality || n > 0 && rows[n-1] >= row {
				return nil, errMalformed
			}
			rows = append(rows, row)
		}
	}
	if int64(len(rows)) != cardinality {
		return nil, errors.New("it holds fewer rows than the log says")
	}
	return rows, nil
}
