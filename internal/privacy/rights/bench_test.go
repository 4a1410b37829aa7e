package rights_test

import (
	"testing"

	"github.com/govd/govd/internal/warehouse/warehousetest"
)

// BenchmarkGoFuncs measures the two statements that call Go for every row: a read under a restriction, and a write
// after an erasure.
func BenchmarkGoFuncs(b *testing.B) {
	s := site{warehousetest.New(b)}
	s.SQL(`CREATE TABLE people (id BIGINT PRIMARY KEY, email STRING);
		ALTER TABLE people ALTER COLUMN email SET TAGS ('subject' = 'email');
		CREATE TABLE more (id BIGINT, email STRING);
		ALTER TABLE more ALTER COLUMN email SET TAGS ('subject' = 'email');
		ALTER TABLE more ALTER COLUMN id SET TAGS ('subject' = 'customer_id');
		INSERT INTO people SELECT id, 'user' || id || '@example.org' FROM range(1000000)`)
	s.do("CREATE REQUEST ERASURE FOR (email = 'user7@example.org')", "erased")
	s.do("CREATE REQUEST RESTRICTION FOR (email = 'user8@example.org')", "fulfilled")
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			s.ExpectRows("SELECT count(*) FROM people", "999998")
		}
	})
	b.Run("write", func(b *testing.B) {
		for b.Loop() {
			s.SQL("INSERT INTO more SELECT id, 'user' || id || '@example.org' FROM range(300000)")
		}
	})
}
