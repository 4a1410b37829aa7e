// Package fileschema reads the shape of a Parquet file: its columns as structs,
// lists and maps, however their writer nested them.
package fileschema

import (
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
)

const maxDepth = 300

// Node is a column or a part of one. The root is a struct.
type Node struct {
	Name string
	ID   int // zero for none
	// Fields are a struct's or a variant's. A list has an Element, and a map has
	// a Key too. Any other node has a Leaf.
	Fields       []*Node
	Key, Element *Node
	Leaf         parquet.Type
	// Variant says that the file annotates the group as a VARIANT.
	Variant bool
	// Rows is set on the root.
	Rows int64
}

// Read returns the root. The name is for errors.
func Read(file io.ReaderAt, size int64, name string) (root *Node, err error) {
	damaged := fault.New(fault.Corrupt, "the file %s is cut short or is not Parquet", personal.Of(name))
	// parquet-go panics on some malformed files, and so does the walk below.
	defer func() {
		if recover() != nil {
			root, err = nil, damaged
		}
	}()
	f, err := parquet.OpenFile(file, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, damaged
	}
	elements := f.Metadata().Schema
	var pair func(c *parquet.Column, depth int) group
	pair = func(c *parquet.Column, depth int) group {
		if depth > maxDepth {
			panic("too deep")
		}
		g := group{column: c, element: &elements[0]}
		elements = elements[1:]
		for _, child := range c.Columns() {
			g.children = append(g.children, pair(child, depth+1))
		}
		return g
	}
	root = pair(f.Root(), 0).value()
	root.Rows = f.NumRows()
	return root, nil
}

// group is a node as the file has it.
type group struct {
	column   *parquet.Column
	element  *format.SchemaElement
	children []group
}

// field converts g to a Node. A repeated field outside a list becomes a list itself.
func (g group) field() *Node {
	n := g.value()
	if g.column.Repeated() {
		return &Node{Name: n.Name, ID: n.ID, Element: n}
	}
	return n
}

// value follows the format's rules for the older layouts of lists and maps.
func (g group) value() *Node {
	n := &Node{Name: g.column.Name(), ID: g.column.ID()}
	_, isList := g.element.LogicalType.Value.(*format.ListType)
	_, isMap := g.element.LogicalType.Value.(*format.MapType)
	_, n.Variant = g.element.LogicalType.Value.(*format.VariantType)
	if converted, ok := g.element.ConvertedType.Get(); ok {
		isList = isList || converted == deprecated.List
		isMap = isMap || converted == deprecated.Map || converted == deprecated.MapKeyValue
	}
	switch {
	case len(g.children) == 0:
		n.Leaf = g.column.Type()
	case isMap:
		n.Key, n.Element = g.children[0].children[0].field(), g.children[0].children[1].field()
	case isList:
		repeated := g.children[0]
		if name := repeated.column.Name(); len(repeated.children) != 1 || name == "array" || name == n.Name+"_tuple" {
			n.Element = repeated.value()
		} else {
			n.Element = repeated.children[0].field()
		}
	default:
		for _, child := range g.children {
			n.Fields = append(n.Fields, child.field())
		}
	}
	return n
}
