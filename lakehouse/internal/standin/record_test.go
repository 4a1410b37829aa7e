package standin

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"
)

// Each round takes random rows out of the newest stand-in. A list of the rows that are left is the model.
func TestPositionsFollowAChainOfStandIns(t *testing.T) {
	const count, original = 70_000, "city=Oslo/part-0.parquet"
	random, record, newest := rand.New(rand.NewPCG(1, 2)), New(), original
	left := make([]int64, count)
	for i := range left {
		left[i] = int64(i)
	}
	all := slices.Clone(left)
	for _, name := range []string{"part-1.parquet", Folder + "/a", Folder + "/b"} {
		var taken, kept []int64
		for place, row := range left {
			if random.IntN(10) == 0 {
				taken = append(taken, int64(place))
			} else {
				kept = append(kept, row)
			}
		}
		record.Replace(map[string][]File{newest: {{Name: name, Rows: RowsExcept(int64(len(left)), taken)}}})
		left, newest = kept, name

		stored, err := json.Marshal(record)
		if err != nil {
			t.Fatal(err)
		}
		if record, err = Decode(stored); err != nil {
			t.Fatal(err)
		}
		files, _ := record.For(Alias(original))
		if len(files) != 1 || files[0].Name != name || files[0].Rows.Count() != int64(len(left)) {
			t.Fatalf("after %s: %+v", name, files)
		}
		if places := files[0].Rows.Places(left); !slices.Equal(places, all[:len(left)]) {
			t.Fatalf("the rows have moved in %s", name)
		}
	}
}

func TestADamagedRecordIsRefused(t *testing.T) {
	for _, content := range []string{
		``, `{}`, `{"format": 2, "files": {}}`, `{"format": 1, "files": null}`,
		`{"format": 1, "files": {"k": [{"name": "a"}]}}`,
		`{"format": 1, "files": {"k": [{"name": "a", "rows": "AQAAAAAAAAA="}]}}`,
		`{"format": 1, "files": {"k": [{"name": "../a", "rows": "AAAAAAAAAAA="}]}}`,
	} {
		if _, err := Decode([]byte(content)); err == nil {
			t.Errorf("%s was accepted", content)
		}
	}
}
