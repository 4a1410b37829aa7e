package mention

import (
	"bytes"
	"compress/gzip"
	"strings"
	"testing"

	"github.com/govd/govd/internal/storage"
)

func TestWholeWordsInAnyEncoding(t *testing.T) {
	s := New()
	for _, needle := range []string{"al@example.com", "Zoë@example.org", "+55 (12) 3923-5555", "10.1.2.3", "Émile Zola"} {
		s.Add(needle, 0)
	}
	s.AddCut("a.very.long.address.that.is.cut@example.com", 0)
	for text, want := range map[string]bool{
		"al@example.com": true, "write to AL@Example.com.": true, "<al@example.com>": true, "请联系al@example.com谢谢": true,
		"email=al%2540example.com/": true, `{\"min\":\"Zo\\u00eb@example.org\"}`: true, "ZOE\u0308@example.org": true,
		`line\nal@example.com`: true, "call +55 (12) 3923-5555 now": true, "from 10.1.2.3:80": true, "by ÉMILE ZOLA": true,
		"a\x00l\x00@\x00e\x00x\x00a\x00m\x00p\x00l\x00e\x00.\x00c\x00o\x00m\x00": true, `"a.very.long.address.that.is.cutA"`: true,

		"sal@example.com": false, "j.al@example.com": false, "al@example.com.br": false, "al@example.community": false,
		"éal@example.com": false, "10.1.2.34": false, "110.1.2.3": false, "10.1.2.3.4": false, "": false,
	} {
		if got := s.Finder().Any([]byte(text)); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
}

func TestFilesThatAreNotParquet(t *testing.T) {
	s, store := New(), storage.Folder(t.TempDir())
	s.Add("al@example.com", 0)
	var zipped bytes.Buffer
	z := gzip.NewWriter(&zipped)
	_, _ = z.Write([]byte(strings.Repeat(" ", 1<<20-5) + "al@example.com"))
	_ = z.Close()
	for name, c := range map[string]struct {
		content           string
		found, unreadable bool
	}{
		"across-chunks.gz": {zipped.String(), true, false}, "al@example.com.csv": {"", true, false}, "other.csv": {"sal@example.com", false, false},
		"torn.parquet": {"PAR1 al@example.com", true, true}, "archive.zip": {"PK\x03\x04", false, true},
	} {
		if err := store.Create(t.Context(), name, strings.NewReader(c.content)); err != nil {
			t.Fatal(err)
		}
		result, err := s.InFile(t.Context(), store, storage.Info{Name: name}, Options{})
		if len(result.Mentions) > 0 != c.found || err != nil != c.unreadable {
			t.Errorf("%s: %v, %v", name, result.Mentions, err)
		}
	}
}
