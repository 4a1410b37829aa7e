package checkpoint

import (
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/govd/govd/lakehouse/internal/action"
)

type reader struct {
	root   *parquet.Column
	rows   []action.Action
	buffer [512]parquet.Value
	failed bool
}

func child(c *parquet.Column, path ...string) *parquet.Column {
	for _, name := range path {
		if c != nil {
			c = c.Column(name)
		}
	}
	return c
}

// scan visits every value of a leaf, or of a list's elements, nulls included. A
// value's bytes last only as long as the visit.
func (r *reader) scan(c *parquet.Column, visit func(row int, v parquet.Value)) {
	for c != nil && len(c.Columns()) == 1 {
		c = c.Columns()[0]
	}
	if c == nil || len(r.rows) == 0 {
		return
	}
	pages := c.Pages()
	defer pages.Close()
	row := -1
	for {
		page, err := pages.ReadPage()
		if err != nil {
			r.failed = r.failed || !errors.Is(err, io.EOF) || row != len(r.rows)-1
			return
		}
		for values := page.Values(); err == nil; {
			var n int
			n, err = values.ReadValues(r.buffer[:])
			for _, v := range r.buffer[:n] {
				if v.RepetitionLevel() == 0 {
					row++
				}
				visit(row, v)
			}
			if n == 0 && err == nil {
				err = io.ErrNoProgress
			}
		}
		r.failed = r.failed || !errors.Is(err, io.EOF)
		parquet.Release(page)
	}
}

// each visits the values that are not null.
func (r *reader) each(c *parquet.Column, visit func(row int, v parquet.Value)) {
	r.scan(c, func(row int, v parquet.Value) {
		if !v.IsNull() {
			visit(row, v)
		}
	})
}

// structs fills one kind of action struct, such as Add, from its Parquet columns. It allocates a row's struct
// on the first value that it finds for that row.
type structs[T any] struct {
	r      *reader
	column *parquet.Column
	slot   func(*action.Action) **T
	made   int
	closed bool // make no more
}

func structAt[T any](r *reader, slot func(*action.Action) **T, path ...string) *structs[T] {
	return &structs[T]{r: r, column: child(r.root, path...), slot: slot}
}

func (s *structs[T]) present() bool { return s.made > 0 }

func (s *structs[T]) make(row int) *T {
	slot := s.slot(&s.r.rows[row])
	if *slot == nil {
		if s.closed {
			return new(T)
		}
		*slot = new(T)
		s.made++
	}
	return *slot
}

func (s *structs[T]) text(name string, set func(*T, string)) {
	s.r.each(child(s.column, name), func(row int, v parquet.Value) { set(s.make(row), string(v.ByteArray())) })
}

func (s *structs[T]) number(name string, set func(*T, int64)) {
	s.r.each(child(s.column, name), func(row int, v parquet.Value) {
		n := v.Int64()
		if v.Kind() == parquet.Int32 {
			n = int64(v.Int32())
		}
		set(s.make(row), n)
	})
}

// pairs reads a map of strings, whose key and value columns run in step.
func (s *structs[T]) pairs(name string, field func(*T) *map[string]string) {
	c := child(s.column, name)
	if c == nil {
		return
	}
	entries := c.Columns()[0].Columns()
	var keys []string
	shared := map[string]string{}
	s.r.each(entries[0], func(_ int, v parquet.Value) {
		key, ok := shared[string(v.ByteArray())]
		if !ok {
			key = string(v.ByteArray())
			shared[key] = key
		}
		keys = append(keys, key)
	})
	if len(keys) == 0 {
		return
	}
	entryLevel := c.Columns()[0].MaxDefinitionLevel()
	s.r.scan(entries[1], func(row int, v parquet.Value) {
		if v.DefinitionLevel() < entryLevel {
			return
		}
		m := field(s.make(row))
		if *m == nil {
			*m = map[string]string{}
		}
		(*m)[keys[0]], keys = string(v.ByteArray()), keys[1:]
	})
}
