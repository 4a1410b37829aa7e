package erasure_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/storage"
)

// unreadableRows is a table's store whose log reads, and whose Parquet files do not while down is set.
type unreadableRows struct {
	storage.Store
	down *atomic.Bool
}

var errDown = fault.New(fault.Unavailable, "the store is down")

func (u unreadableRows) Open(ctx context.Context, name string) (storage.File, error) {
	if u.down.Load() && strings.HasSuffix(name, ".parquet") {
		return nil, errDown
	}
	return u.Store.Open(ctx, name)
}

func TestASourceThatCannotBeReadDoesNotFloodTheAuditLog(t *testing.T) {
	s := newSite(t)
	var down atomic.Bool
	open := s.TableStores
	s.TableStores = func(location string) (storage.Store, error) {
		store, err := open(location)
		return unreadableRows{store, &down}, err
	}
	s.people()
	s.SQL("ALTER TABLE s.people SET TBLPROPERTIES ('govd.erasure.source' = 'true'); DELETE FROM s.people WHERE id = 1")
	down.Store(true)
	for range 30 {
		if s.Erasure.Work(t.Context()) == nil {
			t.Fatal("the failure is not reported")
		}
	}
	s.ExpectRows("SELECT count(*) BETWEEN 1 AND 10 FROM system.access.audit WHERE action_name = 'erasure.readSource'", "true")
}
