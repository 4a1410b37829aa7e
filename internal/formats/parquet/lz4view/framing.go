package lz4view

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/pierrec/lz4/v4"
)

// maxRatio is LZ4's highest compression ratio. It limits the memory that a page header can ask for.
const maxRatio = 255

// Inflate fills plain from the body of a page, and reports whether the body held exactly that much.
//
// Nothing in a file says which of three framings its writer took the LZ4 codec to mean:
// Hadoop's (parquet-mr, and Arrow today), an LZ4 frame (early Arrow for Rust) or a bare
// block (early Arrow for C++). So each is tried, as other readers do.
func Inflate(plain, body []byte) bool {
	return len(plain) == 0 || fromHadoop(plain, body) || fromFrame(plain, body) || fromBlock(plain, body)
}

// fromHadoop decodes Hadoop's framing: a series of runs, each an uncompressed length followed by
// length-prefixed blocks that add up to it.
func fromHadoop(plain, body []byte) bool {
	length := func() int64 {
		if len(body) < 4 {
			return -1
		}
		n := binary.BigEndian.Uint32(body)
		body = body[4:]
		return int64(n)
	}
	for len(body) > 0 {
		run := length()
		if run < 0 || run > int64(len(plain)) {
			return false
		}
		for run > 0 {
			block := length()
			if block < 0 || block > int64(len(body)) {
				return false
			}
			n, err := lz4.UncompressBlock(body[:block], plain[:run:run])
			if err != nil {
				return false
			}
			plain, body, run = plain[n:], body[block:], run-int64(n)
		}
	}
	return len(plain) == 0
}

func fromFrame(plain, body []byte) bool {
	frame := lz4.NewReader(bytes.NewReader(body))
	if _, err := io.ReadFull(frame, plain); err != nil {
		return false
	}
	_, err := io.ReadFull(frame, make([]byte, 1))
	return err == io.EOF
}

func fromBlock(plain, body []byte) bool {
	n, err := lz4.UncompressBlock(body, plain)
	return err == nil && n == len(plain)
}
