package charset

import (
	"strings"
	"testing"
	"testing/iotest"
)

func TestAMarkOrANameDecides(t *testing.T) {
	long := strings.Repeat("zoë \uFFFD\n", 5000)
	for _, c := range []struct{ content, encoding, want string }{
		{"łucja", "", "łucja"}, {"\uFEFFłucja", "", "łucja"}, {"\uFEFFłucja", "windows-1252", "łucja"}, {"", "", ""}, {"a", "", "a"},
		{"\xff\xfeB\x01u\x00", "", "łu"}, {"\xfe\xff\x01B\x00u", "shift_jis", "łu"}, {"B\x01u\x00", "utf-16le", "łu"},
		{"\xb3ucja", "windows-1250", "łucja"}, {"\x8eR\x93c", "shift_jis", "山田"}, {long, "", long}, {"\uFEFF" + long, "utf-8", long},
	} {
		if got, err := ReadAll(strings.NewReader(c.content), c.encoding); got != c.want || err != nil {
			t.Errorf("%.20q as %q: %.20q, %v", c.content, c.encoding, got, err)
		}
	}
}

func TestAnythingElseIsRefusedWithItsLine(t *testing.T) {
	for _, c := range []struct{ content, encoding, want string }{
		{"id\n\xb3ucja\n", "", "line 2: it is not UTF-8"},
		{"id\r\nzoë\r\n\xb3", "utf-8", "line 3: it is not UTF-8"},
		{"\uFEFFid\r1\r\xb3", "", "line 3: it is not UTF-8"},
		{strings.Repeat("1\n", 9000) + "\xc5", "", "line 9001: it is not UTF-8"},
		{"i\x00d\x00\n\x00", "", "line 1: it is not UTF-8"},
		{"\xff\xfea\x00\n\x00\x00\xd8a\x00", "", "line 2: it is not"},
		{"id\n\x8eR\n\x81 ", "shift_jis", "line 3: it is not text in the encoding given"},
	} {
		_, err := ReadAll(iotest.HalfReader(strings.NewReader(c.content)), c.encoding)
		if err == nil || !strings.HasPrefix(err.Error(), c.want) || !strings.Contains(err.Error(), "--encoding") {
			t.Errorf("%.20q as %q: %v", c.content, c.encoding, err)
		}
	}
}
