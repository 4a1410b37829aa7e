package droprows_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/govd/govd/internal/formats/parquet/droprows"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/testenv"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func split(t *testing.T, path string, content []byte, rows []int64) error {
	rest, taken := must(os.Create(path+".rest")), must(os.Create(path+".taken"))
	return errors.Join(droprows.Split(t.Context(), bytes.NewReader(content), int64(len(content)), rows, rest, taken), rest.Close(), taken.Close())
}

// knows looks in a file's bytes, and in every value and dictionary entry, used or not.
func knows(t *testing.T, path, text string) (found bool) {
	f := must(values.Open(t.Context(), storage.Folder(filepath.Dir(path)), filepath.Base(path), nil))
	defer f.Close()
	for _, leaf := range f.Leaves {
		must(0, f.Match(t.Context(), leaf, func(value []byte) bool { return bytes.Contains(value, []byte(text)) }, func(int64, []byte) { found = true }))
	}
	return found || bytes.Contains(must(os.ReadFile(path)), []byte(text))
}

func TestNoBystanderChangesAndNothingRemainsInAnyLayout(t *testing.T) {
	seeds := 48
	if os.Getenv("GOVD_TEST_EXHAUSTIVE") != "" {
		seeds = 600
	}
	testenv.Peer(t, string(must(os.ReadFile("testdata/files.py"))))
	for seed := range 600 {
		// These two have empty pages beside a removed row's.
		if seed >= seeds && seed != 131 && seed != 383 {
			continue
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "f.parquet")
			positions := testenv.Peer(t, "write(int(args[0]), args[1])", fmt.Sprint(seed), path)
			var rows []int64
			must(0, json.Unmarshal([]byte(positions), &rows))
			if err := split(t, path, must(os.ReadFile(path)), rows); err != nil {
				t.Fatal(err)
			}
			testenv.Peer(t, "check(args[0], json.loads(args[1]))", path, positions)
			if !knows(t, path, "gone-") || knows(t, path+".rest", "gone-") {
				t.Errorf("the rows are known before: %v, and after: %v", knows(t, path, "gone-"), knows(t, path+".rest", "gone-"))
			}
		})
	}
}

func TestADamagedFileIsRefusedOrKeepsItsRowCount(t *testing.T) {
	type row struct {
		Name string   `parquet:"name,dict"`
		Tags []string `parquet:"tags,list"`
	}
	var file bytes.Buffer
	must(0, parquet.Write(&file, []row{{"a", []string{"x", "y"}}, {"b", nil}, {"c", []string{"z"}}}))
	path, random, refused := filepath.Join(t.TempDir(), "f"), rand.New(rand.NewPCG(1, 2)), 0
	if err := split(t, path, file.Bytes(), []int64{3}); !errors.Is(err, droprows.ErrLayout) {
		t.Errorf("a row past the end: %v", err)
	}
	for range 500 {
		damaged := bytes.Clone(file.Bytes())
		damaged[random.IntN(len(damaged))] ^= 1 << random.IntN(8)
		if err := split(t, path, damaged, []int64{1}); errors.Is(err, droprows.ErrLayout) {
			refused++
		} else if rest := must(os.ReadFile(path + ".rest")); err != nil || must(parquet.OpenFile(bytes.NewReader(rest), int64(len(rest)))).NumRows() != 2 {
			t.Fatal(err)
		}
	}
	if refused == 0 {
		t.Error("nothing was refused")
	}
}
