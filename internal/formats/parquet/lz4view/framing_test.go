package lz4view

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"slices"
	"strings"
	"testing"

	"github.com/govd/govd/internal/testenv"
)

func TestEachFramingInflatesAndNoDamagedOneDoes(t *testing.T) {
	text := strings.Repeat("ana@example.org, ", 40)
	compressed := func(codec, text string) []byte {
		body, _ := hex.DecodeString(testenv.Peer(t, "import pyarrow; print(pyarrow.compress(args[1].encode(), args[0], asbytes=True).hex())", codec, text))
		return body
	}
	length := func(n int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(n)) }
	block := func(text string) []byte {
		body := compressed("lz4_raw", text)
		return append(length(len(body)), body...)
	}
	for name, body := range map[string][]byte{
		"a bare block":        compressed("lz4_raw", text),
		"a frame":             compressed("lz4", text),
		"Hadoop's":            slices.Concat(length(len(text)), block(text)),
		"two runs":            slices.Concat(length(100), block(text[:100]), length(len(text)-100), block(text[100:])),
		"a run of two blocks": slices.Concat(length(len(text)), block(text[:100]), block(text[100:])),
	} {
		plain := make([]byte, len(text))
		if !Inflate(plain, body) || !bytes.Equal(plain, []byte(text)) {
			t.Errorf("%s gives %q", name, plain)
		}
		if Inflate(plain, body[:len(body)/2]) || Inflate(plain[1:], body) || Inflate(append(plain, 0), body) {
			t.Errorf("%s inflates although it is cut short, or to the wrong size", name)
		}
	}
}
