package infer

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/parquet/fileschema"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// parquetSource gives the engine the files themselves.
type parquetSource struct {
	paths   []string
	columns []plan.Stored
	scratch string
	// protection, if set, gives the value of one more column after those. See parquetTyping.
	protection func() string
}

// parquetFiles returns a relation with the columns of all the files. A column that a file lacks is NULL in
// that file's rows.
func (r Reader) parquetFiles(ctx context.Context, files Listing, o *options) (*bind.Relation, error) {
	if o.schema != nil {
		return nil, fault.New(fault.Invalid, "Parquet files have their own schema, so they take no option schema; "+
			"give schemaHints, or cast their columns in a query")
	}
	source, all := &parquetSource{paths: files.Paths, scratch: r.Scratch}, types.StructOf()
	// byName has each column's index in all, and lastFile the number, from 1, of the last file that had the
	// column.
	byName, lastFile := map[string]int{}, map[string]int{}
	paths, alsoInFolder := make([]filePath, len(files.Paths)), make([][]string, len(files.Paths))
	for file, path := range files.Paths {
		root, err := source.readFooter(ctx, path, o)
		if err != nil {
			return nil, err
		}
		paths[file] = files.filePath(file)
		if _, inFolder := paths[file].value(o.rescued); inFolder ||
			o.rescued != "" && slices.ContainsFunc(root.Fields, func(n *fileschema.Node) bool {
				return strings.EqualFold(n.Name, o.rescued)
			}) {
			return nil, rescuedNameTaken(path, o)
		}
		for _, column := range root.Fields {
			key := strings.ToLower(column.Name)
			t, stored := describe(column)
			switch i, seen := byName[key]; {
			case t.Contains(types.KindNull):
				return nil, fault.New(fault.Unsupported, "the column %s of %s has a Parquet type that govd lacks",
					personal.Of(column.Name), nameOf(path))
			case lastFile[key] == file+1:
				return nil, fault.New(fault.Data, "%s has the column %s twice", nameOf(path), personal.Of(column.Name))
			case !seen && len(all.Fields) == maxColumns:
				return nil, tooWide(path)
			case !seen:
				byName[key] = len(all.Fields)
				all.Fields, source.columns = append(all.Fields, types.Field{Name: column.Name, Type: t}), append(source.columns, stored)
			case !all.Fields[i].Type.Equal(t):
				return nil, fault.New(fault.Data, "the column %s has another type in %s than in the files before it",
					personal.Of(column.Name), nameOf(path))
			}
			lastFile[key] = file + 1
		}
		for _, f := range paths[file].folders {
			if key := strings.ToLower(f.column); lastFile[key] == file+1 {
				alsoInFolder[file] = append(alsoInFolder[file], key)
			}
		}
	}
	folders, err := findPartitions(paths, func(file int, column string) bool {
		key := strings.ToLower(column)
		_, inFolder := paths[file].value(column)
		return slices.Contains(alsoInFolder[file], key) || !inFolder && lastFile[key] > 0
	}, o)
	if err = cmp.Or(err, checkSize(all.Fields)); err != nil {
		return nil, err
	}
	for _, f := range r.Known {
		if r.Complete && all.FieldIndex(f.Name) < 0 && !folders.has(f.Name) && !strings.EqualFold(f.Name, o.rescued) {
			all.Fields, source.columns = append(all.Fields, f), append(source.columns, plan.Stored{})
		}
	}
	typing := &parquetTyping{reader: r, options: o, inside: all.Fields}
	if o.rescued != "" {
		all.Fields, source.protection = append(slices.Clip(all.Fields), types.Field{Name: o.rescued, Type: types.String}), typing.protection
	}
	return typing.apply(ctx, folders.relation(all.Fields, source.read))
}

// unpacked gives a path to a file's content, which is a copy if it is gzipped.
func (s *parquetSource) unpacked(path string) (_ string, release func(), err error) {
	in, err := open(path)
	if err != nil {
		return "", nil, err
	}
	defer in.Close()
	if in.verbatim {
		return path, func() {}, nil
	}
	out, err := os.CreateTemp(s.scratch, "rows-*.parquet")
	if err != nil {
		return "", nil, err
	}
	release = func() { _ = os.Remove(out.Name()) }
	_, err = io.Copy(out, in)
	if err = cmp.Or(err, out.Close()); err != nil {
		release()
	}
	return out.Name(), release, err
}

