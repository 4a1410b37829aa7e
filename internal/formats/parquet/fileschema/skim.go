package fileschema

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// Skim is Read without decoding the row groups, which are most of a footer. It
// is for a caller whose engine will notice damage in those.
func Skim(file io.ReaderAt, size int64, name string) (*Node, error) {
	if short := withoutRowGroups(file, size); short != nil {
		return Read(bytes.NewReader(short), int64(len(short)), name)
	}
	return Read(file, size, name)
}

// withoutRowGroups makes a file of a footer's first three fields, or nil if they are not the usual ones.
func withoutRowGroups(file io.ReaderAt, size int64) []byte {
	const magic = "PAR1"
	defer func() { _ = recover() }()
	var tail [8]byte
	if _, err := file.ReadAt(tail[:], size-8); err != nil || string(tail[4:]) != magic {
		return nil
	}
	length := int64(binary.LittleEndian.Uint32(tail[:]))
	if length > size-12 {
		return nil
	}
	protocol, meta := new(thrift.CompactProtocol), format.FileMetaData{}
	reader := protocol.NewReader(bufio.NewReader(io.NewSectionReader(file, size-8-length, length)))
	for i, into := range []any{&meta.Version, &meta.Schema, &meta.NumRows} {
		want := thrift.Field{ID: 1, Delta: true, Type: []thrift.Type{thrift.I32, thrift.LIST, thrift.I64}[i]}
		if field, err := reader.ReadField(); err != nil || field != want || thrift.NewDecoder(reader).Decode(into) != nil {
			return nil
		}
	}
	short, err := thrift.Marshal(protocol, &meta)
	if err != nil {
		return nil
	}
	return slices.Concat([]byte(magic), binary.LittleEndian.AppendUint32(short, uint32(len(short))), []byte(magic))
}
