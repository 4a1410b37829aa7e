package duckdb

/*
#include <stdint.h>
#include <string.h>

void govdCallback(void *, void *, void *);
void duckdb_vector_assign_string_element_len(void *, uint64_t, const char *, uint64_t);

// The layout of duckdb_string_t. Up to 12 bytes are kept inline, padded with zeros.
typedef union {
	struct { uint32_t length; char prefix[4]; const char *text; } pointer;
	struct { uint32_t length; char text[12]; } inlined;
} govd_string;

// Gives the vector a chunk's text as one string, and then points each row at its
// part of that, which spares an allocation for each. A negative length is NULL.
static inline int assign_strings(void *vector, void *data, const char *text, uint64_t size, const int64_t *lengths, uint64_t rows) {
	govd_string *cells = data;
	if (size > 12) {
		cells[0].pointer.length = 0;
		duckdb_vector_assign_string_element_len(vector, 0, text, size);
		if (cells[0].pointer.length != size) {
			return 0;
		}
		text = cells[0].pointer.text;
	}
	memset(cells, 0, rows * sizeof *cells);
	for (uint64_t i = 0; i < rows; i++) {
		if (lengths[i] > 12) {
			memcpy(cells[i].pointer.prefix, text, 4);
			cells[i].pointer.text = text;
		} else if (lengths[i] > 0) {
			memcpy(cells[i].inlined.text, text, lengths[i]);
		} else {
			continue;
		}
		cells[i].pointer.length = lengths[i];
		text += lengths[i];
	}
	return 1;
}
*/
import "C"

