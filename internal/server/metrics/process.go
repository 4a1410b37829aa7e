package metrics

import (
	"fmt"
	"os"
	"runtime"
	runtimemetrics "runtime/metrics"
	"time"
)

// Process adds the usual metrics of a Go process.
func (r *Registry) Process() {
	started := float64(time.Now().Unix())
	r.Gauge("process_start_time_seconds", "When the process began, in Unix time.", func() float64 { return started })
	r.Gauge("go_goroutines", "Goroutines that exist.", func() float64 { return float64(runtime.NumGoroutine()) })
	r.Gauge("go_memstats_heap_alloc_bytes", "Bytes of Go's heap in use. The engine's memory is not among them.", func() float64 {
		heap := []runtimemetrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
		runtimemetrics.Read(heap)
		return float64(heap[0].Value.Uint64())
	})
	if resident() > 0 {
		r.Gauge("process_resident_memory_bytes", "Resident memory, with the engine's.", resident)
	}
}

// resident returns the process's resident memory in bytes, or zero on a system without /proc.
func resident() float64 {
	var size, pages int
	text, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(text), &size, &pages)
	return float64(pages * os.Getpagesize())
}
