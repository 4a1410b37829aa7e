package droprows

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/govd/govd/internal/formats/parquet/lz4view"
)

// maxPage bounds what a header can make a decoder allocate.
const maxPage = 1 << 30

// page is a page as it is stored.
type page struct {
	format.PageHeader
	head, body []byte
	// indexes are the dictionary's entries that it uses, once it has been decoded.
	indexes []int32
}

func (p page) with(indexes []int32) page {
	p.indexes = indexes
	return p
}

func parsePages(raw []byte) (pages []page, err error) {
	for len(raw) > 0 {
		var p page
		reader := new(thrift.CompactProtocol).NewReaderFromBytes(raw)
		if thrift.NewDecoder(reader).Decode(&p.PageHeader) != nil {
			return nil, ErrLayout
		}
		n := reader.BytesRead()
		p.head, p.body, raw = raw[:n], raw[n:n+int(p.CompressedPageSize)], raw[n+int(p.CompressedPageSize):]
		known := p.Type == format.DataPage || p.Type == format.DataPageV2 || p.Type == format.DictionaryPage && len(pages) == 0
		if count, _ := p.layout(); !known || p.UncompressedPageSize > maxPage || count > maxPage/8 {
			return nil, ErrLayout
		}
		pages = append(pages, p)
	}
	return pages, nil
}

// layout gives a data page's count of cells, nulls included, and its values' encoding.
func (p page) layout() (int, format.Encoding) {
	if p.Type == format.DataPageV2 {
		return int(p.DataPageHeaderV2.V.NumValues), p.DataPageHeaderV2.V.Encoding
	}
	return int(p.DataPageHeader.V.NumValues), p.DataPageHeader.V.Encoding
}

func isDictionary(e format.Encoding) bool {
	return e == format.RLEDictionary || e == format.PlainDictionary //nolint:staticcheck // older writers still use it
}

// inflate decompresses a page. It verifies the checksum first, so that a damaged page is never rewritten with
// a valid one.
func (c *chunk) inflate(p page, levels int, compressed bool) ([]byte, error) {
	if p.CRC != 0 && uint32(p.CRC) != crc32.ChecksumIEEE(p.body) {
		return nil, ErrLayout
	}
	size := int(p.UncompressedPageSize) - levels
	if !compressed || size == 0 {
		return p.body[levels:][:size], nil
	}
	if c.meta.Codec == format.Lz4Raw {
		// The library's codec allocates without end on a damaged page.
		if c.plain = slices.Grow(c.plain[:0], size)[:size]; !lz4view.Inflate(c.plain, p.body[levels:]) {
			return nil, ErrLayout
		}
		return c.plain, nil
	}
	var err error
	if c.plain, err = parquet.LookupCompressionCodec(c.meta.Codec).Decode(slices.Grow(c.plain[:0], size), p.body[levels:]); err != nil ||
		len(c.plain) != size {
		return nil, ErrLayout
	}
	return c.plain, nil
}

// seal builds a page from levels, which are stored uncompressed, and content, which it compresses.
func (c *chunk) seal(header format.PageHeader, levels, content []byte) (p page, err error) {
	var body []byte
	if c.meta.Codec == format.Snappy {
		// The library's own codec takes three times as long, for a little less space.
		body = s2.EncodeSnappy(nil, content)
	} else if body, err = parquet.LookupCompressionCodec(c.meta.Codec).Encode(nil, content); err != nil {
		return p, ErrLayout
	}
	if p = (page{PageHeader: header, body: body}); len(levels) > 0 {
		p.body = slices.Concat(levels, body)
	}
	if p.UncompressedPageSize, p.CompressedPageSize = int32(len(levels)+len(content)), int32(len(p.body)); p.CRC != 0 {
		p.CRC = int32(crc32.ChecksumIEEE(p.body))
	}
	p.head, err = thrift.Marshal(new(thrift.CompactProtocol), &p.PageHeader)
	return p, err
}

func (c *chunk) decodeDictionary(p page) ([][]byte, error) {
	content, err := c.inflate(p, 0, true)
	if header := p.DictionaryPageHeader.V; err != nil || c.meta.Type == format.Boolean ||
		header.Encoding != format.Plain && header.Encoding != format.PlainDictionary { //nolint:staticcheck // as above
		return nil, ErrLayout
	}
	entries := &cells{width: c.width()}
	if err := entries.setPlain(slices.Clone(content), int(p.DictionaryPageHeader.V.NumValues)); err != nil {
		return nil, err
	}
	return entries.each(), nil
}