import (
	"context"
	"fmt"
	"math"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// callback is Go code that one statement calls from SQL. The SQL holds only its
// handle, so keys and values stay out of the text.
type callback struct {
	ctx    context.Context
	handle int64
	params []types.Type
	result types.Type
	// One of row, keyed and goFunc is set.
	row       func(args []any) (any, error)
	seesNulls bool
	keyed     *plan.Keyed
	goFunc    *plan.GoFunc
	failure   atomic.Pointer[fault.Error]
}

var (
	callbacks  sync.Map // by handle
	lastHandle atomic.Int64
)

// carriers are the types that a callback returns. Any other travels as text.
var carriers = map[string]duckdb.Type{
	"BOOLEAN": duckdb.TypeBoolean, "BIGINT": duckdb.TypeBigInt, "DOUBLE": duckdb.TypeDouble, "VARCHAR": duckdb.TypeVarchar,
	"BLOB": duckdb.TypeBlob, "TIMESTAMP": duckdb.TypeTimestamp,
}

func carrier(t types.Type) types.Type {
	switch {
	case t.IsIntegral():
		return types.BigInt
	case t.IsFloating():
		return types.Double
	case t.IsDatetime():
		return types.Timestamp
	case t.Kind == types.KindBoolean, t.Kind == types.KindBinary:
		return t
	}
	return types.String
}

// registerCallbacks defines go_T and volatile_T for each carrier T. DuckDB never evaluates a volatile
// function early, duplicates a call of it, or runs it on a row that was filtered out.
func registerCallbacks(conn duckdb.Connection) error {
	for name, typ := range carriers {
		for prefix, volatile := range map[string]bool{"go_": false, "volatile_": true} {
			if err := register(conn, prefix+name, typ, C.govdCallback, volatile); err != nil {
				return err
			}
		}
	}
	return nil
}

// register defines a function that takes any arguments, NULLs too.
func register(conn duckdb.Connection, name string, returns duckdb.Type, code unsafe.Pointer, volatile bool) error {
	f, anything, result := duckdb.CreateScalarFunction(), duckdb.CreateLogicalType(duckdb.TypeAny), duckdb.CreateLogicalType(returns)
	defer duckdb.DestroyScalarFunction(&f)
	defer duckdb.DestroyLogicalType(&anything)
	defer duckdb.DestroyLogicalType(&result)
	duckdb.ScalarFunctionSetName(f, name)
	duckdb.ScalarFunctionSetVarargs(f, anything)
	duckdb.ScalarFunctionSetReturnType(f, result)
	duckdb.ScalarFunctionSetSpecialHandling(f)
	duckdb.ScalarFunctionSetFunction(f, code)
	if volatile {
		duckdb.ScalarFunctionSetVolatile(f)
	}
	if duckdb.RegisterScalarFunction(conn, f) != duckdb.StateSuccess {
		return fault.New(fault.Internal, "the engine refused the function %s", name)
	}
	return nil
}

// callback renders a call of c, which stays registered until release.
func (r *renderer) callback(c *callback, args []string, volatile bool) string {
	c.ctx, c.handle = r.ctx, lastHandle.Add(1)
	callbacks.Store(c.handle, c)
	r.calls = append(r.calls, c)
	list := []string{literal(c.handle, types.BigInt)}
	for i, arg := range args {
		list = append(list, cast(arg, c.params[i])) // the reader trusts this layout
	}
	prefix := "go_"
	if volatile {
		prefix = "volatile_"
	}
	return cast(prefix+typeSQL(carrier(c.result))+"("+strings.Join(list, ", ")+")", c.result)
}

func (r *renderer) release() {
	for _, c := range r.calls {
		callbacks.Delete(c.handle)
	}
	for _, release := range r.releases {
		release()
	}
}

func (c *callback) marker() string { return fmt.Sprintf("<callback %d failed>", c.handle) }

//export govdCallback
func govdCallback(info, input, output unsafe.Pointer) {
	defer exempt()()
	chunk := duckdb.DataChunk{Ptr: input}
	rows := int(duckdb.DataChunkGetSize(chunk))
	if rows == 0 {
		return
	}
	found, ok := callbacks.Load(*cell[int64](duckdb.VectorGetData(duckdb.DataChunkGetVector(chunk, 0)), 0))
	if !ok {
		duckdb.ScalarFunctionSetError(duckdb.FunctionInfo{Ptr: info}, "the statement has ended")
		return
	}
	c := found.(*callback)
	if err := c.run(chunk, rows, duckdb.Vector{Ptr: output}); err != nil {
		c.failure.Store(fault.From(err))
		duckdb.ScalarFunctionSetError(duckdb.FunctionInfo{Ptr: info}, c.marker())
	}
}

// scratch is the memory that one chunk needs.
type scratch struct {
	values  []string
	valid   []bool
	text    []byte
	lengths []int64
}

var scratches = sync.Pool{New: func() any { return &scratch{} }}

// maxPooledText is the largest buffer that is kept for the next chunk.
const maxPooledText = 4 << 20

func (c *callback) run(chunk duckdb.DataChunk, rows int, out duckdb.Vector) (err error) {
	s := scratches.Get().(*scratch)
	// A function may take a text apart into runes, and make another from those. The
	// results are in a buffer that grows by copying, and then in DuckDB's vector.
	w := &writer{scratch: s, operands: meter{copies: 8}, results: meter{copies: 3}}
	defer func() {
		if r := recover(); r == any(errOutOfMemory) { // a panic must not unwind through C
			err = errOutOfMemory
		} else if r != nil {
			err = fault.New(fault.Internal, "a function failed: %s", personal.Of(fmt.Sprint(r)))
		}
		w.operands.release()
		w.results.release()
		clear(s.values)
		if clear(s.text); cap(s.text) <= maxPooledText {
			*s = scratch{s.values[:0], s.valid[:0], s.text[:0], s.lengths[:0]}
			scratches.Put(s)
		}
	}()
	duckdb.VectorEnsureValidityWritable(out)
	w.data, w.mask = duckdb.VectorGetData(out), duckdb.VectorGetValidity(out)
	switch {
	case c.keyed != nil:
		err = c.runKeyed(duckdb.DataChunkGetVector(chunk, 1), rows, w)
	case c.goFunc != nil:
		err = c.runGoFunc(chunk, rows, w)
	default:
		err = c.runRows(chunk, rows, w)
	}
	if kind := carrier(c.result).Kind; err == nil && (kind == types.KindString || kind == types.KindBinary) {
		size := C.uint64_t(len(s.text))
		s.text = append(s.text, 0)
		if C.assign_strings(out.Ptr, w.data, (*C.char)(unsafe.Pointer(&s.text[0])), size, (*C.int64_t)(&s.lengths[0]),
			C.uint64_t(rows)) == 0 {
			return fault.New(fault.LimitExceeded, "the engine could not take a function's results")
		}
	}
	return err
}

// writer fills a result vector, a row at a time and in order.
type writer struct {
	*scratch
	data, mask unsafe.Pointer
	// operands counts one row's arguments and result, and results the text of all rows.
	operands, results meter
}

func (w *writer) null(i int) {
	*cell[uint64](w.mask, i/64) &^= 1 << (i % 64)
	w.lengths = append(w.lengths, -1)
}

func (w *writer) bytes(s string) {
	w.results.add(len(s))
	w.text, w.lengths = append(w.text, s...), append(w.lengths, int64(len(s)))
}

func (w *writer) string(s string) {
	if !utf8.ValidString(s) {
		s = string([]rune(s))
	}
	w.bytes(s)
}

func (c *callback) runKeyed(in duckdb.Vector, rows int, w *writer) error {
	data, mask := duckdb.VectorGetData(in), duckdb.VectorGetValidity(in)
	for i := range rows {
		if w.values, w.valid = append(w.values, ""), append(w.valid, isValid(mask, i)); w.valid[i] {
			// A digest is short, but a vault copies the values that it is given.
			if w.values[i] = borrow(data, i); c.keyed.Digest == nil {
				w.results.add(len(w.values[i]))
			}
		}
	}
	if c.keyed.Digest != nil {
		return c.runDigest(w)
	}
	if err := c.keyed.Apply(c.ctx, w.values, w.valid); err != nil {
		return err
	}
	for i, value := range w.values {
		if w.valid[i] {
			w.string(value)
		} else {
			w.null(i)
		}
	}
	return nil
}

func (c *callback) runDigest(w *writer) (err error) {
	if w.text, err = c.keyed.Digest(c.ctx, w.text, w.values, w.valid); err != nil {
		return err
	}
	results := 0
	for _, valid := range w.valid {
		if valid {
			results++
		}
	}
	length := int64(len(w.text) / max(results, 1))
	for i, valid := range w.valid {
		if valid {
			w.lengths = append(w.lengths, length)
		} else {
			w.null(i)
		}
	}
	return nil
}

func (c *callback) runRows(chunk duckdb.DataChunk, rows int, w *writer) error {
	readers, args := make([]func(int) any, len(c.params)), make([]any, len(c.params))
	for n, t := range c.params {
		readers[n] = w.operands.reader(duckdb.DataChunkGetVector(chunk, duckdb.IdxT(n+1)), t)
	}
	for i := range rows {
		w.operands.reuse()
		err, skip := c.ctx.Err(), false
		for n, read := range readers {
			args[n] = read(i)
			skip = skip || args[n] == nil && !c.seesNulls
		}
		var result any
		if !skip && err == nil {
			result, err = c.row(args)
		}
		if err != nil {
			return err
		}
		w.value(i, result, &c.result)
	}
	return nil
}

func (w *writer) value(i int, v any, t *types.Type) {
	switch {
	case v == nil:
		w.null(i)
	case t.Kind == types.KindBoolean:
		*cell[bool](w.data, i) = v.(bool)
	case t.Kind == types.KindBinary:
		w.bytes(string(v.([]byte)))
	case t.IsIntegral():
		*cell[int64](w.data, i) = v.(int64)
	case t.IsFloating():
		*cell[float64](w.data, i) = v.(float64)
	case t.IsDatetime():
		*cell[int64](w.data, i) = v.(time.Time).UnixMicro()
	default:
		if t.IsNested() { // its elements may share a string, which its text will not
			w.operands.add(types.Size(v, math.MaxInt32))
		}
		w.string(spell(v, *t))
	}
}

func (c *callback) runGoFunc(chunk duckdb.DataChunk, rows int, w *writer) error {
	args := &goArgs{vectors: make([]argVector, len(c.params)), meter: &w.operands}
	for n, t := range c.params {
		v := duckdb.DataChunkGetVector(chunk, duckdb.IdxT(n+1))
		args.vectors[n] = argVector{mask: duckdb.VectorGetValidity(v), read: w.operands.reader(v, t)}
		if t.Kind == types.KindString {
			args.vectors[n].strings = duckdb.VectorGetData(v)
		}
	}
	compute := c.goFunc.Start()
	for args.row = 0; args.row < rows; args.row++ {
		w.operands.reuse()
		result, err := compute(args)
		if err != nil {
			return err
		}
		w.value(args.row, result, &c.result)
	}
	return c.ctx.Err()
}

// goArgs implements plan.Args for one row of a chunk.
type goArgs struct {
	vectors []argVector
	row     int
	meter   *meter
}

type argVector struct {
	// strings is nil unless the vector is of strings, so that Text panics instead of misreading memory.
	strings, mask unsafe.Pointer
	read          func(row int) any
}

func (a *goArgs) Value(i int) any { return a.vectors[i].read(a.row) }

func (a *goArgs) Text(i int) (string, bool) {
	v := &a.vectors[i]
	if !isValid(v.mask, a.row) {
		return "", false
	}
	return a.meter.borrow(v.strings, a.row), true
}
