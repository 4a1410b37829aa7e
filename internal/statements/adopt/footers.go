package adopt

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/errgroup"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/infer"
	"github.com/govd/govd/internal/formats/parquet/fileschema"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/storage"
)

const (
	// footersAtOnce is how many footers are read in parallel, and footerBytes what is fetched of an object at first.
	footersAtOnce, footerBytes = 16, 64 << 10

	loadInstead = "; load the files into a new table instead, with read_files"
)

// readFooters returns the columns of all the files but the partition columns, and each file's count of rows.
func readFooters(ctx context.Context, store storage.Store, files []storage.Info,
	partitions []types.Field) (columns []types.Field, rows []int64, err error) {
	ctx = storage.ByRanges(storage.WithoutCaching(ctx), storage.FirstRange{Bytes: footerBytes, FromEnd: true})
	all := types.StructOf()
	for batch := range slices.Chunk(files, footersAtOnce) {
		roots := make([]*fileschema.Node, len(batch))
		var group errgroup.Group
		for i, f := range batch {
			group.Go(func() (err error) {
				roots[i], err = readFooter(ctx, store, f.Name)
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, nil, err
		}
		for i, root := range roots {
			// As in Spark, a folder's value takes the place of a column of its name.
			root.Fields = slices.DeleteFunc(root.Fields, func(n *fileschema.Node) bool {
				return types.StructOf(partitions...).FieldIndex(n.Name) >= 0
			})
			if all, err = merge(all, root, ""); err != nil {
				return nil, nil, fault.New(fault.From(err).Code, "in %s, %w"+loadInstead, personal.Of(batch[i].Name), err)
			}
			rows = append(rows, root.Rows)
		}
	}
	for _, f := range all.Fields {
		if f.Type.Contains(types.KindNull) {
			return nil, nil, fault.New(fault.Unsupported, "no file gives the column %s a type"+loadInstead, personal.Of(f.Name))
		}
	}
	return all.Fields, rows, nil
}

func readFooter(ctx context.Context, store storage.Store, name string) (*fileschema.Node, error) {
	file, err := store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	root, err := fileschema.Read(file, file.Info().Size, name)
	if err != nil {
		// A file that the log did not name would be deleted by VACUUM, so none is passed over.
		return nil, cmp.Or(storage.FetchError(file), error(fault.New(fault.Data, "%w; move it away", err)))
	}
	return root, nil
}

// merge returns the type that covers both known, which is types.Null if nothing is known, and a part of a file. Files
// may lack fields, but not differ in a field's type or spelling: other engines would fail on those, or read NULL.
func merge(known types.Type, n *fileschema.Node, column string) (_ types.Type, err error) {
	t := types.StructOf()
	switch {
	case n.Variant:
		return t, fault.New(fault.Unsupported, "the column %s is a variant", personal.Of(column))
	case n.Leaf != nil:
		if t, err = leafType(n.Leaf, column); err != nil || t.Kind == types.KindNull && !known.IsNested() {
			return known, err
		}
	case n.Key != nil:
		t = types.MapOf(types.Null, types.Null)
	case n.Element != nil:
		t = types.ArrayOf(types.Null)
	}
	if known.Kind == types.KindNull && n.Leaf != nil {
		return t, nil
	} else if known.Kind != t.Kind && known.Kind != types.KindNull || n.Leaf != nil && !known.Equal(t) {
		return t, fault.New(fault.Data, "the column %s is %s, but %s in other files", personal.Of(column), t, known)
	} else if known.Kind == t.Kind {
		t = known
	}
	if n.Key != nil {
		if *t.Key, err = merge(*t.Key, n.Key, column); err != nil {
			return t, err
		}
	}
	if n.Element != nil {
		*t.Elem, err = merge(*t.Elem, n.Element, column)
		return t, err
	}
	return mergeFields(t, n.Fields, column)
}

func mergeFields(t types.Type, fields []*fileschema.Node, column string) (_ types.Type, err error) {
	index, seen := map[string]int{}, map[string]bool{}
	for i, f := range t.Fields {
		index[strings.ToLower(f.Name)] = i
	}
	for _, n := range fields {
		key, name := strings.ToLower(n.Name), strings.TrimPrefix(column+"."+n.Name, ".")
		i, known := index[key]
		if !known {
			i, t.Fields = len(t.Fields), append(t.Fields, types.Field{Name: n.Name, Type: types.Null})
		}
		if seen[key] || t.Fields[i].Name != n.Name {
			return t, fault.New(fault.Data, "the column %s is there twice, or in another case in other files", personal.Of(name))
		}
		seen[key] = true
		if t.Fields[i].Type, err = merge(t.Fields[i].Type, n, name); err != nil {
			return t, err
		}
	}
	return t, nil
}

// leafType is types.Null for a column that its writer found empty, and gave no type. It refuses the types that Delta
// lacks, including those that a load can convert.
func leafType(leaf parquet.Type, column string) (types.Type, error) {
	t, lacking := infer.ParquetType(leaf), ""
	if logical := leaf.LogicalType(); logical != nil {
		switch l := logical.Value.(type) {
		case *format.NullType:
			return types.Null, nil
		case *format.UUIDType:
			lacking = "UUIDs"
		case *format.TimeType:
			lacking = "times of day"
		case *format.IntType:
			if !l.IsSigned {
				lacking = "unsigned integers"
			}
		case *format.TimestampType:
			if _, ok := l.Unit.Value.(*format.NanoSeconds); ok {
				lacking = "timestamps in nanoseconds"
			}
		}
	}
	if lacking == "" && t.Kind == types.KindNull {
		lacking = "the type " + leaf.String()
	}
	if lacking != "" {
		return t, fault.New(fault.Unsupported, "the column %s has %s, which Delta lacks", personal.Of(column), lacking)
	}
	return t, nil
}
