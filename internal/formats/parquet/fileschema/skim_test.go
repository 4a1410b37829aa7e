package fileschema

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/parquet-go/parquet-go"
)

func TestSkimAgreesWithRead(t *testing.T) {
	type row struct {
		ID    int64
		Tags  map[string]string
		Lines []struct{ Price float64 } `parquet:",list"`
	}
	var out bytes.Buffer
	if err := parquet.Write(&out, make([]row, 7), parquet.MaxRowsPerRowGroup(2)); err != nil {
		t.Fatal(err)
	}
	file, size := bytes.NewReader(out.Bytes()), int64(out.Len())
	if withoutRowGroups(file, size) == nil {
		t.Error("an ordinary footer was read whole")
	}
	want, _ := Read(file, size, "f")
	if got, err := Skim(file, size, "f"); err != nil || got.Rows != 7 || !reflect.DeepEqual(got, want) {
		t.Errorf("%+v, %v", got, err)
	}
	for cut := range size {
		if _, err := Skim(file, cut, "f"); err == nil {
			t.Fatalf("the first %d bytes passed for a file", cut)
		}
	}
}
