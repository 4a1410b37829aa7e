package values

import (
	"syscall"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/storage"
)

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, syscall.ENOSPC }

type namedFile struct{ storage.File }

func (namedFile) Info() storage.Info { return storage.Info{Name: "a.parquet"} }

func TestAFullDiskIsNotTakenForADamagedFile(t *testing.T) {
	for _, rows := range []int{1, 100_000} {
		err := parquet.Write(fullDisk{}, make([]struct{ N int64 }, rows))
		if (&File{Stored: namedFile{}}).guard(nil, &err); !fault.Is(err, fault.Unavailable) {
			t.Errorf("%d rows: %v", rows, err)
		}
	}
}
