package spill

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/govd/govd/internal/fault"
)

// Allocate returns n zeros outside Go's heap, where the collector would let as much garbage again pile up beside
// them. The caller must Free them, and keep no reference past that.
func Allocate[T byte | uint64](n int) ([]T, error) {
	size := n * int(unsafe.Sizeof(T(0)))
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return nil, fault.New(fault.Unavailable, "cannot get memory for the vault: %w", err)
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&memory[0])), n), nil
}

// Free gives back what Allocate returned. It does nothing for nil.
func Free[T byte | uint64](memory []T) {
	if memory != nil {
		size := cap(memory) * int(unsafe.Sizeof(T(0)))
		_ = unix.Munmap(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(memory))), size)) // fails only if not mapped
	}
}
