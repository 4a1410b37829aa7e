package testenv

import "runtime"

// Allocations counts the objects that the process allocates while run runs. It measures work in a way that the
// machine's load does not change. A test that uses it must not be parallel.
func Allocations(run func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	run()
	runtime.ReadMemStats(&after)
	return after.Mallocs - before.Mallocs
}
