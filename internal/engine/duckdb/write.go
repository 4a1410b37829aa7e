package duckdb

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

const bucketColumn = "govd$bucket"

var _ engine.Writer = (*Engine)(nil)

// Write implements engine.Writer.
func (e *Engine) Write(ctx context.Context, q *plan.Query, out engine.Output) ([]engine.Written, error) {
	ctx, stop := whileThereIsRoom(ctx, out.Dir)
	defer stop()
	copyTo := func(r *renderer, sql string) (string, error) { return r.copyTo(sql, q.Fields(), out) }
	err := e.retryCrowdedOut(ctx, func() error {
		rows, err := e.run(ctx, q, copyTo, []types.Field{{Type: types.BigInt}})
		if err == nil {
			rows.Next() // the count, which comes once every file is closed
			err = cmp.Or(rows.Err(), rows.Close())
		}
		if lackedMemory(err) { // another try must not find this one's files
			return cmp.Or(os.RemoveAll(out.Dir), err)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var written []engine.Written
	err = filepath.WalkDir(out.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file := engine.Written{Path: path}
		if out.Buckets {
			_, number, _ := strings.Cut(filepath.Base(filepath.Dir(path)), "=")
			file.Bucket, err = strconv.Atoi(number)
		}
		written = append(written, file)
		return err
	})
	return written, err
}

func (r *renderer) copyTo(sql string, fields []types.Field, out engine.Output) (string, error) {
	var names, items, ids []string
	for i := range fields {
		names = append(names, fmt.Sprint("w", i))
	}
	for i, s := range out.Columns {
		if s.Name == "" {
			continue
		}
		value, err := r.storedValue(s, fields[i].Type, names[i], 0)
		if err != nil {
			return "", err
		}
		items, ids = append(items, value+" AS "+identifier(s.Name)), appendIDs(ids, s.Name, s, fields[i].Type)
	}
	if items == nil {
		return "", errNothingToStore
	}
	options := fmt.Sprintf("FORMAT parquet, COMPRESSION %s, FILE_SIZE_BYTES %d", quote(out.Codec), out.FileSize)
	if ids != nil {
		options += ", FIELD_IDS {" + strings.Join(ids, ", ") + "}"
	}
	if out.Buckets {
		items = append(items, names[len(names)-1]+" AS "+identifier(bucketColumn))
		options += ", PARTITION_BY (" + identifier(bucketColumn) + ")"
	}
	return fmt.Sprintf("COPY (SELECT %s FROM (%s) w(%s)) TO %s (%s)", strings.Join(items, ", "), sql,
		strings.Join(names, ", "), quote(out.Dir), options), nil
}

var errNothingToStore = fault.New(fault.Unsupported, "rows cannot be stored while a table, struct, "+
	"array or map holds nothing but the type void")

// storedValue turns a value from govd's own form into the one for a Parquet file.
func (r *renderer) storedValue(s plan.Stored, t types.Type, at string, depth int) (string, error) {
	item := fmt.Sprint("e", depth)
	switch {
	case t.Kind == types.KindNull:
		return "", errNothingToStore
	case t.Kind == types.KindVariant:
		return unlessNull(at, r.encodeVariant(at)), nil
	case s.Variant:
		return unlessNull(at, fmt.Sprintf(`struct_pack(metadata := (%s).f0, "value" := (%[1]s).f1)`, at)), nil
	case t.Kind == types.KindTimestamp:
		return "make_timestamptz(epoch_us(" + at + "))", nil
	case t.Kind == types.KindArray:
		value, err := r.storedValue(s.Parts[0], *t.Elem, item, depth+1)
		return eachElement(at, item, value), err
	case t.Kind == types.KindMap:
		key, keyErr := r.storedValue(s.Parts[0], *t.Key, item+".key", depth+1)
		value, err := r.storedValue(s.Parts[1], *t.Elem, item+".value", depth+1)
		return eachEntry(at, item, key, value), cmp.Or(keyErr, err)
	case t.Kind != types.KindStruct:
		return at, nil
	}
	var fields []string
	for i, part := range s.Parts {
		if part.Name == "" {
			continue
		}
		value, err := r.storedValue(part, t.Fields[i].Type, fmt.Sprintf("(%s).f%d", at, i), depth)
		if err != nil {
			return "", err
		}
		fields = append(fields, identifier(part.Name)+" := "+value)
	}
	if fields == nil {
		return "", errNothingToStore
	}
	return unlessNull(at, "struct_pack("+strings.Join(fields, ", ")+")"), nil
}

// appendIDs adds the entry for a value's field id and those inside it, if it has any.
func appendIDs(entries []string, name string, s plan.Stored, t types.Type) []string {
	var inside []string
	for i, part := range s.Parts {
		switch {
		case t.Kind == types.KindArray:
			inside = appendIDs(inside, "element", part, *t.Elem)
		case t.Kind == types.KindMap:
			inside = appendIDs(inside, []string{"key", "value"}[i], part, []types.Type{*t.Key, *t.Elem}[i])
		case part.Name != "":
			inside = appendIDs(inside, part.Name, part, t.Fields[i].Type)
		}
	}
	if s.ID != 0 {
		inside = append(inside, fmt.Sprint("__duckdb_field_id: ", s.ID))
	}
	if inside == nil {
		return entries
	}
	return append(entries, identifier(name)+": {"+strings.Join(inside, ", ")+"}")
}