func (s *parquetSource) readFooter(ctx context.Context, path string, o *options) (*fileschema.Node, error) {
	local, release, err := s.unpacked(path)
	if err != nil {
		return nil, err
	}
	defer release()
	file, err := os.Open(local)
	if err != nil {
		return nil, fault.New(fault.Unavailable, "cannot open %s", nameOf(path))
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	root, err := fileschema.Read(file, info.Size(), filepath.Base(path))
	if err != nil {
		// Report a data error, not corruption: the file is the caller's input, not part of a table.
		return nil, fault.New(fault.Data, "%w", err)
	} else if len(root.Fields) > maxColumns {
		return nil, tooWide(path)
	}
	if !hasLeaf(root, inNanoseconds) {
		return root, nil
	}
	return root, requireMicroseconds(ctx, file, info.Size(), path, o)
}

// read implements the function type contents.
func (s *parquetSource) read(_ context.Context, columns []int, _ bool) (*plan.FileSet, error) {
	var releases []func()
	set := &plan.FileSet{Unchecked: true, Release: func() {
		for _, release := range releases {
			release()
		}
	}}
	for _, path := range s.paths {
		local, release, err := s.unpacked(path)
		if err != nil {
			set.Release()
			return nil, err
		}
		set.Files, releases = append(set.Files, plan.File{Path: local}), append(releases, release)
	}
	for _, column := range columns {
		var c plan.FileColumn
		if column == len(s.columns) {
			c.Constant = new(0)
			protection := s.protection()
			for file := range set.Files {
				set.Files[file].Constants = []any{protection}
			}
		} else if s.columns[column].Name != "" {
			c.Stored = &s.columns[column]
		}
		set.Columns = append(set.Columns, c)
	}
	return set, nil
}

func describe(n *fileschema.Node) (types.Type, plan.Stored) {
	stored := plan.Stored{Name: n.Name, Variant: n.Variant}
	part := func(n *fileschema.Node) types.Type {
		t, s := describe(n)
		stored.Parts = append(stored.Parts, s)
		return t
	}
	var t types.Type
	switch {
	case n.Variant:
		t = types.Variant
	case n.Leaf != nil:
		t = ParquetType(n.Leaf)
	case n.Key != nil:
		t = types.MapOf(part(n.Key), part(n.Element))
	case n.Element != nil:
		t = types.ArrayOf(part(n.Element))
	default:
		t = types.StructOf()
		for _, f := range n.Fields {
			t.Fields = append(t.Fields, types.Field{Name: f.Name, Type: part(f)})
		}
	}
	return t, stored
}

// ParquetType is the SQL type as which a Parquet type is read, or types.Null if it has no counterpart.
func ParquetType(leaf parquet.Type) types.Type {
	if leaf.LogicalType() == nil || leaf.LogicalType().Value == nil {
		return map[parquet.Kind]types.Type{
			parquet.Boolean: types.Boolean, parquet.Int32: types.Int, parquet.Int64: types.BigInt, parquet.Int96: types.Timestamp,
			parquet.Float: types.Float, parquet.Double: types.Double, parquet.ByteArray: types.Binary,
			parquet.FixedLenByteArray: types.Binary,
		}[leaf.Kind()]
	}
	switch l := leaf.LogicalType().Value.(type) {
	case *format.StringType, *format.EnumType, *format.JsonType, *format.UUIDType, *format.NullType:
		return types.String
	case *format.DateType:
		return types.Date
	case *format.TimestampType:
		if l.IsAdjustedToUTC {
			return types.Timestamp
		}
		return types.TimestampNTZ
	case *format.DecimalType:
		if l.Precision >= 1 && l.Precision <= types.MaxPrecision && l.Scale >= 0 && l.Scale <= l.Precision {
			return types.DecimalOf(int(l.Precision), int(l.Scale))
		}
	case *format.IntType:
		bits := int(l.BitWidth)
		if !l.IsSigned {
			bits *= 2
		}
		return map[int]types.Type{8: types.TinyInt, 16: types.SmallInt, 32: types.Int, 64: types.BigInt, 128: types.DecimalOf(20, 0)}[bits]
	}
	return types.Null
}