func (c *chunk) encodeDictionary(was page, entries []byte, count int32) (page, error) {
	was.DictionaryPageHeader.V.NumValues = count
	return c.seal(was.PageHeader, nil, entries)
}

func levelCoding(highest int) *rle.Encoding { return &rle.Encoding{BitWidth: bits.Len(uint(highest))} }

// decode reads a data page's levels, and if asked its values, which are good until the next call.
func (c *chunk) decode(p page, values bool) (_ *cells, err error) {
	count, encoding := p.layout()
	all := &cells{count: count, defined: byte(c.leaf.MaxDefinitionLevel()), width: c.width()}
	var stored [2][]byte
	var content []byte
	highest := [2]int{c.leaf.MaxRepetitionLevel(), c.leaf.MaxDefinitionLevel()}
	if v2 := p.DataPageHeaderV2.V; p.Type == format.DataPageV2 {
		r, d := int(v2.RepetitionLevelsByteLength), int(v2.DefinitionLevelsByteLength)
		stored = [2][]byte{p.body[:r], p.body[r : r+d]}
		content, err = c.inflate(p, r+d, !v2.IsCompressed.Valid || v2.IsCompressed.V)
	} else {
		content, err = c.inflate(p, 0, true)
		for i, coding := range []format.Encoding{p.DataPageHeader.V.RepetitionLevelEncoding, p.DataPageHeader.V.DefinitionLevelEncoding} {
			if highest[i] > 0 && (err != nil || coding != format.RLE) {
				return nil, ErrLayout
			} else if highest[i] > 0 {
				end := lengthBytes + binary.LittleEndian.Uint32(content)
				stored[i], content = content[lengthBytes:end], content[end:]
			}
		}
	}
	for i, levels := range []*[]byte{&all.repetitions, &all.definitions} {
		if highest[i] > 0 && err == nil {
			if *levels, err = levelCoding(highest[i]).DecodeLevels(make([]byte, 0, count+8), stored[i]); err != nil ||
				len(*levels) < count {
				return nil, ErrLayout
			}
			*levels = (*levels)[:count]
		}
	}
	if err != nil || !values {
		return all, err
	}
	return all, c.decodeValues(all, encoding, content)
}

// encode makes a page of the same version. Its values are plain, unless they are a dictionary's.
func (c *chunk) encode(was page, cells *cells) (page, error) {
	var levels [2][]byte
	for i, highest := range []int{c.leaf.MaxRepetitionLevel(), c.leaf.MaxDefinitionLevel()} {
		if highest > 0 {
			levels[i] = appendHybrid(nil, [][]byte{cells.repetitions, cells.definitions}[i], bits.Len(uint(highest)))
		}
	}
	_, encoding := was.layout()
	values := cells.plain
	switch {
	case len(cells.indexes) > 0:
		width := max(bits.Len32(uint32(slices.Max(cells.indexes))), 1)
		values = appendHybrid([]byte{byte(width)}, cells.indexes, width)
	case c.meta.Type == format.Boolean:
		encoding, values = format.Plain, appendPacked(nil, cells.plain, 1)
	default:
		encoding = format.Plain
	}
	header, statistics := was.PageHeader, format.Statistics{NullCount: int64(cells.nulls())}
	if was.Type == format.DataPageV2 {
		rows := cells.count
		if cells.repetitions != nil {
			rows = bytes.Count(cells.repetitions, []byte{0})
		}
		header.DataPageHeaderV2.V = format.DataPageHeaderV2{NumValues: int32(cells.count), NumNulls: int32(cells.nulls()),
			NumRows: int32(rows), Encoding: encoding,
			RepetitionLevelsByteLength: int32(len(levels[0])), DefinitionLevelsByteLength: int32(len(levels[1])), Statistics: statistics}
		return c.seal(header, slices.Concat(levels[0], levels[1]), values)
	}
	c.plain = c.plain[:0]
	for _, coded := range levels {
		if coded != nil {
			c.plain = append(binary.LittleEndian.AppendUint32(c.plain, uint32(len(coded))), coded...)
		}
	}
	c.plain = append(c.plain, values...)
	header.DataPageHeader.V = format.DataPageHeader{NumValues: int32(cells.count), Encoding: encoding,
		RepetitionLevelEncoding: format.RLE, DefinitionLevelEncoding: format.RLE, Statistics: statistics}
	return c.seal(header, nil, c.plain)
}
