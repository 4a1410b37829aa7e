package duckdb

import (
	"math/big"
	"slices"
	"strings"
	"time"
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/govd/govd/internal/sql/types"
)

// The layouts of DuckDB's C API, read in place to spare a call into C for each value.
type (
	stringCell struct {
		length uint32
		prefix [4]byte // a string of up to 12 bytes goes on from here
		rest   uintptr
	}
	listCell     struct{ offset, length uint64 }
	intervalCell struct {
		months, days int32
		micros       int64
	}
	hugeCell struct {
		low  uint64
		high int64
	}
)

func cell[T any](data unsafe.Pointer, i int) *T {
	var zero T
	return (*T)(unsafe.Add(data, uintptr(i)*unsafe.Sizeof(zero)))
}

func isValid(mask unsafe.Pointer, i int) bool {
	return mask == nil || *cell[uint64](mask, i/64)>>(i%64)&1 == 1
}

// borrow is the i-th string of a vector, valid as long as the vector is.
func borrow(data unsafe.Pointer, i int) string {
	s := cell[stringCell](data, i)
	if s.length <= 12 {
		return unsafe.String(&s.prefix[0], s.length)
	}
	return unsafe.String(*(**byte)(unsafe.Pointer(&s.rest)), s.length)
}

// borrow returns the i-th string of a vector, and counts its size because it is about to be copied.
func (m *meter) borrow(data unsafe.Pointer, i int) string {
	s := borrow(data, i)
	m.add(len(s))
	return s
}

// reader returns a function that gives the values of a vector whose DuckDB type
// is typeSQL(t). The values share no memory with the vector. It panics with
// errOutOfMemory before it copies more than the budget allows.
func (m *meter) reader(v duckdb.Vector, t types.Type) func(i int) any {
	mask, read := duckdb.VectorGetValidity(v), m.validReader(v, t)
	if mask == nil {
		return read
	}
	return func(i int) any {
		if !isValid(mask, i) {
			return nil
		}
		return read(i)
	}
}

func integers[T int8 | int16 | int32 | int64](data unsafe.Pointer) func(int) any {
	return func(i int) any { return int64(*cell[T](data, i)) }
}

func decimals[T int16 | int32 | int64](data unsafe.Pointer, scale int) func(int) any {
	return func(i int) any { return types.NewDecimal(int64(*cell[T](data, i)), scale) }
}

func (m *meter) validReader(v duckdb.Vector, t types.Type) func(i int) any {
	if t.IsNested() {
		return m.nestedReader(v, t)
	}
	data := duckdb.VectorGetData(v)
	switch t.Kind {
	case types.KindBoolean:
		return func(i int) any { return *cell[bool](data, i) }
	case types.KindTinyInt:
		return integers[int8](data)
	case types.KindSmallInt:
		return integers[int16](data)
	case types.KindInt:
		return integers[int32](data)
	case types.KindBigInt:
		return integers[int64](data)
	case types.KindFloat:
		return func(i int) any { return float64(*cell[float32](data, i)) }
	case types.KindDouble:
		return func(i int) any { return *cell[float64](data, i) }
	case types.KindString, types.KindVariant:
		return func(i int) any { return strings.Clone(m.borrow(data, i)) }
	case types.KindBinary:
		return func(i int) any { return []byte(m.borrow(data, i)) }
	case types.KindDate:
		return func(i int) any { return time.Unix(int64(*cell[int32](data, i))*86400, 0).UTC() }
	case types.KindTimestamp, types.KindTimestampNTZ:
		return func(i int) any { return time.UnixMicro(*cell[int64](data, i)).UTC() }
	case types.KindYearMonth:
		return func(i int) any { return int64(cell[intervalCell](data, i).months) }
	case types.KindDayTime:
		return func(i int) any {
			c := cell[intervalCell](data, i)
			return int64(c.days)*types.Day.Size() + c.micros
		}
	case types.KindDecimal:
		return decimalReader(data, t)
	}
	return func(int) any { return nil }
}

func decimalReader(data unsafe.Pointer, t types.Type) func(int) any {
	switch {
	case t.Precision <= 4:
		return decimals[int16](data, t.Scale)
	case t.Precision <= 9:
		return decimals[int32](data, t.Scale)
	case t.Precision <= 18:
		return decimals[int64](data, t.Scale)
	}
	return func(i int) any {
		c := cell[hugeCell](data, i)
		if c.high == int64(c.low)>>63 {
			return types.NewDecimal(int64(c.low), t.Scale)
		}
		n := big.NewInt(c.high)
		return types.Decimal{Unscaled: n.Add(n.Lsh(n, 64), new(big.Int).SetUint64(c.low)), Scale: t.Scale}
	}
}

func (m *meter) nestedReader(v duckdb.Vector, t types.Type) func(int) any {
	if t.Kind == types.KindStruct {
		fields := make([]func(int) any, len(t.Fields))
		for n, f := range t.Fields {
			fields[n] = m.reader(duckdb.StructVectorGetChild(v, duckdb.IdxT(n)), f.Type)
		}
		return func(i int) any {
			m.add(len(fields) * types.ElementBytes)
			values := make([]any, len(fields))
			for n, field := range fields {
				values[n] = field(i)
			}
			return values
		}
	}
	data, child := duckdb.VectorGetData(v), duckdb.ListVectorGetChild(v)
	if t.Kind == types.KindArray {
		return listReader(m, data, m.reader(child, *t.Elem))
	}
	key, value := m.reader(duckdb.StructVectorGetChild(child, 0), *t.Key), m.reader(duckdb.StructVectorGetChild(child, 1), *t.Elem)
	return listReader(m, data, func(i int) types.Entry { return types.Entry{Key: key(i), Value: value(i)} })
}

func listReader[T any](m *meter, data unsafe.Pointer, element func(int) T) func(int) any {
	return func(i int) any {
		c := cell[listCell](data, i)
		m.add(int(c.length) * types.ElementBytes)
		items := slices.Grow([]T{}, int(c.length))
		for n := range c.length {
			items = append(items, element(int(c.offset+n)))
		}
		return items
	}
}
