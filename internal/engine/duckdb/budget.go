package duckdb

/*
#cgo CFLAGS: -fexceptions
#include "budget.h"
*/
import "C"

import (
	"runtime"
	"runtime/debug"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/govd/govd/internal/fault"
)

// DuckDB's memory limit covers its hash tables, sorts and buffers, but not the
// values that it is working on, 2,048 rows at a time, nor its plans. One budget
// for the process covers those, and the copies that this package makes of values.

// minBudget leaves room for a few values of the largest size that a function makes.
const minBudget = 256 << 20

var errOutOfMemory = fault.New(fault.LimitExceeded,
	"the statement needs more memory than the engine may use; narrow it, make its values smaller, or raise engine.memory_limit")

// addBudget starts metering a database's memory, and enlarges the budget by that database's share. Call
// remove before closing the database.
func addBudget(db duckdb.Database, memoryLimit int64) (remove func(), err error) {
	share := C.govd_budget_add(db.Ptr, C.int64_t(max(memoryLimit/2, minBudget)))
	if share == nil {
		return nil, fault.New(fault.Internal, "govd was built with a DuckDB whose memory it cannot bound")
	}
	return func() { C.govd_budget_remove(share) }, nil
}

// returnMemory returns freed memory to the operating system. DuckDB and Go each have their own heaps, which
// would otherwise stay as large as the last statement made them.
func returnMemory() {
	C.govd_budget_flush()
	debug.FreeOSMemory()
}

func budgetSize() int64 { return int64(C.govd_budget_size()) }

// ValueMemory is how many bytes of the budget are in use.
func ValueMemory() int64 { return max(int64(C.govd_budget_used()), 0) }

// exempt lets DuckDB allocate beyond the budget in this goroutine's calls, until end is called. Use it around
// the calls that would let a C++ exception escape into Go.
func exempt() (end func()) {
	runtime.LockOSThread()
	C.govd_budget_exempt(1)
	return func() {
		C.govd_budget_exempt(-1)
		runtime.UnlockOSThread()
	}
}

// unmeteredBytes is how many bytes a meter lets pass before it reserves them from the budget.
const unmeteredBytes = 1 << 20

// meter counts the bytes of values as Go copies them, and keeps them reserved.
// Many rows of a vector can share one large string, so the copies can be far
// larger than what DuckDB holds.
type meter struct {
	// copies is how many copies of each value may exist at once. Reservations are multiplied by it.
	copies        int
	bytes, passed int
	reserved      int64
}

// add panics with errOutOfMemory if the budget has no room.
func (m *meter) add(bytes int) {
	if m.bytes += bytes; m.bytes > m.passed+unmeteredBytes {
		m.reserve()
	}
}

func (m *meter) reserve() {
	more := int64(m.copies) * int64(m.bytes-m.passed)
	if !C.govd_budget_reserve(C.int64_t(more)) {
		panic(errOutOfMemory)
	}
	m.passed, m.reserved = m.bytes, m.reserved+more
}

// reuse says that the values counted so far are no longer needed. Their reservation is kept for the next
// values.
func (m *meter) reuse() { m.bytes = 0 }

func (m *meter) release() {
	if m.reserved > 0 {
		C.govd_budget_release(C.int64_t(m.reserved))
	}
	*m = meter{copies: m.copies}
}
