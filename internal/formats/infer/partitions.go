package infer

import (
	"context"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// MetadataColumn describes a row's file. It is not among the columns of *.
const MetadataColumn = "_metadata"

var metadataType = types.StructOf(
	types.Field{Name: "file_path", Type: types.String}, types.Field{Name: "file_name", Type: types.String},
	types.Field{Name: "file_size", Type: types.BigInt}, types.Field{Name: "file_block_start", Type: types.BigInt},
	types.Field{Name: "file_block_length", Type: types.BigInt}, types.Field{Name: "file_modification_time", Type: types.Timestamp})

// nullFolder is what Hive and Spark write for a NULL.
const nullFolder = "__HIVE_DEFAULT_PARTITION__"

// filePath is a file's location, and the partition folders in its path.
type filePath struct {
	path, origin string
	// folders are the file's parent folders that are named column=value, outermost first.
	folders []folder
}

type folder struct {
	column, value string
	// spelled is set if the caller's path names the folder literally, so that it is the same for all the
	// files.
	spelled bool
}

func (l Listing) filePath(i int) filePath {
	p := filePath{path: l.Paths[i]}
	if l.Origins == nil {
		return p
	}
	p.origin = l.Origins[i]
	for name := range strings.SplitSeq(path.Dir(p.origin), "/") {
		if column, value, ok := strings.Cut(name, "="); ok && column != "" {
			spelled := slices.ContainsFunc(strings.Split(l.Pattern, "/"),
				func(step string) bool { return unescape(step) == unescape(name) })
			if value == nullFolder {
				value = ""
			}
			p.folders = append(p.folders, folder{unescape(column), unescape(value), spelled})
		}
	}
	return p
}

// FolderColumns names every column that has a value in the path of some file.
func (l Listing) FolderColumns() (columns []string) {
	for i := range l.Paths {
		for _, f := range l.filePath(i).folders {
			if !slices.Contains(columns, f.column) {
				columns = append(columns, f.column)
			}
		}
	}
	return columns
}

// unescape leaves a name as it is if a percent sign in it starts no escape, as in 5%.
func unescape(name string) string {
	if plain, err := url.PathUnescape(name); err == nil && utf8.ValidString(plain) {
		return plain
	}
	return name
}

// value returns a column's value from the innermost folder named column=value.
func (p filePath) value(column string) (string, bool) {
	for _, f := range slices.Backward(p.folders) {
		if strings.EqualFold(f.column, column) {
			return f.value, true
		}
	}
	return "", false
}

// partitions is the columns that files have from their folders.
type partitions struct {
	paths  []filePath
	fields []types.Field
	// values are by field, and then by file.
	values    [][]any
	respelled []string
}

// findPartitions finds the columns that come from folder names. It leaves out a column that the files also
// hold, as reported by stores.
func findPartitions(paths []filePath, stores func(file int, column string) bool, o *options) (*partitions, error) {
	p, seen := &partitions{paths: paths}, map[string]bool{}
	for _, at := range paths {
		for _, f := range at.folders {
			if key := strings.ToLower(f.column); !seen[key] && o.takesFolder(f) {
				if seen[key] = true; len(seen) > maxColumns {
					return nil, tooWide(at.path)
				}
				if err := p.add(f.column, stores, o); err != nil {
					return nil, err
				}
			}
		}
	}
	return p, nil
}

// takesFolder reports whether a folder becomes a column. The option partitionColumns decides, if given.
// Otherwise, as in Spark, a folder that the caller's path names literally is not a column, unless that column
// is declared.
func (o *options) takesFolder(f folder) bool {
	if o.partitionColumns != nil {
		return slices.ContainsFunc(o.partitionColumns, func(name string) bool { return strings.EqualFold(name, f.column) })
	}
	return !f.spelled || types.StructOf(o.declared()...).FieldIndex(f.column) >= 0
}

func (p *partitions) add(name string, stores func(file int, column string) bool, o *options) error {
	c := &column{name: name, shape: shape{guess: o.newGuess()}}
	stored, needed := false, false
	for i, at := range p.paths {
		value, has := at.value(name)
		stored, needed = stored || stores(i, name), needed || has && !stores(i, name)
		c.see([]byte(value), 0)
	}
	if !needed {
		return nil
	} else if stored {
		return fault.New(fault.Data, "some files hold the column %s, and others have it from a folder; "+
			"read them apart, or leave it out of the option partitionColumns", personal.Of(name))
	}
	c.reading, c.doubt = c.settle(o, 0)
	t, asked := o.typeFor(name, &c.shape, false)
	if t.Kind != types.KindString && (t.Kind == types.KindVariant || !c.takes(t, leeway{zeros: asked})) {
		return misfit(name, personal.Of("the folders' names"), t)
	} else if t.Kind != types.KindString && c.doubt != "" {
		return c.doubtIn(personal.Of("the folders' names"))
	}
	values := make([]any, len(p.paths))
	for i, at := range p.paths {
		text, _ := at.value(name)
		if t.Kind != types.KindString {
			text = string(c.respell([]byte(text), t))
		}
		if text == "" {
			continue
		}
		if values[i] = types.TryCast(text, types.String, t); values[i] == nil || !utf8.ValidString(text) {
			return misfit(name, personal.Of("the folders' names"), t)
		}
	}
	if !asked && !c.printsAsWritten(t) {
		p.respelled = append(p.respelled, name)
	}
	p.fields, p.values = append(p.fields, types.Field{Name: name, Type: t}), append(p.values, values)
	return nil
}

func (p *partitions) has(column string) bool {
	return types.StructOf(p.fields...).FieldIndex(column) >= 0
}

// contents returns files from which the engine reads the given columns of the inputs. With apart set, it
// returns one file for each input file, rather than merging them.
type contents func(ctx context.Context, columns []int, apart bool) (*plan.FileSet, error)

// relation has the columns inside the files, then those of the folders, and then MetadataColumn.
func (p *partitions) relation(inside []types.Field, read contents) *bind.Relation {
	r := &bind.Relation{Source: &source{p, len(inside), read}}
	all := types.StructOf(slices.Concat(inside, p.fields)...)
	for _, f := range all.Fields {
		r.Columns = append(r.Columns, bind.Column{Name: f.Name, Type: f.Type})
	}
	if all.FieldIndex(MetadataColumn) < 0 {
		r.Columns = append(r.Columns, bind.Column{Name: MetadataColumn, Type: metadataType, ByNameOnly: true})
	}
	return r
}

// source is a plan.Source of the columns inside the files, plus those that come from each file's location.
type source struct {
	*partitions
	inside int
	read   contents
}

// Files implements plan.Source.
func (s *source) Files(ctx context.Context, request plan.Request) (*plan.FileSet, error) {
	inside := slices.DeleteFunc(slices.Clone(request.Columns), func(column int) bool { return column >= s.inside })
	set, err := s.read(ctx, inside, len(inside) < len(request.Columns))
	if err != nil || len(set.Files) == 0 {
		return set, err
	}
	for i, column := range request.Columns {
		if column < s.inside {
			continue
		}
		set.Columns = slices.Insert(set.Columns, i, plan.FileColumn{Constant: new(len(set.Files[0].Constants))})
		for file := range set.Files {
			set.Files[file].Constants = append(set.Files[file].Constants, s.constant(column-s.inside, file))
		}
	}
	return set, nil
}

func (p *partitions) constant(column, file int) any {
	if column < len(p.values) {
		return p.values[column][file]
	}
	at := p.paths[file]
	metadata := []any{at.origin, path.Base(at.path), nil, int64(0), nil, nil}
	// If the file has gone, the engine says so.
	if info, err := os.Stat(at.path); err == nil {
		metadata[2], metadata[4], metadata[5] = info.Size(), info.Size(), info.ModTime().UTC().Truncate(time.Microsecond)
	}
	return metadata
}
