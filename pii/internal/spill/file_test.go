package spill

import (
	"bytes"
	"io"
	"math/rand/v2"
	"os"
	"testing"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAFileReadsBackWhatWasAppendedAndCleared(t *testing.T) {
	f, source := &File{Dir: t.TempDir()}, rand.NewChaCha8([32]byte{})
	defer f.Close()
	random := rand.New(source)
	var want, buffer []byte
	span := func() (start, end int64) {
		start = max(f.Size()-random.Int64N(2*writeSize), 0)
		return start, min(start+random.Int64N(1<<random.IntN(19)), f.Size())
	}
	for range 300 {
		data := make([]byte, random.IntN(1<<random.IntN(20)))
		_, _ = source.Read(data)
		check(t, f.Append(data))
		want = append(want, data...)
		start, end := span()
		check(t, f.Clear(start, end))
		clear(want[start:end])
		start, end = span()
		got, err := f.Read(&buffer, start, end)
		if check(t, err); !bytes.Equal(got, want[start:end]) {
			t.Fatalf("bytes %d to %d differ", start, end)
		}
	}
	if got, err := f.Read(&buffer, 0, f.Size()); err != nil || !bytes.Equal(got, want) {
		t.Errorf("the whole file differs: %v", err)
	}
}

func TestAFileHasNoNameShowsNothingAndNoticesDamage(t *testing.T) {
	f := &File{Dir: t.TempDir()}
	defer f.Close()
	check(t, f.Append(bytes.Repeat([]byte("zoe@example.com "), writeSize/8)))
	if names, _ := os.ReadDir(f.Dir); len(names) > 0 {
		t.Errorf("the folder lists %v", names)
	}
	stored, err := io.ReadAll(f.file)
	check(t, err)
	if len(stored) < 2*writeSize || bytes.Contains(stored, []byte("zoe@")) || bytes.Count(stored, stored[nonceSize:][:16]) > 1 {
		t.Error("the file shows its text, or that pages are equal")
	}
	_, err = f.file.WriteAt(stored[:storedSize], storedSize)
	check(t, err)
	if _, err := f.Read(new([]byte), PageSize, PageSize+1); err == nil {
		t.Error("a page was read in another's place")
	}
}
