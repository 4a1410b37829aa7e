package droprows

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// lengthBytes is the size of the length before a byte array, or before levels.
const lengthBytes = 4

// cells is the content of a data page. Values are never interpreted, only moved.
type cells struct {
	count                    int
	repetitions, definitions []byte
	// defined is the level of a cell that has a value.
	defined byte

	// The values are in indexes, or else in plain as PLAIN has them, but with a byte for a boolean.
	indexes []int32
	plain   []byte
	// width is each value's size, or 0 for byte arrays, which offsets then locate.
	width   int
	offsets []uint32
}

func (c *chunk) width() int {
	if c.meta.Type == format.FixedLenByteArray {
		return c.leaf.Type().Length()
	}
	return map[format.Type]int{format.Boolean: 1, format.Int32: 4, format.Float: 4, format.Int64: 8, format.Double: 8,
		format.Int96: 12}[c.meta.Type]
}

func (c *cells) empty() *cells { return &cells{defined: c.defined, width: c.width} }

// reserve grows c to have room for every value of all.
func (c *cells) reserve(all *cells) {
	c.plain, c.indexes = slices.Grow(c.plain, len(all.plain)), slices.Grow(c.indexes, len(all.indexes))
}

func (c *cells) valuesIn(from, to int) int {
	if c.definitions == nil {
		return to - from
	}
	return bytes.Count(c.definitions[from:to], []byte{c.defined})
}

func (c *cells) nulls() int { return c.count - c.valuesIn(0, c.count) }

func (c *cells) offset(value int) int {
	if c.width > 0 {
		return value * c.width
	}
	return int(c.offsets[value])
}

// take appends the cells [from, to) of all. value is the index of their first non-null value, and take
// returns the index after their last.
func (c *cells) take(all *cells, from, to, value int) int {
	end := value + all.valuesIn(from, to)
	if c.count += to - from; all.repetitions != nil {
		c.repetitions = append(c.repetitions, all.repetitions[from:to]...)
	}
	if all.definitions != nil {
		c.definitions = append(c.definitions, all.definitions[from:to]...)
	}
	if all.indexes != nil {
		c.indexes = append(c.indexes, all.indexes[value:end]...)
	} else if end > value {
		c.plain = append(c.plain, all.plain[all.offset(value):all.offset(end)]...)
	}
	return end
}

// each lists the PLAIN-encoded values. A byte array includes its length prefix.
func (c *cells) each() (values [][]byte) {
	for rest := c.plain; len(rest) > 0; {
		size := c.width
		if size == 0 {
			size = lengthBytes + int(binary.LittleEndian.Uint32(rest))
		}
		values, rest = append(values, rest[:size]), rest[size:]
	}
	return values
}

func (c *cells) setPlain(content []byte, values int) error {
	end := values * c.width
	if c.width == 0 {
		c.offsets = make([]uint32, 1, min(values, len(content))+1)
		for range values {
			end += lengthBytes + int(binary.LittleEndian.Uint32(content[end:]))
			c.offsets = append(c.offsets, uint32(end))
		}
	}
	if end > len(content) {
		return ErrLayout
	}
	c.plain = content[:end]
	return nil
}

func (c *chunk) decodeValues(all *cells, encoding format.Encoding, content []byte) (err error) {
	values, coding, kind := all.valuesIn(0, all.count), parquet.LookupEncoding(encoding), c.meta.Type
	var plain []byte
	switch {
	case values == 0:
		return nil
	case isDictionary(encoding):
		all.indexes, err = parquet.RLEDictionary.DecodeInt32(make([]int32, 0, values+8), content)
		if err != nil || len(all.indexes) < values {
			return ErrLayout
		}
		all.indexes = all.indexes[:values]
		return nil
	case kind == format.Boolean && (encoding == format.Plain || encoding == format.RLE):
		plain, err = decodeBooleans(content, values, encoding)
	case encoding == format.Plain:
		plain = content
	case encoding == format.ByteStreamSplit && all.width > 0 && len(content) == values*all.width:
		plain = make([]byte, len(content))
		for i, b := range content {
			plain[i%values*all.width+i/values] = b
		}
	case encoding == format.DeltaBinaryPacked && kind == format.Int32:
		var numbers []int32
		if numbers, err = coding.DecodeInt32(nil, content); err == nil {
			plain, err = parquet.Plain.EncodeInt32(nil, numbers)
		}
	case encoding == format.DeltaBinaryPacked && kind == format.Int64:
		var numbers []int64
		if numbers, err = coding.DecodeInt64(nil, content); err == nil {
			plain, err = parquet.Plain.EncodeInt64(nil, numbers)
		}
	case kind == format.ByteArray && (encoding == format.DeltaByteArray || encoding == format.DeltaLengthByteArray):
		var offsets []uint32
		if plain, offsets, err = coding.DecodeByteArray(nil, content, nil); err == nil {
			plain, err = parquet.Plain.EncodeByteArray(nil, plain, offsets)
		}
	case kind == format.FixedLenByteArray && encoding == format.DeltaByteArray:
		plain, err = coding.DecodeFixedLenByteArray(nil, content, all.width)
	default:
		return ErrLayout
	}
	if err != nil {
		return ErrLayout
	}
	return all.setPlain(plain, values)
}

func decodeBooleans(content []byte, count int, encoding format.Encoding) ([]byte, error) {
	if encoding == format.RLE {
		return levelCoding(1).DecodeLevels(nil, content[lengthBytes:lengthBytes+binary.LittleEndian.Uint32(content)])
	}
	flags := make([]byte, count)
	for i := range flags {
		flags[i] = content[i/8] >> (i % 8) & 1
	}
	return flags, nil
}

// appendHybrid appends values in Parquet's RLE/bit-packing hybrid encoding.
func appendHybrid[T byte | int32](out []byte, values []T, width int) []byte {
	const group, longestPacked = 8, 63 * 8
	run := func(from int) int {
		n := slices.IndexFunc(values[from:], func(v T) bool { return v != values[from] })
		if n < 0 {
			return len(values) - from
		}
		return n
	}
	for at := 0; at < len(values); {
		if n := run(at); n >= group {
			out = binary.AppendUvarint(out, uint64(n)<<1)
			out = binary.LittleEndian.AppendUint32(out, uint32(values[at]))[:len(out)+(width+7)/8]
			at += n
			continue
		}
		end := at + group
		for end < len(values) && end-at < longestPacked &&
			(end+group > len(values) || values[end] != values[end+group-1] || run(end) < group) {
			end += group
		}
		out = binary.AppendUvarint(out, uint64((end-at)/group)<<1|1)
		size := len(out) + (end-at)/group*width
		out = appendPacked(out, values[at:min(end, len(values))], width)
		out, at = append(out, make([]byte, size-len(out))...), end
	}
	return out
}

// appendPacked writes values from the lowest bit up.
func appendPacked[T byte | int32](out []byte, values []T, width int) []byte {
	var word uint64
	filled := 0
	for _, v := range values {
		word, filled = word|uint64(v)<<filled, filled+width
		if filled >= 32 {
			out, word, filled = binary.LittleEndian.AppendUint32(out, uint32(word)), word>>32, filled-32
		}
	}
	return binary.LittleEndian.AppendUint32(out, uint32(word))[:len(out)+(filled+7)/8]
}
